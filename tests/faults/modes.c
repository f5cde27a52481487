/* modes DEVICE: no float mode of the caller's changes a bit or a message, and each is as it was afterwards. It prints
 * one digest of everything, subnormals included, for gates/fast_math.sh to compare between builds. */
#include <fenv.h>
#include <isorand/audit.h>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "scenarios.h"

typedef struct {
    const char *name;
    int rounding, traps;
    bool flushes;
} float_mode;

static const float_mode modes[] = {{"the default", FE_TONEAREST, 0, false},
                                   {"upward", FE_UPWARD, 0, false},
                                   {"downward", FE_DOWNWARD, 0, false},
                                   {"toward zero, flushing", FE_TOWARDZERO, 0, true},
                                   {"flushing", FE_TONEAREST, 0, true},
#if defined(__x86_64__) /* few Arm processors can trap */
                                   {"trapping", FE_TONEAREST, FE_ALL_EXCEPT, false}
#endif
};

/* The whole state but its flags. Flushing is of both operands and results. */
#if defined(__x86_64__)
static uint64_t mode_now(void)
{
    return (uint64_t)fegetround() << 48 | (uint64_t)fegetexcept() << 32 | (_mm_getcsr() & ~0x3fu);
}

static void start_flushing(void)
{
    _mm_setcsr(_mm_getcsr() | 0x8040);
}
#else
static uint64_t mode_now(void)
{
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}

static void start_flushing(void)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode_now() | 1 << 24));
}
#endif

static const char *device;
static const float_mode *mode;
static uint64_t default_state, callers_state, digests[2048];
static size_t noted;
static unsigned callbacks;

static void set_mode(const float_mode *m)
{
    EXPECT(fesetenv(FE_DFL_ENV) == 0 && fesetround(m->rounding) == 0 && feenableexcept(m->traps) != -1);
    if (m->flushes)
        start_flushing();
}

static void take_up(const float_mode *m)
{
    set_mode(m);
    callers_state = mode_now();
}

/* The first mode records each result, and the others must repeat it. */
static void note(const char *what, isorand_status status, const void *bytes, size_t size_bytes)
{
    uint64_t digest = status;
    snprintf(doing, sizeof doing, "%s on %s, %s", what, device, mode->name);
    mix(&digest, status ? isorand_last_error() : bytes, status ? strlen(isorand_last_error()) : size_bytes);
    EXPECT(mode_now() == callers_state && noted < LENGTH(digests));
    EXPECT(mode == modes || digests[noted] == digest);
    digests[noted++] = digest;
}

static void note_scenario(const scenario *s, isorand_device *dev, bool may_refuse)
{
    uint64_t digest;
    const isorand_status status = play(s, dev, &digest);
    note(s->name, status, &digest, sizeof digest);
    EXPECT(status == ISORAND_OK || (may_refuse && (status == ISORAND_EINVAL || status == ISORAND_EUNSUPPORTED)));
}

/* With parameters that round, and with ones that are subnormal in f32 and in f64. */
static void note_rows(isorand_device *dev)
{
    static const double parameters[][2] = {{0.3, 0.7}, {1e-41, 3e-39}, {1e-310, 3e-308}};
    isorand_row row;
    for (size_t r = 0; isorand_row_at(r, &row); r++) {
        for (size_t j = 0; j < LENGTH(parameters) && row.op <= ISORAND_BERNOULLI && row.op != ISORAND_INTEGER; j++) {
            char name[64];
            snprintf(name, sizeof name, "%s %s %s", isorand_profile_name(row.profile), isorand_op_name(row.op),
                     isorand_dtype_name(row.dtype));
            scenario s = {name, FILL_HOST, 3100, 1024, .array = {row.profile, row.op, row.dtype, .seed = r}};
            isorand_array *a = &s.array;
            OK(isorand_set_defaults(a));
            a->card = row.options & ISORAND_HAS_CARD ? 256 : 0;
            if (row.op == ISORAND_UNIFORM && row.options & ISORAND_HAS_HIGH)
                memcpy(&a->uniform, parameters[j], sizeof a->uniform);
            else if (row.options & ISORAND_HAS_MEAN_STD)
                memcpy(&a->normal, parameters[j], sizeof a->normal);
            else if (row.op == ISORAND_BERNOULLI)
                memcpy(&a->bernoulli, parameters[j], sizeof a->bernoulli);
            else if (j > 0)
                break;
            note(name, isorand_validate(a, 0, s.count), "", 0);
            note_scenario(&s, dev, true);
        }
    }
}

/* A callback finds the default mode, and leaves another, as a careless one might. */
static int meddle(void *context, uint64_t done, uint64_t count)
{
    (void)context, (void)done, (void)count;
    EXPECT(mode_now() == default_state);
    if (mode != modes)
        set_mode(&modes[1 + callbacks++ % (LENGTH(modes) - 1)]);
    return 0;
}

/* Subnormals, each a step from the other array's. */
static isorand_status read_and_meddle(void *odd, uint64_t first, uint64_t count, void *to)
{
    for (uint64_t i = 0; i < count; i++)
        ((uint32_t *)to)[i] = (uint32_t)(first + i) * 1000 + (odd != NULL);
    return (isorand_status)meddle(NULL, 0, 0);
}

static void note_comparisons(isorand_device *dev)
{
    const isorand_source even = {ISORAND_F32, 100, read_and_meddle},
                         odd = {ISORAND_F32, 100, read_and_meddle, NULL, dev};
    const isorand_array tiny = {.op = ISORAND_NORMAL, .normal = {1e-41, 3e-39}};
    char text[ISORAND_DESCRIPTION_BYTES];
    isorand_diff diff;
    note("compare", isorand_compare(&even, &odd, &diff), &diff, sizeof diff);
    note("verify", isorand_verify(dev, &tiny, 0, &odd, &diff), &diff, sizeof diff);
    note_scenario(&(scenario){"audit", AUDIT, 1, .array = tiny, .study.progress = meddle}, dev, false);
    isorand_describe(&tiny, 0, 1, text);
    note("describe", ISORAND_OK, text, strlen(text));
}

static void note_statistics(isorand_device *dev)
{
    for (isorand_statistic statistic = ISORAND_MEAN; statistic <= ISORAND_F_ONEWAY; statistic++) {
        for (table_kind table = DOUBLES; table <= TINY; table++) {
            const bool test = statistic >= ISORAND_WELCH_T || statistic == ISORAND_MEAN_DIFF;
            const scenario s = {isorand_statistic_name(statistic),
                                STUDY,
                                40,
                                1024,
                                .study = {test ? ISORAND_INDEPENDENT : ISORAND_RESAMPLE, statistic,
                                          .column_count = statistic >= ISORAND_MEAN_DIFF && !test ? 2 : 1, .rows = 24,
                                          .q = statistic == ISORAND_QUANTILE ? 0.3 : 0, .progress = meddle},
                                table,
                                test ? 2 : 0};
            note_scenario(&s, dev, false);
        }
    }
}

static uint64_t small_word(void *state)
{
    EXPECT(mode_now() == callers_state);
    const uint64_t word = isorand_splitmix64(state);
    return word % 4 ? 0 : word;
}

static void note_blocks(void)
{
    static const float x[] = {0.1f, -0.7f, 0.999f, 1e-40f, 1, 2};
    static const uint64_t elements[] = {1, 0x80000001, 0x7c01, 0x7f800001, UINT64_MAX - 1, (UINT64_C(1) << 62) + 1};
    float y[LENGTH(x)];
    double out[500];
    note("mlx erfinv", isorand_erfinv(ISORAND_MLX, x, LENGTH(x), y), y, sizeof y);
    note("jax erfinv", isorand_erfinv(ISORAND_JAX, x, LENGTH(x), y), y, sizeof y);
    for (isorand_dtype dtype = ISORAND_U8; isorand_dtype_name(dtype); dtype++) {
        for (size_t j = 0; j < LENGTH(elements); j++)
            out[j] = isorand_element_value(dtype, &elements[j]);
        note("element values", ISORAND_OK, out, LENGTH(elements) * sizeof *out);
        for (isorand_dense_form form = ISORAND_CONVERT_EXACT; dtype >= ISORAND_F32 && form <= ISORAND_CONVERT; form++)
            note("dense conversion",
                 isorand_dense_convert(form, dtype, small_word, &(uint64_t){1}, LENGTH(out), out, NULL), out,
                 LENGTH(out) * isorand_dtype_size(dtype));
    }
    note("a refusal", isorand_validate(&(isorand_array){.op = ISORAND_UNIFORM, .uniform = {0.7, 0.1}}, 0, 1), "", 0);
}

/* A driver's threads inherit the mode of whichever call starts them. */
static fault expect_default_mode(const char *name)
{
    if (mode_now() != default_state)
        give_up(__FILE__, __LINE__, name);
    return NO_FAULT;
}

int main(int argc, char **argv)
{
    default_state = mode_now();
    EXPECT(argc == 2);
    device = argv[1];
    take_up(modes);
    EXPECT(default_state == callers_state); /* no start-up code of a -ffast-math link came with the library */
    if (is_gpu(device))
        controls_of(device)->on_call = expect_default_mode;
    for (mode = modes; mode < modes + LENGTH(modes); mode++) {
        take_up(mode);
        noted = 0;
        isorand_device *dev = open_device(device); /* whose workers start in this mode */
        note_statistics(dev);
        note_comparisons(dev);
        for (const scenario *s = scenarios; s < scenarios + scenario_count; s++)
            if (suits(s, device))
                note_scenario(s, dev, false);
        if (strcmp(device, "opencl") != 0) /* which would build every kernel */
            note_rows(dev);
        note_blocks();
        isorand_close(dev);
        EXPECT(mode_now() == callers_state);
    }
    take_up(modes);
    uint64_t digest = 0;
    mix(&digest, digests, sizeof digests);
    printf("%zu results in %zu modes: %016" PRIx64 "\n", noted, LENGTH(modes), digest);
    EXPECT(callbacks > 0);
    return 0;
}
