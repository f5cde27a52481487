/* The forms that gen writes an array in. */
#ifndef ISORAND_CLI_FORMATS_H
#define ISORAND_CLI_FORMATS_H

#include "window.h"

typedef enum { FORMAT_TEXT, FORMAT_RAW, FORMAT_NPY, FORMAT_SAFETENSORS } array_format;

/* From --format, or else from the file's extension; either may be NULL. */
array_format choose_format(const char *format, const char *path, isorand_dtype dtype);
void write_header(array_format format, const window *w);
/* `done` elements of the window have been written before these. */
void write_elements(array_format format, const window *w, uint64_t done, const unsigned char *elements, uint64_t count);

#endif
