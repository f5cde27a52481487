/* The table of rows, refusals, and the host's devices. */
#include <math.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

Test(api, bad_requests_name_their_cause_and_write_nothing)
{
    const uint64_t top = UINT64_MAX;
    const struct {
        isorand_array array;
        uint64_t first, count;
        const char *words;
    } cases[] = {
        {{.profile = 99}, 0, 1, "profile 99"},
        {{.reserved = {1}}, 0, 1, "reserved"},
        {{.flags = 1 << 9}, 0, 1, "reserved"},
        {{.dtype = ISORAND_F32}, 0, 1, "use one of u32, u64"},
        {{.profile = ISORAND_NUMPY, .op = ISORAND_NORMAL}, 0, 1, "has no normal; it has bits, uniform"},
        {{.substream = UINT64_C(1) << 56}, 0, 1, "72057594037927935"},
        {{.profile = ISORAND_PHILOX, .substream = 1}, 0, 1, "no substream"},
        {{.position = 1}, 0, 1, "no position"},
        {{.card = 256}, 0, 1, "no card"},
        {{.state = {1}}, 0, 1, "ISORAND_USE_STATE"},
        {{.flags = ISORAND_VIA_F32}, 0, 1, "via-f32"},
        {{.normal = {0, 1}}, 0, 1, "no mean or std"},
        {{.op = ISORAND_UNIFORM}, 0, 1, "low 0 must be below high 0"},
        {{.op = ISORAND_UNIFORM, .uniform = {NAN, 1}}, 0, 1, "low nan"},
        {{.op = ISORAND_UNIFORM, .dtype = ISORAND_F16, .uniform = {0, NAN}}, 0, 1, "high nan"},
        {{.op = ISORAND_UNIFORM, .dtype = ISORAND_F16, .uniform = {0, 70000}}, 0, 1, "finite in f16"},
        {{.op = ISORAND_UNIFORM, .dtype = ISORAND_BF16, .uniform = {1, 1.001}}, 0, 1, "after rounding to bf16"},
        {{.op = ISORAND_UNIFORM, .uniform = {-3e38, 3e38}}, 0, 1, "too far apart"},
        {{.profile = ISORAND_NUMPY, .op = ISORAND_UNIFORM, .uniform = {0, 2}}, 0, 1, "no low or high"},
        {{.profile = ISORAND_JAX, .op = ISORAND_UNIFORM, .uniform = {0, 1e-35}}, 0, 1, "flush"},
        {{.op = ISORAND_NORMAL, .normal = {0, -1}}, 0, 1, "std -1"},
        {{.op = ISORAND_NORMAL, .normal = {INFINITY, 1}}, 0, 1, "mean inf"},
        {{.profile = ISORAND_JAX, .op = ISORAND_NORMAL, .normal = {0, 2}}, 0, 1, "no mean or std"},
        {{.profile = ISORAND_MLX, .op = ISORAND_NORMAL, .dtype = ISORAND_F16, .normal = {0, 60000}},
         0,
         1,
         "too large for mlx"},
        {{.op = ISORAND_INTEGER, .integer = {5, 5}}, 0, 1, "low 5 must be below high 5"},
        {{.op = ISORAND_INTEGER, .dtype = ISORAND_U32, .integer = {-1, 5}}, 0, 1, "do not fit u32"},
        {{.profile = ISORAND_PHILOX, .op = ISORAND_INTEGER, .integer = {0, 4294967297}}, 0, 1, "4294967296"},
        {{.profile = ISORAND_MLX, .op = ISORAND_INTEGER, .integer = {2147483000, 2147483647}}, 0, 1, "past i32"},
        {{.profile = ISORAND_JAX, .op = ISORAND_INTEGER, .integer = {0, 2147483649}}, 0, 1, "do not fit i32; use i64"},
        {{.profile = ISORAND_TORCH_CPU, .op = ISORAND_INTEGER, .integer = {5, 5}}, 0, 1, "must be below"},
        {{.profile = ISORAND_TORCH_CPU, .op = ISORAND_UNIFORM, .uniform = {2, 1}}, 0, 1, "must not be above"},
        {{.profile = ISORAND_TORCH_CPU, .op = ISORAND_PERMUTATION, .sample_size = (1 << 27) + 1}, 0, 0, "134217728"},
        {{.profile = ISORAND_A1111, .op = ISORAND_NORMAL}, UINT32_MAX, 2, "pass the end"},
        {{.profile = ISORAND_CURAND, .op = ISORAND_NORMAL, .position = 1}, 0, 2, "even positions"},
        {{.op = ISORAND_NORMAL, .normal = {1e9, 1}},
         0,
         1,
         "f32 cannot hold the spread of std 1 at mean 1e+09, where its values lie 64 apart"},
        {{.op = ISORAND_NORMAL, .dtype = ISORAND_F64, .normal = {-1e17, 1}}, 0, 1, "16 apart"},
        {{.op = ISORAND_NORMAL, .dtype = ISORAND_F16, .normal = {0, 1e-9}}, 0, 1, "cannot hold the spread"},
        {{.op = ISORAND_NORMAL, .dtype = ISORAND_F16, .normal = {0, 20000}}, 0, 1, "would be infinite"},
        {{.op = ISORAND_UNIFORM, .uniform = {1e9, 1e9 + 64}}, 0, 1, "cannot hold the spread"},
        {{.op = ISORAND_UNIFORM, .uniform = {-1e9 - 100, -1e9}}, 0, 1, "cannot hold the spread"},
        {{.op = ISORAND_BROWNIAN, .brownian = {0, 32769}}, 0, 1, "from -32768 to 32768"},
        {{.op = ISORAND_BROWNIAN, .brownian = {NAN, 1}}, 0, 1, "start nan"},
        {{.brownian = {0, 1}}, 0, 1, "no start or end"},
        {{.region = &(isorand_region){1, {3}, {5}, {3}}}, 0, 1, "on axis 0, 3 elements from 3 do not fit in 5"},
        {{.region = &(isorand_region){1, {3}, {5}, {2}}}, 1, 3, "a block of 3"},
        {{.region = &(isorand_region){1, {3}, {5}, {2}}, .total = 3}, 0, 3, "the total is 3"},
        {{.region = &(isorand_region){2, {1, 1}, {top, 2}, {0}}}, 0, 1, "2^64 elements"},
        {{.region = &(isorand_region){.rank = 33}}, 0, 1, "at most 32 axes"},
        {{.op = ISORAND_BOOTSTRAP, .sample_size = 3, .region = &(isorand_region){0}}, 0, 1, "no blocks"},
        {{.op = ISORAND_BERNOULLI, .bernoulli = {1.5}}, 0, 1, "p 1.5"},
        {{.op = ISORAND_BERNOULLI, .bernoulli = {NAN}}, 0, 1, "p nan"},
        {{.op = ISORAND_BITS}, top, 2, "pass the end"},
        {{.dtype = ISORAND_U64}, top / 2, 2, "9223372036854775807"},
        {{.op = ISORAND_INTEGER, .integer = {0, INT64_MAX}}, top / 2, 2, "pass the end"},
        {{.total = 5}, 4, 2, "total of 5"},
        {{.profile = ISORAND_MLX}, 1, 1, "needs the total"},
        {{.profile = ISORAND_MLX, .total = UINT32_MAX}, 0, 1, "too long"},
        {{.op = ISORAND_BOOTSTRAP}, 0, 1, "needs a sample size"},
        {{.op = ISORAND_BOOTSTRAP, .sample_size = 4294967297}, 0, 1, "4294967296"},
        {{.op = ISORAND_BOOTSTRAP, .sample_size = 3}, top / 2 - 1, 1, "pass the end"},
        {{.op = ISORAND_PERMUTATION, .sample_size = 3}, 1, 3, "whole permutations"},
        {{.profile = ISORAND_JAX, .op = ISORAND_PERMUTATION, .sample_size = 3}, 3, 3, "no replicate but the first"},
        {{.profile = ISORAND_CURAND, .op = ISORAND_UNIFORM, .dtype = ISORAND_F64, .position = 2},
         0,
         1,
         "position 0 only"},
        {{.profile = ISORAND_CURAND_DEVICE, .position = top}, 0, 2, "pass the end"},
        {{.profile = ISORAND_TORCH_CUDA, .op = ISORAND_NORMAL}, 0, 1, "needs the card"},
        {{.profile = ISORAND_TORCH_CUDA, .op = ISORAND_NORMAL, .card = 1000}, 0, 1, "multiple of 256"},
        {{.profile = ISORAND_TORCH_CUDA, .op = ISORAND_NORMAL, .card = 256, .position = 2}, 0, 1, "multiples of 4"},
        {{.profile = ISORAND_TORCH_CUDA, .op = ISORAND_NORMAL, .card = 256}, 1 << 29, 1, "536870911"},
        {{.profile = ISORAND_TORCH_CPU, .op = ISORAND_NORMAL}, 1, 1, "needs the total"},
        {{.profile = ISORAND_TORCH_CPU, .op = ISORAND_NORMAL, .position = top}, 0, 1, "past torch-cpu's last"},
        {{.profile = ISORAND_XOSHIRO, .flags = ISORAND_USE_STATE}, 0, 1, "not all zero"},
        {{.op = ISORAND_BITS}, 0, 17, "64 bytes is too small for 17"},
        {{.op = ISORAND_BITS}, 0, top, "too small"},
    };
    isorand_device *dev = open_device("cpu");
    uint64_t out[8] = {0};
    for (size_t j = 0; j < LENGTH(cases); j++)
        REFUSED(isorand_fill(dev, &cases[j].array, cases[j].first, cases[j].count, isorand_host_mem(out, sizeof out)),
                ISORAND_EINVAL, cases[j].words);
    const isorand_array bits = {.op = ISORAND_BITS};
    REFUSED(isorand_fill(dev, &bits, 0, 1, isorand_host_mem((char *)out + 1, 8)), ISORAND_EINVAL, "not aligned");
    REFUSED(isorand_fill(dev, &bits, 0, 1, isorand_host_mem(NULL, 8)), ISORAND_EINVAL, "NULL");
    REFUSED(isorand_fill(dev, &bits, 0, 1, isorand_cuda_mem(out, 8)), ISORAND_EINVAL, "cannot reach CUDA memory");
    REFUSED(isorand_fill(NULL, &bits, 0, 1, isorand_host_mem(out, 8)), ISORAND_EINVAL, "NULL");
    REFUSED(isorand_fill(dev, NULL, 0, 1, isorand_host_mem(out, 8)), ISORAND_EINVAL, "NULL");
    REFUSED(isorand_set_cuda_stream(dev, NULL), ISORAND_EINVAL, "no CUDA stream");
    OK(isorand_fill(dev, &bits, 0, 0, isorand_host_mem(NULL, 0)));
    cr_assert_arr_eq(out, (uint64_t[8]){0}, sizeof out);
    isorand_close(dev);
}

Test(api, names)
{
    isorand_device *dev;
    isorand_dtype dtype;
    uint64_t threads;
    REFUSED(isorand_open(&dev, "gpu"), ISORAND_EINVAL, "unknown device 'gpu'; use one of");
    REFUSED(isorand_open(&dev, "cuda:-1"), ISORAND_EINVAL, "unknown device");
    REFUSED(isorand_open(&dev, "cpu:"), ISORAND_EINVAL, "unknown device");
    REFUSED(isorand_open(&dev, "opencl:99"), ISORAND_ENODEV, "opencl:99 is missing");
    REFUSED(isorand_parse_dtype("f8", &dtype), ISORAND_EINVAL, "bf16");
    REFUSED(isorand_card_threads("H100", &threads), ISORAND_EINVAL, "H100 PCIe, RTX 5090, H100 SXM");
    static const char *const unknown[] = {"RTX 3090 Ti", "RTX 4090 Laptop GPU", "NVIDIA A100-SXM4-80GB MIG 1g.10gb",
                                          "Tesla", ""};
    for (size_t j = 0; j < LENGTH(unknown); j++)
        REFUSED(isorand_card_threads(unknown[j], &threads), ISORAND_EINVAL, "unknown card");
    static const struct {
        const char *name;
        uint64_t threads;
    } reported[] = {{"Tesla T4", 40960},
                    {"NVIDIA TITAN RTX", 73728},
                    {"NVIDIA RTX A4000", 73728},
                    {"Tesla V100-PCIE-32GB", 163840},
                    {"NVIDIA A100 80GB PCIe", 221184},
                    {"nvidia h100 80gb hbm3", 270336},
                    {"NVIDIA H100 PCIe", 233472},
                    {"NVIDIA GB300", 311296}};
    for (size_t j = 0; j < LENGTH(reported); j++)
        cr_assert(isorand_card_threads(reported[j].name, &threads) == ISORAND_OK && threads == reported[j].threads,
                  "%s", reported[j].name);
    static const char *const spellings[] = {"RTX 4090", "rtx4090", "4090", "NVIDIA GeForce RTX 4090", "196608"};
    for (size_t j = 0; j < LENGTH(spellings); j++)
        cr_assert(isorand_card_threads(spellings[j], &threads) == ISORAND_OK && threads == 196608, "%s", spellings[j]);
}

Test(api, check_finds_and_counts_wrong_elements)
{
    enum { COUNT = 1200000 };
    isorand_device *dev = open_device("cpu");
    const isorand_array a = {.op = ISORAND_BITS, .seed = 1};
    uint32_t *out = filled(dev, &a, 10, COUNT);
    const uint32_t right = out[77];
    isorand_diff diff;
    out[77] ^= 4;
    out[COUNT - 1] ^= 1;
    OK(isorand_check(dev, &a, 10, COUNT, isorand_host_mem(out, COUNT * sizeof *out), &diff));
    cr_assert(diff.mismatches == 2 && diff.first_index == 87 && diff.expected_bits == right &&
              diff.actual_bits == (right ^ 4));
    free(out);
    isorand_close(dev);
}

Test(api, mlx_offers_both_half_normals_and_an_absent_loc)
{
    enum { COUNT = 10000 };
    isorand_device *dev = open_device("cpu");
    isorand_array a = {.profile = ISORAND_MLX, .op = ISORAND_NORMAL, .normal = {0, 1}};
    uint32_t *single = filled(dev, &a, 0, COUNT);
    a.dtype = ISORAND_BF16;
    uint16_t *native = filled(dev, &a, 0, COUNT);
    a.flags = ISORAND_VIA_F32;
    uint16_t *cast = filled(dev, &a, 0, COUNT);
    OK(isorand_set_defaults(&a));
    a.normal.std = 0;
    uint16_t *zeros = filled(dev, &a, 0, COUNT);
    unsigned differing = 0;
    for (size_t i = 0; i < COUNT; i++) {
        CHECK(cast[i] == (single[i] + 0x7fff + (single[i] >> 16 & 1)) >> 16 && zeros[i] == (cast[i] & 0x8000),
              "element %zu", i);
        differing += cast[i] != native[i];
    }
    cr_assert_gt(differing, COUNT / 5);
    free(single), free(native), free(cast), free(zeros);
    isorand_close(dev);
}

static void *fill_repeatedly(void *dev)
{
    isorand_array a = {.op = ISORAND_UNIFORM, .seed = (uintptr_t)&a, .uniform = {0, 1}};
    for (int turn = 0; turn < 20; turn++) {
        a.profile = turn % 2 ? ISORAND_V1 : ISORAND_TORCH_CPU;
        expect_oracle(dev, &a, 0, 70000);
    }
    return NULL;
}

Test(api, threads_share_a_handle_and_a_forked_child_still_has_one)
{
    isorand_device *dev = open_device("auto");
    pthread_t threads[3];
    OK(isorand_set_threads(dev, 3));
    for (size_t j = 0; j < LENGTH(threads); j++)
        pthread_create(&threads[j], NULL, fill_repeatedly, dev);
    for (size_t j = 0; j < LENGTH(threads); j++)
        pthread_join(threads[j], NULL);
    enum { COUNT = 200000 };
    const isorand_array a = {.op = ISORAND_BITS};
    uint32_t *before = filled(dev, &a, 0, COUNT);
    int status;
    if (fork() == 0)
        _exit(memcmp(before, filled(dev, &a, 0, COUNT), COUNT * sizeof *before) != 0);
    cr_assert(wait(&status) > 0 && status == 0);
    free(before);
    isorand_close(dev);
}
