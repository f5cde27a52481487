/* An element as text. A float gets what printf's %.9g or %.17g gives; the usual ones get it by a shorter way. */
#include <math.h>
#include <string.h>

#include "decimal.h"
#include "formats.h"

/* The longest run of digits is copied with a fixed length, which is why ELEMENT_TEXT_BYTES is generous. */
enum { MAX_DIGITS = 24 };

/* The digits of a number below 10^8, first digit in the low byte. Each step halves every group at once. */
static uint64_t eight_digits(uint64_t number)
{
    const uint64_t fours = number / 10000 | number % 10000 << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & 0x7f0000007fu, twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000fu;
    return tens | (twos - 10 * tens) << 8;
}

typedef struct {
    char text[2 * MAX_DIGITS]; /* MAX_DIGITS digits, and then room for a copy to read past them */
    size_t leading, trailing;  /* zeros; 0 has MAX_DIGITS - 1 of each */
} digits;

static inline void find_digits(uint64_t number, digits *d)
{
    const uint64_t top = number / 10000000000000000u;
    const uint64_t parts[] = {top ? eight_digits(top) : 0, eight_digits(number / 100000000 % 100000000),
                              eight_digits(number % 100000000)};
    for (size_t j = 0; j < LENGTH(parts); j++)
        memcpy(d->text + 8 * j, &(uint64_t){parts[j] | 0x3030303030303030u}, 8);
    const size_t first = parts[0] ? 0 : parts[1] ? 1 : 2, last = parts[2] ? 2 : parts[1] ? 1 : 0;
    d->leading = 8 * first + (size_t)__builtin_ctzll(parts[first] | UINT64_C(1) << 56) / 8;
    d->trailing = 8 * (2 - last) + (size_t)__builtin_clzll(parts[last] | 1) / 8;
}

static char *format_integer(char *to, bool negative, uint64_t size)
{
    digits d = {.leading = 0};
    find_digits(size, &d);
    *to = '-';
    memcpy(to + negative, d.text + d.leading, MAX_DIGITS);
    return to + negative + MAX_DIGITS - d.leading;
}

/* significand * 2^exponent * 10^places, to the nearest whole number and a tie to the even one. */
static uint64_t scaled(uint64_t significand, int exponent, int places)
{
    const uint128 product = (uint128)significand * fives[places];
    const int shift = -exponent - places;
    return (uint64_t)((product + ((uint128)1 << (shift - 1)) - 1 + (product >> shift & 1)) >> shift);
}

/* From 10^-4 to 10^8, %g has no exponent and the digits take one exact product. */
static char *format_float(char *to, double x, int precision)
{
    static const double tens[] = {1e-4, 1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};
    uint64_t bits;
    if (x == 0)
        return format_integer(to, signbit(x), 0);
    if (!(fabs(x) >= tens[0] && fabs(x) < tens[LENGTH(tens) - 1]))
        return to + sprintf(to, "%.*g", precision, x);
    memcpy(&bits, &x, sizeof bits);
    const int exponent = (int)(bits >> 52 & 0x7ff) - 1023, lowest = (exponent * 1233 + 5 * 4096) / 4096 - 5;
    const int places = precision - 1 - lowest - (fabs(x) >= tens[lowest + 5]);
    digits d = {.leading = 0};
    find_digits(scaled((bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52, exponent - 52, places), &d);
    const size_t point = MAX_DIGITS - (size_t)places, start = min_u64(d.leading, point - 1);
    *to = '-';
    to += x < 0;
    memcpy(to, d.text + start, MAX_DIGITS);
    to += point - start;
    *to = '.';
    memcpy(to + 1, d.text + point, MAX_DIGITS);
    return d.trailing < (size_t)places ? to + 1 + (size_t)places - d.trailing : to;
}

char *format_element(char *to, isorand_dtype dtype, const unsigned char *element)
{
    uint64_t bits;
    uint32_t word;
    float single;
    switch (dtype) {
    case ISORAND_F32: return memcpy(&single, element, sizeof single), format_float(to, (double)single, 9);
    case ISORAND_U32:
    case ISORAND_I32:
        memcpy(&word, element, sizeof word);
        bits = dtype == ISORAND_I32 ? (uint64_t)(int32_t)word : word;
        break;
    case ISORAND_U64:
    case ISORAND_I64: memcpy(&bits, element, sizeof bits); break;
    case ISORAND_U8: bits = element[0]; break;
    case ISORAND_U16: bits = element[0] | (uint64_t)element[1] << 8; break;
    default: return format_float(to, isorand_element_value(dtype, element), dtype == ISORAND_F64 ? 17 : 9);
    }
    const bool negative = dtype != ISORAND_U64 && bits >> 63;
    return format_integer(to, negative, negative ? 0 - bits : bits);
}
