/* The header of a safetensors file: JSON that gives each tensor a type, a shape and a range of the data. */
#include <stdlib.h>
#include <string.h>

#include "array_header.h"

/* jansson takes some 200 bytes for each value, so their number is limited apart from the text's length. */
enum { MAX_VALUES = 1 << 19, NAMES_SHOWN = 8 };

/* Our own names come first. */
static const struct {
    const char *name;
    isorand_dtype dtype;
    size_t size;
} types[] = {{"U8", ISORAND_U8, 1},   {"U16", ISORAND_U16, 2}, {"U32", ISORAND_U32, 4}, {"U64", ISORAND_U64, 8},
             {"I32", ISORAND_I32, 4}, {"I64", ISORAND_I64, 8}, {"F16", ISORAND_F16, 2}, {"BF16", ISORAND_BF16, 2},
             {"F32", ISORAND_F32, 4}, {"F64", ISORAND_F64, 8}, {"BOOL", ISORAND_U8, 1}, {"I8", ISORAND_I32, 1},
             {"I16", ISORAND_I32, 2}};

const char *safetensors_type_name(isorand_dtype dtype)
{
    for (size_t j = 0; j < LENGTH(types); j++)
        if (types[j].dtype == dtype)
            return types[j].name;
    return NULL;
}

static size_t count_values(const char *text, size_t size_bytes)
{
    size_t count = 0;
    bool quoted = false;
    for (size_t j = 0; j < size_bytes; j += quoted && text[j] == '\\' ? 2 : 1) {
        quoted ^= text[j] == '"';
        count += !quoted && (text[j] == ',' || text[j] == '[' || text[j] == '{');
    }
    return count;
}

typedef struct {
    json_int_t begin, end;
} range;

static int by_start(const void *a, const void *b)
{
    const range *x = a, *y = b;
    return x->begin != y->begin ? (x->begin > y->begin) - (x->begin < y->begin) : (x->end > y->end) - (x->end < y->end);
}

/* The format asks that the tensors cover the data exactly. */
static bool check_ranges(json_t *tensors, range *ranges, uint64_t data_bytes, array_header *h)
{
    const char *name;
    json_t *tensor;
    size_t count = 0;
    json_int_t reached = 0;
    json_object_foreach (tensors, name, tensor) {
        range *r = &ranges[count++];
        if (json_unpack(tensor, "{s[II!]}", "data_offsets", &r->begin, &r->end) != 0 || r->begin > r->end)
            return refuse_header(h, "gives the tensor '%.80s' no valid data_offsets", name);
    }
    qsort(ranges, count, sizeof *ranges, by_start);
    for (size_t j = 0; j < count; reached = ranges[j++].end)
        if (ranges[j].begin != reached)
            return refuse_header(h, "has tensors that overlap or leave a gap, at byte %lld of its data", reached);
    if ((uint64_t)reached != data_bytes)
        return refuse_header(h, "%s: its header promises %lld bytes of data, and it has %" PRIu64,
                             (uint64_t)reached > data_bytes ? "is cut short" : "is too long", reached, data_bytes);
    return true;
}

static bool read_tensor(const char *name, json_t *tensor, array_header *h)
{
    const char *type;
    json_t *shape, *length;
    range r;
    size_t j = 0, axis;
    if (json_unpack(tensor, "{ss so s[II]}", "dtype", &type, "shape", &shape, "data_offsets", &r.begin, &r.end) != 0 ||
        !json_is_array(shape) || json_array_size(shape) > MAX_FILE_RANK)
        return refuse_header(h, "gives the tensor '%.80s' no dtype, or no shape of at most %d axes", name,
                             MAX_FILE_RANK);
    while (j < LENGTH(types) && strcmp(type, types[j].name) != 0)
        j++;
    if (j == LENGTH(types))
        return refuse_header(h, "has the type '%.40s'; it must be an integer type, F16, BF16, F32 or F64", type);
    h->dtype = types[j].dtype;
    h->size = types[j].size;
    h->start_bytes += (uint64_t)r.begin;
    json_array_foreach (shape, axis, length) {
        if (!json_is_integer(length) || json_integer_value(length) < 0)
            return refuse_header(h, "gives the tensor '%.80s' an axis that is no length", name);
        h->shape[h->rank++] = (uint64_t)json_integer_value(length);
    }
    if (!count_elements(h))
        return false;
    if (h->count * h->size != (uint64_t)(r.end - r.begin))
        return refuse_header(h, "is inconsistent: the shape of '%.80s' needs %" PRIu64 " bytes, and its range has %lld",
                             name, h->count * h->size, r.end - r.begin);
    return true;
}

static bool choose_tensor(json_t *tensors, const char *wanted, array_header *h)
{
    const size_t count = json_object_size(tensors);
    const char *name = wanted ? wanted : count == 1 ? json_object_iter_key(json_object_iter(tensors)) : NULL;
    json_t *tensor = name ? json_object_get(tensors, name) : NULL;
    char names[NAMES_SHOWN * 48] = "";
    size_t shown = 0;
    if (tensor)
        return read_tensor(name, tensor, h);
    if (count == 0)
        return refuse_header(h, "holds no tensor");
    json_object_foreach (tensors, name, tensor)
        if (shown++ < NAMES_SHOWN)
            sprintf(names + strlen(names), "%s'%.40s'", shown > 1 ? ", " : "", name);
    return refuse_header(h, "%s; --tensor takes %s%s", wanted ? "has no tensor of that name" : "holds several tensors",
                         names, count > NAMES_SHOWN ? " and more" : "");
}

static bool check_metadata(json_t *metadata, array_header *h)
{
    const char *key;
    json_t *value;
    bool strings = !metadata || json_is_null(metadata) || json_is_object(metadata);
    json_object_foreach (metadata, key, value)
        strings &= json_is_string(value);
    return strings || refuse_header(h, "has __metadata__ that is not an object of strings");
}

bool parse_safetensors_header(const char *text, size_t size_bytes, uint64_t data_bytes, const char *tensor,
                              array_header *h, json_t **metadata)
{
    json_error_t error;
    *h = (array_header){.start_bytes = sizeof(uint64_t) + size_bytes};
    *metadata = NULL;
    if (count_values(text, size_bytes) > MAX_VALUES)
        return refuse_header(h, "has a safetensors header of more than %d values", MAX_VALUES);
    json_t *tensors = json_loadb(text, size_bytes, JSON_REJECT_DUPLICATES, &error);
    if (!tensors)
        return refuse_header(h, "has a damaged safetensors header: %s, at byte %d", error.text, error.position);
    json_t *found = json_incref(json_object_get(tensors, "__metadata__"));
    json_object_del(tensors, "__metadata__");
    range *ranges = malloc((json_object_size(tensors) + 1) * sizeof *ranges);
    const bool valid = (ranges || refuse_header(h, "does not fit in memory")) && check_metadata(found, h) &&
                       check_ranges(tensors, ranges, data_bytes, h) && choose_tensor(tensors, tensor, h);
    *metadata = valid && json_is_object(found) ? json_incref(found) : NULL;
    free(ranges);
    json_decref(found);
    json_decref(tensors);
    return valid;
}
