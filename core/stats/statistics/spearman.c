/* Spearman's correlation. A bootstrap takes mean ranks within each resample, by a scan. Pairings leave the ranks as
 * they are, so there it is a correlation of sums. */
#include "core/stats/scans.h"

enum { X_START, X_END, Y_START, Y_END, ITEM_WORDS };

static isorand_status declare_scan(column_set *set, arena *memory)
{
    const uint32_t rows = frame_of(set)->rows;
    sorted_rows by[2];
    uint32_t *entries, *place_of_row, (*items)[ITEM_WORDS];
    ARENA_ALLOC(memory, entries, 2 * (size_t)rows);
    ARENA_ALLOC(memory, place_of_row, rows);
    ARENA_ALLOC(memory, items, rows);
    for (uint32_t v = 0; v < 2; v++) {
        TRY(isorand_sort_rows(set->x[v], 0, rows, memory, &by[v]));
        for (uint32_t place = 0, start = 0, end = 0; place < rows; place++) {
            const uint32_t row = entries[v * rows + place] = by[v].rows[place];
            if (place == end)
                end = end_of_run(by[v].values, start = place, rows);
            place_of_row[row] = v == 0 ? place : place_of_row[row];
            items[place_of_row[row]][2 * v] = v * rows + start;
            items[place_of_row[row]][2 * v + 1] = v * rows + end;
        }
    }
    const scan s = {{SCAN_RANKS, .entries = 2 * rows, .items = rows, .item_words = ITEM_WORDS, .words = 7},
                    .items = items[0],
                    .y = 1,
                    .oracle = isorand_oracle_ranks,
                    .own = by[0].rows};
    return isorand_declare_scan(set, memory, s, entries);
}

static isorand_status declare(column_set *set, arena *memory)
{
    set->rounding_error = 0x1p-51;
    if (!scheme_of(set)->is_test)
        return declare_scan(set, memory);
    TRY(isorand_rank_variable(set, memory, 0));
    TRY(isorand_rank_variable(set, memory, 1));
    return isorand_declare_moments(set, memory, 2, 2);
}

/* Product j of the doubled ranks, centred. Those of n rows average n. */
static double centred_product(const uint64_t *words, size_t j)
{
    const isorand_int128 n = words[0];
    return (double)(((isorand_int128)words[1 + 2 * j] << 32) + words[2 + 2 * j] - n * n * n);
}

static double correlation(double xy, double xx, double yy)
{
    return far_correlation((far_double){xy, 0}, (far_double){xx, 0}, (far_double){yy, 0});
}

static void values(const totals *t, const fraction *exact, double *value)
{
    (void)exact;
    *value = t->set->scan_count == 0 ? isorand_correlation(t)
                                     : correlation(centred_product(t->scanned, 0), centred_product(t->scanned, 1),
                                                   centred_product(t->scanned, 2));
}

/* The rows below a row in one variable, less those above it. */
static double centred_rank(const uint32_t *item, size_t variable, uint32_t rows)
{
    return (double)item[2 * variable] + item[2 * variable + 1] - (variable ? 3.0 : 1.0) * rows;
}

/* The sums of both centred ranks before each entry at which a run starts or ends. */
static void sum_ranks(const uint32_t (*items)[ITEM_WORDS], uint32_t rows, double (*before)[2])
{
    for (size_t v = 0; v < 2; v++) {
        for (uint32_t i = 0; i < rows; i++) {
            before[items[i][X_END]][v] += centred_rank(items[i], v, rows);
            before[items[i][Y_END]][v] += centred_rank(items[i], v, rows);
        }
        for (size_t entry = 0; entry < 2 * (size_t)rows; entry++)
            before[entry + 1][v] += before[entry][v];
    }
}

/* A Fenwick tree of how many rows have each place in y. Returns those below a run less those above it, of `total`. */
static double balance_around(const uint32_t *tree, uint32_t start, uint32_t end, double total)
{
    for (uint32_t j = start; j > 0; j &= j - 1)
        total -= tree[j];
    for (uint32_t j = end; j > 0; j &= j - 1)
        total -= tree[j];
    return -total;
}

/* For each row, the rows that agree with it in the order of x and y, less those that disagree. */
static isorand_status count_concordance(const uint32_t (*items)[ITEM_WORDS], uint32_t rows, arena *memory,
                                        double *concordance)
{
    uint32_t *tree;
    ARENA_ALLOC(memory, tree, (size_t)rows + 1);
    for (uint32_t start = 0, end; start < rows; start = end) {
        end = items[start][X_END];
        for (uint32_t i = start; i < end; i++)
            concordance[i] = balance_around(tree, items[i][Y_START] - rows, items[i][Y_END] - rows, start);
        for (uint32_t i = start; i < end; i++)
            for (uint32_t j = items[i][Y_START] - rows + 1; j <= rows; j += j & (0 - j))
                tree[j]++;
        /* The rows of larger x are all the rows but those that are in the tree now. */
        for (uint32_t i = start; i < end; i++)
            concordance[i] += balance_around(tree, items[i][Y_START] - rows, items[i][Y_END] - rows, end) -
                              centred_rank(items[i], 1, rows);
    }
    return ISORAND_OK;
}

/* With a and b the centred doubled ranks, leaving out row k turns a_i into a_i - sign(a_i - a_k). The sums of ranks
 * times those signs come from running sums in each order, which end at 0. */
static isorand_status add_row_changes(const column_set *set, const scan *s, const uint64_t *words, double sign,
                                      arena *memory, double *changes)
{
    const uint32_t rows = frame_of(set)->rows, (*items)[ITEM_WORDS] = (const uint32_t(*)[ITEM_WORDS])s->items;
    const double ab = centred_product(words, 0), aa = centred_product(words, 1), bb = centred_product(words, 2);
    double *concordance, (*before)[2];
    ARENA_ALLOC(memory, concordance, rows);
    ARENA_ALLOC(memory, before, 2 * (size_t)rows + 1);
    TRY(count_concordance(items, rows, memory, concordance));
    sum_ranks(items, rows, before);
    for (uint32_t i = 0; i < rows; i++) {
        const uint32_t *item = items[i];
        const double a = centred_rank(item, 0, rows), b = centred_rank(item, 1, rows);
        const double *x_start = before[item[X_START]], *x_end = before[item[X_END]], *y_start = before[item[Y_START]],
                     *y_end = before[item[Y_END]];
        const double xy = ab - a * b + x_start[1] + x_end[1] + y_start[0] + y_end[0] + concordance[i],
                     xx = aa - a * a + 2 * (x_start[0] + x_end[0]) + (rows - (item[X_END] - item[X_START])),
                     yy = bb - b * b + 2 * (y_start[1] + y_end[1]) + (rows - (item[Y_END] - item[Y_START]));
        changes[((const uint32_t *)s->own)[i]] += sign * (correlation(xy, xx, yy) - set->observed[0]);
    }
    return ISORAND_OK;
}

const statistic_def isorand_statistic_spearman = {
    .name = "spearman",
    .about = "the rank correlation of two paired columns; a test reorders the second",
    .roles = FOR_BOOTSTRAP | FOR_PAIRINGS,
    .tables = ISORAND_PAIRED,
    .least_rows = 2,
    .declare = declare,
    .values = values,
    .add_row_changes = add_row_changes,
};
