/* Swaps and signs: one bit of the stream chooses between unit i and unit n + i. */
#ifndef ISORAND_BACKEND_KERNELS_RULES_SWAPS_H
#define ISORAND_BACKEND_KERNELS_RULES_SWAPS_H

#include "../sink.h"

/* Neighbouring work-items have the same pairs of different replicates, so one load serves them all. */
ISORAND_INLINE void draw_swaps(const study_task *task, uint32_t replicate, place_range pairs, draw_sink *sink)
{
    const isorand_resample_job *design = &task->job->design;
    const uint64_t first_word = isorand_first_swap_word(design, task->job->first_replicate + replicate);
    const uint32_t other = design->units / 2;
    for (uint32_t pair = pairs.first; pair < pairs.end;) {
        uint32_t bits = isorand_v1_word(design->stream, first_word + pair / 32) >> pair % 32;
        const uint32_t end = smaller((pair | 31) + 1, pairs.end);
        ISORAND_ROLLED
        for (; pair + 8 <= end; pair += 8, bits >>= 8) {
            ISORAND_UNROLL
            for (uint32_t k = 0; k < 8; k++)
                add_draw(sink, (bits & 1u << k ? pair + other : pair) + k);
        }
        ISORAND_ROLLED
        for (; pair < end; pair++, bits >>= 1)
            add_draw(sink, pair + (bits & 1 ? other : 0));
    }
}

#endif
