/* Rounding and encoding, from the definitions of the formats. Only exact functions of libm are used. */
#include <string.h>

#include "common.h"

/* The spacing of f16 or bf16 values around x. */
static double spacing(isorand_dtype dtype, double x)
{
    const int significant_bits = dtype == ISORAND_F16 ? 11 : 8, min_exponent = dtype == ISORAND_F16 ? -14 : -126;
    const int exponent = x == 0 ? min_exponent : ilogb(x);
    return ldexp(1, (exponent < min_exponent ? min_exponent : exponent) - significant_bits + 1);
}

double isorand_ref_round(isorand_dtype dtype, double x)
{
    if (dtype == ISORAND_F64)
        return x;
    x = (double)(float)x;
    if (dtype == ISORAND_F32 || isinf(x))
        return x;
    x = nearbyint(x / spacing(dtype, x)) * spacing(dtype, x);
    return fabs(x) >= (dtype == ISORAND_F16 ? 0x1p16 : 0x1p128) ? copysign(HUGE_VAL, x) : x;
}

double isorand_ref_round_down(isorand_dtype dtype, double x)
{
    return dtype == ISORAND_F32 ? x : floor(x / spacing(dtype, x)) * spacing(dtype, x);
}

double isorand_ref_add(isorand_dtype dtype, double a, double b)
{
    return dtype == ISORAND_F64 ? a + b : isorand_ref_round(dtype, (double)((float)a + (float)b));
}

double isorand_ref_mul(isorand_dtype dtype, double a, double b)
{
    return dtype == ISORAND_F64 ? a * b : isorand_ref_round(dtype, (double)((float)a * (float)b));
}

uint64_t isorand_ref_bits(isorand_dtype dtype, double x)
{
    const float single = (float)x;
    uint64_t wide;
    uint32_t word;
    memcpy(&wide, &x, sizeof wide);
    memcpy(&word, &single, sizeof word);
    if (dtype != ISORAND_F16)
        return dtype == ISORAND_F64 ? wide : dtype == ISORAND_F32 ? word : word >> 16;
    const uint64_t sign = signbit(x) ? 0x8000 : 0;
    if (isinf(x))
        return sign | 0x7c00;
    const double step = spacing(dtype, x);
    return sign | (((uint64_t)(ilogb(step) + 24) << 10) + (uint64_t)(fabs(x) / step));
}

void isorand_ref_store(isorand_dtype dtype, void *out, uint64_t i, uint64_t bits)
{
    const size_t size = isorand_dtype_size(dtype);
    for (size_t byte = 0; byte < size; byte++)
        ((unsigned char *)out)[i * size + byte] = (unsigned char)(bits >> 8 * byte);
}

isorand_status isorand_ref_each(const isorand_request *request, uint64_t (*element)(const isorand_array *, uint64_t),
                                void *out)
{
    for (uint64_t i = 0; i < request->count; i++)
        isorand_ref_store(request->array.dtype, out, i, element(&request->array, request->first + i));
    return ISORAND_OK;
}
