#include "harness.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

_Thread_local char doing[256];

void give_up(const char *file, int line, const char *condition)
{
    fflush(stdout);
    fprintf(stderr, "%s:%d: expected %s\n  in: %s\n  last error: %s\n", file, line, condition, doing,
            isorand_last_error());
    _exit(1);
}

isorand_device *open_device(const char *name)
{
    isorand_device *dev;
    OK(isorand_open(&dev, name));
    OK(isorand_set_threads(dev, 3));
    return dev;
}

bool is_gpu(const char *name)
{
    return strncmp(name, "cuda", 4) == 0 || strncmp(name, "opencl", 6) == 0;
}

driver_controls *controls_of(const char *name)
{
    if (!is_gpu(name))
        return NULL;
    driver_controls *controls =
        dlsym(dlopen(name[0] == 'c' ? "libcuda.so.1" : "libOpenCL.so.1", RTLD_NOW), "test_driver");
    EXPECT(controls);
    return controls;
}

void *map_pages(size_t size_bytes)
{
    void *pages = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(pages != MAP_FAILED);
    return pages;
}

void unmap_pages(void *pages, size_t size_bytes)
{
    EXPECT(munmap(pages, size_bytes) == 0);
}

void mix(uint64_t *digest, const void *bytes, size_t size_bytes)
{
    for (size_t at = 0; at < size_bytes; at += sizeof *digest) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size_bytes - at < sizeof word ? size_bytes - at : sizeof word);
        *digest ^= word;
        *digest = isorand_splitmix64(digest);
    }
}
