/* A fused multiply-add for MinGW-w64, whose own rounds several times. It is the processor's instruction where there is
 * one, and otherwise integer code. It rounds to nearest. port.h includes it. */
#ifndef ISORAND_ELEMENT_EXACT_FMA_H
#define ISORAND_ELEMENT_EXACT_FMA_H

#if defined(__x86_64__) && defined(__GNUC__) && !defined(__OPENCL_C_VERSION__)
#include <stdint.h>

__extension__ typedef unsigned __int128 isorand_fma_digits;

/* The value is digits * 2^exponent. */
typedef struct {
    isorand_fma_digits digits;
    int exponent;
    uint64_t sign; /* in the top bit */
} isorand_fma_term;

static inline isorand_fma_term isorand_fma_unpack(double x)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &x, sizeof bits);
    const int biased = (int)(bits >> 52 & 0x7ff);
    const isorand_fma_term term = {(bits << 12 >> 12) | (uint64_t)(biased != 0) << 52, biased + (biased == 0) - 1075,
                                   bits >> 63 << 63};
    return term;
}

/* Moves the top digit of a term that is not zero up to bit `top`. */
static inline isorand_fma_term isorand_fma_raise(isorand_fma_term term, int top)
{
    const uint64_t high = (uint64_t)(term.digits >> 64);
    const int places = top - (high ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll((uint64_t)term.digits));
    term.digits <<= places;
    term.exponent -= places;
    return term;
}

/* The lowest bit records whether any digit was lost, which is all that rounding needs to know of them. */
static inline isorand_fma_digits isorand_fma_lower(isorand_fma_digits digits, int places)
{
    return places > 127 ? digits != 0 : digits >> places | (digits >> places << places != digits);
}

/* a * b + c, to nearest; or, if `to_odd`, to whichever neighbour is odd, so that it can be rounded again to a float. */
static inline double isorand_fma_by_integers(double a, double b, double c, int to_odd)
{
    if (a == 0 || b == 0 || !__builtin_isfinite(a) || !__builtin_isfinite(b) || c != c)
        return a * b + c;
    if (c == 0 || !__builtin_isfinite(c))
        return c == 0 ? a * b : c;
    const isorand_fma_term x = isorand_fma_unpack(a), y = isorand_fma_unpack(b);
    const isorand_fma_term product = {x.digits * y.digits, x.exponent + y.exponent, x.sign ^ y.sign};
    const isorand_fma_term p = isorand_fma_raise(product, 125), q = isorand_fma_raise(isorand_fma_unpack(c), 125);
    const int p_leads = p.exponent != q.exponent ? p.exponent > q.exponent : p.digits > q.digits;
    const isorand_fma_term lesser = p_leads ? q : p;
    isorand_fma_term sum = p_leads ? p : q;
    const isorand_fma_digits aligned = isorand_fma_lower(lesser.digits, sum.exponent - lesser.exponent);
    sum.digits = p.sign == q.sign ? sum.digits + aligned : sum.digits - aligned;
    if (sum.digits == 0)
        return 0;
    sum = isorand_fma_raise(sum, 126);
    const int biased = sum.exponent + 126 + 1023, below_normal = biased < 1 ? 1 - biased : 0;
    const uint64_t quarters = (uint64_t)isorand_fma_lower(sum.digits, 126 - 54 + below_normal); /* of the last place */
    const uint64_t rounded = to_odd ? quarters >> 2 | ((quarters & 3) != 0) : (quarters + 1 + (quarters >> 2 & 1)) >> 2;
    const uint64_t bits =
        sum.sign | (biased > 2046 ? (uint64_t)2047 << 52 : ((uint64_t)(biased + below_normal - 1) << 52) + rounded);
    double result;
    __builtin_memcpy(&result, &bits, sizeof result);
    return result;
}

static inline double isorand_exact_fma_f64(double a, double b, double c)
{
    if (!__builtin_cpu_supports("fma"))
        return isorand_fma_by_integers(a, b, c, 0);
    __asm__ volatile("vfmadd231sd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
}

static inline float isorand_exact_fma(float a, float b, float c)
{
    if (!__builtin_cpu_supports("fma"))
        return (float)isorand_fma_by_integers((double)a, (double)b, (double)c, 1);
    __asm__ volatile("vfmadd231ss %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
}
#endif

#endif
