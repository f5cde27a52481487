/* A scheme says how a replicate is drawn. Each has a file in schemes/, and a row in schemes/table.c. */
#ifndef ISORAND_CORE_STATS_SCHEME_H
#define ISORAND_CORE_STATS_SCHEME_H

#include "cpu/oracle/resample.h"
#include "cpu/resample.h"
#include "frame.h"
#include "settings.h"

typedef struct column_set column_set;

/* What a scheme does, as far as a statistic cares. */
enum { FOR_BOOTSTRAP = 1 << 0, FOR_INDEPENDENT = 1 << 1, FOR_SAMPLES = 1 << 2, FOR_PAIRINGS = 1 << 3 };

/* A frame, and how its replicates are drawn. */
struct isorand_draws {
    const settings *settings;
    frame frame;
    uint32_t own_columns;  /* the paired columns of a statistic of the caller's own; 0 for the library's */
    uint64_t arrangements; /* of a test; UINT64_MAX if there are more */
    bool is_exact;         /* replicate r is arrangement r */
    bool has_groups;       /* the table has labels for them, even if only of one */
    const uint32_t *rule_data;
    uint64_t rule_data_count;
    isorand_analysis *owner;
};

/* The arrangements of an exact test, in a fixed order, so that any range of them can be visited alone. */
typedef struct {
    uint64_t (*count)(const isorand_draws *draws, double *log10_count);
    /* The unit that takes each unit's place. */
    void (*arrange)(const isorand_draws *draws, uint64_t rank, uint32_t *indices);
    /* Optional, where a rule gives weights: turns arrangement `rank`, as `arrange` or the last step left it, into the
     * next. */
    void (*step)(const isorand_draws *draws, const isorand_design *design, uint64_t rank, uint32_t *indices,
                 uint8_t *weights, uint64_t *sums);
} enumerator;

struct scheme_def {
    const char *title; /* as the subject of a sentence */
    const char *moves; /* for the sentence that states the design; may be NULL */
    uint32_t role, tables;
    bool is_test;
    bool takes_clusters, takes_strata;
    const scheme_def *with_strata; /* the scheme that takes its place for a table with strata; or NULL */
    uint32_t most_weight;    /* of a unit, if the weights are independent, so that their sum varies; otherwise 0 */
    bool stacks_columns;     /* two paired columns become two groups, and one becomes itself and its negative */
    bool fixes_first_column; /* only the others move */
    /* Both are optional. The first checks and completes the settings, and the second writes a frame's rule_data. */
    isorand_status (*settle)(settings *s, const isorand_table *table);
    isorand_status (*prepare)(isorand_draws *draws, const isorand_table *table, arena *memory);
    /* The weight rule that devices run. */
    void (*plan)(const isorand_draws *draws, isorand_resample_job *job);
    isorand_oracle_draw *oracle;
    const enumerator *exact; /* NULL if there is no exact form */
    /* The standard deviation of the replicates of a mean or a difference of means, in closed form. */
    double (*mean_spread)(const column_set *set);
    /* Optional: the flags that every interval of these draws gets. */
    uint32_t (*interval_flags)(const isorand_draws *draws);
    /* As isorand_draws_fill; `scratch` has room for one replicate's entries. */
    isorand_status (*write_entries)(isorand_device *dev, const isorand_draws *draws, uint64_t first, uint64_t count,
                                    uint32_t *scratch, int64_t *entries);
};

/* core/analysis/wild.c runs this one itself, so it has only a title. */
extern const scheme_def isorand_scheme_wild;

/* schemes/table.c */

const scheme_def *isorand_scheme_def(isorand_scheme scheme);
/* The scheme that the options ask for. It fills in the default permutation type. */
const scheme_def *isorand_choose_scheme(settings *s);

/* What other schemes borrow. */
extern const scheme_def isorand_scheme_stratified;
double isorand_bootstrap_spread(const column_set *set);
double isorand_independent_spread(const column_set *set);

/* schemes/arrangements.c: what the schemes share */

/* The ways to deal `units` into groups that end at `ends`; with NULL, into groups of one, which are permutations. */
typedef struct {
    uint32_t units, groups;
    const uint32_t *ends;
    const uint32_t *places; /* which the units are, if not the first ones */
} dealing;

/* These give UINT64_MAX for a number that is at least that. `log10_count` may be NULL. */
uint64_t isorand_choose(uint64_t n, uint64_t k);
uint64_t isorand_count_dealings(dealing d, uint64_t times, double *log10_count);
/* The units of number `rank` of the `count` dealings, group by group. The order is lexicographic in each unit's group.
 */
void isorand_deal_units(dealing d, uint64_t count, uint64_t rank, uint32_t *indices);
/* The records of consecutive arrangements. `indices` has room for one. */
void isorand_enumerate(const isorand_draws *draws, isorand_resampler *resampler, uint64_t first, uint32_t count,
                       uint32_t *indices, uint64_t *records);
/* A window of one of the public streams, at the draws' seed. */
isorand_status isorand_draws_window(isorand_device *dev, const isorand_draws *draws, isorand_array array,
                                    uint64_t first, uint64_t count, void *out);
/* Replicate r's `parts` permutations of `length`: consecutive ones of the stream, or a digit each of an exact rank. */
isorand_status isorand_write_orders(isorand_device *dev, const isorand_draws *draws, uint64_t r, uint32_t parts,
                                    uint32_t length, uint32_t *orders);

/* Moves a unit into or out of the first group. */
ISORAND_INLINE void flip_unit(const isorand_design *d, uint32_t unit, uint8_t *weights, uint64_t *restrict sums)
{
    const uint64_t leaving = 0 - (uint64_t)weights[unit];
    const uint32_t *row = d->limbs + unit * d->unit_step;
    weights[unit] ^= 1;
    for (size_t lane = 0; lane < d->used_lanes; lane++)
        sums[lane] += (row[lane] ^ leaving) - leaving;
}

/* The lanes before the sets' own. One counts a replicate's rows, if that varies, and the last its units, if that does.
 */
static inline uint32_t counting_lanes(const isorand_draws *draws)
{
    return (draws->frame.unit_starts ? 1u : 0) + (draws->settings->scheme->most_weight ? 1u : 0);
}

/* The most units in a replicate. */
static inline uint64_t most_units(const isorand_draws *draws)
{
    return draws->frame.units * isorand_max(draws->settings->scheme->most_weight, 1);
}

static inline uint64_t most_rows_of(const isorand_draws *draws)
{
    const uint64_t most_weight = draws->settings->scheme->most_weight;
    return most_weight ? most_weight * draws->frame.rows : (uint64_t)draws->frame.units * draws->frame.largest_unit;
}

/* The entries of one replicate of a statistic of the caller's own. */
static inline uint64_t entries_of(const isorand_draws *draws)
{
    return (uint64_t)isorand_max(draws->own_columns, 1) * draws->frame.units;
}

#endif
