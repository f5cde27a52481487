/* Choices: each of `chosen` places takes one of its own few units, with one word of the stream. */
#ifndef ISORAND_BACKEND_KERNELS_RULES_CHOICES_H
#define ISORAND_BACKEND_KERNELS_RULES_CHOICES_H

#include "bootstrap.h"

ISORAND_INLINE void draw_choices(const study_task *task, uint32_t replicate, place_range places, draw_sink *sink)
{
    const isorand_resample_job *design = &task->job->design;
    const uint32_t choices = design->units / design->chosen,
                   threshold = design->refuses_words ? (0 - choices) % choices : 0;
    uint64_t index = (task->job->first_replicate + replicate) * design->chosen + places.first;
    for (uint32_t place = places.first; place < places.end;) {
        const isorand_block b = stream_block(task, index / 4, 0);
        /* An index that varied would leave the registers. */
        uint32_t word = b.word[0], second = b.word[1], third = b.word[2];
        ISORAND_ROLLED
        for (uint32_t k = 0; k < 4 && place < places.end; k++, word = second, second = third, third = b.word[3]) {
            if (k < isorand_low(index) % 4)
                continue;
            const uint32_t choice =
                word * choices < threshold ? draw_again(task, index, choices) : isorand_mul_high_32(word, choices);
            add_draw(sink, choice * design->chosen + place);
            place++;
            index++;
        }
    }
}

#endif
