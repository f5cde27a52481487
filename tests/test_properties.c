/* Seeded properties, once for each device. */
#include <fenv.h>
#include <isorand/element/v1.h>

#include "support.h"

static isorand_array random_array(const isorand_row *row, uint64_t *random)
{
    isorand_array a = {.profile = row->profile, .op = row->op, .dtype = row->dtype, .seed = isorand_splitmix64(random)};
    OK(isorand_set_defaults(&a));
    a.substream = row->last_substream ? random_below(random, row->last_substream) : 0;
    a.card = row->options & ISORAND_HAS_CARD ? 256 * (1 + random_below(random, 5)) : 0;
    if (row->options & ISORAND_HAS_POSITION && !(row->profile == ISORAND_CURAND && row->dtype == ISORAND_F64))
        a.position = random_below(random, 700) * (a.card                                                  ? 4
                                                  : a.profile == ISORAND_CURAND && a.op == ISORAND_NORMAL ? 2
                                                                                                          : 1);
    if (a.op == ISORAND_UNIFORM && row->options & ISORAND_HAS_HIGH) {
        a.uniform.low = (double)random_below(random, 2000) / 77 - 13;
        a.uniform.high = a.uniform.low + 0.3 + (double)random_below(random, 999) / 7;
    } else if (a.op == ISORAND_NORMAL && row->options & ISORAND_HAS_MEAN_STD) {
        a.normal.mean = (double)random_below(random, 2000) / 77 - 13;
        a.normal.std = (double)random_below(random, 999) / 7;
    } else if (a.op == ISORAND_INTEGER) {
        a.integer.high = 1 + (int64_t)(random_below(random, 1 << 30) >> random_below(random, 4) * 8);
    } else if (a.op == ISORAND_BERNOULLI) {
        a.bernoulli.p = (double)random_below(random, 1001) / 1000;
    } else if (a.op == ISORAND_BROWNIAN) {
        a.brownian.start = (double)random_below(random, 1 << 30) / 77777 - 1000;
        a.brownian.end = a.brownian.start + 3 - (double)random_below(random, 999) / 77;
    } else if (a.op == ISORAND_BOOTSTRAP || a.op == ISORAND_PERMUTATION) {
        a.sample_size = 1 + (random_below(random, 6000) >> random_below(random, 3) * 4);
    }
    a.flags |= ISORAND_ANY_SPREAD;
    return a;
}

/* Any split of an array into windows, in any order, on any chunk size and thread count, gives the oracle's array. */
Test(properties, windows_threads_and_chunks_change_nothing)
{
    isorand_device *dev = device_under_test(), *oracle = open_device("oracle");
    uint64_t random = 5, tried = 0;
    isorand_row row;
    for (size_t r = 0; isorand_row_at(r, &row); r++) {
        isorand_array a = random_array(&row, &random);
        if (isorand_supports(dev, &a) == ISORAND_EUNSUPPORTED)
            continue;
        const uint64_t unit = a.op == ISORAND_PERMUTATION ? a.sample_size : 1, size = isorand_dtype_size(a.dtype);
        const uint64_t units = a.op == ISORAND_PERMUTATION && !(row.options & ISORAND_HAS_REPLICATES)
                                   ? 1
                                   : 1 + random_below(&random, 9000) / unit;
        const uint64_t cuts[4] = {0, random_below(&random, units / 2 + 1), units - random_below(&random, units / 2 + 1),
                                  units};
        a.total = units * unit;
        char *whole = filled(oracle, &a, 0, a.total);
        for (uint64_t j = 0, turn = random_below(&random, 3); j < 3; j++) {
            const uint64_t first = cuts[(j + turn) % 3] * unit, count = cuts[(j + turn) % 3 + 1] * unit - first;
            OK(isorand_set_chunk(dev, j ? 1024 + random_below(&random, 999) : 0));
            OK(isorand_set_threads(dev, 1 + (unsigned)random_below(&random, 5)));
            char *part = filled(dev, &a, first, count);
            CHECK(memcmp(part, whole + first * size, count * size) == 0, "row %zu, %" PRIu64 " from %" PRIu64, r, count,
                  first);
            free(part);
        }
        free(whole);
        tried++;
    }
    cr_assert_geq(tried, 130);
    isorand_close(dev);
    isorand_close(oracle);
}

static isorand_region random_region(uint64_t *random)
{
    isorand_region r = {.rank = random_below(random, 5)};
    for (size_t axis = 0; axis < r.rank; axis++) {
        r.whole[axis] = 1 + random_below(random, axis + 1 == r.rank && r.rank < 4 ? 300 : 6);
        r.shape[axis] = random_below(random, 3) ? 1 + random_below(random, r.whole[axis]) : r.whole[axis];
        r.corner[axis] = random_below(random, r.whole[axis] - r.shape[axis] + 1);
    }
    return r;
}

static uint64_t index_in_whole(const isorand_region *r, uint64_t j)
{
    uint64_t index = 0, step = 1;
    for (size_t axis = r->rank; axis-- > 0; j /= r->shape[axis], step *= r->whole[axis])
        index += (r->corner[axis] + j % r->shape[axis]) * step;
    return index;
}

/* Any window of a block holds those elements of the whole array. */
Test(properties, a_block_is_a_part_of_the_whole)
{
    isorand_device *dev = device_under_test(), *cpu = open_device("cpu");
    uint64_t random = 8, tried = 0;
    isorand_row row;
    for (size_t r = 0; isorand_row_at(r, &row); r++) {
        isorand_array a = random_array(&row, &random);
        const isorand_region region = random_region(&random);
        uint64_t total = 1, elements = 1;
        if (a.sample_size || isorand_supports(dev, &a) == ISORAND_EUNSUPPORTED)
            continue;
        for (size_t axis = 0; axis < region.rank; axis++)
            total *= region.whole[axis], elements *= region.shape[axis];
        const uint64_t first = r % 2 ? random_below(&random, elements) : 0, size = isorand_dtype_size(a.dtype);
        const uint64_t count = r % 3 ? elements - first : random_below(&random, elements - first + 1);
        char *whole = filled(cpu, &a, 0, total);
        a.region = &region;
        char *part = filled(dev, &a, first, count);
        for (uint64_t j = 0; j < count; j++)
            CHECK(memcmp(part + j * size, whole + index_in_whole(&region, first + j) * size, size) == 0,
                  "row %zu, element %" PRIu64, r, first + j);
        if (count > 0)
            expect_oracle(dev, &a, first, count); /* in the device's own memory */
        free(whole);
        free(part);
        tried++;
    }
    cr_assert_geq(tried, 130);
    isorand_close(dev);
    isorand_close(cpu);
}

Test(properties, the_callers_rounding_mode_changes_nothing_and_survives)
{
    const isorand_array a = {.op = ISORAND_NORMAL, .seed = 9, .normal = {0.3, 1.7}};
    isorand_device *oracle = open_device("oracle");
    float *expected = filled(oracle, &a, 0, 100000);
    fesetround(FE_UPWARD);
    isorand_device *dev = device_under_test();
    float *actual = filled(dev, &a, 0, 100000);
    volatile float one = 1, tiny = 0x1p-30f;
    cr_assert(one + tiny > 1);
    fesetround(FE_TONEAREST);
    cr_assert_arr_eq(actual, expected, 100000 * sizeof *actual);
    free(actual);
    free(expected);
    isorand_close(dev);
    isorand_close(oracle);
}

/* Where the first 23 bits of its word are zero, an f32 takes the general conversion. */
Test(properties, dense_f32_beyond_the_short_form)
{
    uint64_t i = 0;
    while (isorand_dense_head(ISORAND_DENSE_F32, isorand_v1_wide((isorand_v1){1, 0}, i)) != 0)
        i++;
    isorand_device *dev = device_under_test();
    expect_oracle(dev, &(isorand_array){.op = ISORAND_DENSE, .seed = 1}, i - 100, 300);
    isorand_close(dev);
}

/* In one replicate of 2,000, two keys agree in the 32 bits that a sort looks at first. */
Test(properties, permutations_order_keys_that_nearly_tie)
{
    enum { N = 2000, REPLICATES = 40000 };
    isorand_device *dev = device_under_test(), *cpu = open_device("cpu");
    const isorand_array order = {.op = ISORAND_PERMUTATION, .dtype = ISORAND_U32, .seed = 3, .sample_size = N};
    const isorand_array bits = {.op = ISORAND_BITS, .dtype = ISORAND_U64, .seed = 3};
    unsigned found = 0;
    for (uint64_t r = 0; r < REPLICATES && found < 4; r++) {
        uint64_t *keys = filled(cpu, &bits, (UINT64_C(1) << 62) + r * N, N);
        uint32_t *p = filled(cpu, &order, r * N, N);
        for (size_t i = 1; i < N; i++) {
            if (keys[p[i]] >> 32 == keys[p[i - 1]] >> 32) {
                expect_oracle(dev, &order, r * N, N);
                found++;
            }
        }
        free(keys);
        free(p);
    }
    cr_assert_geq(found, 4);
    isorand_close(dev);
    isorand_close(cpu);
}
