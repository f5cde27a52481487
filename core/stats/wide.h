/* Two's complement integers of `w` 64-bit words, low word first. Callers choose w so that nothing overflows.
 * The functions are inlined, so that the usual widths, which BY_WIDTH passes as constants, become straight code. */
#ifndef ISORAND_CORE_STATS_WIDE_H
#define ISORAND_CORE_STATS_WIDE_H

#include <isorand/element/port.h>
#include <math.h>

#include "cpu/oracle/resample.h"

enum { MAX_WIDTH = 192 };
__extension__ typedef unsigned __int128 uint128;

#define BY_WIDTH(w, function, ...)                                                                                     \
    ((w) == 2   ? function(2, __VA_ARGS__)                                                                             \
     : (w) == 3 ? function(3, __VA_ARGS__)                                                                             \
     : (w) == 4 ? function(4, __VA_ARGS__)                                                                             \
                : function(isorand_max(isorand_min(w, MAX_WIDTH), 5), __VA_ARGS__))
#define EACH_WORD(j, w)                                                                                                \
    _Pragma("GCC unroll 4") for (size_t j = 0; j < (w); j++) /* NOLINT(bugprone-macro-parentheses) */

ISORAND_INLINE void wide_set(size_t w, uint64_t *r, uint128 value)
{
    EACH_WORD (j, w)
        r[j] = j < 2 ? (uint64_t)(value >> 64 * j) : 0;
}

/* Copies `from_w` words to `w`, which is no fewer. */
ISORAND_INLINE void wide_extend(size_t w, uint64_t *r, size_t from_w, const uint64_t *a)
{
    EACH_WORD (j, w)
        r[j] = j < from_w ? a[j] : 0 - (a[from_w - 1] >> 63);
}

ISORAND_INLINE int wide_sign(size_t w, const uint64_t *a)
{
    uint64_t any = 0, top = 0;
    EACH_WORD (j, w)
        any |= top = a[j];
    return (any != 0) - 2 * (int)(top >> 63);
}

ISORAND_INLINE bool wide_equal(size_t w, const uint64_t *a, const uint64_t *b)
{
    uint64_t any = 0;
    EACH_WORD (j, w)
        any |= a[j] ^ b[j];
    return any == 0;
}

/* a + b, or a - b. Here and below, the result may be an operand unless that is ruled out. */
ISORAND_INLINE void wide_add_or_sub(size_t w, uint64_t *r, const uint64_t *a, const uint64_t *b, bool subtract)
{
    uint64_t carry = subtract;
    EACH_WORD (j, w) {
        uint64_t sum;
        const bool first = __builtin_add_overflow(a[j], b[j] ^ (0 - (uint64_t)subtract), &sum);
        carry = (uint64_t)__builtin_add_overflow(sum, carry, &r[j]) + first;
    }
}
#define wide_add(w, r, a, b) wide_add_or_sub(w, r, a, b, false)
#define wide_sub(w, r, a, b) wide_add_or_sub(w, r, a, b, true)

ISORAND_INLINE void wide_negate_if(size_t w, uint64_t *r, const uint64_t *a, bool negate)
{
    uint64_t carry = negate;
    EACH_WORD (j, w)
        carry = __builtin_add_overflow(a[j] ^ (0 - (uint64_t)negate), carry, &r[j]);
}

ISORAND_INLINE void wide_scale(size_t w, uint64_t *r, const uint64_t *a, uint64_t factor)
{
    uint64_t carry = 0;
    EACH_WORD (j, w) {
        const uint128 product = (uint128)a[j] * factor;
        carry = (uint64_t)(product >> 64) + __builtin_add_overflow((uint64_t)product, carry, &r[j]);
    }
}

ISORAND_INLINE void wide_mul(size_t w, uint64_t *restrict r, const uint64_t *a, const uint64_t *b)
{
    wide_scale(w, r, a, b[0]);
    EACH_WORD (i, w) {
        uint64_t carry = 0;
        if (i == 0 || (w > 4 && b[i] == 0))
            continue;
        EACH_WORD (j, w - i) {
            const uint128 product = (uint128)a[j] * b[i];
            uint64_t low;
            carry = (uint64_t)(product >> 64) + __builtin_add_overflow((uint64_t)product, carry, &low);
            carry += __builtin_add_overflow(r[i + j], low, &r[i + j]);
        }
    }
}

/* Divides a positive number, and returns the remainder. */
ISORAND_INLINE uint64_t wide_divide(size_t w, uint64_t *r, const uint64_t *a, uint64_t divisor)
{
    uint64_t rest = 0;
    for (size_t j = w; j-- > 0;) {
        const uint128 part = (uint128)rest << 64 | a[j];
        r[j] = (uint64_t)(part / divisor);
        rest = (uint64_t)(part % divisor);
    }
    return rest;
}

/* A short number is moved a word at a time by masks, since the shifts of neighbouring rows follow no pattern. */
ISORAND_INLINE void wide_from_scaled(size_t w, uint64_t *r, isorand_scaled x)
{
    const uint32_t bits = x.shift % 64, words = x.shift / 64;
    const uint64_t low = (uint64_t)x.digits, high = (uint64_t)(x.digits >> 64), sign = 0 - (high >> 63);
    uint64_t parts[4] = {low << bits, high << bits | low >> 1 >> (63 - bits), sign << bits | high >> 1 >> (63 - bits),
                         sign};
    for (uint32_t step = 1; w <= 4 && step < w; step *= 2) {
        const uint64_t moves = 0 - (uint64_t)((words & step) != 0);
        EACH_WORD (k, w)
            parts[w - 1 - k] ^= moves & (parts[w - 1 - k] ^ (w - 1 - k >= step ? parts[w - 1 - k - step] : 0));
    }
    EACH_WORD (j, w)
        r[j] = w <= 4 ? parts[j] : j < words ? 0 : parts[isorand_min(j - words, 3)];
}

/* A number that may lie outside a double's range: fraction * 2^exponent. */
typedef struct {
    double fraction;
    int exponent;
} far_double;

ISORAND_INLINE double far_value(double fraction, int exponent)
{
    return exponent > -1000 && exponent < 1000 ? fraction * isorand_f64_from_bits((uint64_t)(exponent + 1023) << 52)
                                               : ldexp(fraction, exponent);
}

/* A power of 2 that keeps the squares of numbers up to `largest`, and their sums, within a double's range. */
ISORAND_INLINE double safe_scale(double largest)
{
    return largest > 0x1p480 ? 0x1p-600 : largest < 0x1p-480 ? 0x1p600 : 1;
}

/* The top 128 bits of |a|, which is not 0: |a| = top * 2^exponent, and the last bit is set if anything was cut off. */
ISORAND_INLINE uint128 wide_top(size_t w, const uint64_t *a, int *exponent)
{
    uint64_t size[MAX_WIDTH * 2], high = 0, middle = 0, low = 0, rest = 0;
    wide_negate_if(w, size, a, a[w - 1] >> 63); // NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult): w > 0
    size_t top = 0;
    EACH_WORD (j, w)
        top = size[j] ? j : top;
    EACH_WORD (j, w) {
        high = j == top ? size[j] : high;
        middle = j + 1 == top ? size[j] : middle;
        low = j + 2 == top ? size[j] : low;
        rest |= j + 2 < top ? size[j] : 0;
    }
    const int shift = __builtin_clzll(high);
    *exponent = 64 * (int)top - 64 - shift;
    return (uint128)(high << shift | middle >> 1 >> (63 - shift)) << 64 | middle << shift | low >> 1 >> (63 - shift) |
           ((low << shift | rest) != 0);
}

/* a, rounded to nearest. */
ISORAND_INLINE far_double wide_round(size_t w, const uint64_t *a)
{
    const int sign = wide_sign(w, a);
    int exponent;
    if (sign == 0)
        return (far_double){0, 0};
    const uint128 top = wide_top(w, a, &exponent);
    return (far_double){(double)(sign * (int64_t)((uint64_t)(top >> 65) | (top << 63 != 0))), exponent + 65};
}

/* For a quotient that fits 64 bits, which a compiler cannot know. */
ISORAND_INLINE uint64_t short_quotient(uint128 a, uint64_t divisor)
{
#if defined(__x86_64__)
    uint64_t quotient = (uint64_t)a, rest = (uint64_t)(a >> 64);
    __asm__("divq %2" : "+a"(quotient), "+d"(rest) : "r"(divisor) : "cc");
    return quotient;
#else
    return (uint64_t)(a / divisor);
#endif
}

/* a / divisor * 2^exponent, rounded once, for a divisor below 2^63. */
ISORAND_INLINE double wide_quotient(size_t w, const uint64_t *a, uint64_t divisor, int exponent)
{
    const int sign = wide_sign(w, a), divisor_bits = (int)isorand_top_bit(divisor) + 1;
    int top_exponent;
    if (sign == 0)
        return 0;
    const uint128 top = wide_top(w, a, &top_exponent), cut = top >> (66 - divisor_bits);
    uint64_t quotient = short_quotient(cut, divisor); /* 62 or 63 bits */
    quotient |= (uint64_t)cut != quotient * divisor || top << (62 + divisor_bits) != 0;
    exponent += top_exponent + 66 - divisor_bits;
    if (exponent >= -1083)
        return far_value((double)(sign * (int64_t)quotient), exponent);
    /* A subnormal has fewer bits to round to. */
    const int dropped = exponent < -1074 - 100 ? 100 : -1074 - exponent;
    const uint128 rounded =
        ((uint128)quotient + ((uint128)1 << (dropped - 1)) - 1 + ((uint128)quotient >> dropped & 1)) >> dropped;
    return sign * (double)(int64_t)rounded * 0x1p-1074;
}

#endif
