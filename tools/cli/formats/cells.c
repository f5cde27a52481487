#include "cells.h"

#include <float.h>
#include <limits.h>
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
static double divide(uint64_t digits, int64_t places)
{
    /* Doubles written in full lie on both sides of 2^53, so their many places keep them all on one branch. */
    if (places < DBL_DIG - 1 && digits >> 53 == 0)
        return (double)(int64_t)digits / (double)(int64_t)fives[places] * power_of_two((int)-places);
    const int shift = 62 + __builtin_clzll(digits | 1) - __builtin_clzll(fives[places]);
    const uint128 top = shift < 0 ? digits : (uint128)digits << shift;
    const uint64_t bottom = fives[places] << (shift < 0), quotient = (uint64_t)(top / bottom);
    return (double)(int64_t)(quotient | ((uint64_t)top != quotient * bottom)) * power_of_two(-shift - (int)places);
}

static const cell not_a_number = {(double)NAN, CELL_TEXT, 0, false};

/* Whether `value` is not the whole number whose digits these are. One that ends in zeros was rounded already. */
static bool loses_digits(const char *digits, size_t count, double value)
{
    for (; count > 0 && *digits == '0'; digits++)
        count--;
    size_t significant = count;
    while (significant > 0 && digits[significant - 1] == '0')
        significant--;
    char exact[DBL_MAX_10_EXP + 2];
    return significant > DBL_DIG &&
           ((size_t)snprintf(exact, sizeof exact, "%.0f", fabs(value)) != count || memcmp(exact, digits, count) != 0);
}

/* A sign, digits with a decimal mark among them, and an exponent. */
typedef struct {
    const char *start, *mark, *fraction_end, *end; /* `mark` is where the whole part ends */
    int64_t whole, places, exponent;
    uint64_t digits;
    bool marked;
} numeral;

static inline numeral scan_numeral(const char *text, char mark, char other_mark)
{
    numeral n = {.start = text + ((*text == '-') | (*text == '+'))};
    n.mark = read_digits(n.start, &n.digits);
    n.marked = *n.mark == mark || *n.mark == other_mark;
    n.end = n.fraction_end = n.marked ? read_digits(n.mark + 1, &n.digits) : n.mark;
    n.whole = n.mark - n.start;
    n.places = n.fraction_end - n.mark - n.marked;
    if (*n.end == 'e' || *n.end == 'E') {
        uint64_t size = 0;
        const char *first = n.end + 1 + (n.end[1] == '-' || n.end[1] == '+'), *last = read_digits(first, &size);
        n.exponent = last - first > 3 ? INT_MAX : n.end[1] == '-' ? -(int64_t)size : (int64_t)size;
        n.end = last > first ? last : n.end;
    }
    return n;
}

/* Works out the value, unless that needs more than one division. Up to 19 digits, after any zeros, have not overflowed.
 */
static inline bool evaluate(const numeral *n, const char *text, double *value)
{
    const int64_t scale = n->places - n->exponent;
    if (scale < 0 || scale > MAX_PLACES ||
        (n->whole + n->places > 19 && n->fraction_end - n->start - (int64_t)strspn(n->start, "0.,") > 19))
        return false;
    *value = (1 - 2 * (*text == '-')) * divide(n->digits, scale);
    return true;
}

const char *read_short_number(const char *text, char mark, double *value)
{
    const numeral n = scan_numeral(text, mark, mark);
    return n.whole > 0 && n.whole <= DBL_DIG && evaluate(&n, text, value) ? n.end : NULL;
}

static cell read_plain_number(const char *text)
{
    const numeral n = scan_numeral(text, '.', ',');
    if (*n.end || n.whole + n.places == 0)
        return not_a_number;
    double value;
    if (!evaluate(&n, text, &value)) {
        char *copy = *n.mark == ',' ? must_have(strdup(text)) : NULL;
        if (copy)
            copy[n.mark - text] = '.';
        value = strtod(copy ? copy : text, NULL);
        free(copy);
    }
    const bool long_and_whole = n.whole > DBL_DIG && !n.mark[n.marked ? 1 + strspn(n.mark + 1, "0") : 0];
    const cell_kind kind = isinf(value)                                                      ? CELL_INFINITE
                           : long_and_whole && loses_digits(n.start, (size_t)n.whole, value) ? CELL_ROUNDED
                                                                                             : CELL_NUMBER;
    const bool might_group =
        n.places == 3 && n.whole >= 1 && n.whole <= 3 && *n.start != '0' && n.end == n.fraction_end;
    return (cell){value, kind, (char)(n.marked ? *n.mark : 0), might_group};
}

/* The length of the one of `words` that `text` starts with, or 0. */
static size_t prefix_among(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (strncmp(text, *words, strlen(*words)) == 0)
            return strlen(*words);
    return 0;
}

/* A number as it is printed for people: with a true minus sign, or with one separator between all its thousands. */
static cell read_printed_number(const char *text)
{
    static const char *const minus_signs[] = {"-", "\u2212", "\u2013", NULL};
    static const char *const separators[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019", NULL};
    static const char digits[] = "0123456789";
    char plain[64] = "-";
    const size_t sign = prefix_among(text, minus_signs);
    text += sign ? sign : *text == '+';
    const size_t lead = strspn(text, digits);
    if (lead == 0 || strlen(text) + 2 > sizeof plain)
        return not_a_number;
    char *to = mempcpy(plain + 1, text, lead);
    const char *separator = text + lead, *rest = separator;
    const size_t length = lead <= 3 && *text != '0' ? prefix_among(separator, separators) : 0;
    for (; length > 0 && strncmp(rest, separator, length) == 0 && strspn(rest + length, digits) == 3;
         rest += length + 3)
        to = mempcpy(to, rest + length, 3);
    if (rest == separator + 4 && strchr(",.", *separator) && *rest != ',' && *rest != '.')
        rest = separator, to -= 3; /* as in 1.234, which is left open */
    memcpy(to, rest, strlen(rest) + 1);
    cell c = read_plain_number(plain + !sign);
    if (rest > separator && c.mark == *separator)
        return not_a_number;
    if (rest > separator && !c.mark)
        c.mark = (char)(*separator == ',' ? '.' : *separator == '.' ? ',' : 0);
    return c;
}

static bool is_among(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words;
}

static cell read_word(const char *text)
{
    /* As R, pandas, Python, Excel, SQL, Stata and SAS write a missing value. */
    static const char *const missing[] = {"",     "NA",   "NaN",  "-NaN", "+NaN", "N/A", "#N/A",
                                          "<NA>", "None", "NULL", "\\N",  ".",    NULL};
    static const char *const booleans[] = {"true", "false", NULL}, *const infinite[] = {"inf", "infinity", NULL};
    if (is_among(text, missing))
        return (cell){(double)NAN, CELL_MISSING, 0, false};
    if (is_among(text, booleans))
        return (cell){strcasecmp(text, "true") == 0, CELL_BOOLEAN, 0, false};
    if (is_among(text + (*text == '-' || *text == '+'), infinite))
        return (cell){(double)NAN, CELL_INFINITE, 0, false};
    return read_printed_number(text);
}

cell read_cell(const char *text)
{
    const cell c = read_plain_number(text);
    return c.kind == CELL_TEXT ? read_word(text) : c;
}
