/* Reads a .npy array of one or two axes into a table. Its columns are named 0, 1, 2 and so on. */
#include <stdlib.h>
#include <string.h>

#include "array_header.h"
#include "table.h"

enum { MAX_COLUMNS = 1 << 24, PIECE_BYTES = 1 << 20 };

/* The magic has been read already. */
static array_header read_header(const table *t, FILE *file)
{
    static unsigned char start[MAX_NPY_HEADER_BYTES] = NPY_MAGIC;
    array_header h;
    size_t length = strlen(NPY_MAGIC);
    length += fread(start + length, 1, NPY_PREFIX_BYTES - length, file);
    length += fread(start + length, 1, npy_header_bytes(start) - length, file);
    if (!parse_npy_header(start, length, &h))
        die(EXIT_USAGE, "%s %s", t->path, h.problem);
    if (!h.dtype)
        die(EXIT_USAGE, "%s holds bare bytes; it must have a plain integer or float type", t->path);
    h.shape[1] = h.rank == 1 ? 1 : h.shape[1];
    if (h.rank < 1 || h.rank > 2 || h.shape[0] > MAX_ROWS || h.shape[1] > MAX_COLUMNS || h.shape[1] == 0)
        die(EXIT_USAGE, "%s must have one axis or two, with at most 10^9 rows and 1 to %d columns", t->path,
            MAX_COLUMNS);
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

void read_npy(table *t, FILE *file)
{
    const array_header h = read_header(t, file);
    const uint64_t rows = h.shape[0], columns = h.shape[1], size = isorand_dtype_size(h.dtype);
    if (rows == 0)
        return;
    unsigned char *data = must_have(realloc(read_data(t, file, h.count * h.size), h.count * size));
    decode_elements(&h, data, h.count);
    json_t *names = must_have(json_array());
    bool *numeric = memset(must_have(malloc(columns)), true, columns);
    raw_cell *cells = must_have(calloc(columns, sizeof *cells));
    for (uint64_t c = 0; c < columns; c++)
        json_put(names, NULL, json_sprintf("%" PRIu64, c));
    start_table(t, names, numeric);
    t->from_f32 = h.dtype == ISORAND_F32;
    for (uint64_t row = 0; row < rows; row++) {
        for (uint64_t c = 0; c < columns; c++) {
            const unsigned char *element = data + size * (h.column_major ? c * rows + row : row * columns + c);
            if (h.dtype == ISORAND_F64)
                memcpy(&cells[c].number, element, sizeof(double));
            else
                cells[c].number = isorand_element_value(h.dtype, element);
        }
        add_row(t, cells);
    }
    json_decref(names);
    free(numeric);
    free(cells);
    free(data);
}
