#include "cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli.h"
#include "decimal.h"

static const char *read_digits(const char *c, uint64_t *value)
{
    uint64_t sum = *value;
    for (; *c >= '0' && *c <= '9'; c++)
        sum = sum * 10 + (uint64_t)(*c - '0');
    *value = sum;
    return c;
}

static double power_of_two(int exponent)
{
    double power;
    return memcpy(&power, &(uint64_t){(uint64_t)(1023 + exponent) << 52}, sizeof power), power;
}

/* digits / 10^places, rounded once. A long one gets a quotient of 62 or 63 bits, whose last says if any are lost. */
static double divide(uint64_t digits, long places)
{
    if (digits >> 53 == 0 && fives[places] >> 53 == 0)
        return (double)(int64_t)digits / (double)(int64_t)fives[places] * power_of_two((int)-places);
    const int shift = 62 + __builtin_clzll(digits | 1) - __builtin_clzll(fives[places]);
    const uint128 top = shift < 0 ? digits : (uint128)digits << shift;
    const uint64_t bottom = fives[places] << (shift < 0), quotient = (uint64_t)(top / bottom);
    return (double)(int64_t)(quotient | ((uint64_t)top != quotient * bottom)) * power_of_two(-shift - (int)places);
}

static cell read_word(const char *text)
{
    const char *unsigned_text = text + (*text == '-' || *text == '+');
    if (!*text || strcasecmp(text, "NA") == 0 || strcasecmp(unsigned_text, "NaN") == 0)
        return (cell){CELL_MISSING, (double)NAN, 0, 0};
    return (cell){strcasecmp(unsigned_text, "inf") == 0 || strcasecmp(unsigned_text, "infinity") == 0 ? CELL_INFINITE
                                                                                                      : CELL_TEXT,
                  (double)NAN, 0, 0};
}

cell read_cell(const char *text)
{
    uint64_t digits = 0, exponent = 0;
    const char *start = text + (*text == '-' || *text == '+'), *mark = read_digits(start, &digits);
    const bool marked = *mark == '.' || *mark == ',';
    const char *fraction_end = marked ? read_digits(mark + 1, &digits) : mark, *end = fraction_end;
    const long whole = mark - start, places = fraction_end - mark - marked;
    if (*end == 'e' || *end == 'E') {
        const char *first = end + 1 + (end[1] == '-' || end[1] == '+');
        const char *last = read_digits(first, &exponent);
        end = last > first ? last : end;
    }
    if (*end || whole + places == 0)
        return read_word(text);
    cell c = {CELL_NUMBER, 0, (char)(marked ? *mark : 0),
              (char)(places == 3 && whole >= 1 && whole <= 3 && *start != '0' && end == fraction_end)};
    /* Up to 19 digits, after any zeros, have not overflowed. */
    const long scale = places + (end > fraction_end && fraction_end[1] == '-' ? 1 : -1) * (long)(exponent % 1000);
    if (end - fraction_end <= 5 && exponent < 1000 && scale >= 0 && scale <= MAX_PLACES &&
        (whole + places <= 19 || fraction_end - start - (long)strspn(start, "0.,") <= 19)) {
        c.value = (*text == '-' ? -1 : 1) * divide(digits, scale);
        return c;
    }
    char *copy = c.mark == ',' ? must_have(strdup(text)) : NULL;
    if (copy)
        copy[mark - text] = '.';
    c.value = strtod(copy ? copy : text, NULL);
    c.kind = isinf(c.value) ? CELL_INFINITE : CELL_NUMBER;
    free(copy);
    return c;
}
