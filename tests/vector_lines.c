#include "vector_lines.h"

#include <glob.h>

json_t *read_lines(const char *pattern)
{
    char path[1024];
    glob_t found;
    json_t *lines = json_array();
    snprintf(path, sizeof path, SOURCE_DIR "/tests/vectors/%s.jsonl", pattern);
    cr_assert_eq(glob(path, 0, NULL, &found), 0);
    for (size_t j = 0; j < found.gl_pathc; j++) {
        FILE *file = fopen(found.gl_pathv[j], "r");
        for (char text[4096]; fgets(text, sizeof text, file);)
            CHECK(json_array_append_new(lines, json_loads(text, 0, NULL)) == 0, "bad line %s", text);
        fclose(file);
    }
    globfree(&found);
    return lines;
}

const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

uint64_t number_of(const json_t *object, const char *key)
{
    return strtoull(text_of(object, key), NULL, 10) + (uint64_t)json_integer_value(json_object_get(object, key));
}

size_t hex_words(const char *text, uint64_t *words)
{
    size_t count = 0;
    for (char *end; *text; text = end + (*end == ','))
        words[count++] = strtoull(text, &end, 16);
    return count;
}

static bool is(const json_t *object, const char *key, const char *value)
{
    return strcmp(text_of(object, key), value) == 0;
}

isorand_array start_of(const json_t *line)
{
    const json_t *params = json_object_get(line, "params");
    const char *variant = is(params, "partitionable", "0") || is(params, "half", "legacy")  ? "-legacy"
                          : *text_of(params, "draw")                                        ? "-global"
                          : *text_of(params, "subsequence")                                 ? "-device"
                          : is(line, "profile", "xoshiro") && *text_of(params, "substream") ? "-substream"
                                                                                            : "";
    char name[64];
    isorand_array a = {.seed = number_of(line, "seed"), .card = number_of(params, "card")};
    snprintf(name, sizeof name, "%s%s", text_of(line, "profile"), variant);
    OK(isorand_parse_profile(name, &a.profile));
    a.substream = number_of(params, "substream") + number_of(params, "subsequence");
    a.position = number_of(params, is(line, "profile", "curand")     ? "offset"
                                   : a.profile == ISORAND_MLX_GLOBAL ? "draw"
                                                                     : "skip") +
                 number_of(params, "position");
    if (*text_of(params, "x64"))
        a.seed = isorand_jax_key(a.seed, is(params, "x64", "1"));
    if (is(params, "seeding", "key")) {
        a = (isorand_array){
            .profile = a.profile, .flags = ISORAND_USE_STATE, .state = {a.seed, number_of(params, "key_hi")}};
        hex_words(text_of(params, "counter"), a.state + 2);
    }
    return a;
}

static const char *either(const json_t *params, const char *key, const char *other)
{
    return text_of(params, *text_of(params, key) ? key : other);
}

static void set_real(double *parameter, const json_t *params, const char *key, const char *other)
{
    const json_t *value = json_object_get(params, json_object_get(params, key) ? key : other);
    if (value)
        *parameter = json_is_string(value) ? strtod(json_string_value(value), NULL) : json_number_value(value);
}

bool add_call(isorand_array *a, const json_t *call, const json_t *params)
{
    static const char *const words[] = {
        [ISORAND_BITS] = " bits word raw generate curand curand4 ",
        [ISORAND_UNIFORM] =
            " uniform random rand generate_uniform generate_uniform_double curand_uniform curand_uniform2_double ",
        [ISORAND_DENSE] = " dense ",
        [ISORAND_NORMAL] = " normal randn curand_normal generate_normal ",
        [ISORAND_INTEGER] = " integer randint ",
        [ISORAND_BERNOULLI] = " bernoulli ",
        [ISORAND_BOOTSTRAP] = " bootstrap ",
        [ISORAND_PERMUTATION] = " permutation "};
    char word[64];
    snprintf(word, sizeof word, " %s ", text_of(call, "op"));
    for (a->op = ISORAND_BITS; !strstr(words[a->op], word); a->op++)
        if (a->op == ISORAND_PERMUTATION)
            return false;
    OK(isorand_parse_dtype(text_of(call, "dtype"), &a->dtype));
    OK(isorand_set_defaults(a));
    if (a->op == ISORAND_INTEGER) {
        a->integer.low = strtoll(either(params, "lo", "low"), NULL, 10);
        a->integer.high = strtoll(either(params, *text_of(params, "hi") ? "hi" : "high", "bound"), NULL, 10);
    } else {
        set_real(&a->uniform.low, params, "lo", "low");
        set_real(&a->uniform.high, params, "hi", "high");
    }
    set_real(&a->normal.mean, params, "mean", "loc");
    set_real(&a->normal.std, params, "std", "scale");
    set_real(&a->bernoulli.p, params, "p", "p");
    a->flags |= is(params, "ptype", "f64") ? ISORAND_P_F64 : 0;
    a->total = number_of(params, "total");
    a->sample_size = a->op >= ISORAND_BOOTSTRAP ? number_of(call, "n") : 0;
    return true;
}
