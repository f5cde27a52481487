#include "arena.h"

#include <stdlib.h>

/* Small items share a block, except under ASan, which can guard only whole allocations. */
#ifdef __SANITIZE_ADDRESS__
enum { SHARED_BLOCK_BYTES = 0 };
#else
enum { SHARED_BLOCK_BYTES = 8192 };
#endif
enum { CACHE_LINE = 64, SMALL_ALIGNMENT = 16 };

static char *add_block(arena *memory, size_t size_bytes)
{
    void **block = calloc(1, size_bytes + CACHE_LINE);
    if (!block)
        return NULL;
    isorand_advise_huge(block, size_bytes);
    *block = memory->blocks;
    memory->blocks = block;
    return (char *)block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
}

static char *cut(arena *memory, size_t size_bytes)
{
    const size_t alignment = size_bytes < CACHE_LINE ? SMALL_ALIGNMENT : CACHE_LINE;
    size_t skipped = (0 - (uintptr_t)memory->free_bytes) % alignment;
    if (skipped + size_bytes >= memory->free_count) {
        if (4 * size_bytes >= SHARED_BLOCK_BYTES)
            return add_block(memory, size_bytes);
        char *block = add_block(memory, SHARED_BLOCK_BYTES);
        if (!block)
            return NULL;
        memory->free_bytes = block;
        memory->free_count = SHARED_BLOCK_BYTES;
        skipped = 0;
    }
    memory->free_count -= skipped + size_bytes;
    memory->free_bytes += skipped + size_bytes;
    return memory->free_bytes - size_bytes;
}

void *isorand_arena_alloc(arena *memory, uint64_t count, size_t size_bytes)
{
    void *items = count < SIZE_MAX / 8 / size_bytes ? cut(memory, count * size_bytes) : NULL;
    if (!items)
        isorand_set_error("out of memory for %" PRIu64 " items of %zu bytes", count, size_bytes);
    return items;
}

void isorand_arena_release(arena *memory)
{
    for (void **block = memory->blocks, **next; block; block = next) {
        next = *block;
        free(block);
    }
    *memory = (arena){NULL, NULL, 0};
}

void isorand_arena_adopt(arena *memory, arena *other)
{
    void **last = &other->blocks;
    while (*last)
        last = *last;
    *last = memory->blocks;
    memory->blocks = other->blocks;
    *other = (arena){NULL, NULL, 0};
}
