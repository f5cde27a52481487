#include "plain_rows.h"

#include <stdlib.h>
#include <string.h>

#include "table_reading.h"

/* A cell's use is its column of values, or LABELS - its kind of label, or UNUSED. */
enum { UNUSED = -1, LABELS = -2 };
enum { MAX_CELL_BYTES = 128, LEAST_SHARE_BYTES = 1 << 16 };

static bool assign(plain_reader *p, size_t field, long use)
{
    const bool was_unused = p->uses[field] == UNUSED;
    p->uses[field] = use;
    return was_unused;
}

void plan_plain_rows(plain_reader *p)
{
    const table *t = p->t;
    bool possible = p->separator != ' ' && t->missing_words.count == 0;
    p->uses = must_have(malloc(p->cells * sizeof *p->uses));
    for (size_t field = 0; field < p->cells; field++)
        p->uses[field] = UNUSED;
    for (size_t c = 0; c < t->columns; c++)
        possible &= assign(p, t->fields[c], (long)c);
    for (int k = 0; k < LABEL_KINDS; k++)
        possible &= !t->labels[k].column || assign(p, t->labels[k].field, LABELS - k);
    if (!possible) {
        free(p->uses);
        p->uses = NULL;
    }
}

uint64_t count_lines(const char *start, const char *end)
{
    enum { RUN = 224 }; /* a count that fits a byte lets the compiler use whole vectors */
    uint64_t lines = 0;
    for (; end - start >= RUN; start += RUN) {
        unsigned char in_run = 0;
        for (int j = 0; j < RUN; j++)
            in_run = (unsigned char)(in_run + (start[j] == '\n'));
        lines += in_run;
    }
    for (; start < end; start++)
        lines += *start == '\n';
    return lines;
}

static const char *after_spaces(const char *c)
{
    while (*c == ' ')
        c++;
    return c;
}

/* Finds a cell's text, and returns what follows the cell; or NULL if its quotes are not of the simplest kind. */
static const char *find_cell(const plain_reader *p, const char **start, const char **end)
{
    const char *c = after_spaces(*start);
    const bool quoted = *c == p->quote;
    const char closing = (char)(quoted ? p->quote : p->separator);
    if (*c == '\t' && p->separator != '\t')
        return NULL;
    *start = c += quoted;
    while (*c != closing && *c != '\n')
        c++;
    *end = c;
    return !quoted ? c : *c == closing ? after_spaces(c + 1) : NULL;
}

/* A label that is known already, or a cell such as NA or "1.5". */
static bool take_text(const plain_reader *p, long use, const char *start, const char *end, uint64_t row,
                      bool *has_value)
{
    char copy[MAX_CELL_BYTES];
    if (end - start >= MAX_CELL_BYTES)
        return false;
    const char *text = trim(copy, mempcpy(copy, start, (size_t)(end - start)));
    if (use < 0) {
        const label_column *l = &p->t->labels[LABELS - use];
        const bool is_keyed = LABELS - use == LABEL_CLUSTER && p->t->is_keyed;
        if (is_keyed && take_plain_key(p->t, text, row))
            return true;
        const json_t *known = json_object_get(l->numbers, text);
        const json_int_t number = known ? json_integer_value(known) : -1;
        if (is_keyed && number >= 0)
            p->t->keys[row] = l->keys[number];
        l->of_row[row] = (uint32_t)number;
        return number >= 0;
    }
    const cell c = read_cell(text);
    p->t->values[use][row] = c.value;
    *has_value |= c.kind != CELL_MISSING;
    return c.kind == CELL_MISSING ? p->t->policy != REFUSE_MISSING && !p->t->class_columns
                                  : c.kind <= CELL_BOOLEAN && (!c.mark || c.mark == p->decimal_mark);
}

/* Returns the next line, or NULL if this one is not plain. */
static const char *take_row(const plain_reader *p, const char *c, uint64_t row)
{
    const char bare_mark = (char)(p->decimal_mark == p->separator ? 0 : p->decimal_mark);
    bool has_value = false;
    if (*c == '#' || *c == ' ' || *c & 0x80)
        return NULL;
    for (size_t field = 0; field < p->cells; field++) {
        const long use = p->uses[field];
        const char ending = (char)(field + 1 < p->cells ? p->separator : '\n'), *start = c, *end;
        c = use >= 0 ? read_short_number(start, bare_mark, &p->t->values[use][row]) : NULL;
        if (c && *(c = after_spaces(c)) == ending)
            has_value = true;
        else if (!(c = find_cell(p, &start, &end)) || *c != ending ||
                 (use != UNUSED && !take_text(p, use, start, end, row, &has_value)))
            return NULL;
        c++;
    }
    return has_value ? c : NULL;
}

/* One thread's lines. */
typedef struct {
    const plain_reader *reader;
    const char *next, *end;
    uint64_t row;
    isorand_thread thread;
    bool has_thread;
} share;

static void take_share(void *context)
{
    share *s = context;
    const plain_reader reader = *s->reader;
    const char *line = s->next, *after;
    uint64_t row = s->row;
    for (; line < s->end && (after = take_row(&reader, line, row)); row++)
        line = after;
    s->next = line;
    s->row = row;
}

/* Each thread supposes that every line before its own is a row. Its work counts only if that proves true. */
uint64_t take_plain_rows(const plain_reader *p, char **next, const char *end, unsigned threads)
{
    share shares[MAX_READING_THREADS];
    const size_t size_bytes = (size_t)(end - *next), count = min_u64(threads, size_bytes / LEAST_SHARE_BYTES + 1);
    const uint64_t rows_before = p->t->rows;
    shares[0] = (share){p, *next, end, .row = rows_before};
    for (size_t j = 1; j < count; j++) {
        share *before = &shares[j - 1];
        const char *middle = *next + size_bytes / count * j;
        before->end = (const char *)memchr(middle, '\n', (size_t)(end - middle)) + 1;
        shares[j] = (share){p, before->end, end, .row = before->row + count_lines(before->next, before->end)};
    }
    for (size_t j = 1; j < count; j++)
        shares[j].has_thread = isorand_start_thread(&shares[j].thread, take_share, &shares[j]);
    bool unbroken = true;
    for (share *s = shares; s < shares + count; s++) {
        if (s->has_thread)
            isorand_join_thread(&s->thread);
        else if (unbroken)
            take_share(s);
        if (unbroken) {
            *next += s->next - *next;
            p->t->rows = s->row;
            unbroken = s->next == s->end;
        }
    }
    return p->t->rows - rows_before;
}
