/* The fill kernels. A launch has at most 2^30 draws, and stays within one multiple of 2^32. */
#ifndef ISORAND_BACKEND_KERNELS_FILL_H
#define ISORAND_BACKEND_KERNELS_FILL_H

#include "grid.h"

#include <isorand/element/brownian.h>

#include "../layout.h"
#include "../transform.h"

enum { MAX_ITEM_DRAWS = 16 };

ISORAND_INLINE void words_of_block(int layout, const isorand_job *job, uint64_t key, uint32_t row, uint32_t column,
                                   uint32_t *words)
{
    if (layout == LAYOUT_NUMPY) {
        uint64_t wides[4];
        isorand_numpy_block(job, isorand_join(row, column), wides);
        ISORAND_UNROLL
        for (uint32_t j = 0; j < 8; j++)
            words[j] = (uint32_t)(wides[j / 2] >> j % 2 * 32);
        return;
    }
    isorand_block block = isorand_counter(layout, job, row, column);
    isorand_run_engine(layout, key, &block, 1);
    if (layout == LAYOUT_SKEWED && job->skew != 0) {
        isorand_block next = isorand_counter(layout, job, column == 0xffffffffu ? row + 1 : row, column + 1);
        isorand_run_engine(layout, key, &next, 1);
        for (uint32_t step = 0; step < job->skew; step++) {
            const isorand_block head = {{block.word[1], block.word[2], block.word[3], next.word[0]}};
            const isorand_block tail = {{next.word[1], next.word[2], 0, 0}};
            block = head;
            next = tail;
        }
    }
    ISORAND_UNROLL
    for (uint32_t j = 0; j < 4; j++)
        words[j] = block.word[j];
}

ISORAND_INLINE void sums_of_block(const isorand_job *job, ISORAND_TABLE isorand_tables *tables, uint32_t row,
                                  uint32_t column, uint32_t *words)
{
    float sums[4];
    isorand_brownian_block(job->key, job->counter[2], job->counter[3], isorand_join(row, column), &tables->normal,
                           sums);
    ISORAND_UNROLL
    for (uint32_t j = 0; j < 4; j++)
        words[j] = isorand_f32_bits(sums[j]);
}

ISORAND_INLINE uint64_t cut_draw(isorand_recipe r, const uint32_t *words, uint32_t j)
{
    if (r.draw_bytes == 8)
        return isorand_join(words[2 * j + 1], words[2 * j]);
    const uint32_t bits = 8 * r.draw_bytes, per_word = 4 / r.draw_bytes;
    return words[j / per_word] >> j % per_word * bits & 0xffffffffu >> (32 - bits);
}

/* The elements of one block, in the order of its draws. */
ISORAND_INLINE void elements_of_block(isorand_recipe r, const isorand_job *job, ISORAND_TABLE isorand_tables *tables,
                                      uint32_t row, uint32_t column, uint64_t *elements)
{
    const uint32_t draws = isorand_block_draws(r);
    uint32_t words[8], twin_words[8];
    if (r.layout == LAYOUT_BROWNIAN)
        sums_of_block(job, tables, row, column, words);
    else
        words_of_block(r.layout, job, job->key, row, column, words);
    if (r.stage == STAGE_JAX_INTEGER)
        words_of_block(r.layout, job, job->twin_key, row, column, twin_words);
    ISORAND_UNROLL
    for (uint32_t j = 0; j < draws; j++) {
        const uint64_t draw = cut_draw(r, words, j);
        elements[j] = isorand_stage_one(r, job, tables, draw);
        if (r.stage == STAGE_JAX_INTEGER) {
            uint64_t twin = cut_draw(r, twin_words, j);
            isorand_stage_two(r, job, tables, &elements[j], &twin);
        } else if (isorand_stage_takes_two(r.stage) && j % 2 == 1) {
            isorand_stage_two(r, job, tables, &elements[j - 1], &elements[j]);
        } else if (isorand_stage_retries(r.stage) && isorand_needs_spares(r, job, draw)) {
            const uint64_t index = isorand_join(row, column) * draws + j;
            elements[j] = isorand_stage_with_spares(r, job, isorand_restart_word(r, job, draw, index), index);
        }
    }
    ISORAND_UNROLL
    for (uint32_t j = 0; j < draws; j++)
        elements[j] = isorand_finish(r, job, elements[j]);
}

ISORAND_INLINE void store_element(uint32_t bytes, ISORAND_GLOBAL uint8_t *out, uint32_t at, uint64_t element)
{
    if (bytes == 1)
        out[at] = (uint8_t)element;
    else if (bytes == 2)
        ((ISORAND_GLOBAL uint16_t *)out)[at] = (uint16_t)element;
    else if (bytes == 4)
        ((ISORAND_GLOBAL uint32_t *)out)[at] = (uint32_t)element;
    else
        ((ISORAND_GLOBAL uint64_t *)out)[at] = element;
}

/* Stores those of `n` neighbours that lie in the window. `at` has wrapped if the first lies before it. */
ISORAND_INLINE void store_run(uint32_t bytes, ISORAND_GLOBAL uint8_t *out, uint32_t window, uint32_t at,
                              const uint64_t *elements, uint32_t n, bool aligned)
{
    if (!aligned || at >= window || window - at < n) {
        ISORAND_UNROLL
        for (uint32_t j = 0; j < n; j++)
            if (at + j < window)
                store_element(bytes, out, at + j, elements[j]);
        return;
    }
    uint32_t packed[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    ISORAND_UNROLL
    for (uint32_t j = 0; j < n; j++) {
        if (bytes == 8)
            packed[2 * j] = isorand_low(elements[j]), packed[2 * j + 1] = isorand_high(elements[j]);
        else
            packed[j * bytes / 4] |= (isorand_low(elements[j]) & 0xffffffffu >> (32 - 8 * bytes)) << j * bytes % 4 * 8;
    }
    ISORAND_UNROLL
    for (uint32_t j = 0; j < n * bytes / 16; j++)
        store_16_bytes(out + (uint64_t)at * bytes + 16 * j, packed + 4 * j);
}

ISORAND_INLINE void fill_consecutive(isorand_recipe r, const isorand_job *job, ISORAND_TABLE isorand_tables *tables,
                                     ISORAND_GLOBAL uint8_t *out)
{
    const uint32_t bytes = isorand_type_bytes(r.type), per_block = isorand_block_draws(r),
                   per_item = isorand_item_draws(r);
    const uint32_t window = isorand_low(job->count), skip = isorand_low(job->first) % per_item;
    const uint64_t first_block = (job->first - skip) / per_block;
    const bool aligned = ((uint64_t)out - skip * bytes) % 16 == 0;
    for (uint32_t item = global_id(); item * per_item < skip + window; item += global_size()) {
        uint64_t elements[MAX_ITEM_DRAWS];
        ISORAND_UNROLL
        for (uint32_t b = 0; b < per_item / per_block; b++)
            elements_of_block(r, job, tables, isorand_high(first_block),
                              isorand_low(first_block) + item * (per_item / per_block) + b, elements + b * per_block);
        store_run(bytes, out, window, item * per_item - skip, elements, per_item, aligned);
    }
}

/* Neighbouring work-items take neighbouring columns, so each of their stores is coalesced. */
ISORAND_INLINE void fill_strided(isorand_recipe r, const isorand_job *job, ISORAND_TABLE isorand_tables *tables,
                                 ISORAND_GLOBAL uint8_t *out)
{
    const uint32_t per_unit = isorand_unit_draws(r), lanes = isorand_block_draws(r) / per_unit;
    const uint32_t window = isorand_low(job->count), skip = isorand_low(job->first) % per_unit;
    const uint32_t first_unit = isorand_low(job->first / per_unit), units = (skip + window + per_unit - 1) / per_unit;
    for (uint32_t row = job->first_row + group_y(); row < job->first_row + job->rows; row += groups_y()) {
        for (uint32_t j = global_id(); j < job->columns; j += global_size()) {
            const uint32_t unwrapped = job->first_column + j;
            const uint32_t column = unwrapped < job->stride ? unwrapped : unwrapped - job->stride;
            uint64_t elements[MAX_ITEM_DRAWS];
            elements_of_block(r, job, tables, row, column, elements);
            ISORAND_UNROLL
            for (uint32_t lane = 0; lane < lanes; lane++) {
                const uint32_t unit = (row * lanes + lane) * job->stride + column - first_unit;
                if (unit < units)
                    store_run(isorand_type_bytes(r.type), out, window, unit * per_unit - skip,
                              elements + lane * per_unit, per_unit, false);
            }
        }
    }
}

/* The job's counter is the generator at the window's start. Each work-item writes whole 32-byte sectors. */
ISORAND_INLINE void fill_by_jumping(isorand_recipe r, const isorand_job *job, ISORAND_TABLE isorand_gpu_tables *tables,
                                    ISORAND_GLOBAL uint8_t *out)
{
    const uint32_t bytes = isorand_type_bytes(r.type), window = isorand_low(job->count), item = global_id();
    const uint32_t start = item * ISORAND_XOSHIRO_RUN;
    if (start >= window)
        return;
    isorand_xoshiro x = {{job->counter[0], job->counter[1], job->counter[2], job->counter[3]}};
    if (item >= ISORAND_XOSHIRO_JUMPS)
        x = isorand_xoshiro_jump(x, tables->coarse[item / ISORAND_XOSHIRO_JUMPS]);
    x = isorand_xoshiro_jump(x, tables->fine[item % ISORAND_XOSHIRO_JUMPS]);
    for (uint32_t at = start; at < start + ISORAND_XOSHIRO_RUN && at < window; at += 32 / bytes) {
        uint64_t elements[MAX_ITEM_DRAWS];
        ISORAND_UNROLL
        for (uint32_t j = 0; j < 32 / bytes; j++)
            elements[j] = isorand_finish(r, job, isorand_xoshiro_next(&x));
        store_run(bytes, out, window, at, elements, 32 / bytes, (uint64_t)out % 16 == 0);
    }
}

ISORAND_INLINE uint64_t load_element(uint32_t bytes, ISORAND_GLOBAL const uint8_t *in, uint32_t at)
{
    return bytes == 1   ? in[at]
           : bytes == 2 ? ((ISORAND_GLOBAL const uint16_t *)in)[at]
           : bytes == 4 ? ((ISORAND_GLOBAL const uint32_t *)in)[at]
                        : ((ISORAND_GLOBAL const uint64_t *)in)[at];
}

ISORAND_INLINE void pack(isorand_runs r, ISORAND_GLOBAL const uint8_t *in, ISORAND_GLOBAL uint8_t *out)
{
    for (uint32_t at = global_id(); at < r.runs * r.length; at += global_size())
        store_element(r.element_bytes, out, at,
                      load_element(r.element_bytes, in, at / r.length * r.step + at % r.length));
}

#define PACK_KERNEL(name)                                                                                              \
    ISORAND_KERNEL name(isorand_runs runs, ISORAND_GLOBAL const uint8_t *RESTRICT in,                                  \
                        ISORAND_GLOBAL uint8_t *RESTRICT out)                                                          \
    {                                                                                                                  \
        pack(runs, in, out + runs.out_offset_bytes);                                                                   \
    }

#define FILL_KERNEL(name, layout, draw_bytes, stage, finish, type)                                                     \
    ISORAND_KERNEL name(isorand_job job, ISORAND_TABLE isorand_gpu_tables *RESTRICT tables,                            \
                        ISORAND_GLOBAL uint8_t *RESTRICT out)                                                          \
    {                                                                                                                  \
        const isorand_recipe r = {LAYOUT_##layout, draw_bytes, STAGE_##stage, FINISH_##finish, TYPE_##type};           \
        if (LAYOUT_##layout == LAYOUT_XOSHIRO)                                                                         \
            fill_by_jumping(r, &job, tables, out + job.out_offset_bytes);                                              \
        else if (isorand_is_strided(LAYOUT_##layout))                                                                  \
            fill_strided(r, &job, &tables->math, out + job.out_offset_bytes);                                          \
        else                                                                                                           \
            fill_consecutive(r, &job, &tables->math, out + job.out_offset_bytes);                                      \
    }

#endif
