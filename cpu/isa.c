#include "isa.h"

#define DECLARE(set)                                                                                                   \
    extern const isorand_row_loops isorand_rows_##set;                                                                 \
    extern const isorand_vector_loops isorand_vector_##set;                                                            \
    extern const isorand_plain_loops isorand_plain_##set;                                                              \
    extern const isorand_sort_loops isorand_sort_##set;                                                                \
    extern const isorand_serial_loops isorand_serial_##set;                                                            \
    extern const isorand_resample_loops isorand_resample_##set;                                                        \
    extern const isorand_rule_loops isorand_rules_##set;                                                               \
    extern const isorand_scan_loops isorand_scans_##set;                                                               \
    extern const isorand_column_loops isorand_column_##set;                                                            \
    extern const isorand_matrix_loops isorand_matrix_##set;                                                            \
    extern const isorand_rounding_loops isorand_rounding_##set;                                                        \
    extern const isorand_estimate_loops isorand_estimate_##set;
#define ENTRY(set, usable)                                                                                             \
    {                                                                                                                  \
#set, usable, &isorand_rows_##set, &isorand_vector_##set, &isorand_plain_##set, &isorand_sort_##set,           \
            &isorand_serial_##set, &isorand_resample_##set, &isorand_rules_##set, &isorand_estimate_##set,             \
            &isorand_column_##set, &isorand_matrix_##set, &isorand_rounding_##set, &isorand_scans_##set                \
    }

static bool always(void)
{
    return true;
}

DECLARE(portable)
#if defined(__x86_64__)
DECLARE(avx2)
DECLARE(avx512)

static bool has_avx2(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

static const isorand_isa sets[] = {ENTRY(avx512, has_avx512), ENTRY(avx2, has_avx2), ENTRY(portable, always)};
#elif defined(__aarch64__)
DECLARE(neon)
static const isorand_isa sets[] = {ENTRY(neon, always), ENTRY(portable, always)};
#else
static const isorand_isa sets[] = {ENTRY(portable, always)};
#endif

const isorand_isa *isorand_isa_at(size_t index)
{
    for (size_t j = 0; j < sizeof sets / sizeof *sets; j++)
        if (sets[j].usable() && index-- == 0)
            return &sets[j];
    return NULL;
}
