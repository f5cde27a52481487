/* What the kernels of a statistic are told (studies.def). Compiles as C, CUDA and OpenCL C. */
#ifndef ISORAND_BACKEND_STUDY_JOB_H
#define ISORAND_BACKEND_STUDY_JOB_H

#include "scans.h"
#include "screen.h"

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
    ISORAND_POISSON_OCTAVES = 16,          /* poisson.h */
    ISORAND_BAND_BUCKETS = 32,             /* rules/split.h */
    ISORAND_BAND_HEAD_BYTES = 4 * (ISORAND_BAND_BUCKETS + 8),
    ISORAND_BAND_KEY_BYTES = 10,
    ISORAND_TOTALS_BYTES = 1104,          /* of local memory, for running totals (scans.h) */
    ISORAND_SCAN_SUMS = 2 * ISORAND_QUAD, /* that one pass over a scan's items makes */
    ISORAND_CLEARED_PER_ITEM = 16         /* pieces of 16 bytes */
};

/* What kernels/tallies.h is told of a column. */
typedef struct {
    isorand_screen_bounds bounds;
    isorand_screen_curve curve, scores;
} isorand_column_screen;

/* The tallies' buffer, in 32-bit words: the length of the list; each column's `less` and `greater`; from `scores_at`
 * on, the key of each replicate's sure score; and from `unsettled_at` on, the list of columns and their replicates. */
enum { ISORAND_TALLIES_AT = 4 };
/* Marks a listed column that may have its replicate's largest statistic. The others are open. */
#define ISORAND_RIVAL 0x80000000u

/* Keys rise with their scores. The key 0 stands for no score, and reads as NaN, which any column may reach. */
ISORAND_INLINE uint32_t isorand_key_of_score(float score)
{
    const uint32_t bits = isorand_f32_bits(score);
    return bits >> 31 ? ~bits : bits | 0x80000000u;
}

ISORAND_INLINE float isorand_score_of_key(uint32_t key)
{
    return isorand_f32_from_bits(key >> 31 ? key & 0x7fffffffu : ~key);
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
    uint64_t indices_at;                 /* among the weights' words: the permutations, or the blocks' lengths */
    uint64_t totals_at;                  /* and the scans' totals */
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
    uint32_t summed_units;                      /* by the byte product; the rest of the table is zero */
    uint32_t run_parts;                         /* rules/blocks.h */
    uint32_t is_second_part;                    /* of a kernel that is launched twice: blocks, and tallies for max-T */
    isorand_directions directions; /* tallies.h, as are the next two lines; `scores_at` is 0 but for max-T */
    uint32_t columns, first_square;
    uint32_t scores_at, unsettled_at, unsettled_room, unused;
    uint32_t scan_room; /* the words for one scan of one replicate: its totals, and at the end its slices' weights */
    /* Where the lists start in their buffer, in words. The segments' ends come first. */
    uint32_t bin_ends_at, orders_at, digits_at, screens_at, rule_data_at, octaves_at, scans_at, scan_data_at,
        order_units_at;
} isorand_study_job;

#endif
