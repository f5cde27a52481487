/* Memory that is released all at once. */
#ifndef ISORAND_CORE_STATS_ARENA_H
#define ISORAND_CORE_STATS_ARENA_H

#include "backend/request.h"

/* All zero is an empty arena. */
typedef struct {
    void *blocks;
    char *free_bytes;
    size_t free_count;
} arena;

/* Zeroed memory, on a cache line of its own from 64 bytes up; NULL, with the error set, if there is none. */
void *isorand_arena_alloc(arena *memory, uint64_t count, size_t size_bytes);
void isorand_arena_release(arena *memory);
/* Makes what `other` holds last as long as `memory`. */
void isorand_arena_adopt(arena *memory, arena *other);

/* Points `pointer` at `count` items, or returns from the caller. */
#define ARENA_ALLOC(memory, pointer, count)                                                                            \
    do {                                                                                                               \
        if (!((pointer) = isorand_arena_alloc(memory, count, sizeof *(pointer))))                                      \
            return ISORAND_ENOMEM;                                                                                     \
    } while (0)

#endif
