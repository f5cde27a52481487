/* Numbers as people write them in a table. */
#ifndef ISORAND_CLI_CELLS_H
#define ISORAND_CLI_CELLS_H

#include <stdbool.h>

typedef enum {
    CELL_NUMBER,
    CELL_BOOLEAN, /* TRUE or FALSE, with the value 1 or 0 */
    CELL_MISSING,
    CELL_INFINITE,
    CELL_ROUNDED, /* a whole number whose last digits a double would lose */
    CELL_TEXT
} cell_kind;

typedef struct {
    double value; /* NaN if it is missing or text */
    cell_kind kind;
    char mark;                  /* the decimal mark that it has, or that its thousands separators imply; or 0 */
    bool might_group_thousands; /* as in 1,234 or 12.345; the value takes that mark as the decimal one */
} cell;

/* `text` is trimmed. */
cell read_cell(const char *text);
/* Reads an ordinary number at the start of a line's text, as read_cell would, and returns its end; or NULL. */
const char *read_short_number(const char *text, char mark, double *value);

#endif
