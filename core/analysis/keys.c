/* The keys of labels, as docs/large-data.md defines them. A key need not look random, since Philox mixes it. */
#include <isorand/element/xoshiro.h>
#include <isorand/partial.h>
#include <math.h>

#include "core/stats/settings.h"
#include "platform/float_mode.h"

/* A longer numeral is an identifier, which must not be rounded to a double. NumPy's savetxt writes 19 digits. */
enum { MOST_DIGITS = 19, MOST_NUMERAL_BYTES = 63 };

static ISORAND_NOINLINE uint64_t key_of_number(double label)
{
    if (!(label >= -0x1p63 && label < 0x1p64) || label != trunc(label))
        return isorand_f64_bits(label);
    return label < 0 ? (uint64_t)(int64_t)label : (uint64_t)label;
}

uint64_t isorand_key_of_number(double label)
{
    const isorand_float_mode mode = isorand_enter_default_mode();
    const uint64_t key = key_of_number(label);
    isorand_restore_mode(mode);
    return key;
}

/* Fowler, Noll and Vo's FNV-1a. */
static uint64_t hash_bytes(const char *bytes, size_t size_bytes)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t j = 0; j < size_bytes; j++)
        hash = (hash ^ (unsigned char)bytes[j]) * UINT64_C(0x100000001b3);
    return hash;
}

static const char *after_digits(const char *c)
{
    while (*c >= '0' && *c <= '9')
        c++;
    return c;
}

static bool read_integer(const char *digit, const char *end, bool is_negative, uint64_t *key)
{
    uint64_t size = 0;
    for (; digit < end; digit++)
        if (__builtin_mul_overflow(size, 10, &size) || __builtin_add_overflow(size, (uint64_t)(*digit - '0'), &size))
            return false;
    *key = is_negative ? 0 - size : size;
    return !is_negative || size <= UINT64_C(1) << 63;
}

static ISORAND_NOINLINE bool read_real(const char *text, uint64_t *key)
{
    const double value = isorand_read_real(text, NULL);
    *key = key_of_number(value);
    return isfinite(value);
}

/* An exponent needs its sign, as programs write it, since 12e3 may be a hexadecimal identifier. */
static bool read_numeral(const char *text, size_t size_bytes, uint64_t *key)
{
    const char *whole = text + (*text == '-' || *text == '+'), *point = after_digits(whole);
    const char *fraction = point + (*point == '.'), *digits_end = after_digits(fraction), *end = digits_end;
    if ((*end == 'e' || *end == 'E') && (end[1] == '-' || end[1] == '+') && after_digits(end + 2) > end + 2)
        end = after_digits(end + 2);
    if (point == whole || end != text + size_bytes)
        return false;
    if (fraction + strspn(fraction, "0") == end)
        return read_integer(whole, point, *text == '-', key);
    const char *significant = whole + strspn(whole, "0.");
    if (digits_end - significant - (significant < point && *point == '.') > MOST_DIGITS)
        return false;
    const isorand_float_mode mode = isorand_enter_default_mode();
    const bool is_finite = read_real(text, key);
    isorand_restore_mode(mode);
    return is_finite;
}

uint64_t isorand_key_of_text(const char *label, size_t size_bytes)
{
    char text[MOST_NUMERAL_BYTES + 1] = "";
    uint64_t key;
    if (size_bytes > 0 && size_bytes <= MOST_NUMERAL_BYTES &&
        read_numeral(memcpy(text, label, size_bytes), size_bytes, &key))
        return key;
    return hash_bytes(label, size_bytes);
}
