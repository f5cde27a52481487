#include "csv_layout.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SAMPLE_ROWS = 200, SAMPLE_CELLS = 1 << 21, LEAST_SAMPLE_ROWS = 4, LEAST_LINES = 30, NAMES_SOUGHT = 4 };
enum { MAX_HEADER_LINE = 1000000 };

/* In the order of preference, which is how unlikely each is to stand in a cell. */
static const char separators[] = "\t;|, ";
static const char *const separator_names[] = {"tab", "semicolon", "bar", "comma", "space", NULL};

/* The first rows that are not empty, as one separator cuts them. */
typedef struct {
    char separator;
    record rows[SAMPLE_ROWS];
    uint64_t last_lines[SAMPLE_ROWS];
    size_t count;

    size_t header, first_row; /* the two are equal if there is no header */
    bool has_the_names, has_row_names;
} sample;

bool starts_as_comment(const record *r)
{
    const char *first = r->cells.items[0];
    return first[0] == '#' && !r->starts_with_quote && (!first[1] || first[1] == ' ' || first[1] == '#');
}

static void take_sample(sample *s, const splitter *lines)
{
    const size_t size_bytes = (size_t)(lines->end - lines->next);
    char *copy = memcpy(must_have(malloc(size_bytes + 1)), lines->next, size_bytes);
    splitter cutter = {s->separator, lines->ignore_quotes, copy, copy + size_bytes, .lines_read = lines->lines_read};
    size_t cells = 0;
    for (const record *r; s->count < SAMPLE_ROWS && (cells < SAMPLE_CELLS || s->count < LEAST_SAMPLE_ROWS) &&
                          (r = next_record(&cutter)) && !r->swallows_rows;) {
        if (r->filled == 0)
            continue;
        record *kept = &s->rows[s->count];
        *kept = *r;
        kept->cells = (text_list){NULL, 0};
        for (size_t j = 0; j < r->cells.count; j++)
            append_text(&kept->cells, r->cells.items[j]);
        s->last_lines[s->count++] = cutter.lines_read;
        cells += r->cells.count;
    }
    free_splitter(&cutter);
    free(copy);
}

static void free_sample(sample *s)
{
    for (size_t r = 0; s && r < s->count; r++)
        free_texts(&s->rows[r].cells);
    free(s);
}

static const char *cell_at(const record *r, size_t field)
{
    return field < r->cells.count ? r->cells.items[field] : "";
}

static bool is_word(const char *text)
{
    return read_cell(text).kind == CELL_TEXT;
}

static bool has_values(const record *r)
{
    for (size_t j = 0; j < r->filled; j++)
        if (*r->cells.items[j] && !is_word(r->cells.items[j]))
            return true;
    return false;
}

static column_content content_of(const table *t, const sample *s, size_t first_row, size_t field)
{
    size_t count[CELL_TEXT + 1] = {0};
    for (size_t r = first_row; r < s->count; r++)
        if (!starts_as_comment(&s->rows[r]) || s->rows[r].filled > 1)
            count[read_value(t, cell_at(&s->rows[r], field)).kind]++;
    const size_t numbers = count[CELL_NUMBER] + count[CELL_INFINITE] + count[CELL_ROUNDED];
    if (numbers > 0)
        return numbers >= count[CELL_TEXT] ? HOLDS_NUMBERS : HOLDS_SOME_NUMBERS;
    return count[CELL_BOOLEAN] > count[CELL_TEXT] ? HOLDS_BOOLEANS : count[CELL_TEXT] ? HOLDS_TEXT : HOLDS_NOTHING;
}

static bool is_numeric(column_content content)
{
    return content != HOLDS_TEXT && content != HOLDS_NOTHING;
}

/* The names that a row would give. NumPy and others write "# " before them, which is no part of the first. */
static text_list names_in(const table *t, const sample *s, const record *r)
{
    text_list names = {NULL, 0};
    const char *first = r->cells.items[0];
    bool marked = *first == '#' && (first[1] || s->separator == ' ') && find_name(&t->wanted, first) == NAME_ABSENT;
    for (int k = 0; k < LABEL_KINDS; k++)
        marked &= !t->options->labels[k] || strcasecmp(t->options->labels[k], first) != 0;
    first += marked ? strspn(first, "# ") : 0;
    if (*first || s->separator != ' ')
        append_text(&names, first);
    for (size_t j = 1; j < r->filled; j++)
        append_text(&names, r->cells.items[j]);
    return names;
}

/* The names that the options ask for; a few are enough to know the header by. */
static size_t names_sought(const table *t, const char *names[NAMES_SOUGHT + LABEL_KINDS])
{
    size_t count = 0;
    for (; count < t->wanted.count && count < NAMES_SOUGHT; count++)
        names[count] = t->wanted.items[count];
    for (int k = 0; k < LABEL_KINDS; k++)
        if (t->options->labels[k])
            names[count++] = t->options->labels[k];
    return count;
}

static bool has_the_names(const table *t, const sample *s, const record *r)
{
    const char *sought[NAMES_SOUGHT + LABEL_KINDS];
    const size_t count = names_sought(t, sought);
    text_list names = count || t->formula ? names_in(t, s, r) : (text_list){NULL, 0};
    size_t found = 0;
    while (found < count && find_name(&names, sought[found]) != NAME_ABSENT)
        found++;
    const bool all = found == count && (t->formula ? formula_fields(t, &names, NULL) > 0 : count > 0);
    free_texts(&names);
    return all;
}

/* pandas calls unnamed columns ",0,1,2". */
static bool counts_from_zero(const record *r)
{
    size_t field = 1;
    while (field < r->filled && read_cell(r->cells.items[field]).value == (double)(field - 1))
        field++;
    return !*r->cells.items[0] && field == r->filled;
}

/* A row with a value in it is data, unless there is evidence that it is not: a word above a column of numbers, or a
 * word beside a name that was asked for. A name such as 1 does not count, since it may have been meant as a place. */
static bool could_be_header(const table *t, const sample *s, size_t row)
{
    const record *r = &s->rows[row];
    if (!has_values(r) || counts_from_zero(r) || starts_as_comment(r))
        return true;
    bool has_word = false;
    for (size_t j = 0; j < r->filled; j++) {
        if (!is_word(r->cells.items[j]))
            continue;
        has_word = true;
        if (content_of(t, s, row + 1, j) == HOLDS_NUMBERS)
            return true;
    }
    const char *sought[NAMES_SOUGHT + LABEL_KINDS];
    for (size_t j = has_word && has_the_names(t, s, r) ? names_sought(t, sought) : 0; j-- > 0;)
        if (!(read_cell(sought[j]).value <= (double)r->filled))
            return true;
    return false;
}

/* As numpy.savetxt writes them, and as nobody names a column. */
static bool has_only_exponents(const record *r)
{
    for (size_t j = 0; j < r->filled; j++)
        if (is_word(r->cells.items[j]) || !strpbrk(r->cells.items[j], "en"))
            return false;
    return true;
}

/* The commonest number of filled cells in the later half of the sample. */
static size_t usual_width(const sample *s)
{
    size_t width = 0, most_votes = 0;
    for (size_t r = s->count / 2; r < s->count; r++) {
        size_t votes = 0;
        for (size_t other = s->count / 2; other < s->count; other++)
            votes += s->rows[other].filled == s->rows[r].filled && !starts_as_comment(&s->rows[other]);
        if (votes > most_votes || (votes == most_votes && s->rows[r].filled > width))
            width = s->rows[r].filled, most_votes = votes;
    }
    return width;
}

/* Above a single column, a title is as wide as the table. It is told from the header, and the header from a bad first
 * cell, by being several words with an empty line below. */
static bool is_title_of_one_column(const sample *s, size_t row)
{
    const record *title = &s->rows[row], *name = title + 1;
    return row + 2 < s->count && title->filled == 1 && strchr(title->cells.items[0], ' ') && !has_values(name) &&
           name->line > s->last_lines[row] + 1 && name[1].line == s->last_lines[row + 1] + 1;
}

/* The header is the row with the names asked for; if a title has them too, the one above the values. Failing that it is
 * the first row that is as wide as the table; and if that one is data, the row above. */
static void find_header(const table *t, sample *s)
{
    size_t data = 0, last = 0;
    for (; data < s->count && !(s->has_the_names && has_values(&s->rows[data])); data++) {
        if (has_the_names(t, s, &s->rows[data])) {
            s->header = s->has_the_names ? s->header : data;
            s->has_the_names = true;
            last = data;
        }
    }
    if (last + 1 == data && data < s->count && !t->class_columns) /* right above the first values */
        s->header = last;
    const size_t width = usual_width(s);
    while (!s->has_the_names && s->header + 1 < s->count &&
           (s->rows[s->header].filled < width || starts_as_comment(&s->rows[s->header]) ||
            is_title_of_one_column(s, s->header)))
        s->header++;
    const bool is_data = !could_be_header(t, s, s->header);
    if (is_data && !s->has_the_names && s->header > 0 && could_be_header(t, s, s->header - 1))
        s->first_row = s->header--;
    else
        s->first_row = s->header + !(is_data && has_only_exponents(&s->rows[s->header]));
}

/* As pandas and R print a table: its rows are numbered from 0 or 1, and the numbers are not the thousands of a value.
 */
static bool are_rows_numbered(const sample *s)
{
    const record *first = s->rows + s->first_row, *end = s->rows + s->count;
    const double start = first < end ? read_cell(cell_at(first, 0)).value : -1;
    bool could_be_thousands = true;
    for (const record *r = first; r < end; r++) {
        if (read_cell(cell_at(r, 0)).value != start + (double)(r - first))
            return false;
        could_be_thousands &= strspn(cell_at(r, 1), "0123456789") == 3 || (r == first && start == 0);
    }
    return (start == 0 || start == 1) && !could_be_thousands;
}

/* R's write.table gives each row a name of its own, and the header none for them. A decimal comma, or a space between
 * thousands, also makes rows too long; so with those separators the names must be in quotes, as R's are, or
 * else count the rows. */
static bool has_row_names(const sample *s, size_t names)
{
    const bool need_quotes = s->separator == ',' || (s->separator == ' ' && !are_rows_numbered(s));
    bool fills_the_last = false;
    for (const record *r = s->rows + s->first_row; r < s->rows + s->count; r++) {
        if (r->cells.count != s->rows[s->header].cells.count + 1 || (need_quotes && !r->starts_with_quote))
            return false;
        for (const record *earlier = s->rows + s->first_row; earlier < r; earlier++)
            if (strcmp(earlier->cells.items[0], r->cells.items[0]) == 0)
                return false;
        fills_the_last |= r->filled == names + 1;
    }
    return fills_the_last;
}

static text_list header_of(const table *t, sample *s)
{
    text_list header = {NULL, 0};
    if (s->first_row == s->header) {
        for (char name[24]; header.count < s->rows[s->header].cells.count; append_text(&header, name))
            snprintf(name, sizeof name, "%zu", header.count);
        return header;
    }
    text_list names = names_in(t, s, &s->rows[s->header]);
    s->has_row_names = has_row_names(s, names.count);
    if (!s->has_row_names)
        return names;
    append_text(&header, "");
    for (size_t j = 0; j < names.count; j++)
        append_text(&header, names.items[j]);
    free_texts(&names);
    return header;
}

/* How well a separator does. Each test outweighs all those after it. */
static unsigned merit_of(const table *t, sample *s)
{
    text_list header = header_of(t, s);
    const record *top = &s->rows[s->header];
    size_t fitting = 0;
    bool numeric = false;
    for (const record *r = s->rows + s->first_row; r < s->rows + s->count; r++)
        fitting += r->cells.count >= header.count && r->filled <= top->cells.count + s->has_row_names;
    for (size_t j = 0; j < header.count && !numeric; j++)
        numeric = is_numeric(content_of(t, s, s->first_row, j));
    const bool tests[] = {s->has_the_names, numeric, 2 * fitting > s->count - s->first_row,
                          t->options->header || could_be_header(t, s, s->header), top->cells.count > 1};
    unsigned merit = 1;
    for (size_t j = 0; j < LENGTH(tests); j++)
        merit = 2 * merit + tests[j];
    free_texts(&header);
    return merit;
}

static bool has_no_header(const table *t)
{
    return t->options->header && strcasecmp(t->options->header, "none") == 0;
}

static void skip_to_line(splitter *s, uint64_t line)
{
    for (; s->lines_read + 1 < line && s->next < s->end; s->lines_read++)
        s->next = (char *)memchr(s->next, '\n', (size_t)(s->end - s->next)) + 1;
}

/* The one of `separators` that --separator names, or Excel's first line "sep=;"; or NULL. */
static const char *stated_separator(const table *t, splitter *lines)
{
    const char *option = t->options->separator, *stated = NULL;
    if (lines->end - lines->next > 5 && strncasecmp(lines->next, "sep=", 4) == 0 && strchr(" \n", lines->next[5]) &&
        (stated = strchr(separators, lines->next[4])))
        skip_to_line(lines, lines->lines_read + 2);
    if (!option)
        return stated;
    stated = strlen(option) == 1 ? strchr(separators, *option) : NULL;
    return stated ? stated : separators + choose_word("--separator", option, separator_names);
}

static sample *best_sample(const table *t, splitter *lines)
{
    const table_options *o = t->options;
    const char *only = stated_separator(t, lines);
    sample *best = NULL;
    unsigned best_merit = 0;
    for (const char *separator = separators; *separator; separator++) {
        if (only && separator != only)
            continue;
        sample *s = must_have(calloc(1, sizeof *s));
        s->separator = *separator;
        take_sample(s, lines);
        while (has_no_header(t) && s->header + 1 < s->count && starts_as_comment(&s->rows[s->header]))
            s->header++;
        s->first_row = s->header + !has_no_header(t);
        if (s->count > 0 && !o->header)
            find_header(t, s);
        else if (s->count > 0 && !has_no_header(t))
            s->has_the_names = has_the_names(t, s, s->rows);
        const unsigned merit = s->count > 0 ? merit_of(t, s) : 0;
        free_sample(merit > best_merit ? best : s);
        if (merit > best_merit)
            best = s, best_merit = merit;
    }
    if (!best)
        die(EXIT_USAGE,
            memchr(lines->next, '"', (size_t)(lines->end - lines->next)) ? "%s starts with a quote that is never closed"
                                                                         : "%s is empty",
            t->name);
    return best;
}

/* What stands above the header is a title. If it could be a row of the table, an empty line must set it apart. */
static void check_header(const table *t, const sample *s)
{
    const record *header = &s->rows[s->header], *suspect = could_be_header(t, s, s->header) ? NULL : header;
    for (size_t r = s->header; r-- > 0 && s->last_lines[r] + 1 == s->rows[r + 1].line;)
        if (s->rows[r].filled >= header->filled && has_values(&s->rows[r]) && !starts_as_comment(&s->rows[r]))
            suspect = &s->rows[r];
    if (suspect)
        die(EXIT_USAGE,
            "%s has no header above line %" PRIu64 ", which looks like data (%s); give --header none to number the "
            "columns from 0, or --header %" PRIu64 " if that line names them",
            t->name, suspect->line, listed(&suspect->cells), header->line);
}

static csv_layout describe_rows(const table *t, const sample *s)
{
    const size_t header_cells = s->rows[s->header].cells.count + s->has_row_names;
    csv_layout layout = {
        s->separator, t->header.count, s->separator == ' ' ? t->header.count : header_cells, 0, {0}, 0};
    bool ends_empty = false;
    for (const record *r = s->rows + s->first_row; r < s->rows + s->count; r++) {
        ends_empty |= r->filled < layout.named && r->cells.count == layout.named;
        for (size_t j = 0; j < r->filled; j++) {
            const cell c = read_cell(r->cells.items[j]);
            layout.has_sure_mark[c.mark == ','] |= c.mark && !c.might_group_thousands;
            if (c.mark && strchr(r->cells.items[j], c.mark == ',' ? '.' : ','))
                layout.decimal_mark = c.mark;
        }
    }
    if (layout.has_sure_mark[0] && layout.has_sure_mark[1])
        layout.decimal_mark = 0;
    layout.most_cells = ends_empty ? layout.fields : 0;
    return layout;
}

csv_layout read_layout(table *t, input *in, splitter *rows)
{
    const table_options *o = t->options;
    const uint64_t header_line = o->header && !has_no_header(t) ? parse_unsigned("--header", o->header) : 1;
    if (header_line < 1 || header_line > MAX_HEADER_LINE)
        die(EXIT_USAGE, "--header %s must be a line from 1 to %d, or none", o->header, MAX_HEADER_LINE);
    *rows = (splitter){.ignore_quotes = o->no_quotes, .more = in};
    const size_t size_bytes = read_lines(in, header_line + LEAST_LINES, &rows->next);
    rows->end = rows->next + size_bytes;
    if (size_bytes > 3 && memcmp(rows->next, "\ufeff", 3) == 0)
        rows->next += 3;
    skip_to_line(rows, header_line);
    if (header_line > 1 && rows->next == rows->end)
        die(EXIT_USAGE, "%s has no line %s for --header", t->name, o->header);

    sample *s = best_sample(t, rows);
    const bool has_header = s->first_row > s->header;
    if (has_header && !o->header)
        check_header(t, s);
    t->header = header_of(t, s);
    if (s->header > 0)
        note("passed over %s above line %" PRIu64 ", where the table starts", counted(s->header, "line"),
             s->rows[s->header].line);
    if (s->has_row_names)
        note("the header is one name short, so each row's first cell is taken as the row's name");
    const csv_layout layout = describe_rows(t, s);
    column_content *contents = must_have(calloc(t->header.count + 1, sizeof *contents));
    for (size_t j = 0; j < t->header.count && t->wanted.count == 0 && !t->formula; j++)
        contents[j] = content_of(t, s, s->first_row, j);
    choose_columns(t, contents);
    rows->separator = s->separator;
    skip_to_line(rows, has_header ? s->last_lines[s->header] + 1 : s->rows[s->header].line);
    free(contents);
    free_sample(s);
    return layout;
}
