/* Partial results of the Poisson bootstrap, through the C API. python/tests/test_poisson.py holds the weights and the
 * statistics against their definitions. */
#include <isorand/element/xoshiro.h>
#include <isorand/partial.h>
#include <math.h>

#include "support.h"

enum { ROWS = 700, COLUMNS = 2, REPLICATES = 45, MOST_PIECES = 9 };

typedef struct {
    const char *statistic;
    uint32_t columns;
    bool has_groups;
    const char *contrast;
} study;

static const study studies[] = {
    {"mean", 1, false, NULL},
    {"var", 1, false, NULL},
    {"std", 1, false, NULL},
    {"mean_diff", 1, true, NULL},
    {"mean_diff", 2, false, NULL},
    {"ratio", 1, true, NULL},
    {"ratio", 2, false, NULL},
    {"pearson", 2, false, NULL},
    {"ols", 2, false, NULL},
    {"sum(x) / sum(y)", 2, true, "lift"},
    {"corr(x, y) + mean(x > 0)", 2, true, NULL},
    {"std(sqrt(abs(x))) - cov(x, y)", 2, false, NULL},
};

/* Rows, which a test may reorder. */
typedef struct {
    double x[COLUMNS][ROWS];
    uint64_t keys[ROWS];
    uint32_t group[ROWS];
} rows;

/* A table of some of them, with labels of its own. */
typedef struct {
    isorand_table table;
    const double *columns[COLUMNS];
    const char *group_names[2];
    uint32_t cluster[ROWS], group[ROWS];
    uint64_t keys[ROWS];
} view;

/* Runs of rows differ in scale, so that pieces do: zeros, whole numbers, tenths, and the far ends of the doubles. */
static void make_rows(rows *r, uint64_t *state, bool has_gaps)
{
    static const double scales[] = {0, 1, 1024, 0.1, 1e-7, 0x1p-40, 3e11, 1e-300, 5e-324, 1e140};
    const uint64_t kinds = 2 + random_below(state, LENGTH(scales) - 1), clusters = 20 + random_below(state, 400);
    for (size_t c = 0; c < COLUMNS; c++) {
        double scale = 1;
        for (size_t row = 0; row < ROWS; row++) {
            scale = random_below(state, 60) ? scale : scales[random_below(state, kinds)];
            r->x[c][row] = has_gaps && random_below(state, 30) == 0 ? (double)NAN
                                                                    : scale * ((double)random_below(state, 2000) - 900);
        }
    }
    for (uint32_t row = 0, group = 0; row < ROWS; row++) {
        r->keys[row] = random_below(state, clusters) * UINT64_C(0x0123456789abcdef);
        r->group[row] = group ^= row == 9 || (row > 9 && random_below(state, 40) == 0);
    }
}

static void shuffle(rows *r, uint64_t *state)
{
    const rows before = *r;
    size_t order[ROWS] = {0}; /* the first row stays, and with it the order of the groups */
    for (size_t row = 1; row < ROWS; row++) {
        const size_t other = 1 + random_below(state, row);
        order[row] = order[other];
        order[other] = row;
    }
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t c = 0; c < COLUMNS; c++)
            r->x[c][row] = before.x[c][order[row]];
        r->keys[row] = before.keys[order[row]];
        r->group[row] = before.group[order[row]];
    }
}

/* Labels are numbered as they first appear in the piece. */
static const isorand_table *view_of(view *v, const rows *r, study s, bool has_clusters, size_t first, size_t end)
{
    static const char *const names[] = {"x", "y"}, *const arms[] = {"old", "new"};
    const uint32_t leading = first < end ? r->group[first] : 0;
    for (size_t row = first, clusters = 0; row < end; row++) {
        uint32_t label = 0;
        for (v->keys[clusters] = r->keys[row]; v->keys[label] != r->keys[row];)
            label++;
        clusters += label == clusters;
        v->cluster[row - first] = label;
        v->group[row - first] = r->group[row] ^ leading;
    }
    for (uint32_t j = 0; j < 2; j++) {
        v->columns[j] = r->x[j] + first;
        v->group_names[j] = arms[j ^ leading];
    }
    v->table = (isorand_table){end - first,
                               s.columns,
                               .columns = v->columns,
                               .column_names = names,
                               .group = s.has_groups ? v->group : NULL,
                               .group_names = v->group_names,
                               .cluster = has_clusters ? v->cluster : NULL,
                               .cluster_keys = v->keys,
                               .first_row = first};
    return &v->table;
}

typedef struct {
    isorand_option list[6];
} options;

static options options_of(study s, const char *nan_policy)
{
    return (options){{{"statistic", s.statistic},
                      {"contrast", s.contrast},
                      {"nan_policy", nan_policy},
                      {"seed", "11"},
                      {"n_resamples", "45"},
                      {"resampling", "poisson"}}};
}

static isorand_partial *open_partial(options o)
{
    isorand_partial *partial;
    OK(isorand_partial_open(&partial, o.list, LENGTH(o.list)));
    return partial;
}

static uint64_t *saved(const isorand_partial *partial, size_t *size_bytes)
{
    uint64_t *words = malloc(*size_bytes = isorand_partial_size_bytes(partial));
    OK(isorand_partial_save(partial, words, *size_bytes));
    return words;
}

static isorand_partial *through_bytes(isorand_partial *partial)
{
    size_t size_bytes;
    uint64_t *words = saved(partial, &size_bytes);
    isorand_partial_close(partial);
    OK(isorand_partial_load(&partial, words, size_bytes));
    free(words);
    return partial;
}

static bool are_same_bytes(const isorand_partial *a, const isorand_partial *b)
{
    size_t sizes[2];
    uint64_t *first = saved(a, &sizes[0]), *second = saved(b, &sizes[1]);
    const bool are_same = sizes[0] == sizes[1] && memcmp(first, second, sizes[0]) == 0;
    free(first);
    free(second);
    return are_same;
}

static bool are_same_doubles(const double *a, const double *b, size_t count)
{
    bool are_same = true;
    for (size_t j = 0; j < count; j++)
        are_same &= isorand_f64_bits(a[j]) == isorand_f64_bits(b[j]) || (isnan(a[j]) && isnan(b[j]));
    return are_same;
}

static void expect_same_fields(const isorand_analysis *whole, const isorand_analysis *merged, unsigned trial)
{
    isorand_field a, b;
    size_t index = 0;
    for (; isorand_analysis_field_at(whole, index, &a); index++) {
        CHECK(isorand_analysis_field_at(merged, index, &b) && strcmp(a.name, b.name) == 0 &&
                  a.list_length == b.list_length,
              "trial %u lacks %s", trial, a.name);
        for (size_t j = 0; j < isorand_analysis_size_of(whole)->results; j++) {
            for (size_t item = 0; item == 0 || item < a.list_length; item++) {
                const void *x = (const char *)a.data + j * a.step_bytes, *y = (const char *)b.data + j * b.step_bytes;
                CHECK(a.type == ISORAND_FIELD_TEXT
                          ? strcmp(((const char *const *)x)[item], ((const char *const *)y)[item]) == 0
                      : a.type == ISORAND_FIELD_REAL ? are_same_doubles(x, y, 1)
                                                     : ((const uint64_t *)x)[item] == ((const uint64_t *)y)[item],
                      "trial %u differs in %s", trial, a.name);
            }
        }
    }
    CHECK(index > 20 && !isorand_analysis_field_at(merged, index, &b), "trial %u has %zu fields", trial, index);
}

/* Cuts the rows at random, sometimes into empty pieces, and merges neighbours in a random order. */
static isorand_partial *sum_in_pieces(isorand_device *dev, const rows *r, study s, bool has_clusters, options o,
                                      uint64_t *state)
{
    static view v;
    isorand_partial *parts[MOST_PIECES] = {NULL};
    size_t count = 1 + random_below(state, MOST_PIECES);
    for (size_t j = 0, first = 0, end; j < count; j++, first = end) {
        end = j + 1 == count ? ROWS
                             : first + random_below(state, random_below(state, 3) ? (ROWS - first) / 2 + 1 : 3) %
                                           (ROWS - first + 1);
        parts[j] = open_partial(o);
        OK(isorand_partial_add(parts[j], dev, view_of(&v, r, s, has_clusters, first, end)));
        parts[j] = through_bytes(parts[j]);
    }
    while (count > 1) {
        const size_t j = random_below(state, --count);
        OK(isorand_partial_merge(parts[j], parts[j + 1]));
        isorand_partial_close(parts[j + 1]);
        memmove((void *)(parts + j + 1), (const void *)(parts + j + 2), (count - j - 1) * sizeof(isorand_partial *));
    }
    return parts[0];
}

Test(pieces, give_the_bits_of_the_whole_on_the_oracle)
{
    static rows r, shuffled;
    static view v;
    isorand_device *oracle = open_device("oracle"), *dev = device_under_test();
    const char *name = getenv("TEST_DEVICE");
    const bool is_cpu = !name || strcmp(name, "cpu") == 0;
    for (unsigned trial = 0; trial < (is_cpu ? 240 : 24); trial++) {
        uint64_t state = trial;
        const study s = studies[trial % LENGTH(studies)];
        const bool has_clusters = random_below(&state, 2), has_gaps = random_below(&state, 2);
        const options o = options_of(s, random_below(&state, 8) ? "omit" : "propagate");
        isorand_analysis *whole, *merged;
        double values[COLUMNS * REPLICATES];
        make_rows(&r, &state, has_gaps);
        OK(isorand_analysis_open(&whole, ISORAND_BOOTSTRAP_ANALYSIS, view_of(&v, &r, s, has_clusters, 0, ROWS), o.list,
                                 LENGTH(o.list)));
        OK(isorand_analysis_complete(whole, oracle, &(isorand_replicates){.values = values}));
        isorand_partial *at_once = open_partial(o);
        OK(isorand_partial_add(at_once, oracle, &v.table));
        shuffled = r;
        if (has_clusters)
            shuffle(&shuffled, &state);
        isorand_partial *in_pieces = sum_in_pieces(dev, &shuffled, s, has_clusters, o, &state);
        CHECK(are_same_bytes(at_once, in_pieces), "trial %u has other bytes", trial);
        OK(isorand_partial_summarise(in_pieces, &merged));
        isorand_partial_close(at_once);
        isorand_partial_close(in_pieces);
        CHECK(are_same_doubles(values, isorand_partial_values(merged),
                               REPLICATES * isorand_analysis_size_of(whole)->results),
              "trial %u has other replicates", trial);
        expect_same_fields(whole, merged, trial);
        const char *receipts[2];
        OK(isorand_analysis_receipt(merged, NULL, &receipts[0]));
        OK(isorand_analysis_receipt(whole, NULL, &receipts[1]));
        CHECK(strcmp(receipts[0], receipts[1]) == 0, "trial %u: %s\n%s", trial, receipts[0], receipts[1]);
        isorand_analysis_close(whole);
        isorand_analysis_close(merged);
    }
    isorand_close(oracle);
    isorand_close(dev);
}

/* Merging a partial result with itself repeats each cluster's rows. That changes no mean, and a variance only through
 * its n - 1. Products of two counts of rows pass 2^64 on the way. */
Test(partial, holds_up_to_a_quadrillion_rows)
{
    static const study large[] = {
        {"mean_diff", 1, true, NULL}, {"var", 1, false, NULL}, {"var(x)", 1, false, NULL}, {"pearson", 2, false, NULL}};
    static rows r;
    static view v;
    isorand_device *dev = open_device("cpu");
    uint64_t state = 5;
    make_rows(&r, &state, false);
    for (size_t row = 0; row < ROWS; row++)
        r.x[1][row] = (r.x[0][row] = (double)random_below(&state, 1000) / 7) + (double)random_below(&state, 90);
    for (const study *s = large; s < large + LENGTH(large); s++) {
        isorand_partial *partial = open_partial(options_of(*s, NULL));
        double first = 0;
        OK(isorand_partial_add(partial, dev, view_of(&v, &r, *s, true, 0, ROWS)));
        for (uint64_t n = ROWS; n <= UINT64_C(1000000000000000); n *= 2) {
            isorand_analysis *summary;
            OK(isorand_partial_summarise(partial = through_bytes(partial), &summary));
            const double value = isorand_analysis_number(summary, "statistic", 0) *
                                 (*s->statistic == 'v' ? (double)(n - 1) / (double)n : 1);
            first = n == ROWS ? value : first;
            CHECK(fabs(value / first - 1) < 1e-15, "%s of %" PRIu64 " rows is %.17g, not %.17g", s->statistic, n, value,
                  first);
            CHECK(isorand_analysis_number(summary, "n_rows", 0) == (double)n, "%" PRIu64 " rows", n);
            CHECK(isorand_analysis_number(summary, "low", 0) < value &&
                      value < isorand_analysis_number(summary, "high", 0),
                  "%" PRIu64 " rows", n);
            isorand_analysis_close(summary);
            cr_assert_eq(isorand_partial_merge(partial, partial),
                         2 * n <= UINT64_C(1000000000000000) ? ISORAND_OK : ISORAND_EINVAL);
        }
        cr_assert(strstr(isorand_last_error(), "10^15"));
        isorand_partial_close(partial);
    }
    isorand_close(dev);
}

/* Each row has a label of its own here, and three rows share a key. */
Test(partial, counts_clusters_and_then_estimates_them)
{
    enum { MANY = 150000 };
    static double x[MANY];
    static uint32_t labels[MANY];
    static uint64_t keys[MANY];
    isorand_device *dev = open_device("cpu");
    for (uint32_t row = 0; row < MANY; row++)
        x[row] = row % 7, labels[row] = row, keys[row] = row / 3;
    const uint64_t sizes[] = {4095, 4096, MANY / 3};
    for (size_t j = 0; j < LENGTH(sizes); j++) {
        isorand_partial *partial = open_partial(options_of(studies[0], NULL));
        isorand_analysis *summary;
        for (uint64_t count = sizes[j]; count <= 3 * sizes[j]; count += 2 * sizes[j])
            OK(isorand_partial_add(
                partial, dev,
                &(isorand_table){count, 1, .columns = (const double *[]){x}, .cluster = labels, .cluster_keys = keys}));
        OK(isorand_partial_summarise(partial, &summary));
        const double count = isorand_analysis_number(summary, "n_clusters", 0),
                     estimate = isorand_analysis_number(summary, "n_clusters_estimate", 0);
        cr_assert(j == 0 ? count == 4095 && isnan(estimate)
                         : isnan(count) && fabs(estimate / (double)sizes[j] - 1) < 0.05);
        isorand_analysis_close(summary);
        isorand_partial_close(partial);
    }
    isorand_close(dev);
}

static isorand_status open_with(const char *name, const char *value)
{
    isorand_partial *partial;
    const isorand_status status =
        isorand_partial_open(&partial, (isorand_option[]){{"statistic", "mean"}, {name, value}}, 2);
    isorand_partial_close(partial);
    return status;
}

Test(partial, refuses_what_it_cannot_answer_and_loses_nothing)
{
    static rows r;
    static view v;
    const study s = studies[9];
    isorand_device *dev = open_device("cpu");
    isorand_partial *partial = open_partial(options_of(s, NULL)), *kept = open_partial(options_of(s, NULL)), *other;
    isorand_analysis *summary;
    uint64_t state = 1;
    make_rows(&r, &state, false);
    REFUSED(open_with("method", "BCa"), ISORAND_EINVAL, "percentile or basic");
    REFUSED(open_with("resampling", "multinomial"), ISORAND_EINVAL, "need Poisson weights");
    REFUSED(isorand_partial_open(&other, NULL, 0), ISORAND_EINVAL, "statistic of sums");
    REFUSED(isorand_partial_summarise(partial, &summary), ISORAND_EINVAL, "no rows");
    OK(isorand_partial_add(partial, dev, view_of(&v, &r, s, false, 0, 5)));
    REFUSED(isorand_partial_summarise(partial, &summary), ISORAND_EINVAL, "two groups");
    OK(isorand_partial_add(partial, dev, view_of(&v, &r, s, false, 5, 10)));
    REFUSED(isorand_partial_summarise(partial, &summary), ISORAND_EINVAL, "sample 2 has 1 row");
    OK(isorand_partial_add(partial, dev, view_of(&v, &r, s, false, 10, 300)));
    OK(isorand_partial_merge(kept, partial));

    REFUSED(isorand_partial_add(partial, dev, &v.table), ISORAND_EINVAL, "pieces overlap");
    REFUSED(isorand_partial_add(partial, dev, view_of(&v, &r, s, true, 300, ROWS)), ISORAND_EINVAL, "has clusters");
    v.table.cluster_keys = NULL;
    REFUSED(isorand_partial_add(partial, dev, &v.table), ISORAND_EINVAL, "need cluster_keys");
    view_of(&v, &r, s, false, 300, ROWS);
    v.group_names[1] = "newer";
    REFUSED(isorand_partial_add(partial, dev, &v.table), ISORAND_EINVAL, "third group, 'newer'");
    v.table.column_names = (const char *[]){"y", "x"};
    REFUSED(isorand_partial_add(partial, dev, &v.table), ISORAND_EINVAL, "column 1 is 'x'");
    r.x[1][400] = (double)NAN;
    REFUSED(isorand_partial_add(partial, dev, view_of(&v, &r, s, false, 300, ROWS)), ISORAND_EINVAL,
            "row 101 is missing");
    options o = options_of(s, NULL);
    o.list[3].value = NULL;
    REFUSED(isorand_partial_merge(partial, other = open_partial(o)), ISORAND_EINVAL, "their seed");
    isorand_partial_close(other);
    other = open_partial(options_of((study){.statistic = "median(x)"}, NULL));
    REFUSED(isorand_partial_add(other, dev, view_of(&v, &r, s, false, 0, 0)), ISORAND_EINVAL, "sorted rows");
    REFUSED(isorand_partial_save(partial, (char[8]){0}, 8), ISORAND_EINVAL, "room for 8");
    cr_assert(are_same_bytes(partial, kept));

    OK(isorand_partial_summarise(partial, &summary));
    REFUSED(isorand_analysis_complete(summary, dev, NULL), ISORAND_EINVAL, "no rows to run");
    isorand_analysis_close(summary);
    isorand_partial_close(other);
    isorand_partial_close(kept);
    isorand_partial_close(partial);
    isorand_close(dev);
}

/* Any damage is refused. With the checksum put right, the bytes are refused or give some summary, and never a crash. */
Test(partial, survives_damaged_bytes)
{
    static rows r;
    static view v;
    static const uint64_t odd_words[] = {0, 1, 2, 31, 1024, UINT32_MAX, INT64_MAX, UINT64_MAX, UINT64_MAX - 1073};
    isorand_device *dev = open_device("cpu");
    unsigned loaded = 0, refused = 0;
    for (uint64_t trial = 0, state = 3; trial < 2 * LENGTH(studies); trial++) {
        isorand_partial *partial = open_partial(options_of(studies[trial / 2], NULL)), *copy;
        size_t size_bytes;
        make_rows(&r, &state, false);
        OK(isorand_partial_add(partial, dev, view_of(&v, &r, studies[trial / 2], trial % 2, 0, 12)));
        for (int round = 0; round < 300; round++) {
            uint64_t *words = saved(partial, &size_bytes);
            const size_t count = size_bytes / 8, place = random_below(&state, round % 4 ? 80 : count - 1);
            const uint64_t before = words[place];
            words[place] = round % 3 ? before ^ UINT64_C(1) << random_below(&state, round % 2 ? 64 : 4)
                                     : odd_words[random_below(&state, LENGTH(odd_words))];
            CHECK(isorand_partial_load(&copy, words,
                                       words[place] == before ? random_below(&state, size_bytes) : size_bytes) ==
                      ISORAND_EINVAL,
                  "round %d", round);
            const uint64_t offset = (place + 1) * UINT64_C(0x9E3779B97F4A7C15);
            words[count - 1] += isorand_splitmix_mix(words[place] + offset) - isorand_splitmix_mix(before + offset);
            isorand_analysis *summary = NULL;
            if (isorand_partial_load(&copy, words, size_bytes) == ISORAND_OK)
                loaded += isorand_partial_summarise(copy, &summary) == ISORAND_OK;
            else
                refused++;
            isorand_analysis_close(summary);
            isorand_partial_close(copy);
            free(words);
        }
        isorand_partial_close(partial);
    }
    cr_assert(loaded > 1000 && refused > 1000, "%u loaded, %u refused", loaded, refused);
    isorand_close(dev);
}

static uint64_t key_of(const char *text)
{
    return isorand_key_of_text(text, strlen(text));
}

Test(partial, keys_are_as_documented)
{
    const char *const sevens[] = {"7", "7.0", "+7", "007", "7.", "7.000000000000000000e+00", "70e-1"};
    for (size_t j = 0; j < LENGTH(sevens); j++)
        cr_assert_eq(key_of(sevens[j]), 7, "%s", sevens[j]);
    cr_assert_eq(isorand_key_of_number(7), 7);
    cr_assert_eq(isorand_key_of_number(-0.0), key_of("-0"));
    cr_assert_eq(isorand_key_of_number(-2), UINT64_MAX - 1);
    cr_assert_eq(key_of("-2"), UINT64_MAX - 1);
    cr_assert_eq(key_of("9007199254740993"), UINT64_C(9007199254740993));
    cr_assert_eq(key_of("18446744073709551615"), UINT64_MAX);
    cr_assert_eq(key_of("2.5"), UINT64_C(0x4004000000000000));
    cr_assert_eq(isorand_key_of_number(2.5), UINT64_C(0x4004000000000000));
    cr_assert_neq(key_of("18446744073709551616"), key_of("18446744073709551617"));
    cr_assert_neq(key_of("12e3"), 12000);
    cr_assert_eq(isorand_key_of_text(NULL, 0), UINT64_C(0xcbf29ce484222325)); /* FNV-1a's published values */
    cr_assert_eq(key_of("a"), UINT64_C(0xaf63dc4c8601ec8c));
    cr_assert_eq(key_of("foobar"), UINT64_C(0x85944171f73967e8));
}
