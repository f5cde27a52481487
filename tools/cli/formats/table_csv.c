/* Streams the rows of a CSV or TSV file into a table. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "csv_layout.h"
#include "plain_rows.h"
#include "summary_rows.h"

enum { POINT, COMMA, PLACE_BYTES = 256 };

typedef struct {
    table *t;
    csv_layout layout;
    uint64_t capacity;
    char marked[2][2][PLACE_BYTES]; /* the first cell with each mark: where it is sure, and where it may group */
    char hashed_row[PLACE_BYTES];   /* the first row that starts with '#' */
    bool has_unhashed_row;
    double largest_whole; /* of the values that have no mark */
    uint64_t comments, empty_rows, empty_since_row;
    captions captions;
    plain_reader plain;
    uint64_t block;        /* the splitter's, for which `plain_end` holds */
    const char *plain_end; /* where the lines start that are left for their captions */
} reader;

static bool looks_like_row(const void *context, const record *line)
{
    const reader *r = context;
    bool fits = line->cells.count >= r->layout.named && line->filled <= r->layout.fields;
    for (size_t c = 0; fits && c < r->t->columns; c++) {
        char *text = line->cells.items[r->t->fields[c]];
        fits = holds_classes(r->t, c) || read_value(r->t, text).kind != CELL_TEXT;
    }
    return fits && line->filled > 0;
}

static void check_shape(const reader *r, const record *row)
{
    const csv_layout *layout = &r->layout;
    const size_t count = row->cells.count;
    if (row->has_escaped_quote && (row->swallows_rows || count < layout->named || row->filled > layout->fields))
        die(EXIT_USAGE,
            "%s has a backslash before a quote, and does not fit the header; a quote inside quotes must be doubled, "
            "as R's write.csv does, and its write.table with qmethod = \"double\"",
            this_row(r->t));
    if (row->swallows_rows)
        die(EXIT_USAGE,
            "%s has a quote that is not closed before the next row; put quotes around the whole field and double "
            "those inside, or give --no-quotes",
            this_row(r->t));
    if (count < layout->named)
        die(EXIT_USAGE, "%s has %s and the header has %zu; %s", this_row(r->t), counted(count, "field"), layout->named,
            row->has_quote ? "the file may be cut short, or a quote out of place, for which there is --no-quotes"
                           : "the file may be cut short. Delete a line that is a remark, or start it with '# '");
    if (row->filled > layout->fields || (layout->most_cells && count > layout->most_cells))
        die(EXIT_USAGE,
            "%s has %zu fields and the header has %zu; a field that holds the separator, such as a decimal comma, "
            "needs quotes",
            this_row(r->t), count, layout->named);
}

/* If every row starts with '#', that is part of a label. If only some do, they may have been commented out. */
static void check_hash(reader *r, const record *row)
{
    const char *first = row->cells.items[0];
    if (*first != '#' || row->starts_with_quote)
        r->has_unhashed_row = true;
    else if (!*r->hashed_row && r->t->fields[0] != 0 && read_cell(first).kind != CELL_MISSING)
        snprintf(r->hashed_row, PLACE_BYTES, "%s starts with '%.60s'", this_row(r->t), first);
    if (*r->hashed_row && r->has_unhashed_row)
        die(EXIT_USAGE, "%s, and may be commented out; delete it, or put that cell in quotes if it is data",
            r->hashed_row);
}

static void make_room(reader *r, uint64_t more_rows)
{
    table *t = r->t;
    reserve_keys(t, t->rows + more_rows);
    if (t->rows + more_rows <= r->capacity)
        return;
    r->capacity = t->rows + more_rows + t->rows / 2 + 15;
    for (size_t c = 0; c < t->columns; c++)
        t->values[c] = must_have(realloc(t->values[c], r->capacity * sizeof **t->values));
    for (label_column *l = t->labels; l < t->labels + LABEL_KINDS; l++)
        if (l->column)
            l->of_row = must_have(realloc(l->of_row, r->capacity * sizeof *l->of_row));
}

static double number_in(reader *r, size_t column, const char *text)
{
    table *t = r->t;
    const cell c = t->missing_words.count ? read_value(t, text) : read_cell(text);
    if (c.kind > CELL_BOOLEAN && holds_classes(t, column))
        return number_class(t, column, text);
    if (c.kind > CELL_MISSING || (c.kind == CELL_MISSING && t->policy == REFUSE_MISSING))
        refuse_cell(t, t->names[column], text, c.kind);
    if (!c.mark)
        r->largest_whole = fmax(r->largest_whole, fabs(c.value));
    if (!c.mark || c.mark == r->layout.decimal_mark)
        return c.value;
    if (r->layout.decimal_mark && c.might_group_thousands)
        return round(1000 * c.value);
    if (r->layout.decimal_mark)
        die(EXIT_USAGE,
            "column '%s', %s: '%.60s' is no number with the decimal mark '%c', which %s; use one decimal mark",
            t->names[column], this_row(t), text, r->layout.decimal_mark,
            t->options->decimal ? "--decimal gives" : "other cells have");
    char *place = r->marked[c.mark == ','][c.might_group_thousands];
    if (!*place)
        snprintf(place, PLACE_BYTES, "'%.40s' in column '%.100s', %s", text, t->names[column], this_row(t));
    return c.value;
}

static void take_row(reader *r, const record *row)
{
    table *t = r->t;
    t->row_number++;
    t->line = row->line;
    check_shape(r, row);
    check_hash(r, row);
    if (t->rows >= MAX_ROWS)
        die(EXIT_USAGE, "%s has more than %d rows, which is the limit", t->name, MAX_ROWS);
    make_room(r, 1);
    char *const *cells = row->cells.items;
    const char *const labels[] = {cells[t->labels[0].field], cells[t->labels[1].field], cells[t->labels[2].field]};
    if (!take_labels(t, labels))
        return;
    for (size_t c = 0; c < t->columns; c++)
        t->values[c][t->rows] = number_in(r, c, cells[t->fields[c]]);
    keep_caption(&r->captions, t, cells);
    t->rows++;
}

static void take_record(reader *r, const record *line)
{
    /* In a file of one column, pandas writes a missing value as "", so that it is not an empty line. */
    const bool empty = line->filled == 0 && !line->swallows_rows &&
                       !(line->has_quote && line->cells.count == 1 && r->layout.named == 1);
    if (empty) {
        r->empty_since_row += r->t->row_number > 0;
    } else if (line->filled > 0 && *line->cells.items[0] == '#' && starts_as_comment(line) && !line->swallows_rows &&
               !looks_like_row(r, line)) {
        r->comments++;
    } else {
        r->empty_rows += r->empty_since_row;
        r->empty_since_row = 0;
        take_row(r, line);
    }
}

/* Each cell is read with its own mark as the decimal one. For a cell such as 1,234 that needs evidence: a cell of these
 * columns that is sure of the mark; or else no cell with the other mark, and either a sure cell elsewhere or the custom
 * of points. That custom does not hold with semicolons, nor where tabs separate values such as 1.234 and 999. */
static bool is_settled(const reader *r, int mark)
{
    const bool stops_at_999 = r->largest_whole >= 100 && r->largest_whole < 1000;
    const bool is_custom =
        mark == POINT && r->layout.separator != ';' && !(r->layout.separator == '\t' && stops_at_999);
    const bool is_usual = r->layout.has_sure_mark[mark] || is_custom;
    const bool is_opposed = r->layout.has_sure_mark[!mark] || *r->marked[!mark][false];
    return *r->marked[mark][false] || (*r->marked[mark][true] && is_usual && !is_opposed);
}

static void check_marks(const reader *r)
{
    if (*r->marked[POINT][false] && *r->marked[COMMA][false])
        die(EXIT_USAGE, "%s has both %s and %s; use one decimal mark", r->t->name, r->marked[POINT][false],
            r->marked[COMMA][false]);
    for (int mark = POINT; mark <= COMMA; mark++)
        if (*r->marked[mark][true] && !is_settled(r, mark))
            die(EXIT_USAGE,
                "%s could have a decimal mark or a thousands separator; give --decimal %s if it is the first, and "
                "--decimal %s if it is the second",
                r->marked[mark][true], mark == POINT ? "point" : "comma", mark == POINT ? "comma" : "point");
}

/* Any block may be the last, so its last lines are left to take_row, which keeps what a footer is known by. Threads get
 * one try at each block, since a row that is not plain wastes their work after it. */
static void hurry_over_plain_rows(reader *r, splitter *s)
{
    table *t = r->t;
    if (!r->plain.uses || !r->has_unhashed_row || r->empty_since_row > 0 || t->rows == 0)
        return;
    const bool is_new_block = r->block != s->blocks_read + 1;
    if (is_new_block) {
        r->block = s->blocks_read + 1;
        r->plain_end = s->end;
        for (int line = 0; line < RECENT_ROWS && r->plain_end > s->next; line++) {
            const char *before = memrchr(s->next, '\n', (size_t)(r->plain_end - 1 - s->next));
            r->plain_end = before ? before + 1 : s->next;
        }
        const uint64_t lines = count_lines(s->next, r->plain_end);
        if (lines * r->plain.cells > (uint64_t)(r->plain_end - s->next))
            r->plain_end = s->next; /* they are too short to be rows, and get no room */
        else
            make_room(r, lines);
    }
    if (s->next >= r->plain_end)
        return;
    const char settled = (char)(is_settled(r, POINT) ? '.' : is_settled(r, COMMA) ? ',' : 0);
    r->plain.decimal_mark = (char)(r->layout.decimal_mark ? r->layout.decimal_mark : settled);
    const uint64_t rows = take_plain_rows(&r->plain, &s->next, r->plain_end, is_new_block ? t->threads : 1);
    t->row_number += rows;
    s->lines_read += rows;
}

void read_csv(table *t, input *in)
{
    static const char *const marks[] = {"point", "comma", NULL};
    reader *r = must_have(calloc(1, sizeof *r));
    splitter rows;
    r->t = t;
    r->layout = read_layout(t, in, &rows);
    if (t->options->decimal)
        r->layout.decimal_mark = ".,"[choose_word("--decimal", t->options->decimal, marks)];
    rows.looks_like_row = looks_like_row;
    rows.context = r;
    start_captions(&r->captions, t);
    r->plain = (plain_reader){t, rows.separator, rows.ignore_quotes ? 0 : '"', .cells = r->layout.fields};
    plan_plain_rows(&r->plain);
    for (const record *line; (line = next_record(&rows));) {
        take_record(r, line);
        hurry_over_plain_rows(r, &rows);
        if (has_full_piece(t)) {
            const uint64_t count = t->rows;
            pass_on_rows(t);
            keep_ends(&r->captions, t, count);
        }
    }
    check_marks(r);
    if (!t->class_columns)
        refuse_summary_rows(&r->captions, t);
    if (r->comments > 0)
        note("passed over %s", counted(r->comments, "comment line"));
    if (r->empty_rows > 0)
        note("passed over %s among the data", counted(r->empty_rows, "empty row"));
    free_splitter(&rows);
    free(r->plain.uses);
    free(r->captions.forgotten);
    free(r);
}
