/* Reads a .npy array of one or two axes into a table. Its columns are named 0, 1, 2 and so on. */
#include <stdlib.h>
#include <string.h>

#include "table.h"

enum { MAX_HEADER_BYTES = 1 << 16, MAX_COLUMNS = 1 << 24, PIECE_BYTES = 1 << 20 };

typedef struct {
    isorand_dtype dtype;
    size_t size;
    bool is_signed, big_endian, by_column;
    uint64_t rows, columns;
} npy_header;

/* What follows 'key': in the header's dictionary. */
static const char *value_of(const table *t, const char *text, const char *key)
{
    const char *at = strstr(text, key);
    if (!at)
        die(EXIT_USAGE, "%s has no %s in its npy header", t->path, key);
    at += strlen(key);
    return at + strspn(at, "'\": ");
}

static void read_type(const table *t, const char *descr, npy_header *h)
{
    const bool known = *descr && strchr("<>|", descr[0]) && descr[1] && strchr("fiub", descr[1]) && descr[2] &&
                       strchr(descr[1] == 'f' ? "248" : "1248", descr[2]) && (descr[3] == '\'' || descr[3] == '"');
    if (!known)
        die(EXIT_USAGE, "%s has the type '%.*s'; it must be a plain integer or float type", t->path,
            (int)min_u64(strcspn(descr, "'\"\n"), 40), descr);
    h->size = (size_t)(descr[2] - '0');
    h->big_endian = descr[0] == '>';
    h->is_signed = descr[1] == 'i';
    h->dtype = descr[1] != 'f' ? (h->is_signed ? ISORAND_I64 : ISORAND_U64)
               : h->size == 2  ? ISORAND_F16
               : h->size == 4  ? ISORAND_F32
                               : ISORAND_F64;
}

static npy_header read_header(const table *t, FILE *file)
{
    static char text[MAX_HEADER_BYTES + 1];
    unsigned char version[2];
    uint32_t length = 0;
    if (fread(version, 2, 1, file) != 1 || fread(&length, version[0] == 1 ? 2 : 4, 1, file) != 1 ||
        length > MAX_HEADER_BYTES || fread(text, 1, length, file) != length)
        die(EXIT_USAGE, "%s has an npy header that is cut short, or longer than %d bytes", t->path, MAX_HEADER_BYTES);
    text[length] = '\0';
    npy_header h = {.by_column = *value_of(t, text, "fortran_order") == 'T'};
    read_type(t, value_of(t, text, "descr"), &h);
    uint64_t axes[3] = {0, 1, 0};
    size_t rank = 0;
    const char *at = value_of(t, text, "shape");
    for (char *end; *at && (at += 1 + strspn(at + 1, " "), *at >= '0' && *at <= '9') && rank < LENGTH(axes); at = end)
        axes[rank++] = strtoull(at, &end, 10);
    if (rank < 1 || rank > 2 || axes[0] > 1000000000 || axes[1] > MAX_COLUMNS || axes[1] == 0)
        die(EXIT_USAGE, "%s must have one axis or two, with at most 10^9 rows and 1 to %d columns", t->path,
            MAX_COLUMNS);
    h.rows = axes[0];
    h.columns = axes[1];
    return h;
}

/* Memory grows with what the file really holds, whatever its header claims. */
static unsigned char *read_data(const table *t, FILE *file, uint64_t size_bytes)
{
    unsigned char *data = NULL;
    for (uint64_t done = 0, piece; done < size_bytes; done += piece) {
        piece = min_u64(size_bytes - done, done + PIECE_BYTES);
        data = must_have(realloc(data, done + piece));
        const size_t got = fread(data + done, 1, piece, file);
        if (got < piece)
            die(EXIT_USAGE, "%s is cut short: its header promises %" PRIu64 " bytes of data, and it has %" PRIu64,
                t->path, size_bytes, done + got);
    }
    return data;
}

static double number_at(const npy_header *h, const unsigned char *bytes)
{
    uint64_t bits = h->is_signed && bytes[h->big_endian ? 0 : h->size - 1] >> 7 ? UINT64_MAX : 0;
    for (size_t j = 0; j < h->size; j++)
        bits = bits << 8 | bytes[h->big_endian ? j : h->size - 1 - j];
    return isorand_element_value(h->dtype, &bits);
}

void read_npy(table *t, FILE *file)
{
    const npy_header h = read_header(t, file);
    if (h.rows == 0)
        return;
    unsigned char *data = read_data(t, file, h.rows * h.columns * h.size);
    json_t *names = must_have(json_array());
    bool *numeric = memset(must_have(malloc(h.columns)), true, h.columns);
    raw_cell *cells = must_have(calloc(h.columns, sizeof *cells));
    for (uint64_t c = 0; c < h.columns; c++)
        json_put(names, NULL, json_sprintf("%" PRIu64, c));
    start_table(t, names, numeric);
    t->from_f32 = h.dtype == ISORAND_F32;
    for (uint64_t row = 0; row < h.rows; row++) {
        for (uint64_t c = 0; c < h.columns; c++)
            cells[c].number = number_at(&h, data + h.size * (h.by_column ? c * h.rows + row : row * h.columns + c));
        add_row(t, cells);
    }
    json_decref(names);
    free(numeric);
    free(cells);
    free(data);
}
