/* Auditing devices, and comparing arrays that other programs made. The conventions of isorand.h hold here too. */
#ifndef ISORAND_AUDIT_H
#define ISORAND_AUDIT_H

#include "statistics.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Comparing ---- */

/* An array that is read a piece at a time, so that it need not fit in memory. */
typedef struct {
    isorand_dtype dtype;
    uint64_t count;
    /* Copies elements [first, first + count) to `to`. Any status but ISORAND_OK ends the comparison. */
    isorand_status (*read)(void *context, uint64_t first, uint64_t count, void *to);
    /* May be NULL. For an array that is stored in another order: replaces a run of elements by the next one that is
     * cheap to read, and returns 0 after the last. It starts from an empty run, and gives each element once. */
    int (*next_run)(void *context, uint64_t *first, uint64_t *count);
    void *context;
    uint64_t reserved[4];
} isorand_source;

/* Compares the elements that both have. Two float types, or integer types of two sizes, are compared in one that holds
 * both; integers of one size are compared as bits. A mismatch is a result, not a failure. */
ISORAND_API isorand_status isorand_compare(const isorand_source *expected, const isorand_source *actual,
                                           isorand_diff *diff);
/* The same, against the window of `array` from `first` as `dev` makes it. An empty `actual` is refused. */
ISORAND_API isorand_status isorand_verify(isorand_device *dev, const isorand_array *array, uint64_t first,
                                          const isorand_source *actual, isorand_diff *diff);

/* ---- Auditing ---- */

#define ISORAND_DESCRIPTION_BYTES 1024

/* Names a valid window as the arguments of `isorand gen`: the operation, then --name=value or --flag, which need no
 * quoting. An explicit state has no such form, and is left out. */
ISORAND_API void isorand_describe(const isorand_array *array, uint64_t first, uint64_t count,
                                  char text[ISORAND_DESCRIPTION_BYTES]);
/* A valid array of the row, with ordinary parameters. Only bootstrap and permutation use the sample size. */
ISORAND_API isorand_array isorand_typical_array(const isorand_row *row, uint64_t sample_size);

typedef enum {
    ISORAND_AGREED,
    ISORAND_DIFFERED,
    ISORAND_FAILED, /* a call on the device failed */
    ISORAND_REFUSED_SERIAL,
    ISORAND_REFUSED_F64,
    ISORAND_REFUSED_SUBNORMALS
} isorand_outcome;

/* One case on one device. Its pointers last until the callback returns. */
typedef struct {
    size_t device; /* its place in the audit's list */
    isorand_outcome outcome;
    const char *name;    /* the same on every machine */
    const char *repeat;  /* the command that runs this case alone */
    const char *problem; /* a sentence if it differed or failed, and otherwise empty */
    const void *bytes;   /* what the device wrote, if it agreed or differed */
    size_t size_bytes;
    uint64_t elements;
    isorand_diff diff; /* it has no mismatch if only a guard byte was hit */
} isorand_trial;

typedef struct {
    isorand_device **devices; /* a NULL is passed over, so the callback may drop one that has failed */
    size_t device_count;
    int full;                                                 /* adds cases of millions of elements, and the sweeps */
    const uint64_t *only_case;                                /* NULL for all */
    int (*report)(void *context, const isorand_trial *trial); /* a nonzero return cancels */
    void *context;
    uint64_t reserved[4];
} isorand_audit;

/* Run each case on each device, and compare with the oracle. They leave each device with the default chunk. */
ISORAND_API isorand_status isorand_audit_row(const isorand_audit *audit, const isorand_row *row);
ISORAND_API isorand_status isorand_audit_statistic(const isorand_audit *audit, isorand_statistic statistic);

#ifdef __cplusplus
}
#endif

#endif
