/* Streams a CSV or TSV file into a table. */
#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "csv_layout.h"

enum { SAMPLE_BYTES = 1 << 20, MAX_SAMPLE_BYTES = 1 << 28, SAMPLE_LINES = 30 };

typedef struct {
    table *t;
    struct csv_parser parser;
    size_t rows_to_pass;         /* titles and the header */
    size_t width, field, filled; /* the header's fields; and this row's, all and up to the last that is not empty */
    size_t *starts;
    raw_cell *cells;
    char *text;
    size_t text_bytes, text_room;
} reader;

static void take_field(void *field, size_t length, void *context)
{
    reader *r = context;
    const char *text = length ? trimmed(field, length) : "";
    if (r->field < r->width) {
        if (r->text_bytes + length + 1 > r->text_room)
            r->text = must_have(realloc(r->text, r->text_room = 2 * (r->text_bytes + length + 1)));
        char *to = r->text + (r->starts[r->field] = r->text_bytes);
        /* Byte by byte, as libcsv has just written it: a wider load would wait for those stores. */
        for (const char *from = text; (*to++ = *from++);)
            continue;
        r->text_bytes = (size_t)(to - r->text);
    }
    r->field++;
    r->filled = *text ? r->field : r->filled;
}

static void take_row(int terminator, void *context)
{
    reader *r = context;
    (void)terminator;
    if (r->filled > 0 && r->rows_to_pass > 0) {
        if (--r->rows_to_pass == 0) {
            r->width = r->filled;
            r->starts = must_have(calloc(r->width, sizeof *r->starts));
            r->cells = must_have(calloc(r->width, sizeof *r->cells));
            /* From here on a stray quote could swallow rows. */
            csv_set_opts(&r->parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
        }
    } else if (r->filled > 0) {
        if (r->filled > r->width)
            die(EXIT_USAGE,
                "row %" PRIu64 " has %zu fields and the header has %zu; a field that holds the separator, such as a "
                "decimal comma, needs quotes",
                r->t->row_number + 1, r->filled, r->width);
        for (size_t j = 0; j < r->width; j++)
            r->cells[j].text = j < r->field ? r->text + r->starts[j] : "";
        add_row(r->t, r->cells);
    }
    r->field = r->filled = r->text_bytes = 0;
}

static void check_text(const table *t, const char *bytes, size_t size_bytes)
{
    if (memchr(bytes, '\0', size_bytes))
        die(EXIT_USAGE, "%s holds zero bytes, so it is UTF-16 or no text at all; save it as CSV in UTF-8", t->path);
}

static void check_parsed(reader *r, bool parsed)
{
    if (!parsed && csv_error(&r->parser) == CSV_EPARSE)
        die(EXIT_USAGE,
            "row %" PRIu64 " has a quote that is out of place or never closed; put quotes around the whole field, and "
            "double those inside",
            r->t->row_number + 1);
    must_have(parsed ? r : NULL);
}

/* Semicolons go with decimal commas, and other separators with points. The other mark needs a cell to confirm it. */
static void check_marks(const table *t, unsigned char separator)
{
    const int unusual = separator != ';';
    if (t->marks[0].place[0] && t->marks[1].place[0])
        die(EXIT_USAGE, "%s has both %s and %s; use one decimal mark, and no thousands separators", t->path,
            t->marks[0].place, t->marks[1].place);
    if (!t->decimal_mark && t->marks[unusual].place[0] && !t->marks[unusual].sure)
        die(EXIT_USAGE,
            "%s could have a decimal mark or a thousands separator; give --decimal %s if it is the first, and "
            "otherwise save the file without separators",
            t->marks[unusual].place, unusual ? "comma" : "point");
}

static size_t lines_in(const char *bytes, size_t size_bytes)
{
    size_t lines = 0;
    for (size_t j = 0; j < size_bytes; j++)
        lines += bytes[j] == '\n' || bytes[j] == '\r';
    return lines;
}

void read_csv(table *t, FILE *file, const char *start, size_t start_bytes)
{
    const size_t bom = start_bytes >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    size_t room = SAMPLE_BYTES / 2, size_bytes = start_bytes - bom;
    char *bytes = memcpy(must_have(malloc(room)), start + bom, size_bytes);
    do {
        bytes = must_have(realloc(bytes, room *= 2));
        size_bytes += fread(bytes + size_bytes, 1, room - size_bytes, file);
        check_text(t, bytes, size_bytes);
    } while (size_bytes == room && room < MAX_SAMPLE_BYTES && lines_in(bytes, size_bytes) < SAMPLE_LINES);
    if (size_bytes == 0)
        die(EXIT_USAGE, "%s is empty", t->path);
    const csv_layout layout = start_from_sample(t, bytes, size_bytes, size_bytes < room);

    reader r = {.t = t, .rows_to_pass = layout.header_row + 1};
    csv_init(&r.parser, CSV_APPEND_NULL);
    csv_set_delim(&r.parser, layout.separator);
    csv_set_blk_size(&r.parser, 1 << 16);
    for (; size_bytes > 0; size_bytes = fread(bytes, 1, room, file)) {
        check_text(t, bytes, size_bytes);
        check_parsed(&r, csv_parse(&r.parser, bytes, size_bytes, take_field, take_row, &r) == size_bytes);
    }
    check_parsed(&r, csv_fini(&r.parser, take_field, take_row, &r) == 0);
    check_marks(t, layout.separator);
    csv_free(&r.parser);
    free(r.starts);
    free(r.cells);
    free(r.text);
    free(bytes);
}
