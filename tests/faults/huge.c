/* huge DEVICE: one call fills more than 2^32 elements. The CPU and OpenCL make every one, in host memory that is mostly
 * the same few pages mapped again and again. The CUDA stand-in fills its own, and runs the start of each launch. */
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"

#define COUNT ((UINT64_C(1) << 32) + 5000003)
enum { SLAB = 16 << 20, LAUNCH = 1 << 22 /* on the stand-in */, WINDOW = 4096, GUARD = 64 };

static void expect_oracle(isorand_device *dev, const isorand_array *array, isorand_mem mem, uint64_t first,
                          uint64_t count)
{
    isorand_diff diff;
    snprintf(doing, sizeof doing, "%s from %" PRIu64, isorand_profile_name(array->profile), first);
    mem.offset_bytes = first;
    mem.size_bytes = count;
    EXPECT(isorand_check(dev, array, first, count, mem, &diff) == ISORAND_OK && diff.mismatches == 0);
}

/* The slabs at the start, and on both sides of 2^31 and 2^32, are memory of their own. */
static void fill_host(isorand_device *dev, const isorand_array *array)
{
    const uint64_t half = UINT64_C(1) << 31, size_bytes = 2 * half + SLAB;
    char *out = map_pages(size_bytes);
    const int repeated = memfd_create("slab", 0);
    EXPECT(repeated >= 0 && ftruncate(repeated, SLAB) == 0);
    for (uint64_t at = 0; at < size_bytes; at += SLAB)
        if (at % half != 0 && (at + SLAB) % half != 0)
            EXPECT(mmap(out + at, SLAB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, repeated, 0) !=
                   MAP_FAILED);
    const isorand_mem mem = isorand_host_mem(out, COUNT);
    OK(isorand_fill(dev, array, 0, COUNT, mem));
    expect_oracle(dev, array, mem, 0, WINDOW);
    expect_oracle(dev, array, mem, half - WINDOW, 2 * WINDOW);
    expect_oracle(dev, array, mem, 2 * half - WINDOW, 2 * WINDOW);
    expect_oracle(dev, array, mem, COUNT - WINDOW, WINDOW);
    EXPECT(memcmp(out + COUNT, (char[GUARD]){0}, GUARD) == 0);
    unmap_pages(out, size_bytes);
    close(repeated);
}

static void fill_stand_in(isorand_device *dev, const isorand_array *array)
{
    isorand_mem mem;
    OK(isorand_alloc(dev, COUNT, &mem));
    OK(isorand_fill(dev, array, 0, COUNT, mem));
    for (uint64_t first = 0; first < COUNT; first += LAUNCH)
        expect_oracle(dev, array, mem, first, 256);
    isorand_free(dev, mem);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    const isorand_array strided = {ISORAND_MLX, ISORAND_BITS, ISORAND_U8, .seed = 1, .total = COUNT};
    const isorand_array consecutive = {.op = ISORAND_BERNOULLI, .bernoulli = {0.5}};
    const bool on_stand_in = strcmp(argv[1], "cuda") == 0;
    if (on_stand_in) {
        driver_controls *driver = controls_of("cuda");
        driver->memory_bytes = driver->free_bytes = 2 * COUNT;
        driver->first_group_only = true;
    }
    isorand_device *dev = open_device(argv[1]);
    if (on_stand_in)
        fill_stand_in(dev, &consecutive);
    else
        fill_host(dev, &strided);
    if (!is_gpu(argv[1]))
        fill_host(dev, &consecutive);
    isorand_close(dev);
    return 0;
}
