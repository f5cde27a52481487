/* The data behind some results, prepared as exact integers. All of it is constant once prepared. */
#ifndef ISORAND_CORE_STATS_PANEL_H
#define ISORAND_CORE_STATS_PANEL_H

#include "scheme.h"
#include "wide.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { MAX_VARIABLES = 33, NO_VARIABLE = UINT32_MAX };

/* What is summed over the rows: variable a, or its product with variable b. */
typedef struct {
    uint32_t a, b;
} term;

/* Some consecutive 32-bit limbs of a term. A term has one band, unless its values leave long gaps between their bits.
 */
typedef struct {
    uint32_t term;
    uint16_t first_word, limbs;
} band;

/* One way to read a set's values as integers: as the doubles that they are, or as the decimals that were written. */
typedef struct {
    bool is_decimal;
    int *exponents; /* for each variable: of 2; or the count of decimal places, which they share */
    uint32_t *bits; /* of each variable, with its sign */
    uint32_t width; /* 64-bit words in each sum; 0 if the encoding has none */
    uint32_t band_count, first_lane, lane_count;
    band *bands;
    uint64_t *observed_sums, *observed_top, *observed_bottom;
    uint64_t *product_bias; /* pairings: what the limbs' flipped signs add to the sum of products */
} encoding;

/* The two order statistics around a quantile, and how far from the first to the second it lies. */
typedef struct {
    double low, high, share;
} bracket;

/* A variable's values in rising order: those of one group, or of all the rows where rows change groups. */
typedef struct {
    uint32_t variable, group, length, lane;
    double level;
    uint64_t level_bits; /* the level times 2^64 */
    const double *values;
    const uint32_t *units;
    bracket observed;
} sorted_list;

/* A scan of backend/scans.h. The oracle finds the same words from the rows of two variables in one group. */
typedef struct {
    isorand_scan device;
    const uint32_t *entries, *items;
    uint32_t y, group; /* the other variable is the first */
    isorand_oracle_scan *oracle;
    const void *own;
} scan;

struct totals;

/* The variables behind one result, or one regression. */
struct column_set {
    const isorand_draws *draws;
    uint32_t column;        /* with ISORAND_EACH, its column in the table */
    uint32_t number;        /* in the panel that was prepared */
    const isorand_isa *isa; /* for its preparation; NULL for plain code */
    uint32_t variable_count;
    const double **x; /* in the frame's order; `declare` may put variables of its own here */

    /* What the statistic declares. */
    uint32_t term_count, list_count;
    const term *terms;
    sorted_list *lists;
    uint32_t degree, row_factors, extra_bits;
    uint32_t scan_count, scan_words;
    scan *scans;
    uint64_t *observed_words;
    bool allows_decimal_rule, allows_binary_rule;
    bool is_whole;         /* its variables are counts or ranks, so that ties are exact */
    double rounding_error; /* of a result, if that is known; it is then the tolerance for ties */
    const void *own;

    /* What the engine finds. */
    bool is_undefined; /* there is no observed value to compare with, so no replicate is computed */
    double largest;    /* |value| */
    encoding binary, decimal;
    double *observed;
    isorand_tie_rule rule;
    double *tie_reach; /* for each result: no replicate further from the observed value ties with it */
    uint32_t first_order, first_scan_word;
    column_set *second_order; /* for a studentized interval: see studentized.c */
    double observed_error;

    /* For a piece of a partial result: takes each replicate's totals, on any thread, in place of a verdict. */
    void (*sink)(const void *context, const struct totals *t);
    const void *sink_context;
};

/* Column sets that share their draws. Many columns are prepared a panel at a time, which bounds the memory. */
typedef struct {
    const isorand_draws *draws;
    column_set *sets;
    uint32_t set_count, results_per_set;
    uint64_t lanes, orders, scan_words; /* in the devices' design */
    arena memory;
} panel;

/* What a statistic is finished from: one replicate's totals for one set, in one thread's space. */
typedef struct totals {
    const column_set *set;
    const encoding *encoding;
    uint64_t *sums;          /* group by group, term by term */
    uint64_t *rows;          /* of each group */
    bracket *brackets;       /* of each list */
    const uint64_t *scanned; /* the scans' words */
    double *scratch;         /* the square of the number of variables */
    struct totals *second_order;
    uint64_t *joined_record; /* room for a record of each group */
    uint64_t replicate;
    /* The replicate's weights, for a near tie; NULL if they cannot be had. */
    const uint8_t *(*replay)(const struct totals *t);
} totals;

/* Tells the caller how far a call has come, over all of its panels, and hears whether to go on. */
typedef struct {
    int (*progress)(void *context, uint64_t done, uint64_t count);
    void *context;
    uint64_t count, done; /* replicates; `done` is of the panel at hand */
    uint64_t columns, columns_done, panel_columns;
    uint64_t told; /* the most so far, since a panel may go over its replicates twice */
} watch;

/* panel.c */

/* The columns of a table that share their draws. With `omits_alone`, each has gaps of its own, and only a frame's shape
 * in common with the others. */
typedef struct {
    isorand_draws draws;
    uint32_t *columns, column_count;
    bool omits_alone, is_too_small;
} cohort;

/* Prepares `count` of a cohort's columns from number `first` on. After a failure too, its memory must be released. */
isorand_status isorand_prepare_panel(panel *p, const isorand_cpu *cpu, const isorand_table *table, const cohort *c,
                                     uint32_t first, uint32_t count);
/* A panel of the sets that are not done. It borrows what they point to, so its statistic must have no lists. */
isorand_status isorand_keep_sets(panel *rest, const panel *p, const bool *is_done);
/* Finds the observed results of a set that has its sums, and whether it is defined. */
isorand_status isorand_observe(column_set *set, arena *memory, size_t results);
/* Space for the totals of any of the sets. */
isorand_status isorand_make_totals(totals *t, arena *memory, const column_set *sets, size_t set_count);
/* Makes the totals those of the data itself. */
void isorand_observed_totals(totals *t, const column_set *set, const encoding *e);

/* tasks.c */

/* Does some of a panel's sets. `w` is NULL except on the caller's thread. */
typedef isorand_status set_task(void *context, arena *memory, watch *w, column_set *sets, size_t set_count);
/* Shares the sets among the CPU's threads. What the tasks allocate goes to `kept`, or with NULL is released. */
isorand_status isorand_for_sets(const isorand_cpu *cpu, const panel *p, uint64_t work_per_set, arena *kept, watch *w,
                                set_task *task, void *context);
/* Reports `w->done`; `w` may be NULL. */
isorand_status isorand_report(watch *w);
/* For a long loop: reports whenever `*work`, in nanoseconds or so, has grown enough. */
static inline isorand_status report_at_times(watch *w, uint64_t *work, uint64_t more)
{
    if ((*work += more) < 1 << 25)
        return ISORAND_OK;
    *work = 0;
    return isorand_report(w);
}

/* encoding.c */

/* Finds how the values read as integers, and chooses the tie rule. */
isorand_status isorand_read_numbers(column_set *set, arena *memory);
/* Gives an encoding its width, for replicates of up to `most_rows`, and room for its observed sums. */
isorand_status isorand_size_sums(const column_set *set, arena *memory, encoding *e, uint64_t most_rows);
/* Gives an encoding its width, its bands and its observed sums. */
isorand_status isorand_encode_terms(const column_set *set, arena *memory, encoding *e);
isorand_int128 isorand_decimal_of(const column_set *set, double x, int places);
/* The power of 10 that makes a set of the decimal rule integers below 2^49 once they are rounded; or else 0. */
double isorand_whole_decimals(const column_set *set);

/* digits.c: the sums of a lone variable's terms over some rows, times `weights` unless that is NULL. Returns false if
 * there are no vector loops for them. */
bool isorand_sum_by_digits(const column_set *set, const encoding *e, const uint8_t *weights, size_t first, size_t end,
                           uint64_t *sums);

/* sorted_lists.c */

double isorand_bracket_value(bracket b);

/* The lower order statistic of a list's quantile among `total` rows. */
static inline uint64_t rank_of(const sorted_list *list, uint64_t total)
{
    return isorand_mul_high(total - 1, list->level_bits);
}

/* The bracket of `total` rows, from that order statistic and the next. The place (total - 1) * level is rounded to a
 * double, as NumPy's is, so that 0.1 of 11 rows is the second exactly. */
static inline bracket bracket_of(const sorted_list *list, uint64_t total, double low, double high)
{
    const double share = (double)(int64_t)(total - 1) * list->level - (double)(int64_t)rank_of(list, total);
    return share >= 1 || low == high ? (bracket){high, high, 0} : (bracket){low, share > 0 ? high : low, share};
}

static inline uint32_t bits_of(uint64_t x)
{
    return x ? isorand_top_bit(x) + 1 : 0;
}

static inline const frame *frame_of(const column_set *set)
{
    return &set->draws->frame;
}

static inline const statistic_def *statistic_of(const column_set *set)
{
    return set->draws->settings->definition;
}

static inline const scheme_def *scheme_of(const column_set *set)
{
    return set->draws->settings->scheme;
}

/* Such a set may be split into pieces, so its ties are by a tolerance that needs no rows. */
static inline bool has_keyed_weights(const column_set *set)
{
    return scheme_of(set)->most_weight > 0;
}

/* What a row adds to a mean, or to a difference of paired means, times a safe_scale. */
static inline double scaled_value(const column_set *set, size_t row, double scale)
{
    return set->x[0][row] * scale - (set->variable_count == 2 ? set->x[1][row] * scale : 0);
}

/* The mean of those over some rows, measured from the first so that an offset costs nothing. */
static inline double scaled_mean(const column_set *set, size_t first, size_t end, double scale)
{
    double sum = 0;
    for (size_t row = first; row < end; row++)
        sum += scaled_value(set, row, scale) - scaled_value(set, first, scale);
    return scaled_value(set, first, scale) + sum / (double)(end - first);
}

/* How closely the values stand for the numbers that were meant. */
static inline double epsilon_of(const column_set *set)
{
    return set->draws->settings->is_from_f32 ? 0x1p-23 : 0x1p-52;
}

#endif
