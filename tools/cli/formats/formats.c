#include "formats.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "array_header.h"
#include "output.h"
#include "text.h"

static bool format_named(const char *name, array_format *format)
{
    static const struct {
        const char *name;
        array_format format;
    } names[] = {{"text", FORMAT_TEXT}, {"txt", FORMAT_TEXT}, {"raw", FORMAT_RAW},
                 {"bin", FORMAT_RAW},   {"npy", FORMAT_NPY},  {"safetensors", FORMAT_SAFETENSORS}};
    for (size_t j = 0; j < LENGTH(names); j++) {
        if (strcasecmp(name, names[j].name) == 0) {
            *format = names[j].format;
            return true;
        }
    }
    return false;
}

static const char *extension(const char *path)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && !strpbrk(dot, "/\\") ? dot + 1 : NULL;
}

bool format_of_extension(const char *path, array_format *format)
{
    return extension(path) && format_named(extension(path), format);
}

static bool is_text_of_numbers(const char *start, size_t size_bytes)
{
    return strspn(start, "0123456789+-.einfa \n") == size_bytes;
}

static bool is_npy(const char *start, size_t size_bytes)
{
    return size_bytes > strlen(NPY_MAGIC) && memcmp(start, NPY_MAGIC, strlen(NPY_MAGIC)) == 0;
}

static bool is_safetensors(const char *start, size_t size_bytes)
{
    return size_bytes > 10 && memcmp(start + 4, "\0\0\0\0{\"", 6) == 0;
}

/* Another program's may hold a model's weights. */
static bool is_our_safetensors(const char *start, size_t size_bytes)
{
    return is_safetensors(start, size_bytes) && strstr(start + 8, "\"isorand\":");
}

/* Bare bytes have no mark of their own, so these are whatever has no other. */
static bool is_raw(const char *start, size_t size_bytes)
{
    size_t text_bytes = 0;
    while (text_bytes < size_bytes && ((unsigned char)start[text_bytes] >= ' ' || isspace(start[text_bytes])))
        text_bytes++;
    const bool is_text = text_bytes == size_bytes && (size_bytes >= 256 || (size_bytes >= 8 && is_utf8(start)));
    return !is_text && !is_npy(start, size_bytes) && !is_safetensors(start, size_bytes) &&
           memcmp(start, "PK\3\4", 4) != 0 && memcmp(start, "\177ELF", 4) != 0 && memcmp(start, "\x1f\x8b\x08", 3) != 0;
}

static void protect_other_formats(const char *path, array_format format)
{
    static const struct {
        const char *kind;
        bool (*test)(const char *start, size_t size_bytes);
    } formats[] = {[FORMAT_TEXT] = {"a text of numbers", is_text_of_numbers},
                   [FORMAT_RAW] = {"raw data", is_raw},
                   [FORMAT_NPY] = {"an npy file", is_npy},
                   [FORMAT_SAFETENSORS] = {"a safetensors file from isorand", is_our_safetensors}};
    protect_other_kinds(path, formats[format].kind, formats[format].test);
}

array_format choose_format(const char *format, const char *path, isorand_dtype dtype)
{
    const char *name = format ? format : extension(path);
    array_format chosen = FORMAT_TEXT;
    if (name && !format_named(name, &chosen))
        die(EXIT_USAGE, "unknown format '%s'%s; --format takes text, raw, npy or safetensors", name,
            format ? "" : " in the file's name");
    if (chosen == FORMAT_NPY && !npy_type_name(dtype))
        die(EXIT_USAGE, "npy has no type for %s; use safetensors, raw or text", isorand_dtype_name(dtype));
    protect_other_formats(path, chosen);
    return chosen;
}

/* Version 1.0: magic, a 16-bit length, and a Python literal padded so that the data starts at a multiple of 64. */
static void write_npy_header(const window *w)
{
    enum { PREFIX = 10 };
    char header[1024] = NPY_MAGIC "\x01";
    int length = PREFIX + sprintf(header + PREFIX, "{'descr': '%s', 'fortran_order': False, 'shape': (",
                                  npy_type_name(w->array.dtype));
    for (size_t axis = 0; axis < w->rank; axis++)
        length += sprintf(header + length, "%s%" PRIu64, axis ? ", " : "", w->shape[axis]);
    length += sprintf(header + length, "%s), }", w->rank == 1 ? "," : "");
    length += sprintf(header + length, "%*s\n", 63 - length % 64, "");
    const uint16_t literal_bytes = (uint16_t)(length - PREFIX);
    memcpy(header + PREFIX - sizeof literal_bytes, &literal_bytes, sizeof literal_bytes);
    write_output(header, (size_t)length);
}

/* A 64-bit length, and JSON padded so that the data is aligned. The metadata is described in docs/command-line.md. */
static void write_safetensors_header(const window *w)
{
    json_t *shape = must_have(json_array()), *metadata = window_options(w);
    for (size_t axis = 0; axis < w->rank; axis++)
        json_put(shape, NULL, json_integer((json_int_t)w->shape[axis]));
    const uint64_t size_bytes = w->count * isorand_dtype_size(w->array.dtype);
    json_put(metadata, "isorand", json_string(METADATA_VERSION));
    json_t *header =
        json_pack("{so s{ss so s[iI]}}", "__metadata__", metadata, "values", "dtype",
                  safetensors_type_name(w->array.dtype), "shape", shape, "data_offsets", 0, (json_int_t)size_bytes);
    char *text = must_have(json_dumps(header, JSON_COMPACT));
    const uint64_t length = strlen(text), padded = (length + 7) / 8 * 8;
    write_output(&padded, sizeof padded);
    write_output(text, length);
    write_output("        ", padded - length);
    free(text);
    json_decref(header);
}

void write_header(array_format format, const window *w)
{
    if (format == FORMAT_NPY)
        write_npy_header(w);
    else if (format == FORMAT_SAFETENSORS)
        write_safetensors_header(w);
}

void write_elements(array_format format, const window *w, uint64_t done, const unsigned char *elements, uint64_t count)
{
    const size_t size = isorand_dtype_size(w->array.dtype);
    if (format != FORMAT_TEXT) {
        write_output(elements, count * size);
        return;
    }
    const uint64_t per_line = w->rank > 1 ? w->shape[w->rank - 1] : 1;
    char text[1 << 16], *end = text;
    for (uint64_t i = 0, column = done % per_line; i < count; i++) {
        end = format_element(end, w->array.dtype, elements + i * size);
        column = column + 1 < per_line ? column + 1 : 0;
        *end++ = column ? ' ' : '\n';
        if (end > text + sizeof text - ELEMENT_TEXT_BYTES - 1 || i + 1 == count) {
            write_output(text, (size_t)(end - text));
            end = text;
        }
    }
}
