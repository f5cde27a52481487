/* A .npy, safetensors or raw file as a source, in row-major order. Anything doubtful ends the process. */
#ifndef ISORAND_CLI_ARRAY_FILE_H
#define ISORAND_CLI_ARRAY_FILE_H

#include "array_header.h"

typedef struct column_major column_major;

typedef struct {
    const char *path; /* for messages */
    int descriptor;
    uint64_t size_bytes;
    bool has_shape; /* a raw file has none */
    array_header header;
    json_t *metadata; /* a safetensors file's, or NULL */
    column_major *boxes;
    isorand_source source;
} array_file;

/* "-" is standard input. A pipe is first copied to a temporary file, because a diagnosis reads back and forth. */
void open_input(array_file *f, const char *path);
/* Up to `size_bytes` from the start; returns how many there were. */
size_t peek_input(const array_file *f, void *to, size_t size_bytes);
/* `format` and `tensor` are the options of those names, or NULL. */
void read_array_header(array_file *f, const char *format, const char *tensor);
/* Makes f->source. Bare bytes are taken to be `dtype`. So are integers of its size, if it is an integer type or the
 * user named it. */
void start_reading(array_file *f, isorand_dtype dtype, bool is_named);
void close_input(array_file *f);

/* Elements [first, first + count) in the order and form that the file has them. */
void read_stored(const array_file *f, uint64_t first, uint64_t count, void *to);

/* column_major.c */

/* NULL if the file's order is row-major all the same. */
column_major *open_column_major(const array_file *f);
void read_column_major(column_major *c, uint64_t first, uint64_t count, unsigned char *to);
bool next_column_major_run(const column_major *c, uint64_t *first, uint64_t *count);
/* Whether the two can be read in step at full speed. */
bool share_boxes(const column_major *a, const column_major *b);
void close_column_major(column_major *c);

#endif
