/* Reading the lines of vectors/, which use each library's own words (vectors/README.md). */
#ifndef ISORAND_TESTS_VECTOR_LINES_H
#define ISORAND_TESTS_VECTOR_LINES_H

#include <jansson.h>

#include "support.h"

/* Every line of the files that match the pattern. */
json_t *read_lines(const char *pattern);
/* A string field, or "" if it is absent. */
const char *text_of(const json_t *object, const char *key);
uint64_t number_of(const json_t *object, const char *key);
/* Comma-separated hex words; returns how many. */
size_t hex_words(const char *text, uint64_t *words);

/* Where the line's generator starts. */
isorand_array start_of(const json_t *line);
/* Adds one call's operation and parameters to an array. Returns false for a line that is no array. */
bool add_call(isorand_array *array, const json_t *call, const json_t *params);

#endif
