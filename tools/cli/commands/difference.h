/* Printing what a comparison of two arrays found. */
#ifndef ISORAND_CLI_DIFFERENCE_H
#define ISORAND_CLI_DIFFERENCE_H

#include "cli.h"

typedef struct {
    const char *names[2]; /* of what was expected, and of what was found */
    uint64_t counts[2];   /* an element that only one has is a mismatch */
    isorand_dtype dtypes[2];
    uint64_t offset;     /* of the first element compared */
    const char *request; /* or NULL */
    isorand_diff diff;
} difference;

/* Returns the exit status. */
int print_difference(const difference *d, bool as_json);

#endif
