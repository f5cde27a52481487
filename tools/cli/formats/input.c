#include "input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 1 << 30, UNCONVERTED_BYTES = 1 << 16 };

static size_t unpack(input *in, void *to, size_t size_bytes)
{
    const size_t got = gzfread(to, 1, size_bytes, in->file);
    int error;
    gzerror(in->file, &error);
    if (error == Z_ERRNO)
        die(EXIT_USAGE, "cannot read %s: %s", in->name, strerror(errno));
    if (error != Z_OK)
        die(EXIT_USAGE, "%s is a gzip file that is %s", in->name, error == Z_BUF_ERROR ? "cut short" : "damaged");
    return got;
}

void open_stream(input *in, const char *path, const char *encoding, size_t block_bytes)
{
    const bool piped = strcmp(path, "-") == 0;
    *in = (input){.name = piped ? "standard input" : path, .encoding = encoding, .block_bytes = block_bytes};
    if (encoding) {
        /* After a slash, iconv takes orders to drop or replace what it cannot read. */
        if (strchr(encoding, '/') || (intptr_t)(in->converter = iconv_open("UTF-8", encoding)) == -1)
            die(EXIT_USAGE, "unknown --encoding '%s'; give one such as UTF-16 or windows-1252, or see 'iconv --list'",
                encoding);
        in->unconverted = must_have(malloc(UNCONVERTED_BYTES));
    }
    const int descriptor = open_to_read(piped ? NULL : path);
    if (descriptor < 0)
        die(EXIT_USAGE, "cannot read %s: %s", in->name, strerror(errno));
    in->file = must_have(gzdopen(descriptor, "rb"));
    gzbuffer(in->file, 1 << 16);
    in->start_bytes = unpack(in, in->start, sizeof in->start);
}

void close_stream(input *in)
{
    gzclose(in->file);
    if (in->encoding)
        iconv_close(in->converter);
    free(in->unconverted);
    free(in->text);
}

bool stream_starts_with(const input *in, const char *magic)
{
    return in->start_bytes >= strlen(magic) && memcmp(in->start, magic, strlen(magic)) == 0;
}

size_t read_bytes(input *in, void *to, size_t size_bytes)
{
    const size_t early = min_u64(size_bytes, in->start_bytes - in->start_taken);
    memcpy(to, in->start + in->start_taken, early);
    in->start_taken += early;
    return early + unpack(in, (char *)to + early, size_bytes - early);
}

/* Fills `to` with UTF-8, as nearly as whole characters allow. */
static size_t read_converted(input *in, char *to, size_t room)
{
    for (size_t left = room;;) {
        const size_t wanted = UNCONVERTED_BYTES - in->unconverted_bytes;
        const size_t got = read_bytes(in, in->unconverted + in->unconverted_bytes, wanted);
        char *from = in->unconverted;
        in->unconverted_bytes += got;
        const int error = iconv(in->converter, &from, &in->unconverted_bytes, &to, &left) == (size_t)-1 ? errno : 0;
        memmove(in->unconverted, from, in->unconverted_bytes);
        if (error == EILSEQ || (error == EINVAL && got < wanted))
            die(EXIT_USAGE, "%s is not text in %s, or is cut short; give the --encoding that it was saved in", in->name,
                in->encoding);
        in->ended = !error && got < wanted;
        if (error == E2BIG || in->ended)
            return room - left;
    }
}

static void read_more_text(input *in)
{
    if (in->text_bytes >= MAX_TEXT_BYTES)
        die(EXIT_USAGE, "%s has lines that are too long; a line, or the first 30 together, may have %d bytes", in->name,
            MAX_TEXT_BYTES);
    const size_t wanted = in->text_bytes > in->block_bytes ? in->text_bytes : in->block_bytes;
    if (in->text_bytes + wanted >= in->text_room)
        in->text = must_have(realloc(in->text, in->text_room = in->text_bytes + wanted + 1));
    char *fresh = in->text + in->text_bytes;
    const size_t got = in->encoding ? read_converted(in, fresh, wanted) : read_bytes(in, fresh, wanted);
    in->ended |= !in->encoding && got < wanted;
    if (memchr(fresh, '\0', got))
        die(EXIT_USAGE,
            "%s holds zero bytes, so it is not text in %s; if it is Excel's \"Unicode text\", give --encoding UTF-16, "
            "and otherwise save it as CSV",
            in->name, in->encoding ? in->encoding : "UTF-8");
    char *end = fresh + got;
    if (in->ended && end > in->text && end[-1] != '\n')
        *end++ = '\n';
    in->text_bytes = (size_t)(end - in->text);
    /* A carriage return ends a line, unless a line feed does. One that comes last waits for the next byte. */
    for (char *c = in->text; c < end && (c = memchr(c, '\r', (size_t)(end - 1 - c))); c++)
        *c = c[1] == '\n' ? ' ' : '\n';
}

static bool has_lines(const input *in, size_t count)
{
    const char *c = in->text;
    for (; count > 0 && c && (c = memchr(c, '\n', in->text_bytes - (size_t)(c - in->text))); c++)
        count--;
    return count == 0;
}

size_t read_lines(input *in, size_t least_lines, char **lines)
{
    in->text_bytes -= in->text_taken;
    if (in->text_taken > 0)
        memmove(in->text, in->text + in->text_taken, in->text_bytes);
    while (!in->ended && !has_lines(in, least_lines))
        read_more_text(in);
    const char *last = memrchr(in->text, '\n', in->text_bytes);
    *lines = in->text;
    return in->text_taken = last ? (size_t)(last + 1 - in->text) : 0;
}
