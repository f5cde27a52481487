/* Numbers as people write them in a table. */
#ifndef ISORAND_CLI_CELLS_H
#define ISORAND_CLI_CELLS_H

typedef enum { CELL_NUMBER, CELL_MISSING, CELL_INFINITE, CELL_TEXT } cell_kind;

typedef struct {
    cell_kind kind;
    double value;               /* with a point or a comma taken as the decimal mark; NaN if missing */
    char mark;                  /* that character, or 0 */
    char might_group_thousands; /* as in 1,234 or 12.345 */
} cell;

cell read_cell(const char *text);

#endif
