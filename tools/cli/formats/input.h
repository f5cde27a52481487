/* A file or standard input, read once from start to end, as bytes or as lines. zlib unpacks it if it is gzip. */
#ifndef ISORAND_CLI_INPUT_H
#define ISORAND_CLI_INPUT_H

#include <iconv.h>
#include <zlib.h>

#include "cli.h"

typedef struct {
    const char *name; /* for messages */
    gzFile file;
    char start[8]; /* the first bytes, which tell the format */
    size_t start_bytes, start_taken;

    const char *encoding; /* NULL for UTF-8 */
    iconv_t converter;
    char *unconverted;
    size_t unconverted_bytes;

    char *text;
    size_t block_bytes, text_bytes, text_taken, text_room;
    bool ended;
} input;

/* "-" is standard input. `encoding` is one of iconv's names, or NULL. Lines come about `block_bytes` at a time. */
void open_stream(input *in, const char *path, const char *encoding, size_t block_bytes);
void close_stream(input *in);
bool stream_starts_with(const input *in, const char *magic);
/* Gives fewer only at the end. */
size_t read_bytes(input *in, void *to, size_t size_bytes);
/* The next block of whole lines, and at least `least_lines` if there are that many, as UTF-8 in which each
 * line ends with '\n'. The caller may write to them until the next call. Returns their size, which is 0 at the end. */
size_t read_lines(input *in, size_t least_lines, char **lines);

#endif
