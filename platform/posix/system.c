#include "platform/system.h"

#include <dlfcn.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

void *isorand_alloc_aligned(size_t size_bytes)
{
    void *block;
    return posix_memalign(&block, ISORAND_ALIGNMENT, size_bytes ? size_bytes : 1) == 0 ? block : NULL;
}

void isorand_free_aligned(void *block)
{
    free(block);
}

void isorand_advise_huge(void *memory, size_t size_bytes)
{
#ifdef MADV_HUGEPAGE
    enum { HUGE_PAGE = 1 << 21 };
    const size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (memory && size_bytes >= skipped + HUGE_PAGE)
        madvise((char *)memory + skipped, (size_bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)memory;
    (void)size_bytes;
#endif
}

uint64_t isorand_physical_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

int64_t isorand_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

bool isorand_read_entropy(uint64_t *word)
{
    return getentropy(word, sizeof *word) == 0;
}

void *isorand_open_shared(const char *file, char *problem, size_t problem_bytes)
{
    void *shared = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!shared)
        snprintf(problem, problem_bytes, "%s", dlerror());
    return shared;
}

void *isorand_find_symbol(void *shared, const char *name)
{
    return dlsym(shared, name);
}

void isorand_close_shared(void *shared)
{
    dlclose(shared);
}

double isorand_read_real(const char *text, char **end)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}
