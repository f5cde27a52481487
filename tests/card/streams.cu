/* What only a real card can show: order on a caller's stream, graph capture, refused pointers, and the largest sizes.
 */
#include <initializer_list>
#include <isorand/isorand.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                                              \
    if (!(condition)) {                                                                                                \
        printf("line %d: %s is false; %s\n", __LINE__, #condition, isorand_last_error());                              \
        exit(1);                                                                                                       \
    }

static __global__ void spoil_slowly(unsigned *x)
{
    for (const long long start = clock64(); clock64() - start < 100000000;)
        ;
    x[0] = 0xffffffff;
}

static bool matches(isorand_device *dev, const isorand_array *array, uint64_t first, uint64_t count, isorand_mem mem)
{
    isorand_diff diff;
    return isorand_check(dev, array, first, count, mem, &diff) == ISORAND_OK && diff.mismatches == 0;
}

static void on_stream_and_in_graph(isorand_device *dev, const isorand_array *array, uint64_t count, isorand_mem mem)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    EXPECT(!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) && !isorand_set_cuda_stream(dev, stream));
    spoil_slowly<<<1, 1, 0, stream>>>((unsigned *)mem.handle);
    EXPECT(!isorand_fill(dev, array, 0, count, mem) && !cudaDeviceSynchronize() && matches(dev, array, 0, count, mem));

    EXPECT(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) && !isorand_fill(dev, array, 0, count, mem));
    EXPECT(!cudaStreamEndCapture(stream, &graph) && !cudaGraphInstantiate(&runnable, graph, 0));
    for (int replay = 0; replay < 2; replay++) {
        EXPECT(!cudaMemsetAsync(mem.handle, 0xff, 8 * count, stream) && !matches(dev, array, 0, count, mem));
        EXPECT(!cudaGraphLaunch(runnable, stream) && matches(dev, array, 0, count, mem));
    }
    EXPECT(!isorand_set_cuda_stream(dev, NULL));
}

/* The CPU path stands in for the oracle, whose sort would take minutes. */
static void long_permutation(isorand_device *dev, isorand_array array, isorand_mem mem)
{
    isorand_device *cpu;
    array.sample_size = 100000000;
    mem.size_bytes = 8 * array.sample_size;
    char *expected = (char *)malloc(2 * mem.size_bytes), *actual = expected + mem.size_bytes;
    EXPECT(!isorand_open(&cpu, "cpu") &&
           !isorand_fill(cpu, &array, 0, array.sample_size, isorand_host_mem(expected, mem.size_bytes)));
    EXPECT(!isorand_fill(dev, &array, 0, array.sample_size, mem) && !isorand_read(dev, mem, actual));
    EXPECT(memcmp(expected, actual, mem.size_bytes) == 0);
    isorand_close(cpu);
    free(expected);
}

/* More than 2^32 elements, checked around every multiple of 2^22, which takes in each launch's edges. */
static void long_fill(isorand_device *dev, isorand_mem mem)
{
    isorand_array coins = {};
    coins.op = ISORAND_BERNOULLI;
    coins.bernoulli.p = 0.5;
    EXPECT(!isorand_fill(dev, &coins, 3, mem.size_bytes, mem));
    for (uint64_t edge = 1 << 22; edge < mem.size_bytes; edge += 1 << 22) {
        const isorand_mem around = {mem.space, mem.handle, edge - 64, 128};
        EXPECT(matches(dev, &coins, 3 + around.offset_bytes, 128, around));
    }
}

int main(int argc, char **argv)
{
    isorand_device *dev;
    isorand_mem mem;
    isorand_array noise = {}, order = {};
    noise.op = ISORAND_NORMAL;
    noise.normal.std = 1;
    order.op = ISORAND_PERMUTATION;
    order.sample_size = 100003;
    EXPECT(argc == 2 && !isorand_open(&dev, argv[1]) && !isorand_alloc(dev, (size_t)4100 << 20, &mem));
    long_fill(dev, mem);
    for (isorand_profile profile : {ISORAND_V1, ISORAND_MLX, ISORAND_JAX}) {
        order.profile = profile;
        long_permutation(dev, order, mem);
    }
    if (mem.space == ISORAND_CUDA) {
        isorand_device *any;
        float on_host[4];
        EXPECT(!isorand_open(&any, "auto"));
        on_stream_and_in_graph(dev, &noise, 100003, mem);
        on_stream_and_in_graph(dev, &order, 100003, mem);
        on_stream_and_in_graph(any, &noise, 100003, mem);
        EXPECT(isorand_fill(dev, &noise, 0, 4, isorand_cuda_mem(on_host, sizeof on_host)) == ISORAND_EINVAL);
        mem.offset_bytes = 4;
        EXPECT(isorand_fill(dev, &noise, 0, 4, mem) == ISORAND_EINVAL);
        isorand_close(any);
    }
    isorand_free(dev, mem);
    isorand_close(dev);
    puts("all as expected");
    return 0;
}
