/* What the header of an array file says. The parsers do no I/O and end no process, so that they can be fuzzed. */
#ifndef ISORAND_CLI_ARRAY_HEADER_H
#define ISORAND_CLI_ARRAY_HEADER_H

#include "cli.h"

enum { MAX_FILE_RANK = 64, NPY_PREFIX_BYTES = 12, MAX_NPY_HEADER_BYTES = 1 << 16, MAX_TENSORS_HEADER_BYTES = 1 << 24 };

#define NPY_MAGIC "\x93NUMPY"

typedef struct {
    isorand_dtype dtype; /* that holds the values; ISORAND_DEFAULT_TYPE for bare bytes */
    size_t size;         /* of an element in the file: less than the type's for 8- and 16-bit signed integers */
    bool big_endian, column_major;
    size_t rank;
    uint64_t shape[MAX_FILE_RANK], count;
    uint64_t start_bytes; /* of the data in the file; start_bytes + count * size is below 2^63 */
    char problem[512];    /* why it was refused, to follow the file's name */
} array_header;

/* Returns false, for the parsers to pass on. */
bool refuse_header(array_header *h, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Sets the count from the shape, or refuses one that no file could hold. */
bool count_elements(array_header *h);
/* Turns elements as the file has them into the header's type, in place. */
void decode_elements(const array_header *h, void *elements, size_t count);

/* How long the header is that starts with these NPY_PREFIX_BYTES, up to what parse_npy_header accepts. */
size_t npy_header_bytes(const unsigned char *prefix);
/* `bytes` is the start of the file. */
bool parse_npy_header(const unsigned char *bytes, size_t size_bytes, array_header *h);

/* `text` is the JSON, which `data_bytes` follow. `tensor` may be NULL if there is just one. `*metadata` is a new object
 * of strings, or NULL. */
bool parse_safetensors_header(const char *text, size_t size_bytes, uint64_t data_bytes, const char *tensor,
                              array_header *h, json_t **metadata);

/* A type's name in each format; NULL if it has none. */
const char *npy_type_name(isorand_dtype dtype);
const char *safetensors_type_name(isorand_dtype dtype);

#endif
