/* The statistics that are one quantile, or the difference of two. */
#include <stdlib.h>
#include <string.h>

#include "core/stats/statistic.h"
#include "core/stats/terms.h"

/* That makes one list, or two: of two groups or of two paired variables. */
static isorand_status declare_at(column_set *set, arena *memory, double level)
{
    set->allows_decimal_rule = set->allows_binary_rule = true;
    for (uint32_t v = 0; v < set->variable_count; v++)
        TRY(isorand_declare_quantile(set, memory, v, level));
    return ISORAND_OK;
}

static isorand_status declare_median(column_set *set, arena *memory)
{
    return declare_at(set, memory, 0.5);
}

static isorand_status declare_quantile(column_set *set, arena *memory)
{
    return declare_at(set, memory, set->draws->settings->q);
}

static isorand_status declare_min(column_set *set, arena *memory)
{
    return declare_at(set, memory, 0);
}

static isorand_status declare_max(column_set *set, arena *memory)
{
    return declare_at(set, memory, 1);
}

static void values(const totals *t, const fraction *exact, double *value)
{
    (void)exact;
    *value = isorand_bracket_value(t->brackets[0]);
    if (t->set->list_count == 2)
        *value -= isorand_bracket_value(t->brackets[1]);
}

static double change(const totals *t, const fraction *exact)
{
    double sum = 0;
    (void)exact;
    for (size_t j = 0; j < t->set->list_count; j++) {
        const bracket b = t->brackets[j], was = t->set->lists[j].observed;
        sum += (j ? -1 : 1) * ((b.low - was.low) + (b.share * (b.high - b.low) - was.share * (was.high - was.low)));
    }
    return sum;
}

/* For ties, shares are whole parts of this, which holds every short decimal and small fraction. */
enum { WHOLE_SHARE = 720720000 };

/* The replicate's statistic less the observed, as a sum of distinct values times whole factors. Returns how many. */
static size_t changed_values(const totals *t, double *changed, int64_t *factors)
{
    size_t count = 0;
    for (size_t j = 0; j < 4 * (size_t)t->set->list_count; j++) {
        const bool is_high = j & 1, is_observed = j & 2, is_second = j & 4;
        const bracket b = is_observed ? t->set->lists[is_second].observed : t->brackets[is_second];
        const int64_t upper = (int64_t)(b.share * (double)WHOLE_SHARE + 0.5);
        size_t at = 0;
        changed[count] = is_high ? b.high : b.low;
        factors[count] = 0;
        while (at < count && changed[at] != changed[count])
            at++;
        factors[at] += (is_high ? upper : WHOLE_SHARE - upper) * (is_observed != is_second ? -1 : 1);
        count += at == count;
    }
    return count;
}

static verdict compare_exactly(const totals *t)
{
    const column_set *set = t->set;
    const encoding *e = set->rule == ISORAND_TIES_DECIMAL ? &set->decimal : &set->binary;
    double changed[8] = {0};
    int64_t factors[8] = {0};
    const size_t count = changed_values(t, changed, factors), w = (e->bits[0] + 36 + 52) / 64 + 1;
    uint64_t difference[MAX_WIDTH], bound[MAX_WIDTH], size[MAX_WIDTH];
    wide_set(w, difference, 0);
    wide_set(w, bound, 0);
    for (size_t j = 0; j < count; j++) {
        wide_from_scaled(w, size, integer_of(set, e, 0, fabs(changed[j])));
        wide_scale(w, size, size, (uint64_t)llabs(factors[j]));
        wide_add_or_sub(w, difference, difference, size, (changed[j] < 0) != (factors[j] < 0));
        wide_add(w, bound, bound, size);
    }
    const int sign = wide_sign(w, difference);
    wide_negate_if(w, difference, difference, sign < 0);
    if (e->is_decimal || wide_quotient(w, difference, WHOLE_SHARE, e->exponents[0]) > set->tie_reach[0])
        return sign;
    wide_scale(w, difference, difference, (uint64_t)(1 / epsilon_of(set)));
    wide_sub(w, bound, bound, difference);
    return wide_sign(w, bound) >= 0 ? VERDICT_TIED : sign;
}

static verdict compare(const totals *t, double value)
{
    const column_set *set = t->set;
    double sizes = 0;
    bool is_same = true;
    for (size_t j = 0; j < set->list_count; j++) {
        const bracket b = t->brackets[j], was = set->lists[j].observed;
        sizes += fabs(b.low) + fabs(b.high) + fabs(was.low) + fabs(was.high);
        is_same &= b.low == was.low && b.high == was.high && b.share == was.share;
    }
    if (fabs(value - set->observed[0]) > 4 * epsilon_of(set) * sizes + 0x1p-1070)
        return value < set->observed[0] ? VERDICT_LESS : VERDICT_GREATER;
    return is_same ? VERDICT_TIED : compare_exactly(t);
}

#define ORDER_STATISTIC(word, declaration, ...)                                                                        \
    const statistic_def isorand_statistic_##word = {                                                                   \
        .name = #word, .declare = (declaration), .values = values, .compare = compare, .change = change, __VA_ARGS__}
#define OF_ONE_SAMPLE .roles = FOR_BOOTSTRAP, .tables = ISORAND_ONE_SAMPLE

ORDER_STATISTIC(median, declare_median, .about = "the median of one column", OF_ONE_SAMPLE);
ORDER_STATISTIC(quantile, declare_quantile, .about = "the quantile of one column at level q", .parameter = "q",
                OF_ONE_SAMPLE);
ORDER_STATISTIC(min, declare_min, .about = "the least value of one column", OF_ONE_SAMPLE);
ORDER_STATISTIC(max, declare_max, .about = "the greatest value of one column", OF_ONE_SAMPLE);
ORDER_STATISTIC(median_diff, declare_median, .about = "the first median less the second, of two groups or two columns",
                .roles = FOR_BOOTSTRAP | FOR_INDEPENDENT | FOR_SAMPLES, .tables = ISORAND_TWO_GROUPS | ISORAND_PAIRED);
