/* MLX's erfinv (mlx/backend/cpu, 0.31), with the logarithm that it gets on Linux: glibc's logf.
 * The log's method and constants are those of Arm Optimized Routines. It is not correctly rounded,
 * and a correctly rounded one would change 7,152 of the reachable normals. */
#ifndef ISORAND_ELEMENT_MLX_ERFINV_H
#define ISORAND_ELEMENT_MLX_ERFINV_H

#include "arithmetic.h"

/* 1/c and log(c) for 16 points c, as f64 bits, so that a device without f64 can read them. */
typedef struct {
    uint64_t inverse[16], log[16];
} isorand_log_table;

#define ISORAND_LOG_INVERSES                                                                                           \
    {                                                                                                                  \
        ISORAND_U64(0x3ff661ec79f8f3be), ISORAND_U64(0x3ff571ed4aaf883d), ISORAND_U64(0x3ff49539f0f010b0),             \
            ISORAND_U64(0x3ff3c995b0b80385), ISORAND_U64(0x3ff30d190c8864a5), ISORAND_U64(0x3ff25e227b0b8ea0),         \
            ISORAND_U64(0x3ff1bb4a4a1a343f), ISORAND_U64(0x3ff12358f08ae5ba), ISORAND_U64(0x3ff0953f419900a7),         \
            ISORAND_U64(0x3ff0000000000000), ISORAND_U64(0x3fee608cfd9a47ac), ISORAND_U64(0x3feca4b31f026aa0),         \
            ISORAND_U64(0x3feb2036576afce6), ISORAND_U64(0x3fe9c2d163a1aa2d), ISORAND_U64(0x3fe886e6037841ed),         \
            ISORAND_U64(0x3fe767dcf5534862)                                                                            \
    }

#define ISORAND_LOG_LOGS                                                                                               \
    {                                                                                                                  \
        ISORAND_U64(0xbfd57bf7808caade), ISORAND_U64(0xbfd2bef0a7c06ddb), ISORAND_U64(0xbfd01eae7f513a67),             \
            ISORAND_U64(0xbfcb31d8a68224e9), ISORAND_U64(0xbfc6574f0ac07758), ISORAND_U64(0xbfc1aa2bc79c8100),         \
            ISORAND_U64(0xbfba4e76ce8c0e5e), ISORAND_U64(0xbfb1973c5a611ccc), ISORAND_U64(0xbfa252f438e10c1e),         \
            ISORAND_U64(0x0000000000000000), ISORAND_U64(0x3faaa5aa5df25984), ISORAND_U64(0x3fbc5e53aa362eb4),         \
            ISORAND_U64(0x3fc526e57720db08), ISORAND_U64(0x3fcbc2860d224770), ISORAND_U64(0x3fd1058bc8a07ee1),         \
            ISORAND_U64(0x3fd4043057b6ee09)                                                                            \
    }

#if ISORAND_HAS_F32
ISORAND_CONSTANT isorand_log_table isorand_log_points = {ISORAND_LOG_INVERSES, ISORAND_LOG_LOGS};

#if ISORAND_HAS_F64
/* log(z * 2^k), given the table's row for z. */
ISORAND_INLINE float isorand_log_reduced(float z, int32_t k, uint64_t inverse, uint64_t log)
{
    const double r = isorand_fma_f64((double)z, isorand_f64_from_bits(inverse), -1.0), q = isorand_mul_f64(r, r);
    const double p =
        isorand_fma_f64(-0x1.00ea348b88334p-2, q, isorand_fma_f64(0x1.5575b0be00b6ap-2, r, -0x1.ffffef20a4123p-2));
    const double rest =
        isorand_add_f64(isorand_fma_f64((double)k, 0x1.62e42fefa39efp-1, isorand_f64_from_bits(log)), r);
    return (float)isorand_fma_f64(p, q, rest);
}
#else
ISORAND_INLINE int64_t isorand_mul_high_signed(int64_t a, int64_t b)
{
    return (int64_t)isorand_mul_high((uint64_t)a, (uint64_t)b) - (a >> 63 & b) - (b >> 63 & a);
}

/* The f64 with these bits times 2^scale, which is a whole number for every entry of the table. */
ISORAND_INLINE int64_t isorand_fixed_point(uint64_t bits, uint32_t scale)
{
    const uint64_t significand = bits << 11 | ISORAND_U64(1) << 63;
    const int64_t size = bits == 0 ? 0 : (int64_t)(significand >> (1086 - scale - (isorand_high(bits) >> 20 & 0x7ffu)));
    return bits >> 63 ? -size : size;
}

/* The same f32 from 64-bit fixed point; the constants are those above, times 2^63 and (log 2) 2^58. */
ISORAND_INLINE float isorand_log_reduced(float z, int32_t k, uint64_t inverse, uint64_t log)
{
    const int64_t z_fixed = (int64_t)(int32_t)isorand_mul(z, 0x1p24f) << 38;
    const int64_t r = 16 * (isorand_mul_high_signed(z_fixed, isorand_fixed_point(inverse, 62)) - ((int64_t)1 << 60));
    int64_t p = isorand_mul_high_signed(-0x201d469171066800, r) + 0x2aaeb617c016d400;
    p = isorand_mul_high_signed(p, r) - 0x3ffffde414824600;
    p = isorand_mul_high_signed(isorand_mul_high_signed(p, r), r);
    const int64_t y = k * 0x2c5c85fdf473de0 + isorand_fixed_point(log, 58) + ((p + (r >> 1)) >> 5);
    return isorand_mul((float)y, 0x1p-58f);
}
#endif

/* glibc 2.36's logf on every f32 in [2^-24, 1]; `table` is &isorand_log_points or a copy of it. */
ISORAND_INLINE float isorand_table_log(float x, ISORAND_TABLE isorand_log_table *table)
{
    const uint32_t bits = isorand_f32_bits(x), distance = bits - 0x3f330000u;
    const uint64_t row = distance >> 19 & 15;
    const float z = isorand_f32_from_bits(bits - (distance & 0xff800000u));
    return isorand_log_reduced(z, (int32_t)distance >> 23, table->inverse[row], table->log[row]);
}

/* For |a| < 1. */
ISORAND_INLINE float isorand_mlx_erfinv_f32(float a, ISORAND_TABLE isorand_log_table *table)
{
    const float tail[9] = {0x1.4deb44p-32f, 0x1.f7c9aep-26f, 0x1.47e512p-20f, 0x1.dca7dep-16f, 0x1.9cab92p-12f,
                           0x1.8cc0dep-9f,  0x1.3ca92p-8f,   -0x1.0eff66p-2f, 0x1.ae16a4p-1f};
    const float core[10] = {0x1.75cp-28f,    0x1.33b402p-23f, 0x1.499232p-20f, 0x1.e52cd2p-24f, -0x1.d70bdp-15f,
                            -0x1.35be9p-13f, 0x1.2f64p-9f,    0x1.7a1e5p-7f,   -0x1.db2aeep-3f, 0x1.c5bf88p-1f};
    const float t = isorand_table_log(isorand_fma(a, -a, 1.0f), table);
    return isorand_mul(a, t < -6.125f ? isorand_horner(tail, 9, t) : isorand_horner(core, 10, t));
}
#endif

#endif
