/* Reads a Parquet or Arrow file into a table, a batch at a time. pyarrow decodes it, in a child process that runs
 * arrow_reader.py, whose first lines say what the two tell each other. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "platform/command/child.h"
#include "table_reading.h"

extern const char isorand_arrow_reader[];

enum { OTHER, TEXT, BOOLEAN, NUMBER, FLOAT32, KINDS };
enum { BATCH_ROWS = 1 << 16, MAX_COLUMNS = 1 << 24, BUFFER_BYTES = 1 << 16 };

/* One column of a batch, as text. */
typedef struct {
    text_list texts;
    uint32_t *places; /* each row's, among the texts; NULL if the column is not read as text */
} coded_column;

typedef struct {
    table *t;
    const char *python;
    child reader;
    char buffer[BUFFER_BYTES];
    size_t buffered, taken;

    text_list types;
    uint64_t *kinds;     /* of each field */
    coded_column *coded; /* the table's columns, and then its labels */
    uint64_t capacity;
    bool is_kept[BATCH_ROWS];
} reader;

bool starts_as_arrow(const input *in)
{
    return stream_starts_with(in, "PAR1\x15") || stream_starts_with(in, "\xff\xff\xff\xff") ||
           (in->start_bytes >= 8 && memcmp(in->start, "ARROW1\0", 8) == 0);
}

/* ---- Talking to the child ---- */

static _Noreturn void lose_child(const reader *r)
{
    die(EXIT_USAGE,
        "'%s' stopped while it read %s; the file may be damaged. It must be Python 3.11 or later with pyarrow, "
        "and ISORAND_PYTHON chooses another",
        r->python, r->t->name);
}

static void give(reader *r, const void *bytes, size_t size_bytes)
{
    if (!write_all(r->reader.input, bytes, size_bytes))
        lose_child(r);
}

static void give_text(reader *r, const char *text, uint64_t size_bytes)
{
    give(r, &size_bytes, sizeof size_bytes);
    give(r, text, size_bytes);
}

static void take(reader *r, void *to, size_t size_bytes)
{
    for (char *next = to, *end = next + size_bytes; next < end;) {
        const size_t ready = min_u64(r->buffered - r->taken, (size_t)(end - next));
        memcpy(next, r->buffer + r->taken, ready);
        r->taken += ready;
        if ((next += ready) == end)
            return;
        const int64_t got = read_some(r->reader.output, r->buffer, sizeof r->buffer);
        if (got <= 0)
            lose_child(r);
        r->buffered = (size_t)got;
        r->taken = 0;
    }
}

static uint64_t take_number(reader *r, uint64_t most)
{
    uint64_t number;
    take(r, &number, sizeof number);
    if (number > most)
        lose_child(r);
    return number;
}

static void take_text(reader *r, text_list *list)
{
    const size_t size_bytes = take_number(r, INT32_MAX);
    char *text = must_have(calloc(size_bytes + 1, 1));
    take(r, text, size_bytes);
    append_text(list, text);
    free(text);
}

/* Gives the count that an answer starts with, unless it is a complaint. */
static uint64_t take_answer(reader *r, uint64_t most)
{
    text_list complaint = {NULL, 0};
    take_text(r, &complaint);
    if (**complaint.items)
        die(EXIT_USAGE, "%s %.600s", r->t->name, *complaint.items);
    free_texts(&complaint);
    return take_number(r, most);
}

/* -P keeps Python from importing what lies in the current folder, and -B from writing there or anywhere. */
static void start_reader(reader *r, input *in)
{
    const char *path = r->t->options->path, *chosen = getenv("ISORAND_PYTHON");
    char program[96];
    snprintf(program, sizeof program, "exec(__import__('sys').stdin.buffer.read(%zu))", strlen(isorand_arrow_reader));
    r->python = chosen && *chosen ? chosen : USUAL_PYTHON;
    if (!start_child(&r->reader, (const char *const[]){r->python, "-P", "-B", "-c", program, NULL}))
        die(EXIT_USAGE,
            "%s is Parquet or Arrow, which needs a Python with pyarrow, and '%s' did not start (%s); name one in "
            "ISORAND_PYTHON, or save the table as CSV",
            r->t->name, r->python, strerror(errno));
    give(r, isorand_arrow_reader, strlen(isorand_arrow_reader));
    /* The child has its own standard input and descriptors, which such paths as /dev/stdin would name. */
    const bool has_path = strcmp(path, "-") != 0 && strncmp(path, "/dev/", 5) != 0 && strncmp(path, "/proc/", 6) != 0 &&
                          is_regular_file(path) && gzdirect(in->file);
    give_text(r, path, has_path ? strlen(path) : 0);
    for (size_t got = 1; !has_path && got > 0;)
        give_text(r, r->buffer, got = read_bytes(in, r->buffer, sizeof r->buffer));
}

/* ---- The columns ---- */

static void read_schema(reader *r)
{
    table *t = r->t;
    const size_t fields = take_answer(r, MAX_COLUMNS);
    column_content *contents = must_have(calloc(fields + 1, sizeof *contents));
    r->kinds = must_have(calloc(fields + 1, sizeof *r->kinds));
    for (size_t field = 0; field < fields; field++) {
        take_text(r, &t->header);
        take_text(r, &r->types);
        const uint64_t kind = r->kinds[field] = take_number(r, KINDS - 1);
        const bool is_index = take_number(r, 1);
        contents[field] = is_index || kind < BOOLEAN ? HOLDS_TEXT : kind == BOOLEAN ? HOLDS_BOOLEANS : HOLDS_NUMBERS;
    }
    choose_columns(t, contents);
    free(contents);
}

static void request_columns(reader *r)
{
    table *t = r->t;
    uint64_t *words = must_have(calloc(2 * (t->columns + LABEL_KINDS) + 1, sizeof *words)), *next = words + 1;
    r->coded = must_have(calloc(t->columns + LABEL_KINDS, sizeof *r->coded));
    t->from_f32 = true;
    for (size_t c = 0; c < t->columns + LABEL_KINDS; c++) {
        const label_column *l = c < t->columns ? NULL : &t->labels[c - t->columns];
        if (l && !l->column)
            continue;
        const size_t field = l ? l->field : t->fields[c];
        const uint64_t kind = r->kinds[field];
        if (!l && kind < BOOLEAN && !(kind == TEXT && holds_classes(t, c)))
            die(EXIT_USAGE, "column '%s' of %s holds %.60s, and values must be numbers", t->names[c], t->name,
                r->types.items[field]);
        t->from_f32 = t->from_f32 && (l || kind == FLOAT32);
        if (l || kind == TEXT)
            r->coded[c].places = must_have(malloc(BATCH_ROWS * sizeof *r->coded[c].places));
        *next++ = field;
        *next++ = r->coded[c].places != NULL;
        words[0]++;
    }
    give(r, words, (size_t)(next - words) * sizeof *words);
    free(words);
}

/* ---- The rows ---- */

static void make_room(reader *r, uint64_t more_rows)
{
    table *t = r->t;
    if (t->rows + more_rows > MAX_ROWS)
        die(EXIT_USAGE, "%s has more than %d rows, which is the limit", t->name, MAX_ROWS);
    if (t->rows + more_rows <= r->capacity)
        return;
    r->capacity = t->rows + more_rows + t->rows / 2;
    for (size_t c = 0; c < t->columns; c++)
        t->values[c] = must_have(realloc(t->values[c], r->capacity * sizeof **t->values));
    for (label_column *l = t->labels; l < t->labels + LABEL_KINDS; l++)
        if (l->column)
            l->of_row = must_have(realloc(l->of_row, r->capacity * sizeof *l->of_row));
}

static void take_coded(reader *r, coded_column *column, size_t rows)
{
    free_texts(&column->texts);
    column->texts = (text_list){NULL, 0};
    for (uint64_t left = take_number(r, rows); left > 0; left--)
        take_text(r, &column->texts);
    take(r, column->places, rows * sizeof *column->places);
    for (size_t row = 0; row < rows; row++)
        if (column->places[row] >= column->texts.count)
            lose_child(r);
}

static const char *text_at(const coded_column *column, size_t row)
{
    return column->places ? column->texts.items[column->places[row]] : NULL;
}

static void take_texts(reader *r, size_t rows)
{
    table *t = r->t;
    for (size_t row = 0; row < rows; row++) {
        const char *labels[LABEL_KINDS];
        for (size_t k = 0; k < LABEL_KINDS; k++)
            labels[k] = text_at(&r->coded[t->columns + k], row);
        t->row_number++;
        if (!(r->is_kept[row] = take_labels(t, labels)))
            continue;
        for (size_t c = 0; t->class_columns && c < t->columns; c++)
            if (r->coded[c].places)
                t->values[c][t->rows] = number_class(t, c, text_at(&r->coded[c], row));
        t->rows++;
    }
}

/* Closes up the rows of a column that are kept, and refuses the first value among them that is not allowed. */
static void keep_values(reader *r, size_t column, double *values, size_t rows)
{
    table *t = r->t;
    for (size_t j = 0; j < t->missing_words.count; j++) {
        const double stand_in = read_cell(t->missing_words.items[j]).value;
        for (size_t row = 0; row < rows; row++)
            values[row] = values[row] == stand_in ? (double)NAN : values[row];
    }
    for (size_t row = 0, kept = 0; row < rows; kept += r->is_kept[row++]) {
        const double value = values[kept] = values[row];
        if (isfinite(value) || !r->is_kept[row] || (isnan(value) && t->policy != REFUSE_MISSING))
            continue;
        t->row_number -= rows - 1 - row;
        refuse_cell(t, t->names[column],
                    isnan(value) ? ""
                    : value < 0  ? "-inf"
                                 : "inf",
                    isnan(value) ? CELL_MISSING : CELL_INFINITE);
    }
}

static void take_batch(reader *r, size_t rows)
{
    table *t = r->t;
    make_room(r, rows);
    const uint64_t first = t->rows;
    for (size_t c = 0; c < t->columns + LABEL_KINDS; c++) {
        if (r->coded[c].places)
            take_coded(r, &r->coded[c], rows);
        else if (c < t->columns)
            take(r, t->values[c] + first, rows * sizeof **t->values);
    }
    take_texts(r, rows);
    for (size_t c = 0; c < t->columns; c++)
        if (!r->coded[c].places)
            keep_values(r, c, t->values[c] + first, rows);
}

void read_arrow(table *t, input *in)
{
    static table_options typed;
    typed = *t->options;
    if (typed.encoding || typed.separator || typed.header || typed.decimal || typed.no_quotes)
        die(EXIT_USAGE,
            "%s is Parquet or Arrow; --encoding, --separator, --header, --decimal and --no-quotes are for text",
            t->name);
    typed.missing = typed.missing ? typed.missing : ""; /* the file has nulls, so a word such as NA is a label */
    t->options = &typed;
    reader *r = must_have(calloc(1, sizeof *r));
    r->t = t;
    start_reader(r, in);
    read_schema(r);
    request_columns(r);
    for (size_t rows; (rows = take_answer(r, BATCH_ROWS)) > 0;) {
        take_batch(r, rows);
        if (has_full_piece(t))
            pass_on_rows(t);
    }
    finish_child(&r->reader);
    for (coded_column *column = r->coded; column < r->coded + t->columns + LABEL_KINDS; column++) {
        free_texts(&column->texts);
        free(column->places);
    }
    free_texts(&r->types);
    free(r->coded);
    free(r->kinds);
    free(r);
}
