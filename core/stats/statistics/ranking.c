/* How well scores rank the positives above the negatives: the area under the ROC curve, and the average precision.
 * Of two models, each is the first's value less the second's. */
#include "core/stats/scans.h"

static isorand_status declare_model(column_set *set, arena *memory, uint32_t model, scan s, const uint8_t *truth,
                                    uint32_t positives)
{
    const uint32_t rows = frame_of(set)->rows;
    uint32_t *entries, *item, next[2] = {positives, 0}; /* for a negative, and for a positive */
    sorted_rows sorted;
    s.y = variable_of_model(set, model);
    s.group = group_of_model(set, model);
    TRY(isorand_sort_rows(set->x[s.y], 0, rows, memory, &sorted));
    ARENA_ALLOC(memory, entries, rows);
    ARENA_ALLOC(memory, item, 4 * ((size_t)positives + 1));
    s.items = item;
    s.own = sorted.rows;
    for (uint32_t place = rows; place > 0;) {
        const double score = sorted.values[place - 1];
        item[0] = next[1], item[2] = next[0];
        for (; place > 0 && sorted.values[place - 1] == score; place--)
            entries[next[truth[sorted.rows[place - 1]]]++] = sorted.rows[place - 1];
        item[1] = next[1], item[3] = next[0];
        item += item[1] > item[0] ? 4 : 0;
    }
    s.device.entries = rows;
    s.device.positives = positives;
    s.device.items = (uint32_t)((item - s.items) / 4);
    s.device.item_words = 4;
    return isorand_declare_scan(set, memory, s, entries);
}

static isorand_status declare_models(column_set *set, arena *memory, scan s)
{
    uint32_t positives = 0;
    uint8_t *truth; /* it is read out of order, and bytes stay in the cache */
    ARENA_ALLOC(memory, truth, frame_of(set)->rows);
    TRY(isorand_check_classes(set, 0, false));
    for (size_t row = 0; row < frame_of(set)->rows; row++)
        positives += truth[row] = set->x[0][row] != 0;
    if (positives == 0 || positives == frame_of(set)->rows)
        return fail(ISORAND_EINVAL, "the truth has only one class, and %s needs positives and negatives",
                    statistic_of(set)->name);
    set->rounding_error = 0x1p-50;
    for (uint32_t model = 0; model < models_of(set); model++)
        TRY(declare_model(set, memory, model, s, truth, positives));
    return ISORAND_OK;
}

static isorand_status declare_auc(column_set *set, arena *memory)
{
    return declare_models(set, memory, (scan){{SCAN_PAIRS, .words = 3}, .oracle = isorand_oracle_pairs});
}

static isorand_status declare_precision(column_set *set, arena *memory)
{
    return declare_models(set, memory, (scan){{SCAN_PRECISIONS, .words = 4}, .oracle = isorand_oracle_precisions});
}

static double auc_of(const uint64_t *words)
{
    const uint64_t halves = 2 * words[0] * words[1];
    return (double)(halves - words[2]) / (double)halves;
}

static double precision_of(const uint64_t *words)
{
    return (double)(((uint128)words[2] << 32) + words[3]) * 0x1p-64 / (double)words[0];
}

static void auc_values(const totals *t, const fraction *exact, double *value)
{
    (void)exact;
    *value = auc_of(words_of_scan(t, 0)) - (t->set->scan_count == 2 ? auc_of(words_of_scan(t, 1)) : 0);
}

static void precision_values(const totals *t, const fraction *exact, double *value)
{
    (void)exact;
    *value = precision_of(words_of_scan(t, 0)) - (t->set->scan_count == 2 ? precision_of(words_of_scan(t, 1)) : 0);
}

/* The rows of one score, among those sorted by rising score, with the positives and negatives in it and below it. */
typedef struct {
    const uint32_t *first, *end;
    double own[2], below[2];
} score_run;

static bool next_run(const column_set *set, const scan *s, score_run *run)
{
    const uint32_t *last = (const uint32_t *)s->own + frame_of(set)->rows;
    const double *scores = set->x[s->y];
    *run = (score_run){run->end, run->end, {0, 0}, {run->below[0] + run->own[0], run->below[1] + run->own[1]}};
    for (; run->end < last && scores[*run->end] == scores[*run->first]; run->end++)
        run->own[set->x[0][*run->end] != 0]++;
    return run->end > run->first;
}

static void add_to_run(const column_set *set, const score_run *run, double of_negative, double of_positive,
                       double *changes)
{
    for (const uint32_t *row = run->first; row < run->end; row++)
        changes[*row] += set->x[0][*row] != 0 ? of_positive : of_negative;
}

/* The AUC is the mean, over either class, of the share of the other that each row is rightly ranked against. */
static isorand_status add_auc_changes(const column_set *set, const scan *s, const uint64_t *words, double sign,
                                      arena *memory, double *changes)
{
    const double auc = auc_of(words), positives = (double)words[0], negatives = (double)words[1], nan = (double)NAN;
    (void)memory;
    for (score_run run = {.end = s->own}; next_run(set, s, &run);) {
        const double beaten = (run.below[0] + run.own[0] / 2) / negatives,
                     beating = 1 - (run.below[1] + run.own[1] / 2) / positives;
        add_to_run(set, &run, negatives > 1 ? sign * (auc - beating) / (negatives - 1) : nan,
                   positives > 1 ? sign * (auc - beaten) / (positives - 1) : nan, changes);
    }
    return ISORAND_OK;
}

/* Leaving out a row changes the precision at its own score and at every lower one. */
static isorand_status add_precision_changes(const column_set *set, const scan *s, const uint64_t *words, double sign,
                                            arena *memory, double *changes)
{
    const double average = precision_of(words), positives = (double)words[0], rows = frame_of(set)->rows;
    double gained = 0, lost = 0; /* by the positives so far, without a negative and without a positive above them */
    (void)memory;
    for (score_run run = {.end = s->own}; next_run(set, s, &run);) {
        const double found = positives - run.below[1], taken = rows - run.below[0] - run.below[1];
        const double precision = found / taken, loss = taken > 1 ? (1 - precision) / (taken - 1) : 0;
        gained += taken > 1 ? run.own[1] * precision / (taken - 1) : 0;
        lost += run.own[1] * loss;
        add_to_run(set, &run, sign * gained / positives,
                   positives > 1 ? sign * (average - precision - lost + loss) / (positives - 1) : (double)NAN, changes);
    }
    return ISORAND_OK;
}

const statistic_def isorand_statistic_auc = {
    .name = "auc",
    .about = "the area under the ROC curve of a truth and a score; with a second score, the difference",
    OF_CLASSIFIERS,
    .label_columns = 1,
    .has_positive_class = true,
    .declare = declare_auc,
    .values = auc_values,
    .add_row_changes = add_auc_changes,
};

const statistic_def isorand_statistic_average_precision = {
    .name = "average_precision",
    .about = "the average precision of a truth and a score; with a second score, the difference",
    OF_CLASSIFIERS,
    .label_columns = 1,
    .has_positive_class = true,
    .declare = declare_precision,
    .values = precision_values,
    .add_row_changes = add_precision_changes,
};
