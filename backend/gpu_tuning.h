/* The choices that only a timing on a card can settle. None changes a bit. ISORAND_GPU_TUNING sets them (docs/gpu.md).
 */
#ifndef ISORAND_BACKEND_GPU_TUNING_H
#define ISORAND_BACKEND_GPU_TUNING_H

#include "request.h"

/* How a study's sums are made. A way that cannot serve a study is passed over. */
enum { SUMS_AUTO, SUMS_LOCAL_ROWS, SUMS_ROWS, SUMS_LOCAL_WEIGHTS, SUMS_WEIGHTS, SUMS_PRODUCT };

typedef struct {
    uint32_t sums;
    uint32_t group_size;     /* of a statistic's kernels; 0 suits it to the study */
    uint32_t local_bytes;    /* the most that a group takes */
    uint32_t items;          /* the work-items that fill a compute unit */
    uint32_t band;           /* half the width of a split's band, in tenths of a standard deviation; 0 sorts instead */
    uint32_t direct_buckets; /* past this many, a sort scatters its keys and no longer makes them for each bucket */
    uint32_t tallies;        /* whether many columns are tallied on the device */
} isorand_gpu_tuning;

/* Gives the defaults, changed by a text such as "sums=rows,group=128". The text may be NULL. */
isorand_status isorand_read_gpu_tuning(const char *text, isorand_gpu_tuning *tuning);

#endif
