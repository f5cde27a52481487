/* Every kernel of a statistic, against records that are worked out plainly. It needs no test library, so that
 * tools/gpu-check can run it on a card, under the sanitizers too.
 *
 * usage: study_kernels DEVICE small|large [KERNEL...]   the listed cases, or some by their sums' kernels or numbers
 *        study_kernels DEVICE random COUNT              seeded designs, under seeded tunings
 *        study_kernels DEVICE columns                   whole tests of many columns, against the CPU */
#include <isorand/analysis.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/gpu_resample.h"
#include "core/device.h"
#include "designs.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define EXPECT(condition) ((condition) ? (void)0 : give_up(__LINE__, #condition))
#define OK(call) EXPECT((call) == ISORAND_OK)

typedef enum {
    PLAIN,
    REFUSAL,      /* a word is refused */
    CARRY,        /* the blocks' numbers cross 2^32 */
    LOW_BAND,     /* a split's first band lies below the threshold */
    HIGH_BAND,    /* or above it */
    FULL_BAND,    /* or has more keys than room */
    EQUAL_HALVES, /* the two keys at the threshold share their high half */
    TALLIES,
    CURVED_MAXIMA,
    TALLIES_OVERFLOW
} twist;

typedef struct {
    const char *kernel; /* that must make the sums; NULL for any */
    const char *tuning;
    design_recipe recipe;
    uint32_t replicates;
    twist twist;
    uint64_t chunk;
} trial;

static const trial small_trials[] = {
    {"bootstrap_local_1", "", {DRAW_COUNTS, 1, 4}, 3},
    {"bootstrap_local_1", "", {DRAW_COUNTS, 301, 4, 1, .bins = 2, .strata = 9}, 5, CARRY},
    {"bootstrap_local_2", "", {DRAW_COUNTS, 37, 16, 5}, 35},
    {"bootstrap_1", "sums=rows", {DRAW_COUNTS, 1499, 4}, 1, REFUSAL},
    {"bootstrap_2", "sums=rows", {DRAW_COUNTS, 1201, 8}, 2, .chunk = 1024},
    {"bootstrap_whole", "", {DRAW_COUNTS, 1499, 12, .orders = 2}, 1, REFUSAL},
    {"bootstrap_whole", "", {DRAW_COUNTS, 45, 4, .bins = 2, .strata = 3, .orders = 3}, 3},
    {"multiply", "sums=weights", {DRAW_COUNTS, 1499, 12, .bins = 3, .orders = 3}, 1, .chunk = 1024},
    {"product", "", {DRAW_COUNTS, 35, 72, 3, .orders = 5}, 17},
    {"bootstrap_whole", "", {DRAW_COUNTS, 33, 4, .scans = 5}, 2},
    {"multiply", "sums=weights", {DRAW_SWAPS, 2 * 301, 4, .scans = 2}, 1, .chunk = 1024},
    {"blocks_1", "", {DRAW_BLOCKS, 101, 4, .run = 5}, 7, CARRY},
    {"blocks_2", "", {DRAW_BLOCKS, 601, 16, 3, .run = 2, .is_circular = true}, 2, .chunk = 1024},
    {"multiply", "", {DRAW_BLOCKS, 301, 4, .orders = 2, .run = 130}, 5},
    {"poisson_1", "", {DRAW_POISSON, 53, 8, .bins = 2}, 13},
    {"multiply", "", {DRAW_POISSON, 31, 12}, 4, CARRY},
    {"swaps_1", "", {DRAW_SWAPS, 2 * 333, 4}, 3, CARRY},
    {"swaps_2", "", {DRAW_SWAPS, 2 * 41, 8}, 7},
    {"swaps_whole", "", {DRAW_SWAPS, 2 * 77, 4, .orders = 2}, 3},
    {"multiply", "sums=weights", {DRAW_SWAPS, 2 * 77, 4}, 3},
    {"choices_2", "", {DRAW_CHOICES, 6 * 41, 8, .chosen = 41}, 3, REFUSAL},
    {"product", "", {DRAW_CHOICES, 6 * 7, 96, 6, .chosen = 7}, 17, CARRY},
    {"split_1", "", {DRAW_SPLIT, 2, 4}, 3},
    {"split_1", "", {DRAW_SPLIT, 333, 4, .chosen = 332}, 3, CARRY},
    {"split_1", "", {DRAW_SPLIT, 201, 4}, 2, LOW_BAND},
    {"split_1", "", {DRAW_SPLIT, 64, 4}, 1, EQUAL_HALVES},
    {"split_2", "", {DRAW_SPLIT, 201, 8}, 2, HIGH_BAND},
    {"split_whole", "", {DRAW_SPLIT, 201, 4, .orders = 2}, 2, FULL_BAND},
    {"split_whole", "", {DRAW_SPLIT, 201, 12}, 2, HIGH_BAND},
    {"multiply", "sums=weights", {DRAW_SPLIT, 201, 4, .orders = 2}, 2, HIGH_BAND},
    {"multiply", "band=0", {DRAW_SPLIT, 101, 4, .orders = 2}, 2},
    {"tally", "", {DRAW_SPLIT, 21, 68, 1}, 19, TALLIES},
    {"tally", "", {DRAW_SWAPS, 14, 16}, 17, CURVED_MAXIMA},
    {"tally", "", {DRAW_SWAPS, 20, 16}, 19, TALLIES_OVERFLOW},
    {"permutation_1", "band=0", {DRAW_SPLIT, 101, 4}, 2},
    {"permutation_2", "", {DRAW_GROUPS, 101, 8, .bins = 3}, 2},
    {"permutation_2", "", {DRAW_STRATA_GROUPS, 101, 8, .bins = 3, .strata = 7}, 3},
    {"multiply", "", {DRAW_STRATA_SPLIT, 41, 4, .strata = 9, .orders = 2}, 2},
    {"pairings", "", {DRAW_PAIRINGS, 51, 16, 4, .paired_limbs = 3}, 2},
    {"pairings", "", {DRAW_PAIRINGS, 11, 12, 2, .paired_limbs = 5}, 2},
};

static const trial large_trials[] = {
    {"bootstrap_local_1", "", {DRAW_COUNTS, 1000, 4}, 2100},
    {"bootstrap_whole", "", {DRAW_COUNTS, 20011, 4, .orders = 1}, 20},
    {NULL, "local=200000", {DRAW_COUNTS, 10007, 4}, 20},
    {"bootstrap_1", "local=4096", {DRAW_COUNTS, 10007, 4}, 20},
    {"bootstrap_1", "", {DRAW_COUNTS, 1500007, 4}, 2},
    {"bootstrap_1", "", {DRAW_COUNTS, 100003, 4, .strata = 30011}, 2},
    {"multiply", "", {DRAW_COUNTS, 100003, 4, .orders = 1}, 3},
    {"multiply", "", {DRAW_COUNTS, 100003, 4, .scans = 5}, 2},
    {"split_whole", "", {DRAW_SPLIT, 9001, 4, .scans = 10}, 3},
    {"product", "", {DRAW_COUNTS, 9001, 68}, 17},
    {"blocks_1", "", {DRAW_BLOCKS, 300007, 4, .run = 3}, 3},
    {"multiply", "", {DRAW_BLOCKS, 100003, 4, .orders = 1, .scans = 2, .run = 50000}, 9},
    {"poisson_1", "", {DRAW_POISSON, 100003, 4}, 9},
    {"product", "", {DRAW_POISSON, 1001, 68}, 17},
    {"swaps_1", "", {DRAW_SWAPS, 2 * 100003, 4}, 5},
    {"split_1", "", {DRAW_SPLIT, 20001, 4}, 20},
    {"split_1", "band=1", {DRAW_SPLIT, 20001, 4}, 20},
    {"split_1", "local=4096", {DRAW_SPLIT, 20001, 4}, 20},
    {"split_1", "", {DRAW_SPLIT, 1000003, 4}, 2},
    {"split_whole", "", {DRAW_SPLIT, 20001, 4, .orders = 2}, 5},
    {"tally", "", {DRAW_STRATA_SPLIT, 200, 1000, .strata = 5}, 100, CURVED_MAXIMA, 1 << 15},
    {"tally", "", {DRAW_SPLIT, 200, 1000}, 100, TALLIES, 1 << 14},
    {"permutation_1", "", {DRAW_STRATA_SPLIT, 5003, 4, .strata = 3}, 3},
    {"permutation_1", "", {DRAW_STRATA_GROUPS, 300007, 4, .bins = 3, .strata = 100003}, 2},
    {"permutation_1", "", {DRAW_GROUPS, 30011, 4, .bins = 50}, 2},
};

static const char *const all_kernels[] = {
#define STUDY(name, ...) "study_" #name,
#include "backend/studies.def"
};
static bool has_run[LENGTH(all_kernels)];
static char doing[256];

static void give_up(int line, const char *condition)
{
    fprintf(stderr, "FAILED: %s\n  line %d: %s\n  last error: %s\n", doing, line, condition, isorand_last_error());
    exit(1);
}

/* The first replicate in which a word is refused. */
static uint64_t find_refusal(uint32_t units)
{
    uint32_t *words = zeroed(units, sizeof *words);
    for (uint64_t replicate = 0;; replicate++) {
        fill_words((isorand_array){.op = ISORAND_BITS, .substream = DESIGN_SUBSTREAM}, replicate * units, units, words);
        for (size_t i = 0; i < units; i++) {
            if (words[i] * units < (0 - units) % units) {
                free(words);
                return replicate;
            }
        }
    }
}

/* Puts the threshold between two keys that share their high half, of which the later unit's is the smaller. */
static uint64_t find_equal_halves(isorand_resample_job *job)
{
    enum { UNITS = 64, REPLICATE = 2868624 }; /* found by a search */
    uint64_t keys[UNITS], lower = 0;
    fill_words((isorand_array){.op = ISORAND_BITS, .dtype = ISORAND_U64, .substream = DESIGN_SUBSTREAM},
               ISORAND_FIRST_SORT_KEY + (uint64_t)REPLICATE * UNITS, UNITS, keys);
    for (size_t j = 0; j < UNITS; j++)
        for (size_t i = 0; i < j; i++)
            lower = isorand_high(keys[i]) == isorand_high(keys[j]) && keys[j] < keys[i] ? keys[j] : lower;
    EXPECT(job->units == UNITS && lower > 0);
    job->chosen = 0;
    for (size_t i = 0; i < UNITS; i++)
        job->chosen += keys[i] <= lower;
    return REPLICATE;
}

static uint64_t first_replicate(twist twist, isorand_resample_job *job)
{
    enum { REFUSED_OF_SIX = 1416390370 }; /* a word, found by a search */
    const uint64_t per_replicate = job->draw == DRAW_SWAPS     ? isorand_first_swap_word(job, 1)
                                   : job->draw == DRAW_CHOICES ? job->chosen
                                                               : job->units;
    switch (twist) {
    case REFUSAL: return job->draw == DRAW_CHOICES ? REFUSED_OF_SIX / per_replicate : find_refusal(job->units);
    case CARRY: return (UINT64_C(1) << 34) / per_replicate - 1;
    case EQUAL_HALVES: return find_equal_halves(job);
    default: return 5;
    }
}

static void spoil_band(twist twist, isorand_study_job *job)
{
    if (twist == LOW_BAND || twist == HIGH_BAND)
        job->band_first = twist == LOW_BAND ? 0 : 0xc0000000u;
    if (twist == FULL_BAND)
        job->band_room = 9;
}

static void note_kernels(const trial *t, const isorand_gpu_route *route)
{
    const isorand_gpu_step steps[] = {route->end_runs, route->clear, route->pack,  route->weigh, route->sum,
                                      route->select,   route->count, route->total, route->scan};
    for (size_t j = 0; j < LENGTH(steps); j++)
        if (steps[j].kernel)
            has_run[steps[j].kernel->index - ISORAND_FIRST_STUDY_KERNEL] = true;
    snprintf(doing + strlen(doing), sizeof doing - strlen(doing), ", by %s", route->sum.kernel->name);
    /* A device with small work-groups sorts a million keys, which would be too many for each work-item to split. */
    const bool may_sort = t->recipe.draw == DRAW_SPLIT && t->recipe.units > 1000000 && route->sum.group_size < 128;
    EXPECT(!t->kernel || may_sort || strcmp(route->sum.kernel->name + strlen("study_"), t->kernel) == 0);
}

static void check_records(isorand_gpu_design *loaded, uint64_t first, uint32_t count, const uint64_t *expected)
{
    const size_t words = isorand_record_words(&loaded->job);
    uint64_t *records = zeroed(count * words, sizeof *records);
    OK(isorand_gpu_start(loaded, first, count));
    OK(isorand_gpu_collect(loaded, records));
    for (size_t j = 0; j < count * words; j++)
        EXPECT(records[j] == expected[j]);
    free(records);
}

static int32_t sum_at(const uint64_t *records, size_t place)
{
    return (int32_t)isorand_low(records[place]);
}

/* Each column's bounds are two of its own sums, so that some fall on them. Its floats round only once, fused or not:
 * the curve's height is the sum of the squares, and the score is the signed square of the sum over 2^20. */
static isorand_gpu_screen make_screen(const isorand_design *design, const uint64_t *records, twist twist)
{
    const uint32_t lanes = design->job.lanes, columns = twist == CURVED_MAXIMA ? lanes / 2 - 1 : design->used_lanes;
    isorand_column_screen *screens = zeroed(columns, sizeof *screens);
    for (size_t c = 0; c < columns; c++) {
        const int32_t a = sum_at(records, c), b = sum_at(records, lanes + c);
        screens[c] = (isorand_column_screen){
            {a < b ? a : b, a < b ? b : a, c % 3 == 0}, {.per_square = 0x1p30f, .margin = 0x1p57f}, {.base = 0x1p20f}};
    }
    return (isorand_gpu_screen){
        screens, columns, twist == CURVED_MAXIMA ? lanes / 2 : 0, design->job.units, twist == CURVED_MAXIMA, {1, -1}};
}

/* The column with the largest sum must be listed, unless the floor is higher, and none that is clearly behind. */
static void check_rivals(const isorand_gpu_screen *screen, const uint64_t *record, const uint8_t *listed,
                         bool has_floor)
{
    double largest = 0;
    for (size_t c = 0; c < screen->columns; c++)
        largest = fmax(largest, fabs((double)sum_at(record, c)));
    for (size_t c = 0; c < screen->columns; c++) {
        const double own = fabs((double)sum_at(record, c));
        EXPECT(has_floor || own < 0.9999 * largest ? listed[c] < 2 : listed[c] >= 2 || own < largest);
    }
}

static void check_tallies(isorand_gpu_design *loaded, uint64_t first, uint32_t count, const uint64_t *records,
                          twist twist)
{
    const isorand_gpu_screen *screen = loaded->study.screen;
    const size_t lanes = loaded->job.lanes;
    isorand_gpu_tallies back = {zeroed(lanes, sizeof *back.sides),
                                zeroed(loaded->route.job.unsettled_room, sizeof *back.unsettled)};
    uint8_t *listed = zeroed(count * lanes, 1);
    uint32_t *floors = zeroed(count, sizeof *floors);
    floors[count / 2] = isorand_key_of_score(0x1p50f);
    if (twist == TALLIES_OVERFLOW)
        loaded->route.job.unsettled_room = 3;
    OK(isorand_gpu_start_tallies(loaded, first, count, floors));
    OK(isorand_gpu_collect_tallies(loaded, &back));
    EXPECT(back.has_overflowed == (twist == TALLIES_OVERFLOW));
    for (const isorand_unsettled *u = back.unsettled; !back.has_overflowed && u < back.unsettled + back.unsettled_count;
         u++)
        listed[u->replicate * lanes + (u->column & ~ISORAND_RIVAL)] += u->column & ISORAND_RIVAL ? 2 : 1;
    for (size_t c = 0; !back.has_overflowed && c < screen->columns; c++) {
        const isorand_column_screen *s = &screen->screens[c];
        for (size_t j = c; j < count * lanes; j += lanes) {
            const isorand_side side = screen->first_square
                                          ? isorand_side_of_curve(s->bounds, s->curve, sum_at(records, j),
                                                                  sum_at(records, j + screen->first_square))
                                          : isorand_side_of_bounds(s->bounds, sum_at(records, j));
            back.sides[c].less -= (uint32_t)side.is_less;
            back.sides[c].greater -= (uint32_t)side.is_greater;
            EXPECT(listed[j] % 2 == side.is_open);
        }
        EXPECT(back.sides[c].less == 0 && back.sides[c].greater == 0);
    }
    for (size_t r = 0; screen->has_scores && r < count; r++)
        check_rivals(screen, records + r * lanes, listed + r * lanes, floors[r] > 0);
    free(back.sides);
    free(back.unsettled);
    free(listed);
    free(floors);
}

static void run_trial(isorand_gpu *gpu, const trial *t)
{
    const design_recipe *r = &t->recipe;
    snprintf(doing, sizeof doing,
             "draw %u of %u units, %u lanes, %u bins, %u strata, %u orders; %u replicates, twist %d, chunk %" PRIu64
             ", '%s'",
             r->draw, r->units, r->lanes, r->bins, r->strata, r->orders, t->replicates, t->twist, t->chunk, t->tuning);
    isorand_design design = make_design(*r);
    const uint64_t first = first_replicate(t->twist, &design.job), words = isorand_record_words(&design.job);
    uint64_t *expected = zeroed(t->replicates * words, sizeof *expected);
    for (size_t j = 0; j < t->replicates; j++)
        plain_record(&design, first + j, expected + j * words);
    const isorand_gpu_screen screen =
        t->twist >= TALLIES ? make_screen(&design, expected, t->twist) : (isorand_gpu_screen){NULL};
    isorand_gpu_design loaded;
    OK(isorand_read_gpu_tuning(t->tuning, &gpu->tuning));
    EXPECT(!screen.screens || isorand_gpu_can_tally(gpu, &design.job, t->chunk));
    OK(isorand_gpu_load_screened(&loaded, gpu, &design, screen.screens ? &screen : NULL, t->replicates, t->chunk));
    note_kernels(t, &loaded.route);
    spoil_band(t->twist, &loaded.route.job);
    for (uint32_t done = 0, count; done < t->replicates; done += count) {
        count = (uint32_t)isorand_min(t->replicates - done, loaded.batch);
        if (screen.screens)
            check_tallies(&loaded, first + done, count, expected + done * words, t->twist);
        else
            check_records(&loaded, first + done, count, expected + done * words);
    }
    isorand_gpu_release_design(&loaded);
    free_design(&design);
    free(expected);
    free((void *)screen.screens);
}

static uint32_t below(uint32_t bound)
{
    static uint64_t next;
    uint32_t word;
    fill_words((isorand_array){.op = ISORAND_BITS, .substream = 1}, next++, 1, &word);
    return word % bound;
}

static void run_random_trial(isorand_gpu *gpu)
{
    static const char *const ways[] = {"auto", "local-rows", "rows", "local-weights", "weights", "product"};
    char tuning[128];
    snprintf(tuning, sizeof tuning, "sums=%s,group=%u,local=%u,items=%u,band=%u", ways[below(LENGTH(ways))],
             below(2) ? 0 : 1u << below(9), 2048u << below(6), 1u << below(14), below(40));
    design_recipe r = {below(DRAW_PAIRINGS + 1), 2 + below(4u << below(11)), 4 + 4 * below(1u << below(6))};
    r.units += r.draw == DRAW_SWAPS ? r.units % 2 : 0;
    r.paired_limbs = 1 + below(r.lanes / 2);
    r.unused_lanes = r.draw == DRAW_PAIRINGS ? r.lanes % (2 * r.paired_limbs) : below(r.lanes / 2);
    const bool has_strata = r.draw == DRAW_STRATA_SPLIT || r.draw == DRAW_STRATA_GROUPS;
    const bool has_lists = r.draw < DRAW_GROUPS && r.draw != DRAW_POISSON;
    r.bins = r.draw == DRAW_COUNTS || r.draw == DRAW_POISSON || r.draw == DRAW_GROUPS || r.draw == DRAW_STRATA_GROUPS
                 ? 1 + below(isorand_min(r.units, 4))
                 : 1;
    r.run = 1 + below(isorand_min(r.units, 1u << below(12)));
    r.is_circular = below(2);
    r.strata = (r.draw == DRAW_COUNTS && below(2)) || has_strata ? 1 + below(r.units / r.bins) : 1;
    r.chosen = 1 + below(r.units - 1);
    r.units = r.draw == DRAW_CHOICES ? r.chosen * (2 + below(5)) : r.units;
    r.orders = has_lists && r.draw != DRAW_CHOICES && below(3) == 0 ? 1 + below(r.lanes - r.unused_lanes) : 0;
    r.scans = has_lists && below(3) == 0 ? 1 + below(10) : 0;
    run_trial(gpu,
              &(trial){NULL, tuning, r, 1 + below(40), below(4) ? PLAIN : CARRY, below(2) ? 0 : 1024u << below(8)});
}

/* A third of the columns are small whole numbers, which tie, and a third are sevenths, which leave replicates open. */
static void run_column_test(isorand_device *dev, const char *statistic, const char *adjust)
{
    enum { ROWS = 40, COLUMNS = 150, REPLICATES = 99 };
    static double x[COLUMNS][ROWS], maxima[2][REPLICATES];
    static isorand_tally tallies[2][COLUMNS];
    const double *columns[COLUMNS];
    uint32_t group[ROWS];
    snprintf(doing, sizeof doing, "%s of many columns, adjusted by %s", statistic, adjust);
    for (uint32_t j = 0; j < COLUMNS * ROWS; j++) {
        const uint32_t c = j / ROWS, row = j % ROWS;
        x[c][row] = c % 3 == 0 ? below(5) : c % 3 == 1 ? below(40) / 7.0 : sin(below(UINT32_MAX));
        columns[c] = x[c];
        group[row] = row % 3 == 0;
    }
    const isorand_table table = {ROWS, COLUMNS, ISORAND_EACH, columns,
                                 .group = strcmp(statistic, "mean") == 0 ? NULL : group};
    const isorand_option options[] = {
        {"statistic", statistic}, {"adjust", adjust}, {"n_resamples", "99"}, {"seed", "1"}};
    isorand_device *devices[] = {dev, NULL};
    isorand_analysis *analysis;
    OK(isorand_open(&devices[1], "cpu"));
    OK(isorand_analysis_open(&analysis, ISORAND_PERMUTATION_ANALYSIS, &table, options, LENGTH(options)));
    for (size_t d = 0; d < LENGTH(tallies); d++)
        OK(isorand_analysis_complete(analysis, devices[d],
                                     &(isorand_replicates){.tallies = tallies[d], .extras = maxima[d]}));
    EXPECT(memcmp(tallies[0], tallies[1], sizeof *tallies) == 0);
    for (size_t r = 0; r < REPLICATES; r++)
        EXPECT(maxima[0][r] == maxima[1][r]);
    isorand_analysis_close(analysis);
    isorand_close(devices[1]);
}

static bool is_named(const trial *t, ptrdiff_t number, char **names)
{
    bool named = !*names;
    for (; *names; names++)
        named |= (t->kernel && strcmp(t->kernel, *names) == 0) || strtol(*names, NULL, 10) == number;
    return named;
}

int main(int argc, char **argv)
{
    isorand_device *dev;
    size_t ran = 0;
    snprintf(doing, sizeof doing,
             "usage: study_kernels DEVICE small|large [KERNEL...], DEVICE random COUNT, or DEVICE columns");
    EXPECT(argc >= 3);
    OK(isorand_open(&dev, argv[1]));
    EXPECT(dev->kind == DEVICE_GPU);
    const bool small = strcmp(argv[2], "small") == 0, large = strcmp(argv[2], "large") == 0;
    const trial *trials = small ? small_trials : large_trials;
    for (const trial *t = trials; t < trials + (small ? LENGTH(small_trials) : large ? LENGTH(large_trials) : 0); t++)
        if (is_named(t, t - trials + 1, argv + 3))
            run_trial(&dev->gpu, t), ran++;
    for (; strcmp(argv[2], "random") == 0 && argc == 4 && ran < strtoul(argv[3], NULL, 10); ran++)
        run_random_trial(&dev->gpu);
    for (; strcmp(argv[2], "columns") == 0 && ran < 6; ran++)
        run_column_test(dev, (const char *[]){"mean", "mean_diff", "welch_t"}[ran / 2], ran % 2 ? "max-t" : "none");
    EXPECT(ran > 0);
    for (size_t k = 0; small && argc == 3 && k < LENGTH(all_kernels); k++) {
        snprintf(doing, sizeof doing, "no case runs %s", all_kernels[k]);
        EXPECT(has_run[k]);
    }
    printf("%zu cases agree on %s, %s\n", ran, dev->info.name, dev->info.description);
    isorand_close(dev);
    return 0;
}
