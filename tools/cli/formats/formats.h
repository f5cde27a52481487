/* The forms that gen writes an array in. */
#ifndef ISORAND_CLI_FORMATS_H
#define ISORAND_CLI_FORMATS_H

#include "window.h"

enum { ELEMENT_TEXT_BYTES = 64 };

typedef enum { FORMAT_TEXT, FORMAT_RAW, FORMAT_NPY, FORMAT_SAFETENSORS } array_format;

/* From --format, or else from the file's extension; either may be NULL. `path` is an output's, and it is refused if a
 * file in another format has that name. */
array_format choose_format(const char *format, const char *path, isorand_dtype dtype);
/* Leaves `format` as it is, and returns false, if the name does not end in a format's. */
bool format_of_extension(const char *path, array_format *format);
/* element_text.c: `to` has ELEMENT_TEXT_BYTES. Returns the end of the text, which has no terminator. A float reads back
 * as the same f32 or f64. */
char *format_element(char *to, isorand_dtype dtype, const unsigned char *element);
void write_header(array_format format, const window *w);
/* `done` elements of the window have been written before these. */
void write_elements(array_format format, const window *w, uint64_t done, const unsigned char *elements, uint64_t count);

#endif
