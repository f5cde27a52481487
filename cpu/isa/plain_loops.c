/* Each kernel's stage and finish as a plain loop, which the compiler vectorises for one instruction set. */
#include <string.h>

#include "backend/layout.h"
#include "backend/transform.h"
#include "cpu/isa.h"

static void numpy_source(const isorand_job *shared_job, uint64_t key, uint32_t row, uint32_t column, uint32_t blocks,
                         uint32_t unit_bytes, void *tile)
{
    const isorand_job job = *shared_job;
    (void)key, (void)unit_bytes;
    for (size_t b = 0; b < blocks; b++) {
        uint64_t block[4];
        isorand_numpy_block(&job, isorand_join(row, column) + b, block);
        for (size_t j = 0; j < 4; j++)
            isorand_store(8, tile, 4 * b + j, block[j]);
    }
}

/* Lists the draws that need spare words, from flags that are packed 64 to a word. Returns how many. */
ISORAND_INLINE size_t find_retries(isorand_recipe r, const isorand_job *job, const void *restrict draws, size_t count,
                                   uint32_t *restrict places)
{
    enum { RUN = 256 };
    size_t found = 0;
    for (size_t start = 0; start < count; start += RUN) {
        const size_t n = isorand_min(count - start, RUN);
        uint32_t any = 0;
        for (size_t i = 0; i < n; i++)
            any |= isorand_needs_spares(r, job, isorand_load(r.draw_bytes, draws, start + i)) ? 1 : 0;
        if (!any)
            continue;
        uint8_t flags[RUN] = {0};
        for (size_t i = 0; i < n; i++)
            flags[i] = isorand_needs_spares(r, job, isorand_load(r.draw_bytes, draws, start + i));
        for (size_t first = 0; first < n; first += 64) {
            uint64_t mask = 0;
            for (size_t j = 0; j < 8; j++)
                mask |= isorand_load(8, flags + first, j) * 0x0102040810204080u >> 56 << 8 * j;
            for (; mask != 0; mask &= mask - 1)
                places[found++] = (uint32_t)(start + first) + (uint32_t)__builtin_ctzll(mask);
        }
    }
    return found;
}

/* Does the common case for all, and then mends the few draws that need spare words. */
ISORAND_INLINE void retrying_loop(isorand_recipe r, const isorand_job *job, void *restrict draws, uint32_t count,
                                  uint64_t index)
{
    uint32_t places[ISORAND_TILE_BYTES / 4];
    uint64_t words[ISORAND_TILE_BYTES / 4];
    const size_t found = find_retries(r, job, draws, count, places);
    for (size_t k = 0; k < found; k++)
        words[k] = isorand_restart_word(r, job, isorand_load(r.draw_bytes, draws, places[k]), index + places[k]);
    for (size_t i = 0; i < count; i++)
        isorand_store(r.draw_bytes, draws, i,
                      isorand_stage_one(r, job, &isorand_math_tables, isorand_load(r.draw_bytes, draws, i)));
    for (size_t k = 0; k < found; k++)
        isorand_store(r.draw_bytes, draws, places[k], isorand_stage_with_spares(r, job, words[k], index + places[k]));
}

#ifdef __AVX512F__
typedef uint16_t narrowest;
#else
typedef uint8_t narrowest;
#endif

/* Box and Muller's polynomials are long chains, in which each step waits for the last. GCC takes as many pairs at a
 * time as fill a vector of the loop's narrowest type, so storing one of those for each pair makes it interleave four
 * vectors with AVX-512, and otherwise eight. Returns how many pairs it did. */
ISORAND_INLINE size_t interleaved_pairs(isorand_recipe r, const isorand_job *job, void *restrict draws, size_t pairs)
{
    enum { STEP = 32 };
    narrowest narrow[sizeof(isorand_tile) / 16];
    pairs -= pairs % STEP;
    for (size_t i = 0; i < pairs; i++) {
        uint64_t a = isorand_load(8, draws, 2 * i), b = isorand_load(8, draws, 2 * i + 1);
        isorand_stage_two(r, job, &isorand_math_tables, &a, &b);
        isorand_store(8, draws, 2 * i, a);
        isorand_store(8, draws, 2 * i + 1, b);
        narrow[i] = (narrowest)i;
    }
    __asm__ volatile("" : : "m"(narrow)); /* or they would not be stored */
    return pairs;
}

/* The sines wait for their table, so the phases that pick its rows are found in an earlier loop. */
ISORAND_INLINE void card_normals(bool only_sines, void *restrict draws, void *restrict others, size_t count)
{
    float radii[ISORAND_PLANE_BLOCKS];
    uint32_t phases[ISORAND_PLANE_BLOCKS];
    for (size_t i = 0; i < count; i++) {
        radii[i] = isorand_curand_radius(isorand_low(isorand_load(4, draws, i)));
        phases[i] = isorand_nvidia_phase(isorand_curand_angle(isorand_low(isorand_load(4, others, i))));
    }
    for (size_t i = 0; i < count; i++) {
        float first, second;
        isorand_curand_point(radii[i], phases[i], &isorand_math_tables.sine, &first, &second);
        isorand_store(4, draws, i, isorand_f32_bits(first));
        if (!only_sines)
            isorand_store(4, others, i, isorand_f32_bits(second));
    }
}

ISORAND_INLINE void stage_loop(isorand_recipe r, const isorand_job *shared_job, void *restrict draws,
                               void *restrict others, uint32_t count, uint64_t index)
{
    const isorand_job job = *shared_job; /* so that stores cannot seem to change it */
    const uint32_t bytes = r.draw_bytes;
    if (isorand_stage_retries(r.stage)) {
        retrying_loop(r, &job, draws, count, index);
    } else if (isorand_is_strided(r.layout) && r.stage == STAGE_CURAND_NORMAL) {
        if (index + job.stride >= job.first + job.count) /* a tensor shorter than the card's T */
            card_normals(true, draws, others, count);
        else
            card_normals(false, draws, others, count);
    } else if (isorand_stage_takes_two(r.stage)) {
        const bool neighbours = r.stage != STAGE_JAX_INTEGER && !isorand_is_strided(r.layout);
        if (r.stage == STAGE_BOX_MULLER) {
            const uint32_t done = 2 * (uint32_t)interleaved_pairs(r, &job, draws, count / 2);
            draws = (uint64_t *)draws + done;
            count -= done;
        }
        for (size_t i = 0; i < (neighbours ? count / 2 : count); i++) {
            uint64_t a = isorand_load(bytes, draws, neighbours ? 2 * i : i);
            uint64_t b = neighbours ? isorand_load(bytes, draws, 2 * i + 1) : isorand_load(bytes, others, i);
            isorand_stage_two(r, &job, &isorand_math_tables, &a, &b);
            isorand_store(bytes, draws, neighbours ? 2 * i : i, a);
            isorand_store(bytes, neighbours ? draws : others, neighbours ? 2 * i + 1 : i, b);
        }
    } else if (r.stage != STAGE_NONE && r.stage != STAGE_INVERSE_CDF) {
        for (size_t i = 0; i < count; i++)
            isorand_store(bytes, draws, i,
                          isorand_stage_one(r, &job, &isorand_math_tables, isorand_load(bytes, draws, i)));
    }
}

ISORAND_INLINE void finish_loop(isorand_recipe r, const isorand_job *shared_job, const void *restrict draws,
                                void *restrict out, size_t count)
{
    const isorand_job job = *shared_job;
    for (size_t i = 0; i < count; i++)
        isorand_store(isorand_type_bytes(r.type), out, i,
                      isorand_finish(r, &job, isorand_load(r.draw_bytes, draws, i)));
}

#define KERNEL(name, layout, draw_bytes, stage, finish, type)                                                          \
    static const isorand_recipe recipe_##name = {LAYOUT_##layout, draw_bytes, STAGE_##stage, FINISH_##finish,          \
                                                 TYPE_##type};                                                         \
    static void stage_##name(const isorand_job *job, void *restrict draws, void *restrict others, uint32_t count,      \
                             uint64_t index)                                                                           \
    {                                                                                                                  \
        stage_loop(recipe_##name, job, draws, others, count, index);                                                   \
    }                                                                                                                  \
    static void finish_##name(const isorand_job *job, const void *restrict draws, void *restrict out, size_t count)    \
    {                                                                                                                  \
        finish_loop(recipe_##name, job, draws, out, count);                                                            \
    }
#define CPU_KERNEL KERNEL
#include "backend/ops.def"

const isorand_plain_loops ISORAND_PER_ISA(isorand_plain_) = {
    .numpy = numpy_source,
#define KERNEL(name, ...) .stages[KERNEL_##name] = stage_##name, .finishes[KERNEL_##name] = finish_##name,
#define CPU_KERNEL KERNEL
#include "backend/ops.def"
};
