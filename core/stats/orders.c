/* The statistics that are made of order statistics. Each list of rows is sorted once. */
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* A bootstrap's second list is its second sample or second column. Under permutation, both are all the rows. */
uint64_t isorand_list_weight(const model *m, size_t list)
{
    return m->sample_rows[m->samples == 2 ? list : 0];
}

uint64_t isorand_list_length(const model *m, size_t list)
{
    return is_bootstrap(m) ? isorand_list_weight(m, list) : m->rows;
}

typedef struct {
    uint64_t key;
    uint32_t unit;
} entry;

/* Orders doubles as unsigned integers. Adding 0 makes -0 the same as 0. */
static uint64_t key_of(double x)
{
    const uint64_t bits = isorand_f64_bits(x + 0.0);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

/* A radix sort from the top byte that differs. */
static void sort_entries(entry *entries, entry *spare, size_t count)
{
    uint64_t differing = 0;
    for (size_t i = 1; i < count && count > 24; i++)
        differing |= entries[i].key ^ entries[0].key;
    if (differing == 0) {
        for (size_t i = 1, j; i < count; i++) {
            const entry moving = entries[i];
            for (j = i; j > 0 && entries[j - 1].key > moving.key; j--)
                entries[j] = entries[j - 1];
            entries[j] = moving;
        }
        return;
    }
    const uint32_t shift = (uint32_t)isorand_max(bits_of(differing), 8) - 8;
    uint32_t ends[257] = {0};
    for (size_t i = 0; i < count; i++)
        ends[(entries[i].key >> shift & 255) + 1]++;
    for (size_t digit = 1; digit < 256; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[entries[i].key >> shift & 255]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
    for (size_t digit = 0; digit < 256; digit++)
        if (ends[digit] - start_of(ends, digit) > 1)
            sort_entries(entries + start_of(ends, digit), spare, ends[digit] - start_of(ends, digit));
}

static isorand_status sort_list(model *m, outcome *o, size_t list)
{
    const size_t length = isorand_list_length(m, list);
    const double *x = o->x[m->variables == 2 ? list : 0];
    double *sorted;
    uint32_t *units, unit = m->samples == 2 ? start_of(m->sample_ends, list) : 0;
    GRAB(m, sorted, length);
    GRAB(m, units, length);
    entry *entries = malloc((2 * length + 1) * sizeof *entries);
    if (!entries)
        return fail(ISORAND_ENOMEM, "out of memory for sorting %zu values", length);
    isorand_advise_huge(entries, 2 * length * sizeof *entries);
    for (uint32_t i = 0, row = first_row_of(m, unit); i < length; i++, row++) {
        unit += row == first_row_of(m, unit + 1);
        entries[i] = (entry){key_of(x[row]), unit};
    }
    sort_entries(entries, entries + length, length);
    for (size_t i = 0; i < length; i++) {
        sorted[i] = isorand_f64_from_bits(entries[i].key >> 63 ? entries[i].key << 1 >> 1 : ~entries[i].key);
        units[i] = entries[i].unit;
    }
    free(entries);
    o->sorted[list] = sorted;
    o->sorted_units[list] = units;
    return ISORAND_OK;
}

isorand_status isorand_sort_lists(model *m, outcome *o)
{
    for (size_t list = 0; list < m->lists; list++) {
        if (list == 0 || is_bootstrap(m)) {
            TRY(sort_list(m, o, list));
        } else {
            o->sorted[list] = o->sorted[0];
            o->sorted_units[list] = o->sorted_units[0];
        }
        const uint64_t total = isorand_list_weight(m, list), rank = isorand_rank_of(m, total);
        double found[2] = {0, 0};
        for (size_t i = 0, seen = 0; i < isorand_list_length(m, list) && seen <= rank + 1; i++)
            if (is_bootstrap(m) || (o->sorted_units[list][i] >= m->sample_ends[0]) == list)
                found[seen++ > rank] = o->sorted[list][i];
        o->brackets[list] = isorand_bracket(m, total, found[0], found[total > 1]);
    }
    return ISORAND_OK;
}

/* The place (total - 1) * level is rounded to a double, as NumPy's is, so that 0.1 of 11 rows is the second exactly. */
bracket isorand_bracket(const model *m, uint64_t total, double low, double high)
{
    const double share = (double)(int64_t)(total - 1) * m->level - (double)(int64_t)isorand_rank_of(m, total);
    return share >= 1 || low == high ? (bracket){high, high, 0} : (bracket){low, share > 0 ? high : low, share};
}

static double value_in(bracket b)
{
    if (b.share == 0 || b.share == 0.5)
        return isfinite(b.low + b.high) ? (b.low + b.high) / 2 : b.low / 2 + b.high / 2;
    return isfinite(b.high - b.low) ? b.low + b.share * (b.high - b.low) : (1 - b.share) * b.low + b.share * b.high;
}

double isorand_order_value(const model *m, const bracket *brackets)
{
    return m->lists == 2 ? value_in(brackets[0]) - value_in(brackets[1]) : value_in(brackets[0]);
}

/* For ties, shares are whole parts of this, which holds every short decimal and small fraction. */
enum { WHOLE_SHARE = 720720000 };

/* The replicate's statistic less the observed, as a sum of distinct values times whole factors. Returns how many. */
static size_t changed_terms(const model *m, const outcome *o, const bracket *brackets, double *values, int64_t *factors)
{
    size_t count = 0;
    for (size_t j = 0; j < 4 * (size_t)m->lists; j++) {
        const bracket b = (j & 2 ? o->brackets : brackets)[j / 4];
        const int64_t upper = (int64_t)(b.share * (double)WHOLE_SHARE + 0.5);
        size_t at = 0;
        values[count] = j & 1 ? b.high : b.low;
        factors[count] = 0;
        while (at < count && values[at] != values[count])
            at++;
        factors[at] += (j & 1 ? upper : WHOLE_SHARE - upper) * (j & 2 ? -1 : 1) * (j & 4 ? -1 : 1);
        count += at == count;
    }
    return count;
}

int isorand_judge_order(const model *m, const outcome *o, const bracket *brackets, double value)
{
    if (!isfinite(value) && is_bootstrap(m))
        return VERDICT_INVALID;
    double sizes = 0, values[8] = {0};
    for (size_t list = 0; list < m->lists; list++)
        sizes += fabs(brackets[list].low) + fabs(brackets[list].high) + fabs(o->brackets[list].low) +
                 fabs(o->brackets[list].high);
    if (fabs(value - o->observed[0]) > 4 * tie_epsilon(m) * sizes + 0x1p-1070)
        return 1 - 2 * (value < o->observed[0]);
    if (memcmp(brackets, o->brackets, m->lists * sizeof *brackets) ==
        0) // NOLINT(bugprone-suspicious-memory-comparison)
        return 0;

    int64_t factors[8] = {0};
    const size_t count = changed_terms(m, o, brackets, values, factors);
    const reading *r = o->rule == ISORAND_TIES_DECIMAL ? &o->decimal : &o->binary;
    const size_t w = (r->bits[0] + 36 + 52) / 64 + 1;
    uint64_t difference[MAX_WIDTH], bound[MAX_WIDTH], term[MAX_WIDTH];
    wide_set(w, difference, 0);
    wide_set(w, bound, 0);
    for (size_t j = 0; j < count; j++) {
        wide_from_scaled(w, term, isorand_integer_of(m, r, 0, fabs(values[j])));
        wide_scale(w, term, term, (uint64_t)llabs(factors[j]));
        wide_add_or_sub(w, difference, difference, term, (values[j] < 0) != (factors[j] < 0));
        wide_add(w, bound, bound, term);
    }
    const int sign = wide_sign(w, difference);
    wide_negate_if(w, difference, difference, sign < 0);
    wide_scale(w, difference, difference, (uint64_t)(1 / tie_epsilon(m)));
    wide_sub(w, bound, bound, difference);
    return !r->decimal && wide_sign(w, bound) >= 0 ? 0 : sign;
}
