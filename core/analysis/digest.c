/* The digests in a receipt, as docs/receipts.md defines them. Stored receipts depend on every bit of this file.
 *
 * A table's digest is a sum over its rows, so those of partitions add. A row is hashed with what the draws know it by,
 * and with nothing that they ignore: how labels are numbered, how groups are interleaved, or the rows that are omitted.
 */
#include "analysis.h"

enum { BLOCK_ROWS = 256 };
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)
#define INFINITY_BITS UINT64_C(0x7ff0000000000000)

/* SplitMix64's output function. It is one-to-one, so a change to a single value always changes a digest. */
static inline uint64_t absorb(uint64_t state, uint64_t word)
{
    uint64_t z = state + word + GOLDEN;
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

static inline bool is_missing(double x)
{
    return isorand_f64_bits(x) << 1 > INFINITY_BITS << 1;
}

/* Processors and readers disagree on the sign and the payload of a NaN. */
static inline uint64_t word_of(double x)
{
    return is_missing(x) ? UINT64_MAX : isorand_f64_bits(x);
}

typedef struct {
    const isorand_table *t;
    bool is_keyed, omits;
    const uint32_t *strata; /* or the absorbed factor */
    /* For each label, 1 + its rank by first appearance; a cluster's is within its group. */
    uint32_t *cluster_ranks, *stratum_ranks, strata_seen;
    struct {
        uint32_t rows, clusters;
    } * seen; /* in each group */
} walk;

/* A row is left out if no result uses it. */
static void find_kept(const walk *w, uint64_t first, size_t count, bool *is_kept)
{
    const isorand_table *t = w->t;
    uint32_t gaps[BLOCK_ROWS] = {0};
    for (uint32_t c = 0; w->omits && c < t->column_count; c++)
        for (size_t i = 0; i < count; i++)
            gaps[i] += is_missing(t->columns[c][first + i]);
    const uint32_t too_many = t->flags & ISORAND_EACH ? t->column_count : 1;
    for (size_t i = 0; i < count; i++)
        is_kept[i] = gaps[i] < too_many;
}

static uint32_t first_seen(uint32_t *rank_plus_one, uint32_t *seen)
{
    *rank_plus_one = *rank_plus_one ? *rank_plus_one : ++*seen;
    return *rank_plus_one - 1;
}

/* The state from which a row's hashes start. Its labels' hash is added to `labels`. */
static uint64_t start_row(walk *w, uint64_t row, uint64_t *labels)
{
    const isorand_table *t = w->t;
    const uint32_t group = t->group ? t->group[row] : 0, cluster = t->cluster ? t->cluster[row] : 0;
    const uint64_t key = w->is_keyed ? key_of_row(t, row) : w->seen[group].rows++;
    const uint64_t start = absorb(key * GOLDEN, group);
    uint64_t state = start;
    if (t->cluster)
        state = absorb(state, w->is_keyed ? 0 : first_seen(&w->cluster_ranks[cluster], &w->seen[group].clusters));
    if (w->strata)
        state = absorb(state, (uint64_t)first_seen(&w->stratum_ranks[w->strata[row]], &w->strata_seen) << 32);
    *labels += t->cluster || w->strata ? state : 0;
    return start;
}

static void add_block(walk *w, uint64_t first, size_t count, isorand_digest *sum)
{
    uint64_t states[BLOCK_ROWS], rows = 0, values = 0, labels = 0;
    bool is_kept[BLOCK_ROWS];
    find_kept(w, first, count, is_kept);
    for (size_t i = 0; i < count; i++)
        states[i] = is_kept[i] ? start_row(w, first + i, &labels) : 0;
    for (uint32_t c = 0; c < w->t->column_count; c++) {
        const double *x = w->t->columns[c] + first;
        for (size_t i = 0; i < count; i++)
            states[i] = absorb(states[i], word_of(x[i]));
    }
    for (size_t i = 0; i < count; i++) {
        rows += is_kept[i];
        values += is_kept[i] ? states[i] : 0;
    }
    *sum = (isorand_digest){sum->rows + rows, sum->values + values, sum->labels + labels};
}

static isorand_status add_table(const settings *s, const isorand_table *t, arena *memory, isorand_digest *sum)
{
    walk w = {t, s->resampling == RESAMPLING_POISSON, s->nan_policy == ISORAND_NAN_OMIT,
              .strata = t->absorb ? t->absorb : t->strata};
    uint32_t last_group = 0, last_label = 0;
    const bool ranks_clusters = t->cluster && !w.is_keyed;
    for (uint64_t row = 0; (t->group || ranks_clusters || w.strata) && row < t->rows; row++) {
        last_group = (uint32_t)isorand_max(last_group, t->group ? t->group[row] : 0);
        last_label = (uint32_t)isorand_max(last_label, ranks_clusters ? t->cluster[row] : 0);
        last_label = (uint32_t)isorand_max(last_label, w.strata ? w.strata[row] : 0);
    }
    ARENA_ALLOC(memory, w.seen, (uint64_t)last_group + 1);
    ARENA_ALLOC(memory, w.cluster_ranks, ranks_clusters ? (uint64_t)last_label + 1 : 0);
    ARENA_ALLOC(memory, w.stratum_ranks, w.strata ? (uint64_t)last_label + 1 : 0);
    for (uint64_t first = 0; first < t->rows; first += BLOCK_ROWS)
        add_block(&w, first, isorand_min(BLOCK_ROWS, t->rows - first), sum);
    return ISORAND_OK;
}

isorand_status isorand_digest_table(const settings *s, const isorand_table *t, isorand_digest *sum)
{
    arena memory = {NULL, NULL, 0};
    const isorand_status status = add_table(s, t, &memory, sum);
    isorand_arena_release(&memory);
    return status;
}

/* The list is closed, so that a field which a later version adds does not spoil a stored receipt. */
uint64_t isorand_digest_result(const isorand_analysis *a)
{
    static const char *const figures[] = {
        "statistic", "standard_error",  "bias",       "low",           "high",    "bias_correction", "acceleration",
        "pvalue",    "adjusted_pvalue", "count_less", "count_greater", "n_total", "n_extreme",       "n_invalid",
        "estimate"};
    uint64_t sum = 0;
    for (const isorand_field *field = a->fields; field < a->fields + a->field_count; field++) {
        size_t figure = field->type <= ISORAND_FIELD_COUNT ? 0 : COUNT_OF(figures);
        while (figure < COUNT_OF(figures) && strcmp(figures[figure], field->name) != 0)
            figure++;
        for (uint64_t j = 0; figure < COUNT_OF(figures) && j < a->result_count; j++) {
            const void *value = (const char *)field->data + j * field->step_bytes;
            sum +=
                absorb(absorb(j * GOLDEN, figure),
                       field->type == ISORAND_FIELD_REAL ? word_of(*(const double *)value) : *(const uint64_t *)value);
        }
    }
    return sum;
}
