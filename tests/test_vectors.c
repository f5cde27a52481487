/* Known answers from outside, through the C API. The first suite runs once for each device. */
#include <math.h>

#include "vector_lines.h"

static void expect_digest(const json_t *line, const void *bytes, size_t size_bytes)
{
    CHECK(strcmp(sha256_hex(bytes, size_bytes), text_of(line, "sha256")) == 0, "wrong bits for %s",
          json_dumps(line, JSON_COMPACT));
}

static void *drawn(isorand_generator *gen, isorand_device *dev, isorand_profile profile, const json_t *call,
                   const json_t *params)
{
    isorand_array array = {.profile = profile};
    cr_assert(add_call(&array, call, params));
    const size_t count = number_of(call, "n"), size_bytes = count * isorand_dtype_size(array.dtype);
    void *out = malloc(size_bytes + 1);
    OK(isorand_generator_draw(gen, dev, &array, count, isorand_host_mem(out, size_bytes)));
    return out;
}

/* Makes the line's earlier calls and then its own on one generator, and checks where that ends up. */
static void replay_calls(isorand_device *dev, const json_t *line, size_t size_bytes)
{
    const json_t *params = json_object_get(line, "params"), *call;
    isorand_array start = start_of(line);
    isorand_generator *gen;
    size_t j;
    OK(isorand_generator_open(&gen, &start));
    json_array_foreach (json_object_get(params, "before"), j, call)
        free(drawn(gen, dev, start.profile, call, call));
    void *out = drawn(gen, dev, start.profile, line, params);
    expect_digest(line, out, size_bytes);
    free(out);
    isorand_generator_tell(gen, &start);
    if (*text_of(params, "position_after"))
        cr_assert_eq(start.position, number_of(params, "position_after"));
    if (*text_of(params, "next")) {
        uint64_t word;
        OK(isorand_generator_draw(gen, dev, &(isorand_array){.op = ISORAND_BITS}, 1,
                                  isorand_host_mem(&word, sizeof word)));
        cr_assert_eq(word, strtoull(text_of(params, "next"), NULL, 16));
    }
    isorand_generator_close(gen);
}

/* Returns how many lines the device could make. */
static size_t replay(const char *pattern)
{
    isorand_device *dev = device_under_test();
    json_t *lines = read_lines(pattern), *line;
    size_t j, made = 0;
    json_array_foreach (lines, j, line) {
        const json_t *params = json_object_get(line, "params");
        isorand_array a = start_of(line);
        isorand_row row;
        if (!add_call(&a, line, params) || *text_of(params, "math"))
            continue;
        OK(isorand_row_of(&a, &row));
        if (isorand_supports(dev, &a) == ISORAND_EUNSUPPORTED) {
            cr_assert(row.access == ISORAND_SERIAL || (row.dtype == ISORAND_F64 && !isorand_info(dev)->has_f64));
            continue;
        }
        const uint64_t count = number_of(line, "n"), size_bytes = count * isorand_dtype_size(a.dtype);
        const uint64_t first = strcmp(text_of(line, "profile"), "curand") == 0
                                   ? 0
                                   : number_of(params, "offset") + number_of(params, "replicate") * count;
        if (!json_object_get(params, "before")) {
            void *out = filled(dev, &a, first, count);
            expect_digest(line, out, size_bytes);
            free(out);
        }
        if (row.options & ISORAND_HAS_POSITION && first == 0)
            replay_calls(dev, line, size_bytes);
        made++;
    }
    json_decref(lines);
    isorand_close(dev);
    return made;
}

static bool makes_serial_rows(void)
{
    const char *name = getenv("TEST_DEVICE");
    return !name || strncmp(name, "cpu", 3) == 0 || strcmp(name, "oracle") == 0;
}

Test(vectors, v1_and_philox)
{
    cr_assert_eq(replay("v1") + replay("philox"), 98 + 99);
}
Test(vectors, mlx)
{
    cr_assert_eq(replay("mlx*"), 117 + 20);
}
Test(vectors, jax)
{
    cr_assert_eq(replay("jax"), 110);
}
Test(vectors, numpy)
{
    cr_assert_eq(replay("numpy*"), 72 + 27);
}
Test(vectors, xoshiro)
{
    cr_assert_eq(replay("xoshiro"), makes_serial_rows() ? 99 : 48);
}
Test(vectors, curand)
{
    cr_assert_eq(replay("curand*"), 46);
}
Test(vectors, jax_from_0_12_1_and_a1111)
{
    cr_assert_eq(replay("later"), 12 + 4);
}
Test(vectors, odd_bounds)
{
    cr_assert_eq(replay("odd-bounds"), 16 + 13 + (makes_serial_rows() ? 6 : 0));
}
Test(vectors, torch_cuda)
{
    cr_assert_eq(replay("torch-cuda"), 18 + 4);
}
Test(vectors, torch_cpu)
{
    cr_assert_eq(replay("torch-cpu*"), makes_serial_rows() ? 60 + 145 + 60 + 14 : 0);
}

/* The lines that are no array. */

static size_t each_line_of(const char *op, void (*check)(const json_t *line, const json_t *params))
{
    json_t *lines = read_lines("*"), *line;
    size_t j, count = 0;
    json_array_foreach (lines, j, line) {
        if (strncmp(text_of(line, "op"), op, strlen(op)) == 0) {
            check(line, json_object_get(line, "params"));
            count++;
        }
    }
    json_decref(lines);
    return count;
}

static void check_block(const json_t *line, const json_t *params)
{
    uint64_t c[4];
    hex_words(text_of(params, "counter"), c);
    uint32_t block[4] = {(uint32_t)c[0], (uint32_t)c[1], (uint32_t)c[2], (uint32_t)c[3]};
    isorand_philox_block(number_of(line, "seed"), block);
    expect_digest(line, block, sizeof block);
}

static void check_keys(const json_t *line, const json_t *params)
{
    const isorand_array a = start_of(line);
    const size_t count = number_of(line, "n") / 2;
    uint64_t keys[1000] = {a.profile == ISORAND_MLX ? isorand_mlx_key(a.seed) : a.seed};
    uint32_t words[2000];
    if (strcmp(text_of(line, "op"), "split") == 0)
        OK(isorand_split(a.profile, keys[0], count, keys));
    if (strcmp(text_of(line, "op"), "fold_in") == 0)
        keys[0] = isorand_jax_fold_in(keys[0], (uint32_t)number_of(params, "data"));
    for (size_t j = 0; j < count; j++)
        isorand_key_words(keys[j], words + 2 * j);
    expect_digest(line, words, 8 * count);
}

static void check_sweep(const json_t *line, const json_t *params)
{
    const size_t count = number_of(line, "n");
    const int64_t step = (int64_t)number_of(params, "step");
    float *x = malloc(count * sizeof *x);
    for (size_t i = 0; i < count; i++)
        x[i] = (float)((int64_t)i * step - ((1 << 24) - 1)) * 0x1p-24f;
    OK(isorand_erfinv(start_of(line).profile, x, count, x));
    for (size_t i = 0; i < count; i++)
        x[i] *= 0x1.6a09e6p0f;
    expect_digest(line, x, count * sizeof *x);
    free(x);
}

static uint64_t next_listed(void *place)
{
    return *(*(const uint64_t **)place)++;
}

static void check_conversion(const json_t *line, const json_t *params)
{
    uint64_t words[128] = {0}, out[8], used;
    const uint64_t *next = words;
    const bool exact = strcmp(text_of(line, "op"), "convert_exact") == 0;
    isorand_dtype dtype;
    hex_words(text_of(params, "words"), words + number_of(params, "zeros"));
    OK(isorand_parse_dtype(text_of(line, "dtype"), &dtype));
    OK(isorand_dense_convert(exact ? ISORAND_CONVERT_EXACT : ISORAND_CONVERT, dtype, next_listed, &next,
                             number_of(line, "n"), out, &used));
    expect_digest(line, out, number_of(line, "n") * isorand_dtype_size(dtype));
    cr_assert(used == number_of(params, "used") && next == words + used);
}

/* PyTorch's f64 normals, which depend on its libm. The f32 lines so marked are from its build without AVX2. */
static void check_close(const json_t *line, const json_t *params)
{
    isorand_array a = start_of(line);
    if (!*text_of(params, "math") || !add_call(&a, line, params))
        return;
    isorand_device *dev = open_device("cpu");
    char *out = filled(dev, &a, 0, number_of(line, "n"));
    const json_t *bits;
    size_t i;
    json_array_foreach (json_object_get(line, "head"), i, bits) {
        const uint64_t want = strtoull(json_string_value(bits), NULL, 16);
        cr_assert_float_eq(isorand_element_value(a.dtype, out + i * isorand_dtype_size(a.dtype)),
                           isorand_element_value(a.dtype, &want), a.dtype == ISORAND_F64 ? 4e-15 : 2.5e-6);
    }
    free(out);
    isorand_close(dev);
}

Test(blocks, philox)
{
    cr_assert_eq(each_line_of("block", check_block), 3);
}
Test(blocks, keys)
{
    cr_assert_eq(
        each_line_of("key", check_keys) + each_line_of("split", check_keys) + each_line_of("fold_in", check_keys), 25);
}
Test(blocks, every_reachable_erfinv)
{
    cr_assert_eq(each_line_of("normal_sweep", check_sweep), 2);
}
Test(blocks, dense_conversions)
{
    cr_assert_eq(each_line_of("convert", check_conversion), 103);
}
Test(blocks, libm_lines_are_close)
{
    cr_assert_gt(each_line_of("randn", check_close), 0);
}

Test(blocks, erfinv_at_and_past_the_ends)
{
    float x[] = {1, -1, 1.5f, NAN};
    OK(isorand_erfinv(ISORAND_MLX, x, 4, x));
    cr_assert(x[0] == INFINITY && x[1] == -INFINITY && isnan(x[2]) && isnan(x[3]));
}

/* Values that others published from NVIDIA cards (vectors/README.md has the sources). */
Test(blocks, torch_cuda_has_the_published_values)
{
    enum { T = 261120, N = 1 << 20 };
    static const struct {
        uint64_t seed, position, index;
        uint32_t bits;
    } normals[] = {{0, 0, 0, 0xbf6cb6ad},      {0, 0, 1, 0xbed9c6b8},      {0, 0, 2, 0xc02934c5},
                   {0, 0, 3, 0x3e14ab14},      {42, 0, 0, 0x3e46acdd},     {42, 0, 1, 0x400a53f2},
                   {42, 0, 2, 0xbe302def},     {42, 0, 3, 0x3f595c01},     {42, 0, T - 1, 0x3fa955ae},
                   {42, 0, T, 0xbf785e5b},     {42, 0, 2 * T, 0x3ff64339}, {42, 0, 3 * T, 0xbf9e28d4},
                   {42, 0, 4 * T, 0x3e0e7a13}, {42, 0, N - 1, 0x3f8ee870}, {42, 8, 0, 0xbf04ccb6},
                   {42, 8, 1, 0x3f9d0668},     {42, 8, 2, 0x3f201f7e},     {42, 8, 3, 0xbf69642c}};
    static const float uniforms[] = {0.3990f, 0.5167f, 0.0249f, 0.9401f, 0.9459f};
    static const float last_three[2][3] = {{-0.6970f, -0.7780f, 0.3267f}, {0.1549f, -0.6797f, -0.1656f}};
    isorand_device *dev = open_device("cpu");
    isorand_array a = {.profile = ISORAND_TORCH_CUDA, .op = ISORAND_NORMAL, .normal = {0, 1}};
    float x[5], *whole = malloc(N * sizeof *whole);
    const isorand_mem mem = isorand_host_mem(x, sizeof x);
    OK(isorand_card_threads("RTX 5090", &a.card));
    for (size_t j = 0; j < LENGTH(normals); j++) {
        a.seed = normals[j].seed;
        a.position = normals[j].position;
        OK(isorand_fill(dev, &a, normals[j].index, 1, mem));
        cr_assert_arr_eq(x, &normals[j].bits, sizeof *x);
    }

    /* The values at position 8 came from the call after one of 2^20. */
    isorand_generator *gen;
    a.position = 0;
    OK(isorand_generator_open(&gen, &a));
    OK(isorand_generator_draw(gen, dev, &(isorand_array){.op = ISORAND_NORMAL, .normal = {0, 1}}, N,
                              isorand_host_mem(whole, N * sizeof *whole)));
    isorand_generator_tell(gen, &a);
    cr_assert_eq(a.position, 8);
    isorand_generator_close(gen);
    free(whole);

    for (int card = 0; card < 2; card++) {
        a = (isorand_array){.profile = ISORAND_TORCH_CUDA, .op = ISORAND_NORMAL, .seed = 1, .normal = {0, 1}};
        OK(isorand_card_threads(card ? "A100" : "H100 SXM", &a.card));
        OK(isorand_fill(dev, &a, 9483264 - 3, 3, mem));
        for (int i = 0; i < 3; i++)
            cr_assert_float_eq(x[i], last_three[card][i], 5.3e-5);
    }
    OK(isorand_fill(
        dev, &(isorand_array){.profile = ISORAND_TORCH_CUDA, .op = ISORAND_UNIFORM, .card = T, .uniform = {0, 1}}, 0, 5,
        mem));
    for (int i = 0; i < 5; i++)
        cr_assert_float_eq(x[i], uniforms[i], 5e-5);
    isorand_close(dev);
}

/* What curand_philox_normal_example prints for its device in NVIDIA's CUDALibrarySamples. Four of the twelve differ
 * from what it prints for its host, so they also tell a card's sine from a true one. */
Test(blocks, curand_has_nvidias_published_normals)
{
    static const char *const printed[] = {"-2.232981", "3.458309", "-2.121081", "1.929241", "2.136910", "0.428208",
                                          "1.508686",  "2.310768", "-0.020450", "2.956819", "3.553997", "0.867263"};
    const isorand_array a = {.profile = ISORAND_CURAND, .op = ISORAND_NORMAL, .seed = 1234, .normal = {1, 2}};
    isorand_device *dev = open_device("cpu");
    float *x = filled(dev, &a, 0, LENGTH(printed));
    for (size_t i = 0; i < LENGTH(printed); i++) {
        char text[16];
        snprintf(text, sizeof text, "%f", x[i]);
        cr_assert_str_eq(text, printed[i]);
    }
    free(x);
    isorand_close(dev);
}

/* From a model of the definition that was written apart from the library. */
Test(vectors, brownian)
{
    const isorand_array a = {.op = ISORAND_BROWNIAN, .seed = 42, .brownian = {14.6, 0.03}};
    isorand_device *dev = device_under_test();
    float *x = filled(dev, &a, 0, 1001);
    cr_assert_str_eq(sha256_hex(x, 1001 * sizeof *x),
                     "0a10a676a16ead01a77ea4177d4288808b0834d5e29436eb07ad79a0c7cd3350");
    free(x);
    isorand_close(dev);
}
