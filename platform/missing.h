/* The few functions of GNU's C library that the sources use and that Windows or macOS lacks, or has wrong. On those
 * systems, the build puts this file before every source. */
#ifndef ISORAND_PLATFORM_MISSING_H
#define ISORAND_PLATFORM_MISSING_H

#include <math.h>
#include <string.h>

static inline void *isorand_memrchr(const void *bytes, int wanted, size_t size_bytes)
{
    while (size_bytes-- > 0)
        if (((const unsigned char *)bytes)[size_bytes] == (unsigned char)wanted)
            return (char *)bytes + size_bytes;
    return NULL;
}
#define memrchr isorand_memrchr

#ifdef __APPLE__
#define mempcpy __builtin_mempcpy
double lgamma_r(double x, int *sign);
#endif

#ifdef _WIN32
/* MinGW-w64's own draw a warning about conversions at every use. */
#undef isnan
#undef isinf
#undef isfinite
#undef isnormal
#undef signbit
#define isnan __builtin_isnan
#define isinf __builtin_isinf_sign
#define isfinite __builtin_isfinite
#define isnormal __builtin_isnormal
#define signbit __builtin_signbit

#if defined(__x86_64__) && !defined(__FMA__)
#include "../include/isorand/element/exact_fma.h"
#define fma isorand_exact_fma_f64
#define fmaf isorand_exact_fma
#endif

static inline char *isorand_strsep(char **rest, const char *separators)
{
    char *start = *rest;
    if (start && (*rest = strpbrk(start, separators)))
        *(*rest)++ = '\0';
    return start;
}
#define strsep isorand_strsep

/* For x > 0. */
static inline double isorand_lgamma_r(double x, int *sign)
{
    *sign = 1;
    return lgamma(x);
}
#define lgamma_r isorand_lgamma_r
#endif

#endif
