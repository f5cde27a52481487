#include "array_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"

static _Noreturn void cannot(const char *action, const array_file *f)
{
    die(EXIT_USAGE, "cannot %s %s: %s", action, f->path, strerror(errno));
}

static void spool(array_file *f)
{
    static char piece[1 << 20];
    const int copy = open_scratch_file();
    if (copy < 0)
        cannot("make a temporary copy of", f);
    for (int64_t got; (got = read_some(f->descriptor, piece, sizeof piece)) != 0; f->size_bytes += (uint64_t)got) {
        if (got < 0)
            cannot("read", f);
        if (!write_all(copy, piece, (size_t)got))
            cannot("make a temporary copy of", f);
    }
    close_file(f->descriptor);
    f->descriptor = copy;
}

void open_input(array_file *f, const char *path)
{
    const bool piped = strcmp(path, "-") == 0;
    *f = (array_file){.path = piped ? "standard input" : path, open_to_read(piped ? NULL : path)};
    const file_kind kind = f->descriptor < 0 ? UNKNOWN_FILE : kind_of_file(f->descriptor, &f->size_bytes);
    if (kind == UNKNOWN_FILE)
        cannot("read", f);
    if (kind == DEVICE_FILE)
        die(EXIT_USAGE, "%s is a terminal or a device; give a file or a pipe", f->path);
    if (kind == PIPED_FILE)
        spool(f);
}

static void read_at(const array_file *f, uint64_t offset_bytes, size_t size_bytes, void *to)
{
    for (size_t done = 0; done < size_bytes;) {
        const int64_t got = read_some_at(f->descriptor, (char *)to + done, size_bytes - done, offset_bytes + done);
        if (got < 0)
            cannot("read", f);
        if (got == 0)
            die(EXIT_USAGE, "%s became shorter while it was being read", f->path);
        done += (size_t)got;
    }
}

size_t peek_input(const array_file *f, void *to, size_t size_bytes)
{
    size_bytes = min_u64(size_bytes, f->size_bytes);
    read_at(f, 0, size_bytes, to);
    return size_bytes;
}

void read_stored(const array_file *f, uint64_t first, uint64_t count, void *to)
{
    read_at(f, f->header.start_bytes + first * f->header.size, count * f->header.size, to);
}

static bool looks_like_text(const array_file *f)
{
    unsigned char start[256];
    const size_t count = peek_input(f, start, sizeof start);
    for (size_t j = 0; j < count; j++)
        if (!isprint(start[j]) && !isspace(start[j]))
            return false;
    return memchr(start, '\n', count) || count == sizeof start;
}

/* By its first bytes, and failing that by its name, so that a damaged header is never taken for raw data. */
static array_format find_format(const array_file *f)
{
    unsigned char start[10] = {0};
    uint64_t length;
    array_format format = FORMAT_RAW;
    peek_input(f, start, sizeof start);
    memcpy(&length, start, sizeof length);
    if (memcmp(start, NPY_MAGIC, strlen(NPY_MAGIC)) == 0)
        return FORMAT_NPY;
    if (length > 2 && length <= MAX_TENSORS_HEADER_BYTES && start[8] == '{' && start[9] && strchr("\" \n", start[9]))
        return FORMAT_SAFETENSORS;
    if (memcmp(start, "PK\3\4", 4) == 0)
        die(EXIT_USAGE,
            "%s is a zip archive, as np.savez and torch.save write; save the array with np.save or safetensors",
            f->path);
    if (format_of_extension(f->path, &format))
        return format;
    if (memcmp(start, "\x1f\x8b\x08", 3) == 0)
        die(EXIT_USAGE, "%s is compressed with gzip; unpack it, or pipe it through zcat", f->path);
    if (looks_like_text(f))
        return FORMAT_TEXT;
    note("%s has no npy or safetensors header, so it is read as raw", f->path);
    return format;
}

static bool read_npy_header(array_file *f)
{
    static unsigned char start[MAX_NPY_HEADER_BYTES];
    array_header *h = &f->header;
    if (!parse_npy_header(start, peek_input(f, start, sizeof start), h))
        return false;
    const uint64_t promised = h->count * h->size, present = f->size_bytes - h->start_bytes;
    return promised == present ||
           refuse_header(h, "%s: its header promises %" PRIu64 " bytes of data, and it has %" PRIu64,
                         promised > present ? "is cut short" : "is too long, or holds several arrays", promised,
                         present);
}

static bool read_safetensors_header(array_file *f, const char *tensor)
{
    uint64_t length = 0;
    const bool has_length = peek_input(f, &length, sizeof length) == sizeof length;
    if (length > MAX_TENSORS_HEADER_BYTES && has_length)
        return refuse_header(&f->header, "claims a safetensors header of %" PRIu64 " bytes; the limit is %d", length,
                             MAX_TENSORS_HEADER_BYTES);
    if (!has_length || length > f->size_bytes - sizeof length)
        return refuse_header(&f->header, "is cut short within its safetensors header");
    char *text = must_have(malloc(length + 1));
    read_at(f, sizeof length, length, text);
    const bool valid = parse_safetensors_header(text, length, f->size_bytes - sizeof length - length, tensor,
                                                &f->header, &f->metadata);
    free(text);
    return valid;
}

void read_array_header(array_file *f, const char *format_name, const char *tensor)
{
    const array_format format = format_name ? choose_format(format_name, NULL, ISORAND_U8) : find_format(f);
    if (format == FORMAT_TEXT)
        die(EXIT_USAGE, "%s is text, which does not keep a value's bits; use an npy, safetensors or raw file", f->path);
    f->has_shape = format != FORMAT_RAW;
    if (f->has_shape && !(format == FORMAT_NPY ? read_npy_header(f) : read_safetensors_header(f, tensor)))
        die(EXIT_USAGE, "%s %s", f->path, f->header.problem);
    if (!f->has_shape && f->size_bytes == 0)
        die(EXIT_USAGE, "%s is empty", f->path);
}

static isorand_status read_elements(void *context, uint64_t first, uint64_t count, void *to)
{
    const array_file *f = context;
    if (f->boxes)
        read_column_major(f->boxes, first, count, to);
    else
        read_stored(f, first, count, to);
    decode_elements(&f->header, to, count);
    return ISORAND_OK;
}

static int next_run(void *context, uint64_t *first, uint64_t *count)
{
    return next_column_major_run(((const array_file *)context)->boxes, first, count);
}

void start_reading(array_file *f, isorand_dtype dtype, bool is_named)
{
    array_header *h = &f->header;
    const size_t size = isorand_dtype_size(dtype);
    if (!h->dtype && (!dtype || (f->has_shape && size != h->size)))
        die(EXIT_USAGE, "%s does not say what type its %s; give --dtype%s", f->path,
            f->has_shape ? "elements of 2 bytes have" : "bytes have", f->has_shape ? " bf16" : ", such as f32");
    if (!f->has_shape && f->size_bytes % size != 0)
        die(EXIT_USAGE,
            "%s has %" PRIu64 " bytes, which is no whole number of %s; it is cut short, or of another --dtype", f->path,
            f->size_bytes, isorand_dtype_name(dtype));
    if (!f->has_shape)
        *h = (array_header){dtype, size, .rank = 1, {f->size_bytes / size}, f->size_bytes / size};
    if (!h->dtype || (!is_float(h->dtype) && size == h->size && (is_float(dtype) ? is_named : size < sizeof(int32_t))))
        h->dtype = dtype;
    f->boxes = open_column_major(f);
    f->source = (isorand_source){h->dtype, h->count, read_elements, f->boxes ? next_run : NULL, f, {0}};
}

void close_input(array_file *f)
{
    close_column_major(f->boxes);
    json_decref(f->metadata);
    close_file(f->descriptor);
}
