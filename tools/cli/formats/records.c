#include "records.h"

#include <stdlib.h>
#include <string.h>

static void add_cell(record *r, char *text)
{
    if (r->cells.count == r->room) {
        r->room = 2 * r->room + 16;
        r->cells.items = (char **)must_have(realloc((void *)r->cells.items, r->room * sizeof(char *)));
    }
    r->cells.items[r->cells.count++] = text;
    r->filled = *text ? r->cells.count : r->filled;
}

static bool is_visible_ascii(char c)
{
    return c > ' ' && c < 0x7f;
}

/* Cuts a line with no regard to quotes, and returns the start of the next. */
static char *cut_line(record *r, char *line, char separator)
{
    const char other_separator = (char)(separator == ' ' ? '\t' : separator);
    r->cells.count = r->filled = 0;
    for (bool last = false; !last;) {
        char *start = line, *end = line;
        while (*end != separator && *end != '\n' && *end != other_separator)
            end++;
        last = *end == '\n';
        line = end + 1;
        *end = '\0';
        if (end > start && !(is_visible_ascii(*start) && is_visible_ascii(end[-1])))
            start = trim(start, end);
        if (*start || separator != ' ')
            add_cell(r, start);
    }
    return line;
}

static bool has_line(splitter *s)
{
    if (s->next == s->end && s->more) {
        const size_t size_bytes = read_lines(s->more, 1, &s->next);
        s->end = s->next + size_bytes;
        s->next_quote = NULL;
        s->blocks_read++;
    }
    return s->next < s->end;
}

static bool line_has_quote(splitter *s)
{
    if (!s->next_quote || s->next_quote < s->next) {
        s->next_quote = s->ignore_quotes ? NULL : memchr(s->next, '"', (size_t)(s->end - s->next));
        s->next_quote = s->next_quote ? s->next_quote : s->end;
    }
    return s->next_quote < s->end && !memchr(s->next, '\n', (size_t)(s->next_quote - s->next));
}

static void take_cell(void *field, size_t length, void *context)
{
    splitter *s = context;
    const char *text = length ? trim(field, (char *)field + length) : "";
    if (*text || s->separator != ' ') {
        append_text(&s->quoted_cells, text);
        add_cell(&s->current, s->quoted_cells.items[s->quoted_cells.count - 1]);
    }
}

static void end_record(int terminator, void *context)
{
    (void)terminator;
    ((splitter *)context)->record_ended = true;
}

static int nothing_is_padding(unsigned char c)
{
    (void)c;
    return 0;
}

static bool has_escaped_quote(const char *line, const char *end)
{
    for (const char *c = line; (c = memchr(c, '\\', (size_t)(end - c))); c++)
        if (c[1] == '"')
            return true;
    return false;
}

/* A quote within a cell, as in 24" monitor, is text. One that opens a cell may close on a later line, as RFC 4180 has
 * it; but two stray ones would swallow the rows between them in the same way, so those lines are looked at.
 * A cell that ends in \"" stays open too, so the lines after such a one must keep to the RFC. */
static void read_quoted_record(splitter *s)
{
    record *r = &s->current;
    if (!csv_get_delim(&s->parser)) {
        csv_init(&s->parser, CSV_APPEND_NULL);
        csv_set_delim(&s->parser, (unsigned char)s->separator);
        csv_set_space_func(&s->parser, s->separator == ' ' ? nothing_is_padding : NULL);
        csv_set_blk_size(&s->parser, 1 << 16);
    }
    free_texts(&s->quoted_cells);
    r->cells.count = r->filled = 0;
    size_t rows_within = 0;
    for (s->record_ended = false; !s->record_ended && rows_within < 2 && has_line(s);) {
        char *line = s->next;
        s->next = (char *)memchr(line, '\n', (size_t)(s->end - line)) + 1;
        s->lines_read++;
        const size_t length = (size_t)(s->next - line);
        csv_set_opts(&s->parser, CSV_APPEND_NULL | (r->has_escaped_quote ? CSV_STRICT : 0));
        r->has_escaped_quote |= has_escaped_quote(line, s->next);
        if (csv_parse(&s->parser, line, length, take_cell, end_record, s) != length) {
            must_have(csv_error(&s->parser) == CSV_EPARSE ? s : NULL);
            break;
        }
        if (s->looks_like_row && (!s->record_ended || s->lines_read > r->line)) {
            cut_line(&s->one_line, line, s->separator);
            rows_within += s->looks_like_row(s->context, &s->one_line);
        }
    }
    r->swallows_rows = !s->record_ended || rows_within >= 2;
}

const record *next_record(splitter *s)
{
    record *r = &s->current;
    if (!has_line(s))
        return NULL;
    r->line = s->lines_read + 1;
    r->has_escaped_quote = false;
    r->has_quote = line_has_quote(s);
    r->starts_with_quote = r->has_quote && *s->next == '"';
    if (r->has_quote) {
        read_quoted_record(s);
    } else {
        s->next = cut_line(r, s->next, s->separator);
        s->lines_read++;
    }
    return r;
}

void free_splitter(splitter *s)
{
    free((void *)s->current.cells.items);
    free((void *)s->one_line.cells.items);
    free_texts(&s->quoted_cells);
    csv_free(&s->parser);
}

text_list read_list(const char *text)
{
    text_list list = {NULL, 0};
    if (!text)
        return list;
    const size_t length = strlen(text);
    char *line = must_have(strdup(text));
    line[length] = '\n';
    splitter s = {',', .next = line, .end = line + length + 1};
    for (const record *r; (r = next_record(&s));) {
        if (r->swallows_rows)
            die(EXIT_USAGE, "the list %s has a quote that is never closed", text);
        for (size_t j = 0; j < r->filled; j++)
            append_text(&list, r->cells.items[j]);
    }
    free_splitter(&s);
    free(line);
    return list;
}
