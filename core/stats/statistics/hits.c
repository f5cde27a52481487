/* Accuracy, and the F1 score of the positive class. Each is hits / (hits + misses), for its own hits and misses: F1
 * counts a true positive twice and a true negative not at all. Of two models, it is the first's less the second's. */
#include "core/stats/scans.h"

static bool is_f1(const column_set *set)
{
    return statistic_of(set)->has_positive_class;
}

/* The variables become each model's hits and misses, which are 0 or 1. */
static isorand_status declare(column_set *set, arena *memory)
{
    const uint32_t guesses = set->variable_count - 1, rows = frame_of(set)->rows;
    const double **counts;
    for (uint32_t v = 0; v < set->variable_count; v++)
        TRY(isorand_check_classes(set, v, !is_f1(set)));
    ARENA_ALLOC(memory, counts, 2 * guesses);
    for (size_t j = 0; j < guesses; j++) {
        const double *truth = set->x[0], *guess = set->x[1 + j];
        double *hits;
        ARENA_ALLOC(memory, hits, 2 * (size_t)rows);
        for (size_t row = 0; row < rows; row++) {
            hits[row] = truth[row] == guess[row] && (!is_f1(set) || truth[row] == 1);
            hits[rows + row] = truth[row] != guess[row];
        }
        counts[2 * j] = hits;
        counts[2 * j + 1] = hits + rows;
    }
    set->x = counts;
    set->variable_count = 2 * guesses;
    set->is_whole = true;
    return isorand_declare_moments(set, memory, 1, 3); /* two words, however many rows */
}

static bool compares_models(const column_set *set)
{
    return set->variable_count == 4 || frame_of(set)->copies == 2;
}

static void score(const totals *t, fraction *exact)
{
    const size_t w = t->encoding->width;
    isorand_int128 hits[2] = {0, 0}, all[2] = {1, 1};
    for (size_t model = 0; model <= compares_models(t->set); model++) {
        const uint64_t *sums = t->sums + 2 * model * w; /* the second group's or the second model's */
        hits[model] = (isorand_int128)sums[0] * (1 + is_f1(t->set));
        all[model] = hits[model] + sums[w];
    }
    wide_from_scaled(w, exact->top, (isorand_scaled){hits[0] * all[1] - hits[1] * all[0], 0});
    wide_from_scaled(w, exact->bottom, (isorand_scaled){all[0] * all[1], 0});
}

static void values(const totals *t, const fraction *exact, double *value)
{
    *value = isorand_fraction_value(t, exact, 0);
}

static dual smooth_score(const smooth_totals *t, uint32_t model)
{
    const dual hits = dual_multiply(isorand_smooth_mean(t, 0, 2 * model), dual_constant(1 + is_f1(t->set)));
    return dual_divide(hits, dual_add(hits, isorand_smooth_mean(t, 0, 2 * model + 1)));
}

static dual smooth(const smooth_totals *t)
{
    return compares_models(t->set) ? dual_subtract(smooth_score(t, 0), smooth_score(t, 1)) : smooth_score(t, 0);
}

const statistic_def isorand_statistic_accuracy = {
    .name = "accuracy",
    .about = "the share of guesses that equal the truth; with a second guess, the difference",
    OF_CLASSIFIERS,
    .label_columns = 7,
    .declare = declare,
    .values = values,
    .fraction = score,
    .smooth = smooth,
};

const statistic_def isorand_statistic_f1 = {
    .name = "f1",
    .about = "the F1 score of a truth and a guess of two classes; with a second guess, the difference",
    OF_CLASSIFIERS,
    .label_columns = 7,
    .has_positive_class = true,
    .declare = declare,
    .values = values,
    .fraction = score,
    .smooth = smooth,
};
