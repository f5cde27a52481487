/* small_device DEVICE: requests that a GPU cannot hold come in pieces, whether it is small or others have filled it. */
#include "scenarios.h"

enum { MIB = 1 << 20 };

/* Each output or table is larger than the memory that the device has free. */
static const scenario large[] = {
    {"fill", FILL_HOST, 1000001, .array = {.op = ISORAND_NORMAL, .normal = {0, 1}}},
    {"strided fill", FILL_HOST, 1000001, .array = {ISORAND_MLX, ISORAND_UNIFORM, .uniform = {0, 1}}},
    {"jump fill", FILL_HOST, 500001, .array = {ISORAND_XOSHIRO}},
    {"short permutations", FILL_HOST, 300000, .array = {.op = ISORAND_PERMUTATION, .sample_size = 1000}},
    {"two long permutations", FILL_HOST, 540002, .array = {.op = ISORAND_PERMUTATION, .sample_size = 270001}},
    {"permutation in two rounds", FILL_HOST, 540001,
     .array = {ISORAND_JAX, ISORAND_PERMUTATION, ISORAND_I32, .sample_size = 540001}},
    {"bootstrap", STUDY, 5, .study = {.statistic = ISORAND_VAR, .column_count = 1, .rows = 12001}, WIDE},
    {"bootstrap of two groups", STUDY, 5, .study = {.statistic = ISORAND_MEAN_DIFF, .column_count = 1, .rows = 30001},
     WIDE, 2},
    {"many replicates", STUDY, 700, .study = {.statistic = ISORAND_MEDIAN, .column_count = 1, .rows = 1000}},
    {"test of two groups", STUDY, 3, .study = {ISORAND_INDEPENDENT, ISORAND_WELCH_T, .column_count = 1, .rows = 21001},
     WIDE, 2},
    {"test of three groups", STUDY, 3,
     .study = {ISORAND_INDEPENDENT, ISORAND_F_ONEWAY, .column_count = 1, .rows = 12001}, WIDE, 3},
    {"test of swaps", STUDY, 5, .study = {ISORAND_SAMPLES, ISORAND_WELCH_T, .column_count = 2, .rows = 6001}, WIDE},
};

static const scenario indivisible[] = {
    {"pairings", STUDY, 1, .study = {ISORAND_PAIRINGS, ISORAND_PEARSON, .column_count = 2, .rows = 12001}, WIDE},
    {"one replicate's weights", STUDY, 1, .study = {.column_count = 1, .rows = 2200000}},
};

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    driver_controls *driver = controls_of(argv[1]);
    const struct {
        size_t memory_bytes, max_alloc_bytes, free_bytes;
    } devices[] = {{2 * MIB, MIB / 2, 2 * MIB}, {1024 * MIB, 256 * MIB, 2 * MIB}};
    for (size_t d = 0; d < LENGTH(devices); d++) {
        driver->memory_bytes = devices[d].memory_bytes;
        driver->max_alloc_bytes = devices[d].max_alloc_bytes;
        driver->free_bytes = devices[d].free_bytes;
        isorand_device *dev = open_device(argv[1]);
        uint64_t digest;
        for (const scenario *s = indivisible; s < indivisible + LENGTH(indivisible); s++) {
            snprintf(doing, sizeof doing, "%s, device %zu", s->name, d);
            REFUSED(play(s, dev, &digest), ISORAND_ENOMEM, "the cpu device");
        }
        for (const scenario *s = large; s < large + LENGTH(large); s++) {
            const uint64_t expected = digest_on(s, "cpu");
            snprintf(doing, sizeof doing, "%s, device %zu", s->name, d);
            EXPECT(play(s, dev, &digest) == ISORAND_OK && digest == expected);
        }
        isorand_close(dev);
        EXPECT(driver->held == 0);
    }
    return 0;
}
