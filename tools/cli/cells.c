#include "cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli.h"

static const char *read_digits(const char *c, uint64_t *value)
{
    for (; *c >= '0' && *c <= '9'; c++)
        *value = *value * 10 + (uint64_t)(*c - '0');
    return c;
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
    static const double tens[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    uint64_t digits = 0, exponent = 0;
    const char *start = text + (*text == '-' || *text == '+'), *mark = read_digits(start, &digits);
    const bool marked = *mark == '.' || *mark == ',';
    const char *fraction_end = marked ? read_digits(mark + 1, &digits) : mark, *end = fraction_end;
    const long whole = mark - start, places = fraction_end - mark - marked;
    if (*end == 'e' || *end == 'E') {
        const char *first = end + 1 + (end[1] == '-' || end[1] == '+');
        end = read_digits(first, &exponent) > first ? read_digits(first, &exponent) : end;
    }
    if (*end || whole + places == 0)
        return read_word(text);
    cell c = {CELL_NUMBER, 0, (char)(marked ? *mark : 0),
              (char)(places == 3 && whole >= 1 && whole <= 3 && *start != '0' && end == fraction_end)};
    if (whole + places <= 15 && end == fraction_end) { /* both numbers are exact, so their quotient is rounded once */
        c.value = (*text == '-' ? -1 : 1) * ((double)digits / tens[places]);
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
