/* Reads a .npy array of one or two axes into a table. Its columns are named 0, 1, 2 and so on. The file passes through
 * in pieces, so the table's doubles are its only copy. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array_header.h"
#include "formats.h"
#include "table_reading.h"

enum { MAX_COLUMNS = 1 << 24, PIECE_ELEMENTS = 1 << 17, CACHE_LINE_DOUBLES = 8 };

typedef struct {
    table *t;
    input *in;
    array_header header;
    uint64_t rows, fields, bytes_read;  /* the rows are those at hand, from t->first_row on */
    size_t size;                        /* of a decoded element */
    unsigned char *labels[LABEL_KINDS]; /* the label columns' elements as they are, since a double would round them */
} reader;

/* Whole rows must come together. */
static bool may_stream(const table *t, const array_header *h)
{
    return t->take_piece && (!h->column_major || h->shape[1] == 1);
}

static array_header read_header(const table *t, input *in)
{
    static unsigned char start[MAX_NPY_HEADER_BYTES];
    array_header h;
    size_t length = read_bytes(in, start, NPY_PREFIX_BYTES);
    length += read_bytes(in, start + length, npy_header_bytes(start) - length);
    if (!parse_npy_header(start, length, &h))
        die(EXIT_USAGE, "%s %s", t->name, h.problem);
    if (!h.dtype)
        die(EXIT_USAGE, "%s holds bare bytes; it must have a plain integer or float type", t->name);
    h.shape[1] = h.rank == 1 ? 1 : h.shape[1];
    if (h.rank < 1 || h.rank > 2 || (h.shape[0] > MAX_ROWS && !may_stream(t, &h)) || h.shape[1] > MAX_COLUMNS ||
        h.shape[1] == 0)
        die(EXIT_USAGE, "%s must have one axis or two, with at most 10^9 rows and 1 to %d columns", t->name,
            MAX_COLUMNS);
    return h;
}

static void read_piece(reader *r, unsigned char *piece, uint64_t count)
{
    const array_header *h = &r->header;
    const size_t got = read_bytes(r->in, piece, count * h->size);
    r->bytes_read += got;
    if (got < count * h->size)
        die(EXIT_USAGE, "%s is cut short: its header promises %" PRIu64 " bytes of data, and it has %" PRIu64,
            r->t->name, h->count * h->size, r->bytes_read);
    decode_elements(h, piece, count);
}

static const char *text_of(const reader *r, const unsigned char *element, char text[ELEMENT_TEXT_BYTES])
{
    *format_element(text, r->header.dtype, element) = '\0';
    return text;
}

/* Takes `count` elements, `step` bytes apart, as a column's rows from `first`. */
static void take_values(reader *r, size_t column, uint64_t first, uint64_t count, const unsigned char *from,
                        size_t step)
{
    const isorand_dtype dtype = r->header.dtype;
    double *to = r->t->values[column] + first;
    for (uint64_t i = 0; i < count; i++, from += step) {
        float single;
        char text[ELEMENT_TEXT_BYTES];
        if (dtype == ISORAND_F64)
            memcpy(&to[i], from, sizeof *to);
        else if (dtype == ISORAND_F32)
            to[i] = (memcpy(&single, from, sizeof single), (double)single);
        else
            to[i] = isorand_element_value(dtype, from);
        if (!is_float(dtype) && fabs(to[i]) >= 0x1p53 && read_cell(text_of(r, from, text)).kind == CELL_ROUNDED) {
            r->t->row_number = r->t->first_row + first + i + 1;
            refuse_cell(r->t, r->t->names[column], text, CELL_ROUNDED);
        }
    }
}

static void take_label_elements(reader *r, int kind, uint64_t first, uint64_t count, const unsigned char *from,
                                size_t step)
{
    for (uint64_t i = 0; i < count; i++)
        memcpy(r->labels[kind] + (first + i) * r->size, from + i * step, r->size);
}

/* Several rows at a time, so that each visit to a column fills a cache line. */
static void read_row_major(reader *r)
{
    const table *t = r->t;
    const uint64_t few = min_u64(CACHE_LINE_DOUBLES, r->rows / CACHE_LINE_DOUBLES + 1);
    const uint64_t height = PIECE_ELEMENTS / r->fields > few ? PIECE_ELEMENTS / r->fields : few;
    unsigned char *piece = must_have(malloc(height * r->fields * r->size));
    for (uint64_t first = 0, count; first < r->rows; first += count) {
        count = min_u64(height, r->rows - first);
        read_piece(r, piece, count * r->fields);
        for (size_t c = 0; c < t->columns; c++)
            take_values(r, c, first, count, piece + t->fields[c] * r->size, r->fields * r->size);
        for (int k = 0; k < LABEL_KINDS; k++)
            if (r->labels[k])
                take_label_elements(r, k, first, count, piece + t->labels[k].field * r->size, r->fields * r->size);
    }
    free(piece);
}

static void read_column_major_table(reader *r)
{
    const table *t = r->t;
    unsigned char *piece = must_have(malloc(PIECE_ELEMENTS * r->size));
    /* The columns that each field feeds, as a chain; --columns may name one twice. Numbers are from 1. */
    size_t *first_column = must_have(calloc(r->fields + t->columns, sizeof *first_column));
    size_t *next_column = first_column + r->fields;
    for (size_t c = 0; c < t->columns; c++) {
        next_column[c] = first_column[t->fields[c]];
        first_column[t->fields[c]] = c + 1;
    }
    for (size_t field = 0; field < r->fields; field++) {
        for (uint64_t first = 0, count; first < r->rows; first += count) {
            count = min_u64(PIECE_ELEMENTS, r->rows - first);
            read_piece(r, piece, count);
            for (size_t c = first_column[field]; c > 0; c = next_column[c - 1])
                take_values(r, c - 1, first, count, piece, r->size);
            for (int k = 0; k < LABEL_KINDS; k++)
                if (r->labels[k] && t->labels[k].field == field)
                    take_label_elements(r, k, first, count, piece, r->size);
        }
    }
    free(first_column);
    free(piece);
}

/* Says of each row whether its labels keep it. */
static bool *label_rows(reader *r)
{
    table *t = r->t;
    bool *kept = must_have(malloc(r->rows));
    for (uint64_t row = 0; row < r->rows; row++) {
        char texts[LABEL_KINDS][ELEMENT_TEXT_BYTES];
        const char *labels[LABEL_KINDS] = {NULL};
        for (int k = 0; k < LABEL_KINDS; k++)
            if (r->labels[k] && strcmp(labels[k] = text_of(r, r->labels[k] + row * r->size, texts[k]), "-nan") == 0)
                labels[k] = "nan";
        t->row_number = t->first_row + row + 1;
        t->rows += kept[row] = take_labels(t, labels);
    }
    return kept;
}

/* Closes up the rows that are kept, and refuses the first value among them that is not allowed. */
static void check_values(reader *r, const bool *kept)
{
    table *t = r->t;
    uint64_t bad_row = r->rows;
    size_t bad_column = 0;
    double bad_value = 0;
    for (size_t c = 0; c < t->columns; c++) {
        double *values = t->values[c], *to = values;
        for (uint64_t row = 0; row < bad_row; row++) {
            const double value = values[row];
            if (!kept[row])
                continue;
            *to++ = value;
            if (!isfinite(value) && (isinf(value) || t->policy == REFUSE_MISSING))
                bad_row = row, bad_column = c, bad_value = value;
        }
    }
    if (bad_row < r->rows) {
        t->row_number = t->first_row + bad_row + 1;
        refuse_cell(t, t->names[bad_column],
                    isnan(bad_value) ? "nan"
                    : bad_value < 0  ? "-inf"
                                     : "inf",
                    isinf(bad_value) ? CELL_INFINITE : CELL_MISSING);
    }
}

void read_npy(table *t, input *in)
{
    const table_options *o = t->options;
    if (o->encoding || o->separator || o->header || o->missing || o->no_quotes)
        die(EXIT_USAGE, "%s is a .npy array; --encoding, --separator, --header, --missing and --no-quotes are for text",
            t->name);
    reader r = {t, in, .header = read_header(t, in)};
    r.rows = may_stream(t, &r.header) ? min_u64(r.header.shape[0], PIECE_ROWS) : r.header.shape[0];
    r.fields = r.header.shape[1];
    r.size = isorand_dtype_size(r.header.dtype);
    if (r.rows == 0)
        return;
    for (char name[24]; t->header.count < r.fields; append_text(&t->header, name))
        snprintf(name, sizeof name, "%zu", t->header.count);
    choose_columns(t, NULL);
    t->from_f32 = r.header.dtype == ISORAND_F32;
    /* Pages are taken only as they are written, so a header that claims too much costs nothing. */
    if (!(t->block = malloc(t->columns * r.rows * sizeof *t->block)))
        die(EXIT_USAGE, "%s claims %" PRIu64 " rows of %" PRIu64 " columns, which do not fit in memory", t->name,
            r.rows, r.fields);
    for (size_t c = 0; c < t->columns; c++)
        t->values[c] = t->block + c * r.rows;
    for (int k = 0; k < LABEL_KINDS; k++) {
        if (t->labels[k].column) {
            r.labels[k] = must_have(malloc(r.rows * r.size));
            t->labels[k].of_row = must_have(malloc(r.rows * sizeof *t->labels[k].of_row));
        }
    }
    for (uint64_t left = r.header.shape[0]; left > 0;) {
        left -= r.rows = min_u64(r.rows, left);
        (r.header.column_major ? read_column_major_table : read_row_major)(&r);
        if (left == 0 && read_bytes(in, &(char){0}, 1) > 0)
            die(EXIT_USAGE, "%s is too long, or holds several arrays; save one array in it", t->name);
        bool *kept = label_rows(&r);
        check_values(&r, kept);
        free(kept);
        if (left > 0)
            pass_on_rows(t);
    }
    for (int k = 0; k < LABEL_KINDS; k++)
        free(r.labels[k]);
}
