/* Successive calls, beyond what the recorded vectors show. */
#include <isorand/element/xoshiro.h>

#include "support.h"

static isorand_generator *opened(isorand_array start)
{
    isorand_generator *gen;
    OK(isorand_generator_open(&gen, &start));
    return gen;
}

static uint64_t next_word(isorand_generator *gen, isorand_device *dev)
{
    uint64_t word = 0;
    OK(isorand_generator_draw(gen, dev, &(isorand_array){.op = ISORAND_BITS}, 1, isorand_host_mem(&word, sizeof word)));
    return word;
}

/* cuRAND's host API makes f64 at the start only, and normals at even positions. */
static bool follows_any_call(const isorand_row *row)
{
    const bool is_bound = row->profile == ISORAND_CURAND && (row->dtype == ISORAND_F64 || row->op == ISORAND_NORMAL);
    return !is_bound && row->op != ISORAND_BROWNIAN;
}

Test(generator, the_cpu_and_the_oracle_stay_in_step_over_random_calls)
{
    isorand_device *devices[2] = {open_device("cpu"), open_device("oracle")};
    uint64_t random = 6, calls = 0;
    for (isorand_profile p = ISORAND_MLX_GLOBAL; isorand_profile_name(p); p += p == ISORAND_MLX_GLOBAL ? 3 : 1) {
        const isorand_array start = {.profile = p, .seed = 42, .card = p == ISORAND_TORCH_CUDA ? 256 : 0};
        isorand_generator *gens[2] = {opened(start), opened(start)};
        for (int turn = 0; turn < 3000; turn++) {
            isorand_row row;
            if (!isorand_row_at(random_below(&random, 256), &row) || row.profile != p || !follows_any_call(&row))
                continue;
            isorand_array call = {.profile = p, .op = row.op, .dtype = row.dtype};
            const uint64_t count = random_below(&random, turn % 2 ? 20 : 1500);
            uint64_t out[2][1500];
            OK(isorand_set_defaults(&call));
            call.integer.high = call.op == ISORAND_INTEGER ? 1 << (turn % 31) : 0;
            for (int j = 0; j < 2; j++)
                OK(isorand_generator_draw(gens[j], devices[j], &call, count, isorand_host_mem(out[j], sizeof out[j])));
            CHECK(memcmp(out[0], out[1], count * isorand_dtype_size(row.dtype)) == 0, "%s, turn %d",
                  isorand_profile_name(p), turn);
            calls++;
        }
        isorand_generator_close(gens[0]);
        isorand_generator_close(gens[1]);
    }
    cr_assert_gt(calls, 1000);
    isorand_close(devices[0]);
    isorand_close(devices[1]);
}

Test(generator, calls_continue_one_sequence)
{
    static const isorand_array arrays[] = {
        {.profile = ISORAND_CURAND_DEVICE, .op = ISORAND_NORMAL, .seed = 3, .substream = 9, .position = 1},
        {.profile = ISORAND_NUMPY, .op = ISORAND_UNIFORM, .dtype = ISORAND_F32, .seed = 3},
        {.profile = ISORAND_XOSHIRO,
         .op = ISORAND_UNIFORM,
         .dtype = ISORAND_F32,
         .seed = 3,
         .position = (UINT64_C(1) << 61) - 4},
    };
    isorand_device *dev = open_device("cpu");
    for (size_t j = 0; j < LENGTH(arrays); j++) {
        isorand_generator *gen = opened(arrays[j]);
        float *whole = filled(dev, &arrays[j], 0, 45), part[9];
        for (size_t count = 0, done = 0; count <= 9; done += count++) {
            OK(isorand_generator_draw(gen, dev, &(isorand_array){.op = arrays[j].op, .dtype = ISORAND_F32}, count,
                                      isorand_host_mem(part, sizeof part)));
            cr_assert_arr_eq(part, whole + done, count * sizeof *part);
        }
        free(whole);
        isorand_generator_close(gen);
    }
    isorand_close(dev);
}

Test(generator, far_skips)
{
    /* Blackman and Vigna's published jump of 2^128, applied to the state 1, 2, 3, 4. */
    static const uint64_t jump[4] = {0x180ec6d33cfd0aba, 0xd5a61266f0c9392c, 0xa9582618e03fc9aa, 0x39abdc4529b1661c};
    const isorand_array start = {.profile = ISORAND_XOSHIRO, .flags = ISORAND_USE_STATE, .state = {1, 2, 3, 4}};
    isorand_xoshiro expected =
        isorand_xoshiro_jump((isorand_xoshiro){{1, 2, 3, 4}}, (isorand_jump){{jump[0], jump[1], jump[2], jump[3]}});
    isorand_device *dev = open_device("cpu");
    isorand_generator *gen = opened(start), *copy;
    OK(isorand_generator_copy(&copy, gen));
    OK(isorand_generator_skip(gen, (uint64_t[]){0, 0, 1, 0}));
    cr_assert_eq(next_word(gen, dev), isorand_xoshiro_next(&expected));

    /* The period is 2^256 - 1. */
    OK(isorand_generator_skip(copy, (uint64_t[]){UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}));
    isorand_array now;
    isorand_generator_tell(copy, &now);
    cr_assert_arr_eq(now.state, start.state, sizeof now.state);
    isorand_generator_close(gen);
    isorand_generator_close(copy);

    /* NumPy 2.5: Philox(42).jumped().random_raw(3)[2] */
    gen = opened((isorand_array){.profile = ISORAND_NUMPY, .seed = 42});
    OK(isorand_generator_skip(gen, (uint64_t[]){2, 0, 4, 0}));
    cr_assert_eq(next_word(gen, dev), 5542365866194672767u);
    isorand_generator_close(gen);

    /* The same after three f32, which leave a held half word and part of a block: jumped().random(dtype=float32) */
    const isorand_array uniform = {.op = ISORAND_UNIFORM, .dtype = ISORAND_F32};
    float x[3];
    gen = opened((isorand_array){.profile = ISORAND_NUMPY, .seed = 42});
    OK(isorand_generator_draw(gen, dev, &uniform, 3, isorand_host_mem(x, sizeof x)));
    OK(isorand_generator_skip(gen, (uint64_t[]){0, 0, 4, 0}));
    OK(isorand_generator_draw(gen, dev, &uniform, 1, isorand_host_mem(x, sizeof x)));
    cr_assert_eq(x[0], 0x1.a6f9060000000p-1f);
    isorand_generator_close(gen);
    isorand_close(dev);
}

Test(generator, a_shuffle_is_a_copy_in_the_order_of_the_permutation)
{
    const isorand_array order = {.profile = ISORAND_XOSHIRO, .op = ISORAND_PERMUTATION, .seed = 8, .sample_size = 7};
    const char days[7][4] = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
    char shuffled[7][4];
    isorand_device *dev = open_device("cpu");
    isorand_generator *gen = opened(order);
    int64_t *p = filled(dev, &order, 0, 7);
    REFUSED(isorand_generator_shuffle(gen, dev, shuffled, shuffled[3], 4, 4), ISORAND_EINVAL, "overlap");
    OK(isorand_generator_shuffle(gen, dev, days, shuffled, 7, 4));
    for (int i = 0; i < 7; i++)
        cr_assert_str_eq(shuffled[i], days[p[i]]);
    free(p);
    isorand_generator_close(gen);
    isorand_close(dev);
}

Test(generator, refusals_leave_it_where_it_was)
{
    isorand_device *dev = open_device("cpu");
    isorand_generator *gen;
    isorand_array now;
    double out[2];
    const isorand_mem mem = isorand_host_mem(out, sizeof out);
    REFUSED(isorand_generator_open(&gen, &(isorand_array){.profile = ISORAND_JAX, .position = 1}), ISORAND_EINVAL,
            "has no position");
    REFUSED(isorand_generator_open(&gen, &(isorand_array){.profile = ISORAND_TORCH_CUDA}), ISORAND_EINVAL,
            "needs the card");
    gen = opened((isorand_array){.profile = ISORAND_CURAND});
    REFUSED(isorand_generator_draw(gen, dev, &(isorand_array){.seed = 1}, 1, mem), ISORAND_EINVAL, "its own");
    REFUSED(isorand_generator_draw(gen, dev, &(isorand_array){.op = ISORAND_BITS}, 5, mem), ISORAND_EINVAL,
            "too small");
    REFUSED(isorand_generator_skip(gen, (uint64_t[]){0, 1, 0, 0}), ISORAND_EINVAL, "past its last position");
    isorand_generator_tell(gen, &now);
    cr_assert_eq(now.position, 0);
    OK(isorand_generator_draw(gen, dev, &(isorand_array){.op = ISORAND_UNIFORM, .dtype = ISORAND_F64}, 2, mem));
    REFUSED(isorand_generator_draw(gen, dev, &(isorand_array){.op = ISORAND_BITS}, 1, mem), ISORAND_EINVAL,
            "last call");
    isorand_generator_close(gen);
    isorand_close(dev);
}

Test(generator, windows_and_a_restored_state_give_the_whole_calls)
{
    isorand_device *devices[2] = {open_device("cpu"), open_device("oracle")};
    uint64_t random = 7, calls = 0;
    for (isorand_profile p = ISORAND_V1; isorand_profile_name(p); p++) {
        const isorand_array start = {.profile = p, .seed = 42, .card = p == ISORAND_TORCH_CUDA ? 256 : 0};
        isorand_generator *whole = opened(start), *parts = opened(start);
        for (int turn = 0; turn < 3000; turn++) {
            isorand_row row;
            if (!isorand_row_at(random_below(&random, 256), &row) || row.profile != p || !follows_any_call(&row))
                continue;
            const uint64_t total = 1 + random_below(&random, turn % 2 ? 20 : 300), size = isorand_dtype_size(row.dtype);
            isorand_array call = {.profile = p, .op = row.op, .dtype = row.dtype, .total = total};
            uint64_t expected[300], actual[300];
            OK(isorand_set_defaults(&call));
            call.integer.high = call.op == ISORAND_INTEGER ? 1000 : 0;
            call.sample_size = call.op == ISORAND_BOOTSTRAP ? 7 : 0;
            OK(isorand_generator_draw(whole, devices[0], &call, total, isorand_host_mem(expected, sizeof expected)));
            for (uint64_t first = 0, count; first < total; first += count) {
                count = call.op == ISORAND_PERMUTATION ? total : 1 + random_below(&random, total - first);
                OK(isorand_generator_window(parts, devices[turn / 2 % 2], &call, first, count,
                                            isorand_host_mem((char *)actual + first * size, count * size)));
            }
            CHECK(memcmp(expected, actual, total * size) == 0, "%s, turn %d", isorand_profile_name(p), turn);
            isorand_generator_state state;
            isorand_generator_save(parts, &state);
            isorand_generator_close(parts);
            OK(isorand_generator_restore(&parts, &state));
            calls++;
        }
        isorand_generator_close(whole);
        isorand_generator_close(parts);
    }
    cr_assert_gt(calls, 1000);
    isorand_close(devices[0]);
    isorand_close(devices[1]);
}
