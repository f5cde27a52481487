/* The bootstrap: each place of a segment draws one of that segment's units, with one word of the stream.
 *
 * The hot loop draws with every word of whole blocks, and has no branch. It only notes the blocks that may be wrong:
 * those that are shared with a neighbour, and those with a word that may be refused. Their wrong draws are then taken
 * back. */
#ifndef ISORAND_BACKEND_KERNELS_RULES_BOOTSTRAP_H
#define ISORAND_BACKEND_KERNELS_RULES_BOOTSTRAP_H

#include "../sink.h"

enum { STRETCH_WORDS = 4 * 32 }; /* each block has a bit of one word */

/* Consecutive places of one segment, whose words' numbers share their high half. */
typedef struct {
    uint64_t first_word;
    uint32_t words;
    uint32_t start, size; /* the segment's */
} stretch;

ISORAND_INLINE uint32_t blocks_of(const stretch *s)
{
    return (isorand_low(s->first_word) % 4 + s->words + 3) / 4;
}

ISORAND_INLINE uint64_t block_of(const stretch *s, uint32_t j)
{
    return isorand_join(isorand_high(s->first_word / 4), isorand_low(s->first_word / 4) + j);
}

/* Gives a bit for each block that may be wrong, the last block's lowest. Only a word whose product has a low half below
 * the segment's size can be refused. */
ISORAND_INLINE uint32_t draw_blocks(const study_task *task, const stretch *s, draw_sink *sink)
{
    uint32_t doubts = 0, j = 0;
    ISORAND_ROLLED
    do {
        const isorand_block b = stream_block(task, block_of(s, j), 0);
        uint32_t least = ~0u;
        ISORAND_UNROLL
        for (uint32_t k = 0; k < 4; k++) {
            uint32_t drawn, low;
            isorand_mul_wide(b.word[k], s->size, &drawn, &low);
            least = smaller(least, low);
            add_draw(sink, s->start + drawn);
        }
        doubts = 2 * doubts + (least < s->size ? 1 : 0);
    } while (++j < blocks_of(s));
    const uint32_t shares_first = s->first_word % 4 > 0 ? 1 : 0,
                   shares_last = (s->first_word + s->words) % 4 > 0 ? 1 : 0;
    return doubts | shares_first << (j - 1) | shares_last;
}

/* As isorand_v1_redraw. */
ISORAND_INLINE uint32_t draw_again(const study_task *task, uint64_t index, uint32_t size)
{
    uint64_t spare;
    uint32_t attempt = 1;
    ISORAND_ROLLED
    do {
        const isorand_block b = stream_block(task, index, attempt);
        spare = isorand_join(b.word[0], b.word[1]);
    } while (spare * size < size && spare * size < (0 - (uint64_t)size) % size && ++attempt <= 255);
    return (uint32_t)isorand_mul_high(spare, size);
}

ISORAND_INLINE void mend_block(const study_task *task, const stretch *s, uint64_t block, draw_sink *sink)
{
    const isorand_block b = stream_block(task, block, 0);
    uint32_t word = b.word[0], second = b.word[1],
             third = b.word[2]; /* an index that varied would leave the registers */
    ISORAND_ROLLED
    for (uint32_t k = 0; k < 4; k++, word = second, second = third, third = b.word[3]) {
        const bool is_ours = isorand_low(4 * block + k - s->first_word) < s->words;
        const uint32_t low = word * s->size;
        if (is_ours && (low >= s->size || !task->job->design.refuses_words || low >= (0 - s->size) % s->size))
            continue;
        take_back_draw(sink, s->start + isorand_mul_high_32(word, s->size));
        if (is_ours)
            add_draw(sink, s->start + draw_again(task, 4 * block + k, s->size));
    }
}

ISORAND_INLINE uint32_t segment_of(const study_task *task, uint32_t place)
{
    const uint32_t segments = task->job->design.segments;
    uint32_t segment = 0;
    for (uint32_t step = 1u << isorand_top_bit(segments); step > 0; step /= 2)
        segment += segment + step < segments && task->lists[segment + step - 1] <= place ? step : 0;
    return segment;
}

ISORAND_INLINE void draw_bootstrap(const study_task *task, uint32_t replicate, place_range places, draw_sink *sink)
{
    const isorand_resample_job *design = &task->job->design;
    for (uint32_t place = places.first, segment = segment_of(task, place); place < places.end;) {
        const uint64_t first_word = (task->job->first_replicate + replicate) * design->units + place;
        const uint32_t start = segment > 0 ? task->lists[segment - 1] : 0, end = task->lists[segment];
        const uint32_t most = smaller(STRETCH_WORDS - 1 - isorand_low(first_word) % 4, ~isorand_low(first_word)) + 1;
        const stretch s = {first_word, smaller(smaller(end, places.end) - place, most), start, end - start};
        place += s.words;
        segment += place == end ? 1 : 0;
        for (uint32_t doubts = draw_blocks(task, &s, sink); doubts != 0; doubts ^= 1u << isorand_top_bit(doubts))
            mend_block(task, &s, block_of(&s, blocks_of(&s) - 1 - isorand_top_bit(doubts)), sink);
    }
}

#endif
