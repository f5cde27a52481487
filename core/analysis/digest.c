/* The digests in a receipt, as docs/receipts.md defines them. Stored receipts depend on every bit of them.
 *
 * A table's digest is a sum over its rows, so those of partitions add. A row is hashed with what the draws know it by,
 * and with nothing that they ignore: how labels are numbered, how groups are interleaved, or the rows that are omitted.
 */
#include "analysis.h"
#include "cpu/isa.h"

enum { BLOCK_ROWS = ISORAND_HASHED_ROWS };

static inline uint64_t first_state(uint64_t key, uint64_t group)
{
    return (key + 1) * UINT64_C(0x9e3779b97f4a7c15) + group * UINT64_C(0x94d049bb133111eb);
}

typedef struct {
    const isorand_table *t;
    bool is_keyed, omits;
    const uint32_t *clusters, *strata; /* those that are ranked; the second may be an absorbed factor */
    /* For each label, 1 + its rank by first appearance; a cluster's is within its group. */
    uint32_t *cluster_ranks, *stratum_ranks, strata_seen;
    uint32_t *rows_seen, *clusters_seen; /* in each group */

    /* The block in hand. */
    uint64_t first;
    size_t count;
    uint64_t starts[BLOCK_ROWS], masks[BLOCK_ROWS];
    double ranks[2][BLOCK_ROWS];
} walk;

/* Masks the rows that no result uses, and counts the others. */
static size_t find_used(walk *w)
{
    const isorand_table *t = w->t;
    const uint32_t too_many = t->flags & ISORAND_EACH ? t->column_count : 1;
    const size_t count = w->count;
    size_t used = 0;
    if (!w->omits) {
        memset(w->masks, 0xff, count * sizeof *w->masks);
        return count;
    }
    double gaps[BLOCK_ROWS] = {0};
    for (uint32_t c = 0; c < t->column_count; c++)
        for (size_t i = 0; i < count; i++)
            gaps[i] += isnan(t->columns[c][w->first + i]) ? 1 : 0;
    for (size_t i = 0; i < count; i++)
        used -= w->masks[i] = gaps[i] < too_many ? UINT64_MAX : 0;
    return used;
}

static void start_rows(walk *w, size_t used)
{
    const isorand_table *t = w->t;
    const size_t first = w->first, count = w->count;
    if (!w->is_keyed && !t->group && used == count) { /* the usual case, which needs no counter in memory */
        for (size_t i = 0, key = *w->rows_seen; i < count; i++)
            w->starts[i] = first_state(key + i, 0);
        *w->rows_seen += (uint32_t)count;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t group = t->group ? t->group[first + i] : 0;
        w->starts[i] = first_state(w->is_keyed ? key_of_row(t, first + i) : w->rows_seen[group], group);
        w->rows_seen[group] += (uint32_t)w->masks[i] & 1;
    }
}

static void rank_labels(const walk *w, const uint32_t *labels, const uint32_t *groups, uint32_t *known, uint32_t *seen,
                        double *ranks)
{
    for (size_t i = 0, row = w->first, count = w->count; i < count; i++, row++) {
        uint32_t *rank = &known[labels[row]];
        if (!*rank && w->masks[i])
            *rank = ++seen[groups ? groups[row] : 0];
        ranks[i] = *rank;
    }
}

static void add_block(walk *w, const isorand_row_loops *loops, isorand_digest *sum)
{
    const double *const ranks[] = {w->ranks[0], w->ranks[1]};
    const size_t used = find_used(w);
    uint32_t ranked = 0;
    start_rows(w, used);
    if (w->clusters)
        rank_labels(w, w->clusters, w->t->group, w->cluster_ranks, w->clusters_seen, w->ranks[ranked++]);
    if (w->strata)
        rank_labels(w, w->strata, NULL, w->stratum_ranks, &w->strata_seen, w->ranks[ranked++]);
    sum->rows += used;
    sum->values += loops->hash_rows(w->starts, w->masks, w->t->columns, w->t->column_count, w->first, w->count);
    sum->labels += ranked ? loops->hash_rows(w->starts, w->masks, ranks, ranked, 0, w->count) : 0;
}

/* More than any label, and at most twice the largest. */
static uint64_t room_for(const uint32_t *labels, uint64_t rows)
{
    uint32_t bits = 0;
    for (uint64_t row = 0; labels && row < rows; row++)
        bits |= labels[row];
    return (uint64_t)bits + 1;
}

static isorand_status add_table(const settings *s, const isorand_table *t, arena *memory, isorand_digest *sum)
{
    const isorand_row_loops *loops = isorand_isa_at(0)->rows;
    const uint64_t groups = room_for(t->group, t->rows);
    walk w; /* its arrays are left as they are */
    w.t = t;
    w.is_keyed = s->resampling == RESAMPLING_POISSON;
    w.omits = s->nan_policy == ISORAND_NAN_OMIT;
    w.clusters = w.is_keyed ? NULL : t->cluster;
    w.strata = t->absorb ? t->absorb : t->strata;
    w.strata_seen = 0;
    ARENA_ALLOC(memory, w.rows_seen, groups);
    ARENA_ALLOC(memory, w.clusters_seen, groups);
    ARENA_ALLOC(memory, w.cluster_ranks, room_for(w.clusters, t->rows));
    ARENA_ALLOC(memory, w.stratum_ranks, room_for(w.strata, t->rows));
    for (w.first = 0; w.first < t->rows; w.first += w.count) {
        w.count = isorand_min(BLOCK_ROWS, t->rows - w.first);
        add_block(&w, loops, sum);
    }
    return ISORAND_OK;
}

isorand_status isorand_digest_table(const settings *s, const isorand_table *t, isorand_digest *sum)
{
    arena memory = {NULL, NULL, 0};
    const isorand_status status = add_table(s, t, &memory, sum);
    isorand_arena_release(&memory);
    return status;
}

static uint64_t hash_figure(const isorand_field *field, uint64_t number, uint64_t results)
{
    uint64_t starts[BLOCK_ROWS], masks[BLOCK_ROWS], sum = 0;
    double values[BLOCK_ROWS];
    for (uint64_t first = 0, count; first < results; first += count) {
        count = isorand_min(BLOCK_ROWS, results - first);
        for (size_t i = 0; i < count; i++) {
            const void *value = (const char *)field->data + (first + i) * field->step_bytes;
            values[i] = field->type == ISORAND_FIELD_REAL ? *(const double *)value : (double)*(const uint64_t *)value;
            starts[i] = first_state(first + i, number);
            masks[i] = UINT64_MAX;
        }
        sum += isorand_isa_at(0)->rows->hash_rows(starts, masks, &(const double *){values}, 1, 0, count);
    }
    return sum;
}

/* The list is closed, so that a field which a later version adds does not spoil a stored receipt. */
uint64_t isorand_digest_result(const isorand_analysis *a)
{
    static const char *const figures[] = {
        "statistic", "standard_error",  "bias",       "low",           "high",    "bias_correction", "acceleration",
        "pvalue",    "adjusted_pvalue", "count_less", "count_greater", "n_total", "n_extreme",       "n_invalid",
        "estimate"};
    uint64_t sum = 0;
    for (const isorand_field *field = a->fields; field < a->fields + a->field_count; field++)
        for (size_t number = 0; field->type <= ISORAND_FIELD_COUNT && number < COUNT_OF(figures); number++)
            if (*figures[number] == *field->name && strcmp(figures[number], field->name) == 0)
                sum += hash_figure(field, number, a->result_count);
    return sum;
}
