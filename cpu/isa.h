/* The loops that are compiled once per instruction set, and the table through which the rest reaches them. */
#ifndef ISORAND_CPU_ISA_H
#define ISORAND_CPU_ISA_H

#include "backend/plan.h"

#include "matrix_loops.h"

/* Work passes through tiles that stay in the first-level cache. A strided layout's tile has a plane for each lane. */
enum { ISORAND_TILE_BYTES = 4096, ISORAND_PLANE_BLOCKS = 256, ISORAND_MAX_LANES = 16 };

typedef struct {
    /* Room for the widest planes, and for a source that rounds up to whole vectors. */
    _Alignas(64) unsigned char bytes[ISORAND_TILE_BYTES + ISORAND_MAX_LANES * 32];
} isorand_tile;

/* Writes the words of `blocks` blocks from (row, column) on, rounded up to at most ISORAND_MAX_LANES. */
typedef void isorand_source_loop(const isorand_job *job, uint64_t key, uint32_t row, uint32_t column, uint32_t blocks,
                                 uint32_t unit_bytes, void *tile);
/* Reworks draws in place, rounded up likewise. `others` is the second plane or the twin tile of a stage that takes two;
 * `index` is the first draw's. */
typedef void isorand_stage_loop(const isorand_job *job, void *draws, void *others, uint32_t count, uint64_t index);
typedef void isorand_finish_loop(const isorand_job *job, const void *draws, void *out, size_t count);

typedef struct {
    isorand_source_loop *sources[LAYOUT_NUMPY];
    isorand_stage_loop *inverse_cdf, *jax_integers; /* the second is for draws of 4 bytes */
    /* Only the high halves of v1's 64-bit words, xored with `flip`. The blocks are rounded up as a source's are. */
    void (*high_halves)(const isorand_job *job, uint32_t row, uint32_t column, uint32_t blocks, uint32_t flip,
                        uint32_t *highs);
} isorand_vector_loops;

typedef struct {
    isorand_source_loop *numpy;
    isorand_stage_loop *stages[KERNEL_COUNT];
    isorand_finish_loop *finishes[KERNEL_COUNT];
} isorand_plain_loops;

enum { ISORAND_LEAF_BITS = 12, ISORAND_LEAF = 1 << ISORAND_LEAF_BITS };

typedef struct {
    /* Items for `replicates` short replicates of n keys, which share a leaf. */
    void (*shared_items)(const uint32_t *keys, uint32_t n, uint32_t replicates, uint64_t *items);
    /* Writes the places of up to ISORAND_LEAF items in sorted order. */
    void (*sort_leaf)(int layout, const isorand_job *job, uint64_t first_key, const uint64_t *items, uint32_t count,
                      uint32_t *places);
    /* Writes replicates of n places as indices of 4 or 8 bytes. */
    void (*store_indices)(const uint32_t *places, uint32_t n, uint32_t replicates, uint32_t bytes, void *out);
} isorand_sort_loops;

enum { ISORAND_XOSHIRO_LANES = 8, ISORAND_XOSHIRO_STEPS = 64 };

typedef struct {
    _Alignas(64) uint64_t s[4][ISORAND_XOSHIRO_LANES];
} isorand_xoshiro_lanes;

typedef struct {
    /* Writes each generator's next ISORAND_XOSHIRO_STEPS words, generator by generator. */
    void (*xoshiro)(isorand_xoshiro_lanes *lanes, uint64_t *words);
    void (*twist)(uint32_t *state);
    void (*temper)(const uint32_t *state, uint32_t count, uint32_t *words);
    /* PyTorch's normals from whole groups of 16 words, or for f64, of 16 pairs of words. */
    void (*torch_normals)(const isorand_array *array, const uint32_t *words, uint32_t groups, void *out);
    /* Replaces words by the places that PyTorch's shuffle of n swaps with places `first` and on. */
    void (*torch_partners)(uint32_t *words, uint32_t count, uint32_t first, uint32_t n);
    /* The polar method's normals from accepted (u, s). */
    void (*polar_normals)(const double *u, const double *s, uint32_t count, double mean, double std, double *out);
} isorand_serial_loops;

enum { ISORAND_TOGETHER = 4 }; /* replicates that share a pass over a statistic's table */
enum { ISORAND_SPLIT_AT_ONCE = 64 };
enum { ISORAND_OVERRUN = 4 * ISORAND_MAX_LANES }; /* keys and weights past the last that a loop may touch */

typedef struct {
    /* start + word * span / 2^32 for each word, rounded up to whole vectors. Returns whether any might be refused. */
    bool (*scale_words)(const uint32_t *words, uint32_t count, uint32_t span, uint32_t start, uint32_t *units);
    /* Adds the rows of the listed units to `lanes` sums. Those from `used_lanes` on are zero in every row. */
    void (*add_rows)(const uint32_t *limbs, uint32_t lanes, uint32_t used_lanes, const uint32_t *units, uint32_t count,
                     uint64_t *sums);
    /* Adds weights times planes of limbs to the sums of ISORAND_TOGETHER replicates. */
    void (*add_weighted)(const uint32_t *limbs, size_t lane_step, uint32_t lanes, const uint8_t *weights,
                         size_t weight_step, uint32_t count, uint64_t *sums, size_t sum_step);
    /* Marks the `wanted` smallest of `count` signed keys, 0 < wanted < count, in up to ISORAND_SPLIT_AT_ONCE replicates
     * that lie end to end. Returns a bit for each, which is clear if a tie leaves its marks open. */
    uint64_t (*mark_smallest)(const uint32_t *keys, uint32_t count, uint32_t replicates, uint32_t wanted,
                              uint8_t *marks);
} isorand_resample_loops;

enum { ISORAND_STRIP = 16, ISORAND_HASHED_ROWS = 512 };

/* A part of a row of 64-bit words. */
typedef struct {
    uint64_t words[ISORAND_STRIP];
} isorand_strip;

enum { ISORAND_SPLIT_ROWS = 256 };

/* Rows' integers: x times its scale, or the product of that and y times its scale. */
typedef struct {
    const double *x, *y; /* y may be NULL */
    double x_scale, y_scale;
    bool rounds; /* whether a scaled value, which is then below 2^51, is yet to be rounded */
} isorand_scaled_rows;

typedef struct {
    double (*dot)(const double *a, const double *b, size_t count);
    void (*add_multiple)(double *sums, double factor, const double *x, size_t count);
    /* (x * scale - origin) - mean; it may be done in place. */
    void (*centre)(double *centred, const double *x, size_t count, double scale, double origin, double mean);
    /* The bits of the largest |x|. */
    uint64_t (*largest_bits)(const double *x, size_t count);
    /* Adds the same words to each of `count` strips; it may be done in place. */
    void (*add_to_strips)(isorand_strip *sums, const isorand_strip *strips, size_t count, const uint64_t *added);
    /* Adds to each of `count` replicates' sums the strip that it picks from each table. */
    void (*add_picked)(const isorand_strip *tables, size_t table_length, size_t table_count, const uint8_t *picks,
                       size_t pick_step, size_t count, uint64_t *sums, size_t sum_step);
    /* The sum of the hashes that docs/receipts.md defines, of up to ISORAND_HASHED_ROWS rows from `first`. Each has a
     * state to start from, and a mask that is all ones if it counts. */
    uint64_t (*hash_rows)(const uint64_t *starts, const uint64_t *masks, const double *const *columns,
                          uint32_t column_count, uint64_t first, size_t count);
    /* Writes a plane for each of the low 32-bit limbs of up to ISORAND_SPLIT_ROWS integers, with the top bit of the
     * last flipped. It is NULL without a fused multiply-add. */
    void (*split_limbs)(const isorand_scaled_rows *rows, size_t count, size_t limbs, uint32_t *planes,
                        size_t plane_step);
    uint64_t (*add_limbs)(const uint32_t *plane, size_t count);
} isorand_row_loops;

enum { ISORAND_BLOCKS_AT_ONCE = 256, ISORAND_POISSON_BATCH = 32 };

/* What add_poisson needs of a design. */
typedef struct {
    const uint32_t *rule_data, *limbs;
    size_t lane_step, record_words;
    uint32_t units, lanes;
} isorand_poisson_table;

typedef struct {
    /* The blocks of backend/weights/blocks.h, from up to ISORAND_BLOCKS_AT_ONCE words. */
    void (*find_blocks)(const uint32_t *rule, uint32_t units, const uint64_t *words, uint32_t count, uint32_t *starts,
                        uint32_t *lengths);
    /* Adds the running sums at each end, less those at each start. */
    void (*add_runs)(const uint64_t *running, size_t lanes, const uint32_t *starts, const uint32_t *ends,
                     uint32_t count, uint64_t *sums);
    /* Adds units [start, end), times their Poisson weights, to one bin's sums in `count` records. The replicates, and
     * those before the first in its octet, are at most ISORAND_POISSON_BATCH. */
    void (*add_poisson)(const isorand_poisson_table *d, size_t start, size_t end, uint64_t first, uint32_t count,
                        uint64_t *sums);
} isorand_rule_loops;

enum { ISORAND_MOST_SCANNED = 8 }; /* replicates side by side; ISORAND_TOGETHER of them may be too */

typedef struct {
    const struct isorand_scan *scan;
    const uint32_t *entries, *items;
    const uint8_t *weights; /* unit by unit, a byte for each replicate */
    uint32_t *totals;       /* room for one more than the entries, for each replicate */
    uint64_t *words;        /* the first replicate's */
    size_t word_step;
} isorand_scan_space;

typedef struct {
    /* From the weights of one replicate after another. */
    void (*interleave)(size_t replicates, const uint8_t *weights, size_t units, uint8_t *interleaved);
    /* Also takes a single replicate. */
    void (*run)(size_t replicates, const isorand_scan_space *space);
} isorand_scan_loops;

enum { ISORAND_ESTIMATED = 64 }; /* the most replicates in one estimate */

/* An integer of each replicate, as high + low. Its error is below 2^-96 of `largest`, which bounds its size. */
typedef struct {
    _Alignas(64) double high[ISORAND_ESTIMATED], low[ISORAND_ESTIMATED];
    double largest;
} isorand_estimates;

/* Counts of rows and divisors are whole numbers below 2^40. A loop's result may not be one of its operands. */
typedef struct { /* NULL without a fused multiply-add */
    /* A sum of `rows` terms of up to 256 bits, from the lanes of its limbs in records that lie `words` apart. */
    void (*join)(size_t count, const uint64_t *lanes, size_t words, size_t limbs, double rows, isorand_estimates *sum);
    /* a * a_times - b * b_times. */
    void (*subtract)(size_t count, const isorand_estimates *a, double a_times, const isorand_estimates *b,
                     double b_times, isorand_estimates *difference);
    /* rows * ab - a * b. */
    void (*centre)(size_t count, const isorand_estimates *ab, const isorand_estimates *a, const isorand_estimates *b,
                   double rows, isorand_estimates *centred);
    /* a / divisor, rounded once and then scaled by a power of 2; or NaN if it takes exact arithmetic to tell. */
    void (*divide)(size_t count, const isorand_estimates *a, double divisor, double scale, double *values);
    /* Makes xy the correlation of these rounded sums, or NaN if that passes 1. */
    void (*correlate)(size_t count, const double *xx, const double *yy, double *xy);
} isorand_estimate_loops;

typedef struct {
    const char *name;
    bool (*usable)(void);
    const isorand_row_loops *rows;
    const isorand_vector_loops *vector;
    const isorand_plain_loops *plain;
    const isorand_sort_loops *sort;
    const isorand_serial_loops *serial;
    const isorand_resample_loops *resample;
    const isorand_rule_loops *rules;
    const isorand_estimate_loops *estimate;
    const isorand_column_loops *column;
    const isorand_matrix_loops *matrix;
    const isorand_rounding_loops *rounding;
    const isorand_scan_loops *scans;
} isorand_isa;

/* The instruction sets that this processor has, best first; NULL past the last. */
const isorand_isa *isorand_isa_at(size_t index);

#define ISORAND_PASTE_NOW(a, b) a##b
#define ISORAND_PASTE(a, b) ISORAND_PASTE_NOW(a, b)
/* In a file compiled per set, the name of that copy. The build defines ISORAND_ISA. */
#define ISORAND_PER_ISA(prefix) ISORAND_PASTE(prefix, ISORAND_ISA)

#endif
