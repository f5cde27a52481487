/* The handle behind isorand_partial.
 *
 *   partial.c           opens one, and checks its options
 *   partial_add.c       runs a piece of the rows through the engine, and keeps each replicate's totals
 *   partial_merge.c     brings two sets of totals to one scale, and adds them
 *   partial_summary.c   hands the totals back to the engine, which finishes and summarises them
 *   partial_bytes.c     saves and loads */
#ifndef ISORAND_CORE_ANALYSIS_PARTIAL_H
#define ISORAND_CORE_ANALYSIS_PARTIAL_H

#include <isorand/partial.h>

#include "analysis.h"

enum { PARTIAL_GROUPS = 2, SKETCHED_KEYS = 4096 };
#define MAX_PARTIAL_ROWS UINT64_C(1000000000000000)

/* What all the pieces have in common. */
typedef struct {
    uint32_t column_count; /* 0 before the first piece */
    const char *const *column_names;
    bool has_groups, has_group_names, has_clusters;
} piece_shape;

/* A variable's values are multiples of 2^low, and smaller than 2^high. Both are 0 while all its values are. */
typedef struct {
    int low, high;
} bit_range;

typedef struct {
    const char *name;
    /* A record for the data itself, and then for each replicate: its count of rows, and each term's sum. */
    uint64_t *records;
    /* The smallest hashes of its clusters' keys, rising. They count the clusters, or past SKETCHED_KEYS estimate them.
     */
    uint64_t *sketch;
    uint32_t sketch_count;
} group_sums;

/* All that rows change. */
typedef struct {
    arena memory;
    piece_shape shape;
    uint32_t variable_count, term_count, group_count;
    uint32_t width; /* 64-bit words in each sum */
    const term *terms;
    bit_range *ranges;
    group_sums groups[PARTIAL_GROUPS];
    bool has_gaps; /* a missing value propagates, so only the counts mean anything */
    bool is_from_f32;
    uint64_t omitted;
    isorand_digest digests[2]; /* for a receipt; the second is with the groups swapped, as a merge may find them */
    uint64_t first_row, end_row, numbered_rows; /* without clusters: where the rows lie, to notice an overlap */
} row_sums;

struct isorand_partial {
    arena memory;
    isorand_option *options; /* with the seed */
    size_t option_count;
    settings settings;
    row_sums sums;
    char device[sizeof((isorand_device *)NULL)->info.name];
};

static inline size_t record_words(const row_sums *sums)
{
    return 1 + (size_t)sums->term_count * sums->width;
}

static inline uint64_t rows_in(const row_sums *sums, size_t group)
{
    return group < sums->group_count ? sums->groups[group].records[0] : 0;
}

static inline bool is_zero_range(bit_range range)
{
    return range.low == range.high;
}

/* partial.c */

isorand_status isorand_copy_names(arena *memory, const char *const *names, size_t count, const char *const **copies);
/* Lays a table out as one piece of a whole that has `groups` groups. The analysis must start as zero, and be released.
 */
isorand_status isorand_lay_out_piece(isorand_analysis *a, const isorand_partial *p, const isorand_table *table,
                                     uint32_t groups);
/* The same for a table of no rows, which is enough for the statistic to declare its terms in `a->kept`. */
isorand_status isorand_open_model(isorand_analysis *a, const isorand_partial *p, piece_shape shape, uint32_t groups);

/* partial_merge.c */

/* The width of sums over so many rows. */
uint32_t isorand_width_for(const row_sums *sums, uint64_t rows);
/* Adds `more` to the partial result. */
isorand_status isorand_add_sums(isorand_partial *p, const row_sums *more);

#endif
