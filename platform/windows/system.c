#include "platform/system.h"

#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#ifndef _UCRT
#error "isorand needs the Universal C Runtime, since msvcrt.dll misreads numbers; see docs/porting.md"
#endif

void *isorand_alloc_aligned(size_t size_bytes)
{
    return _aligned_malloc(size_bytes ? size_bytes : 1, ISORAND_ALIGNMENT);
}

void isorand_free_aligned(void *block)
{
    _aligned_free(block);
}

void isorand_advise_huge(void *memory, size_t size_bytes)
{
    (void)memory; /* large pages need a privilege that ordinary users lack */
    (void)size_bytes;
}

uint64_t isorand_physical_memory_bytes(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : UINT64_MAX;
}

int64_t isorand_nanoseconds(void)
{
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return ticks.QuadPart / per_second.QuadPart * 1000000000 +
           ticks.QuadPart % per_second.QuadPart * 1000000000 / per_second.QuadPart;
}

bool isorand_read_entropy(uint64_t *word)
{
    unsigned high, low;
    if (rand_s(&high) != 0 || rand_s(&low) != 0)
        return false;
    *word = (uint64_t)high << 32 | low;
    return true;
}

/* It looks beside the program and in the system's folder, and never in the current folder, which may hold anything. */
void *isorand_open_shared(const char *file, char *problem, size_t problem_bytes)
{
    HMODULE shared = LoadLibraryExA(file, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    const DWORD error = GetLastError();
    if (!shared)
        snprintf(problem, problem_bytes, "%s %s (Windows error %lu)", file,
                 error == ERROR_MOD_NOT_FOUND ? "was not found" : "could not be loaded", error);
    return shared;
}

void *isorand_find_symbol(void *shared, const char *name)
{
    return (void *)GetProcAddress(shared, name);
}

void isorand_close_shared(void *shared)
{
    FreeLibrary(shared);
}

double isorand_read_real(const char *text, char **end)
{
    const _locale_t plain = _create_locale(LC_ALL, "C");
    const double value = _strtod_l(text, end, plain);
    _free_locale(plain);
    return value;
}
