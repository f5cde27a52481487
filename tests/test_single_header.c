/* The generated header, against the library's generators and the known answers. gates/single_header_builds.sh tries
 * other compilers and flags. */
#include <fenv.h>

#include "vector_lines.h"

#define ISORAND_NOISE_IMPLEMENTATION
#include <isorand_noise.h>

static const isorand_profile profiles[] = {[ISORAND_NOISE_V1] = ISORAND_V1,
                                           [ISORAND_NOISE_A1111] = ISORAND_A1111,
                                           [ISORAND_NOISE_TORCH_CPU] = ISORAND_TORCH_CPU,
                                           [ISORAND_NOISE_TORCH_CUDA] = ISORAND_TORCH_CUDA};

Test(single_header, any_series_of_calls_is_the_librarys)
{
    enum { MOST = 5000 };
    static float ours[MOST + 1], theirs[MOST];
    isorand_device *dev = open_device("oracle");
    isorand_array call = {.op = ISORAND_NORMAL, .dtype = ISORAND_F32};
    OK(isorand_set_defaults(&call));
    uint64_t state = 1;
    for (unsigned trial = 0; trial < 80; trial++) {
        const isorand_noise_source source = trial % LENGTH(profiles);
        isorand_array start = {.profile = profiles[source], .seed = isorand_splitmix64(&state)};
        start.card = source == ISORAND_NOISE_TORCH_CUDA ? 256 * (1 + random_below(&state, 6)) : 0;
        isorand_generator *gen;
        isorand_noise noise;
        OK(isorand_generator_open(&gen, &start));
        cr_assert_null(isorand_noise_start(&noise, source, start.seed, start.card));
        for (unsigned j = 0; j < 40; j++) {
            const size_t count = random_below(&state, j % 4 ? 35 : MOST), size_bytes = count * sizeof *ours;
            ours[count] = 99;
            OK(isorand_generator_draw(gen, dev, &call, count, isorand_host_mem(theirs, size_bytes)));
            isorand_generator_tell(gen, &start);
            CHECK(!isorand_noise_randn(&noise, ours, count) && memcmp(ours, theirs, size_bytes) == 0 &&
                      ours[count] == 99 && noise.position == start.position,
                  "trial %u, call %u, of %zu", trial, j, count);
        }
        isorand_generator_close(gen);
    }
    isorand_close(dev);
}

static bool is_standard_f32(isorand_array *a, const json_t *call, const json_t *params)
{
    return add_call(a, call, params) && a->op == ISORAND_NORMAL && a->dtype == ISORAND_F32 && a->normal.mean == 0 &&
           a->normal.std == 1;
}

/* Returns how many of the lines are calls that the header can make. */
static size_t replay(const char *pattern, isorand_noise_source source)
{
    json_t *lines = read_lines(pattern), *line, *call;
    size_t j, k, made = 0;
    json_array_foreach (lines, j, line) {
        const json_t *params = json_object_get(line, "params"), *before = json_object_get(params, "before");
        isorand_array a = start_of(line), earlier = a;
        bool fits = a.profile == profiles[source] && is_standard_f32(&a, line, params) && !*text_of(params, "math");
        json_array_foreach (before, k, call)
            fits = fits && is_standard_f32(&earlier, call, call);
        if (!fits || (source == ISORAND_NOISE_TORCH_CPU && a.position))
            continue;
        static float out[1 << 21];
        const size_t first = number_of(params, "offset"), count = number_of(line, "n");
        isorand_noise noise;
        cr_assert_leq(first + count, LENGTH(out));
        cr_assert_null(isorand_noise_start(&noise, source, a.seed, a.card));
        while (noise.position < a.position)
            cr_assert_null(isorand_noise_randn(&noise, out, 1));
        json_array_foreach (before, k, call)
            cr_assert_null(isorand_noise_randn(&noise, out, number_of(call, "n")));
        cr_assert_null(isorand_noise_randn(&noise, out, a.total ? a.total : first + count));
        cr_assert_str_eq(sha256_hex(out + first, count * sizeof *out), text_of(line, "sha256"), "%s line %zu", pattern,
                         j);
        made++;
    }
    json_decref(lines);
    return made;
}

Test(single_header, known_answers)
{
    const size_t a1111 = replay("later", ISORAND_NOISE_A1111), cuda = replay("torch-cuda", ISORAND_NOISE_TORCH_CUDA),
                 cpu = replay("torch-cpu*", ISORAND_NOISE_TORCH_CPU);
    cr_assert(a1111 == 4 && cuda == 8 && cpu == 27, "%zu, %zu and %zu lines", a1111, cuda, cpu);
}

Test(single_header, refusals)
{
    isorand_noise noise;
    cr_assert(strstr(isorand_noise_start(&noise, (isorand_noise_source)4, 1, 0), "source"));
    cr_assert(strstr(isorand_noise_start(&noise, ISORAND_NOISE_V1, 1, 256), "give 0"));
    cr_assert(strstr(isorand_noise_start(&noise, ISORAND_NOISE_TORCH_CUDA, 1, 0), "thread count"));
    cr_assert(strstr(isorand_noise_start(&noise, ISORAND_NOISE_TORCH_CUDA, 1, 4090), "thread count"));
    cr_assert_null(isorand_noise_start(&noise, ISORAND_NOISE_TORCH_CUDA, 1, 256));
    cr_assert(strstr(isorand_noise_randn(&noise, &(float){0}, (1 << 29) + 1), "2 GiB"));
    cr_assert_null(isorand_noise_start(&noise, ISORAND_NOISE_A1111, 1, 0));
    cr_assert(strstr(isorand_noise_randn(&noise, &(float){0}, (UINT64_C(1) << 32) + 1), "2^32"));
    fesetround(FE_UPWARD);
    const char *problem = isorand_noise_start(&noise, ISORAND_NOISE_V1, 1, 0);
    fesetround(FE_TONEAREST);
    cr_assert(problem && strstr(problem, "round to nearest"));
}
