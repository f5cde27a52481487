#include "csv_layout.h"

#include <csv.h>
#include <stdlib.h>

enum { SAMPLE_ROWS = 200 };

char *trimmed(char *field, size_t length)
{
    while (length > 0 && (field[length - 1] == ' ' || field[length - 1] == '\t'))
        length--;
    field[length] = '\0';
    while (*field == ' ' || *field == '\t')
        field++;
    return field;
}

typedef struct {
    json_t *rows, *row;
} sample_rows;

static const char *cell_at(const json_t *row, size_t j)
{
    return j < json_array_size(row) ? name_at(row, j) : "";
}

static void take_field(void *field, size_t length, void *context)
{
    sample_rows *s = context;
    if (json_array_size(s->rows) < SAMPLE_ROWS)
        json_put(s->row, NULL, json_string_nocheck(length ? trimmed(field, length) : ""));
}

/* Keeps a row without its empty fields at the end, unless that leaves nothing. */
static void take_row(int terminator, void *context)
{
    sample_rows *s = context;
    (void)terminator;
    while (json_array_size(s->row) > 0 && !*cell_at(s->row, json_array_size(s->row) - 1))
        json_array_remove(s->row, json_array_size(s->row) - 1);
    if (json_array_size(s->row) > 0) {
        json_put(s->rows, NULL, s->row);
        s->row = must_have(json_array());
    }
}

static json_t *split(const char *sample, size_t size_bytes, bool whole, unsigned char separator)
{
    sample_rows s = {must_have(json_array()), must_have(json_array())};
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, separator);
    csv_set_blk_size(&parser, 1 << 16);
    csv_parse(&parser, sample, size_bytes, take_field, take_row, &s);
    if (whole)
        csv_fini(&parser, take_field, take_row, &s);
    csv_free(&parser);
    json_decref(s.row);
    return s.rows;
}

static bool has_the_names(const table *t, const json_t *row)
{
    bool all = json_array_size(t->wanted) > 0;
    for (size_t j = 0; j < json_array_size(t->wanted) && all; j++)
        all = find_field(row, cell_at(t->wanted, j)) != -1;
    for (int k = 0; k < LABEL_KINDS && all; k++)
        all = !t->labels[k].wanted || find_field(row, t->labels[k].wanted) != -1;
    return all;
}

/* How many of a row's fields are words. An index column may have no name. */
static size_t words_in(const json_t *row)
{
    size_t words = json_array_size(row) > 1 && !*cell_at(row, 0);
    for (size_t j = 0; j < json_array_size(row); j++)
        words += read_cell(cell_at(row, j)).kind == CELL_TEXT;
    return words;
}

typedef struct {
    csv_layout layout;
    json_t *rows;
    size_t score; /* 0 if no header was found */
} candidate;

/* The header is the first row with the names asked for; or else the last full row of words before the data; or else,
 * where names are numbers, the first full row that has a word. Among separators, the same order decides, then whether
 * the rows fit under the header, then the number of columns. */
static void find_header(const table *t, candidate *c)
{
    const size_t count = json_array_size(c->rows);
    size_t width = 0, rank = 0;
    for (size_t r = count / 2; r < count; r++)
        width =
            json_array_size(json_array_get(c->rows, r)) > width ? json_array_size(json_array_get(c->rows, r)) : width;
    for (size_t r = 0; r < count; r++) {
        const json_t *row = json_array_get(c->rows, r), *next = json_array_get(c->rows, r + 1);
        const size_t words = words_in(row);
        const bool full = json_array_size(row) >= width, above_data = next && words_in(next) < width;
        const size_t own = has_the_names(t, row)                  ? 3
                           : full && words >= width && above_data ? 2
                                                                  : full && words > 0 && width > 1;
        if (own > rank) {
            rank = own;
            c->layout.header_row = r;
        }
    }
    const size_t columns = json_array_size(json_array_get(c->rows, c->layout.header_row));
    bool fits = true;
    for (size_t r = c->layout.header_row; r < count; r++)
        fits &= json_array_size(json_array_get(c->rows, r)) <= columns;
    c->score = rank ? (2 * rank + fits) << 32 | columns : 0;
}

csv_layout start_from_sample(table *t, const char *sample, size_t size_bytes, bool whole)
{
    candidate best = {.score = 0};
    for (const char *separator = ",\t;|"; *separator; separator++) {
        candidate c = {{(unsigned char)*separator, 0}, split(sample, size_bytes, whole, (unsigned char)*separator), 0};
        find_header(t, &c);
        json_decref(c.score > best.score ? best.rows : c.rows);
        best = c.score > best.score ? c : best;
    }
    if (best.score == 0)
        die(EXIT_USAGE,
            "%s has no header above numbers in its first %d rows; the columns need names, separated by commas, "
            "semicolons or tabs",
            t->path, SAMPLE_ROWS);
    /* A column is numeric unless most of it is text, so that a slip in one cell is reported and not passed over. */
    const json_t *header = json_array_get(best.rows, best.layout.header_row);
    bool *numeric = must_have(calloc(json_array_size(header), sizeof *numeric));
    for (size_t j = 0; j < json_array_size(header); j++) {
        long balance = 0;
        for (size_t r = best.layout.header_row + 1; r < json_array_size(best.rows); r++) {
            const cell_kind kind = read_cell(cell_at(json_array_get(best.rows, r), j)).kind;
            balance += kind == CELL_TEXT ? -1 : kind != CELL_MISSING;
        }
        numeric[j] = balance >= 0;
    }
    start_table(t, header, numeric);
    free(numeric);
    json_decref(best.rows);
    return best.layout;
}
