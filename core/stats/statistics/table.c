/* The statistics. A row's place is its number in isorand_statistic, so new ones go at the end. */
#include "core/stats/statistic.h"

// clang-format off
#define STATISTICS(ROW)    \
    ROW(mean)              \
    ROW(var)               \
    ROW(std)               \
    ROW(median)            \
    ROW(quantile)          \
    ROW(min)               \
    ROW(max)               \
    ROW(mean_diff)         \
    ROW(median_diff)       \
    ROW(ratio)             \
    ROW(pearson)           \
    ROW(ols)               \
    ROW(welch_t)           \
    ROW(f_oneway)          \
    ROW(auc)               \
    ROW(average_precision) \
    ROW(accuracy)          \
    ROW(f1)                \
    ROW(macro_f1)          \
    ROW(kappa)             \
    ROW(spearman)          \
    ROW(trimmed_mean)      \
    ROW(mann_whitney)
// clang-format on

#define DECLARE(name) extern const statistic_def isorand_statistic_##name;
#define ADDRESS(name) &isorand_statistic_##name,
STATISTICS(DECLARE)

const statistic_def *isorand_statistic_def(size_t number)
{
    static const statistic_def *const table[] = {STATISTICS(ADDRESS)};
    return number < COUNT_OF(table) ? table[number] : NULL; // NOLINT(bugprone-sizeof-expression)
}

const char *isorand_statistic_name(isorand_statistic statistic)
{
    return isorand_statistic_def(statistic) ? isorand_statistic_def(statistic)->name : NULL;
}

isorand_statistic_info isorand_statistic_info_of(const statistic_def *s)
{
    const uint32_t kinds = (s->roles & FOR_BOOTSTRAP ? 1u << ISORAND_BOOTSTRAP_ANALYSIS : 0) |
                           (s->roles & ~(uint32_t)FOR_BOOTSTRAP ? 1u << ISORAND_PERMUTATION_ANALYSIS : 0);
    return (isorand_statistic_info){.name = s->name,
                                    .about = s->about,
                                    .tables = s->tables,
                                    .kinds = kinds,
                                    .label_columns = s->label_columns,
                                    .has_coefficients = s->has_coefficients,
                                    .has_positive_class = s->has_positive_class,
                                    .is_formula = s->takes_whole_rows};
}

int isorand_statistic_at(isorand_statistic statistic, isorand_statistic_info *info)
{
    if (!info || !isorand_statistic_def(statistic))
        return 0;
    *info = isorand_statistic_info_of(isorand_statistic_def(statistic));
    return 1;
}
