/* The windows that the audit tries on a row. They are the same on every machine. */
#ifndef ISORAND_CLI_AUDIT_CASES_H
#define ISORAND_CLI_AUDIT_CASES_H

#include "window.h"

typedef struct {
    isorand_array array;
    uint64_t first, count;
    uint64_t chunk;    /* for isorand_set_chunk: a small one brings launch and task boundaries within reach */
    unsigned misalign; /* elements by which the output misses a 64-byte boundary */
    bool in_host_memory;
} audit_case;

enum { MAX_CASES = 96 };

/* Returns how many it wrote. The full list starts with the ordinary one. */
size_t list_cases(const isorand_row *row, bool full, audit_case cases[MAX_CASES]);

#endif
