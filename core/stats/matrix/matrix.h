/* Many columns of a contrast, on the CPU, as a product of the replicates' weights and the columns.
 *
 * The weights are kept as bits. For a line of columns, the sums of all 256 choices among each 8 rows are tabulated, so
 * a replicate costs one vector addition for each 8 rows (the method of the four Russians; Arlazarov and others, 1970).
 *
 *   weights.c   draws the replicates once for all the columns
 *   tallies.c   screens a test with 16 bits, what that leaves open with 30, and the rest exactly (screen.h)
 *   levels.c    finds the ties of a column that has few distinct values
 *   maxima.c    finds each replicate's largest statistic, from the same sums
 *   values.c    sums exactly in doubles, where values are wanted
 *   product.c   shares the work among threads
 *
 * A column that suits none of this is left to the general path of run.c. No bit depends on the path taken. */
#ifndef ISORAND_CORE_STATS_MATRIX_MATRIX_H
#define ISORAND_CORE_STATS_MATRIX_MATRIX_H

#include "core/stats/run.h"
#include "screen.h"

enum {
    PIECE = ISORAND_PIECE,
    WORD_STEP = ISORAND_WORD_STEP,
    SHARING_PIECES = 12, /* the most that share a table; their sums stay in the second-level cache beside it */
    TILE = ISORAND_SCREENED_COLUMNS
};

/* The weights of consecutive replicates. Bit i of word k of replicate r, at [k * WORD_STEP + r], is of row 64 k + i. */
typedef struct piece {
    uint64_t first;
    uint32_t count;
    uint64_t *ones, *twos; /* `twos` is NULL for a test */
    isorand_heavy_row *heavy;
    size_t heavy_count, heavy_room;
} piece;

/* A column that may have a replicate's largest statistic. */
typedef struct {
    const column_set *set; /* or NULL */
    float most;            /* of its score */
} rival;

/* A tile's columns as short integers, and as longer ones for what those leave open. */
typedef struct {
    isorand_line_screen coarse, coarse_scores;
    isorand_line *rows[2]; /* of the numbers, and of their squares */
    quantised_column fine[TILE];
    column_levels levels[TILE];
    int32_t *signatures[TILE];
    isorand_screen_curve fine_scores[TILE];
    isorand_short_sums *sums[2];
    quantised_column scratch;
    double *centred;
} screen_space;

enum { MOST_TERM_PLANES = ISORAND_MOST_PLANES + 2 };

typedef struct {
    isorand_line *rows[MOST_TERM_PLANES], *sums[MOST_TERM_PLANES], *values;
} value_space;

typedef struct matrix_run matrix_run;

/* One thread's space. */
typedef struct {
    worker drawer;
    screen_space screen;
    matrix_run *run;
    uint8_t *weights; /* of one replicate, for settling */
    isorand_line *table;
    isorand_tally *tallies; /* the panel's */
    value_space exact;
    /* For max-T, each replicate of the batch has the largest settled statistic, a score that some column is sure to
     * reach, and the one unsettled column that may lead. */
    double *maxima;
    float *records;
    rival *rivals;
} matrix_worker;

/* Up to TILE sets, and some pieces of the batch. */
typedef struct {
    const column_set *sets;
    size_t set_count;
    const piece *pieces, *end;
    uint32_t screened;      /* a bit for each */
    uint32_t settled[TILE]; /* how often each took exact arithmetic */
} tile;

struct matrix_run {
    const run_request *request;
    matrix_plan plan;
    isorand_design design; /* only its draws */
    weight_store *store;
    _Atomic bool *is_left; /* for each set: to the general path */
    uint32_t sharing;      /* the most replicates whose sums a worker holds */
    double score_unit;
    isorand_directions directions;
    isorand_pool *_Atomic *pool;
    matrix_worker *workers;
    unsigned threads;
    uint64_t slices;       /* of a batch, for each tile */
    _Atomic uint64_t next; /* task */
    uint64_t end;          /* of this round's tasks */
    arena memory;
};

/* weights.c */

/* The most replicates that are drawn at once. */
uint64_t isorand_batch_limit(const matrix_run *run);
/* Makes the store ready for these replicates, to be drawn piece by piece. */
isorand_status isorand_lay_out_pieces(const matrix_run *run, uint64_t first, uint64_t count);
isorand_status isorand_draw_piece(matrix_worker *w, piece *p);
/* Settles replicate r of a piece, as isorand_settle does. */
void isorand_settle_from_bits(matrix_worker *w, const column_set *set, const piece *p, size_t r, double *value,
                              isorand_tally *tally);

/* tallies.c */
isorand_status isorand_equip_screen(matrix_worker *w, arena *memory);
void isorand_tally_tile(matrix_worker *w, tile *t);
/* A column's sum of the longer integers, or of their squares. */
int32_t isorand_fine_sum(const matrix_worker *w, const int32_t *integers, const piece *p, size_t r);

/* maxima.c */
isorand_status isorand_equip_maxima(matrix_worker *w, arena *memory, uint64_t batch);
void isorand_begin_maxima(matrix_worker *w);
/* `at` is where the piece's sums start in the worker's. */
void isorand_meet_rivals(matrix_worker *w, tile *t, const piece *p, size_t at);
/* Settles the piece's leaders, and raises the request's maxima to every worker's. */
void isorand_finish_maxima(matrix_worker *w, const piece *p);

/* values.c */
bool isorand_gives_values(const matrix_plan *plan, const frame *f);
isorand_status isorand_equip_values(matrix_worker *w, arena *memory);
/* Also tallies a bootstrap. */
void isorand_value_tile(matrix_worker *w, tile *t);

static inline size_t number_of(const matrix_worker *w, const column_set *set)
{
    return (size_t)(set - w->run->request->p->sets);
}

static inline bool is_left(const matrix_worker *w, const column_set *set)
{
    return atomic_load_explicit(&w->run->is_left[number_of(w, set)], memory_order_relaxed);
}

static inline void leave(const matrix_worker *w, const column_set *set)
{
    atomic_store_explicit(&w->run->is_left[number_of(w, set)], true, memory_order_relaxed);
}

/* Counts a replicate of the tile's column that takes exact arithmetic. Where more than a fourth do, as beside an
 * outlier, the general path is faster: then the column is left to it, and this returns false. */
static inline bool may_settle(const matrix_worker *w, tile *t, size_t column, const piece *p)
{
    if (++t->settled[column] > (size_t)(p - t->pieces + 1) * (PIECE / 4))
        leave(w, t->sets + column);
    return !is_left(w, t->sets + column);
}

/* Where the next run of pieces that share their tables ends. */
static inline const piece *end_of_sharing(const piece *first, const piece *end)
{
    const uint64_t count = (uint64_t)(end - first);
    return first + isorand_div_up(count, isorand_div_up(count, SHARING_PIECES));
}

static inline uint32_t octets_between(const matrix_plan *plan, size_t word, size_t end_word)
{
    return (uint32_t)(isorand_div_up(isorand_min(plan->rows, end_word * ISORAND_WORD_ROWS), 8) - 8 * word);
}

static inline size_t words_of(const matrix_plan *plan)
{
    return plan->padded_rows / ISORAND_WORD_ROWS;
}

#endif
