/* No launch does more than a chunk's worth of work, and no work-item more than a fixed amount, however large the
 * request. The stand-in counts the basic blocks that its kernels really run. A small chunk stands for a card's. */
#include "backend/gpu_resample.h"
#include "core/device.h"
#include "scenarios.h"
#include "tests/card/designs.h"

enum { CHUNK = 1 << 14, DEFAULT_CHUNK = 1 << 22 /* of one compute unit */ };
/* For each element of the chunk. A normal takes some 20 steps, and the dearest element, JAX's integer, some 220. */
enum { FILL_STEPS = 384, OTHER_STEPS = 160 };
/* rusticl ends a work-item's loops after 65,535 turns, and a turn is two steps or more. */
enum { ITEM_STEPS = 1 << 17 };

#define ORDER(...) .array = {.op = ISORAND_PERMUTATION, .dtype = ISORAND_U32, __VA_ARGS__}

static const scenario long_ones[] = {
    {"short permutations", FILL_DEVICE, 200000, ORDER(.sample_size = 100)},
    {"permutations sorted directly", FILL_DEVICE, 81920, ORDER(.sample_size = 20480)},
    {"scattered permutation", FILL_DEVICE, 200000, ORDER(.sample_size = 200000)},
    {"permutation in two rounds", FILL_DEVICE, 100000, ORDER(.profile = ISORAND_JAX, .sample_size = 100000)},
    {"many replicates", STUDY, 5000, .study = {.column_count = 1, .rows = 100}},
    {"many rows", STUDY, 1, .study = {.column_count = 1, .rows = 600000}},
    {"many strata", STUDY, 1, .study = {.nan_policy = ISORAND_NAN_OMIT, .column_count = 1, .rows = 600000}, SURVEY},
    {"a wide table", STUDY, 2, .study = {.statistic = ISORAND_OLS, .column_count = 2, .rows = 16000}, WIDE},
    {"a median of many rows", STUDY, 2, .study = {.statistic = ISORAND_MEDIAN, .column_count = 1, .rows = 300000}},
    {"a median with one large cluster", STUDY, 100,
     .study = {.statistic = ISORAND_MEDIAN, .column_count = 1, .rows = 200000}, LOPSIDED},
    {"one large group among many", STUDY, 1,
     .study = {ISORAND_INDEPENDENT, ISORAND_F_ONEWAY, .column_count = 1, .rows = 60000}, LOPSIDED, 400},
    {"two groups", STUDY, 2, .study = {ISORAND_INDEPENDENT, ISORAND_MEDIAN_DIFF, .column_count = 1, .rows = 100000},
     .groups = 2},
    {"swaps", STUDY, 1, .study = {ISORAND_SAMPLES, ISORAND_MEAN_DIFF, .column_count = 2, .rows = 300000}},
    {"wide pairings", STUDY, 2, .study = {ISORAND_PAIRINGS, ISORAND_PEARSON, .column_count = 2, .rows = 3000}, WIDE},
};

/* The rules that only an analysis has, as bare designs. */
static const struct {
    const char *name;
    design_recipe recipe;
    uint32_t replicates;
} long_designs[] = {
    {"many short blocks", {DRAW_BLOCKS, 600000, 4, .run = 2}, 1},
    {"a median of long blocks", {DRAW_BLOCKS, 600000, 4, .orders = 1, .run = 200000}, 2},
    {"many series of blocks", {DRAW_BLOCKS, 100, 8, .run = 3}, 5000},
    {"Poisson weights", {DRAW_POISSON, 200000, 4}, 9},
    {"wide Poisson rows", {DRAW_POISSON, 50000, 12}, 9},
    {"a test within strata", {DRAW_STRATA_SPLIT, 200000, 4, .strata = 50}, 1},
    {"scans", {DRAW_COUNTS, 200000, 4, .scans = 2}, 1},
};

static driver_controls *driver;

static void expect_steps(const char *name, uint64_t chunk, uint64_t most_steps)
{
    printf("%-36s %4" PRIu64 " steps for each element of the chunk, %6" PRIu64 " in a work-item\n", name,
           driver->most_launch_steps / chunk, driver->most_item_steps);
    EXPECT(driver->most_launch_steps > 0);
    EXPECT(driver->most_launch_steps <= most_steps * chunk);
    EXPECT(driver->most_item_steps <= ITEM_STEPS);
}

static void expect_bounded_design(const char *name, design_recipe recipe, uint32_t replicates)
{
    isorand_design design = make_design(recipe);
    isorand_device *dev;
    isorand_gpu_design loaded;
    OK(isorand_open(&dev, "cuda"));
    driver->most_launch_steps = driver->most_item_steps = 0;
    OK(isorand_gpu_load_design(&loaded, &dev->gpu, &design, replicates, CHUNK));
    uint64_t *records = zeroed(loaded.batch * isorand_record_words(&design.job), sizeof *records);
    OK(isorand_gpu_start(&loaded, 0, loaded.batch));
    OK(isorand_gpu_collect(&loaded, records));
    expect_steps(name, CHUNK, OTHER_STEPS);
    free(records);
    isorand_gpu_release_design(&loaded);
    isorand_close(dev);
    free_design(&design);
}

static void expect_bounded(scenario s, uint64_t asked_chunk, uint64_t chunk)
{
    const uint64_t expected = digest_on(&s, "cpu");
    s.chunk = asked_chunk;
    driver->most_launch_steps = driver->most_item_steps = 0;
    EXPECT(digest_on(&s, "cuda") == expected);
    const bool is_fill = s.kind != STUDY && s.array.op != ISORAND_PERMUTATION;
    expect_steps(s.name, chunk, is_fill ? FILL_STEPS : OTHER_STEPS);
}

int main(void)
{
    isorand_row row;
    driver = controls_of("cuda");
    for (size_t r = 0; isorand_row_at(r, &row); r++) {
        char name[64];
        snprintf(name, sizeof name, "%s %s %s", isorand_profile_name(row.profile), isorand_op_name(row.op),
                 isorand_dtype_name(row.dtype));
        scenario s = {name, FILL_DEVICE, 16 * CHUNK, .array = {row.profile, row.op, row.dtype}};
        OK(isorand_set_defaults(&s.array));
        s.array.card = row.options & ISORAND_HAS_CARD ? 768 : 0;
        s.array.integer.high = row.op == ISORAND_INTEGER ? 1000000007 : 0;
        if (row.access != ISORAND_SERIAL && row.op < ISORAND_BOOTSTRAP)
            expect_bounded(s, CHUNK, CHUNK);
    }
    for (size_t j = 0; j < LENGTH(long_ones); j++)
        expect_bounded(long_ones[j], CHUNK, CHUNK);
    for (size_t j = 0; j < LENGTH(long_designs); j++)
        expect_bounded_design(long_designs[j].name, long_designs[j].recipe, long_designs[j].replicates);

    /* A caller's chunk can only shorten a launch. */
    const scenario coins = {"coins", FILL_DEVICE, 2 * DEFAULT_CHUNK, .array = {.op = ISORAND_BERNOULLI}};
    expect_bounded(coins, DEFAULT_CHUNK, DEFAULT_CHUNK);
    const uint64_t one_chunk = driver->most_launch_steps;
    expect_bounded(coins, 0, DEFAULT_CHUNK);
    EXPECT(driver->most_launch_steps == one_chunk);
    expect_bounded(coins, UINT64_MAX, DEFAULT_CHUNK);
    EXPECT(driver->most_launch_steps == one_chunk);
    return 0;
}
