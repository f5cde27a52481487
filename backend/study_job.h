/* What the kernels of a statistic are told (studies.def). Compiles as C, CUDA and OpenCL C. */
#ifndef ISORAND_BACKEND_STUDY_JOB_H
#define ISORAND_BACKEND_STUDY_JOB_H

#include "scans.h"

enum {
    STUDY_CLEAR,
    STUDY_GATHER,
    STUDY_PAIR,
    STUDY_OCTETS,
    STUDY_WHOLE,
    STUDY_WEIGH,
    STUDY_MULTIPLY,
    STUDY_SELECT,
    STUDY_COUNT,
    STUDY_TOTAL,
    STUDY_SCAN,
    STUDY_PACK,
    STUDY_PRODUCT,
    STUDY_TALLY
};

/* A rule says which units a replicate has. The last two read a permutation that the argsort made. */
typedef enum {
    RULE_NONE,
    RULE_BOOTSTRAP,
    RULE_BLOCKS,
    RULE_POISSON,
    RULE_SWAPS,
    RULE_SPLIT,
    RULE_CHOICES,
    RULE_PERMUTATION,
    RULE_PAIRINGS
} isorand_rule;

/* A sink takes what a rule draws: it adds the unit's row to sums in registers, or keeps the unit's weight. */
enum { SINK_ROWS, SINK_LOCAL_ROWS, SINK_WEIGHTS, SINK_LOCAL_WEIGHTS };

enum {
    ISORAND_PHILOX_ROUNDS = 10,
    ISORAND_QUAD = 4,                      /* the lanes that one load brings */
    ISORAND_FOLD_BYTES = ISORAND_QUAD * 8, /* of local memory, for each work-item of a group that joins its sums */
    ISORAND_TILE = 16,                     /* the replicates, and the units, of one turn of the byte product */
    ISORAND_BAND_BUCKETS = 32,             /* rules/split.h */
    ISORAND_BAND_HEAD_BYTES = 4 * (ISORAND_BAND_BUCKETS + 8),
    ISORAND_BAND_KEY_BYTES = 10,
    ISORAND_TOTALS_BYTES = 1104,          /* of local memory, for running totals (scans.h) */
    ISORAND_SCAN_SUMS = 2 * ISORAND_QUAD, /* that one pass over a scan's items makes */
    ISORAND_CLEARED_PER_ITEM = 16         /* pieces of 16 bytes */
};

/* A lane's sum is less if it is below `low`, and greater if it is above `high`. Between them it is tied, unless the
 * bounds are rough, which leaves it undecided. */
typedef struct {
    uint64_t low, high;
    uint32_t rough, unused;
} isorand_bounds;

/* The tallies' buffer, in 32-bit words: the number of undecided sums; each lane's `less` and `greater`; and from
 * isorand_undecided_at on, each undecided sum's lane and replicate. */
enum { ISORAND_TALLIES_AT = 4 };

ISORAND_INLINE uint64_t isorand_undecided_at(uint32_t lanes)
{
    return ISORAND_TALLIES_AT + 2 * (uint64_t)lanes;
}

/* How a step's work-groups divide a batch. A group has a tile of replicates, a slice of a bin, and some of the lanes.
 */
typedef struct {
    uint32_t tiles, slices, bins;
    uint32_t abreast; /* work-items whose numbers agree modulo this power of two share one sum */
} isorand_study_shape;

/* Passed by value, so it has no padding. */
typedef struct {
    isorand_resample_job design;
    uint64_t first_replicate, first_key; /* of the batch; the key is an index among v1's u64 bits */
    uint64_t cleared;                    /* pieces of 16 bytes */
    uint64_t indices_at,
        totals_at; /* among the weights' words: the permutations or blocks' lengths, and scans' totals */
    uint32_t low_keys[ISORAND_PHILOX_ROUNDS], high_keys[ISORAND_PHILOX_ROUNDS]; /* the seed's halves in each round */
    isorand_study_shape shape;
    uint32_t replicates;
    uint32_t first_group; /* of this launch, among its step's */
    uint32_t joins;       /* whether several groups add to one sum, which then starts from zero */
    uint32_t places;      /* what a rule goes through: draws, blocks, pairs, or the start of a permutation */
    uint32_t row_bytes, used_quads;
    uint32_t first_unit, held_units;            /* the part of the table that the device holds */
    uint32_t padded_units;                      /* a multiple of ISORAND_TILE: the bytes of one replicate's weights */
    uint32_t local_weights_at;                  /* in bytes, after the space in which a group folds or splits */
    uint32_t band_first, band_width, band_room; /* rules/split.h */
    uint32_t run_parts, ends_runs;              /* rules/blocks.h */
    uint32_t undecided_room, unused;
    uint32_t scan_room; /* the words for one scan of one replicate: its totals, and at the end its slices' weights */
    /* Where the lists start in their buffer, in words. The segments' ends come first. */
    uint32_t bin_ends_at, orders_at, digits_at, bounds_at, rule_data_at, scans_at, scan_data_at, order_units_at;
} isorand_study_job;

#endif
