/* The mean of what is left when a share of the rows is cut from each end. It is exact, and rounded once. */
#include "core/stats/scans.h"
#include "core/stats/terms.h"

/* An item is a value less the least one, in whole units of 2^exponent. */
typedef struct {
    sorted_rows sorted;
    int exponent;
    size_t width;
    uint64_t *least;
} trimmed_list;

static isorand_status write_items(const column_set *set, arena *memory, trimmed_list *list, scan *s)
{
    const uint32_t rows = frame_of(set)->rows, limbs = (uint32_t)isorand_div_up(set->binary.bits[0], 32);
    const size_t w = list->width = limbs / 2 + 2;
    uint64_t value[MAX_WIDTH];
    uint32_t *item;
    list->exponent = set->binary.exponents[0];
    ARENA_ALLOC(memory, list->least, w);
    ARENA_ALLOC(memory, item, (size_t)rows * limbs);
    *s = (scan){{SCAN_TRIMMED, .entries = rows, .items = rows, .item_words = limbs, .words = 1 + limbs},
                .items = item,
                .y = 1,
                .oracle = isorand_oracle_trimmed,
                .own = list};
    wide_from_scaled(w, list->least, binary_integer(list->sorted.values[0], list->exponent));
    for (size_t place = 0; place < rows; place++) {
        wide_from_scaled(w, value, binary_integer(list->sorted.values[place], list->exponent));
        wide_sub(w, value, value, list->least);
        for (size_t limb = 0; limb < limbs; limb++)
            *item++ = (uint32_t)(value[limb / 2] >> 32 * (limb % 2));
    }
    return ISORAND_OK;
}

/* The second variable is each row's place in the list, by which the oracle finds its item. */
static isorand_status declare(column_set *set, arena *memory)
{
    const uint32_t rows = frame_of(set)->rows;
    const double trim = set->draws->settings->trim, *x = set->x[0];
    trimmed_list *list;
    uint32_t *entries;
    double *places;
    scan s;
    if (trim >= 0.5)
        return fail(ISORAND_EINVAL, "trim is the share cut from each end, so it must be below 0.5");
    ARENA_ALLOC(memory, list, 1);
    ARENA_ALLOC(memory, entries, rows);
    ARENA_ALLOC(memory, places, rows);
    TRY(isorand_read_numbers(set, memory));
    TRY(isorand_sort_rows(x, 0, rows, memory, &list->sorted));
    TRY(write_items(set, memory, list, &s));
    for (uint32_t place = 0; place < rows; place++)
        places[entries[place] = list->sorted.rows[place]] = place;
    ARENA_ALLOC(memory, set->x, 2);
    set->x[0] = x, set->x[1] = places;
    int exponent;
    const uint64_t share = (uint64_t)(frexp(trim, &exponent) * 0x1p64);
    s.device.trim_low = isorand_low(share), s.device.trim_high = isorand_high(share),
    s.device.trim_shift = (uint32_t)-exponent;
    /* The values that are kept were each rounded once, and a tie is far inside the replicates' spread. */
    const size_t cut = (size_t)(trim * rows);
    const double low = list->sorted.values[cut], high = list->sorted.values[rows - 1 - cut];
    set->rounding_error =
        fmin(2 * epsilon_of(set) * fmax(fabs(low), fabs(high)), 0x1p-13 * (high / 2 - low / 2) / sqrt(rows)) +
        0x1p-1074;
    return isorand_declare_scan(set, memory, s, entries);
}

ISORAND_INLINE double mean_of(size_t w, const trimmed_list *list, const uint64_t *words, size_t limbs)
{
    uint64_t sum[MAX_WIDTH], part[MAX_WIDTH];
    wide_scale(w, sum, list->least, words[0]);
    for (uint32_t limb = 0; limb < limbs; limb++) {
        wide_from_scaled(w, part, (isorand_scaled){words[1 + limb], 32 * limb});
        wide_add(w, sum, sum, part);
    }
    return words[0] > 0 ? wide_quotient(w, sum, words[0], list->exponent) : (double)NAN;
}

static void values(const totals *t, const fraction *exact, double *value)
{
    const trimmed_list *list = t->set->scans->own;
    (void)exact;
    *value = BY_WIDTH(list->width, mean_of, list, t->scanned, t->set->scans->device.item_words);
}

/* Without one row, the cuts fall as they do for one row fewer, and a row that they would have cut takes the nearest
 * kept row's place. */
static isorand_status add_row_changes(const column_set *set, const scan *s, const uint64_t *words, double sign,
                                      arena *memory, double *changes)
{
    const sorted_rows *sorted = &((const trimmed_list *)s->own)->sorted;
    const size_t rows = frame_of(set)->rows, first = isorand_rows_trimmed(s->device, (uint32_t)rows - 1),
                 last = rows - 1 - first;
    double sum = 0;
    (void)words, (void)memory;
    for (size_t place = first; place <= last; place++)
        sum += sorted->values[place] - set->observed[0];
    for (size_t place = 0; place < rows; place++) {
        const double gone = sorted->values[isorand_min(isorand_max(place, first), last)] - set->observed[0];
        changes[sorted->rows[place]] += sign * (sum - gone) / (double)(last - first);
    }
    return ISORAND_OK;
}

const statistic_def isorand_statistic_trimmed_mean = {
    .name = "trimmed_mean",
    .about = "the mean of one column without the share trim of its rows at each end",
    .roles = FOR_BOOTSTRAP,
    .tables = ISORAND_ONE_SAMPLE,
    .parameter = "trim",
    .declare = declare,
    .values = values,
    .add_row_changes = add_row_changes,
};
