/* Neighbouring places form a bundle, and a table holds the sum of each way to choose within it. A replicate then adds
 * one row for each bundle: a quarter of the work for two choices, and half for six. The tables are made anew for each
 * batch, a strip of words at a time, so that they stay in the first-level cache. */
#include "choices.h"

#include <string.h>

typedef struct {
    const isorand_isa *isa;
    const isorand_choices *design;
    isorand_choice_space *space;
    uint64_t first;
    uint32_t count;
    uint32_t choices, bundle_places, table_length;
    uint32_t first_place, places, bundles; /* of the run at hand */
} batch;

static void pick_digits(const batch *b)
{
    uint8_t *picks = b->space->picks;
    for (uint64_t bundle = 0, rest = b->first; bundle < b->bundles; bundle++, rest /= b->table_length)
        picks[bundle] = (uint8_t)(rest % b->table_length);
    for (uint32_t j = 1; j < b->count; j++, picks += b->bundles) {
        for (uint32_t bundle = 0, carry = 1; bundle < b->bundles; bundle++) {
            const uint32_t digit = picks[bundle] + carry;
            carry = digit == b->table_length;
            picks[b->bundles + bundle] = (uint8_t)(carry ? 0 : digit);
        }
    }
}

static void pick_from_bits(const uint32_t *restrict words, uint32_t places, uint8_t *restrict picks)
{
    const uint32_t bundles = (places + 3) / 4;
    for (uint32_t bundle = 0; bundle < bundles; bundle++)
        picks[bundle] = words[bundle / 8] >> bundle % 8 * 4 & 15;
    picks[bundles - 1] &= (uint8_t)(15 >> (4 * bundles - places));
}

/* Replaces words, from number `index` on, by choices. Only one whose product has a low half below the number of choices
 * can be refused. */
static void choose(const batch *b, uint32_t *words, uint32_t count, uint64_t index)
{
    const isorand_resample_job *job = &b->design->job;
    _Alignas(64) uint32_t chosen[ISORAND_CHOICE_RUN];
    for (uint32_t done = 0, n; done < count; done += n) {
        n = (uint32_t)isorand_min(count - done, ISORAND_CHOICE_RUN);
        if (b->isa->resample->scale_words(words + done, n, b->choices, 0, chosen) && job->refuses_words)
            for (uint32_t i = 0; i < n; i++)
                if (words[done + i] * b->choices < b->choices)
                    chosen[i] = (uint32_t)isorand_v1_integer(job->stream, index + done + i, b->choices);
        memcpy(words + done, chosen, n * sizeof *words);
    }
}

static void pick_from_choices(const uint32_t *restrict chosen, size_t places, uint32_t choices, uint8_t *restrict picks)
{
    for (size_t bundle = 0; bundle < places / 2; bundle++)
        picks[bundle] = (uint8_t)(chosen[2 * bundle] + choices * chosen[2 * bundle + 1]);
    if (places % 2)
        picks[places / 2] = (uint8_t)chosen[places - 1];
}

/* Where a run has all the places, the words of consecutive replicates are made together. */
static void draw_picks(const batch *b)
{
    const isorand_resample_job *job = &b->design->job;
    const uint32_t word_places = job->draw == DRAW_SWAPS ? 32 : 1;
    const uint32_t step = (uint32_t)isorand_div_up(job->chosen, word_places),
                   length = (uint32_t)isorand_div_up(b->places, word_places);
    const uint32_t together = length == step ? sizeof b->space->words / sizeof(uint32_t) / length : 1;
    const isorand_job stream = {.key = job->stream.seed, .counter = {0, job->stream.substream}};
    uint32_t *words = b->space->words;
    for (uint32_t done = 0, n; done < b->count; done += n) {
        const uint64_t index = (b->first + done) * step + b->first_place / word_places;
        n = (uint32_t)isorand_min(b->count - done, together);
        isorand_cpu_window(b->isa, KERNEL_v1_bits_32, &stream, index, (uint64_t)n * length, words);
        if (job->draw != DRAW_SWAPS)
            choose(b, words, n * length, index);
        for (size_t j = 0; j < n; j++) {
            uint8_t *picks = b->space->picks + (done + j) * b->bundles;
            if (job->draw == DRAW_SWAPS)
                pick_from_bits(words + j * length, b->places, picks);
            else
                pick_from_choices(words + j * length, b->places, b->choices, picks);
        }
    }
}

/* Each place multiplies the table's length by its choices. The first choice goes last, since it overwrites the rest. */
static void tabulate(const batch *b, uint32_t bundle, size_t first_word, isorand_strip *table)
{
    const isorand_resample_job *job = &b->design->job;
    const size_t first = b->first_place + bundle * b->bundle_places,
                 end = isorand_min(first + b->bundle_places, job->chosen);
    table[0] = (isorand_strip){{0}};
    for (size_t place = first, length = 1; place < end; place++, length *= b->choices)
        for (size_t choice = b->choices; choice-- > 0;)
            b->isa->rows->add_to_strips(table + choice * length, table, length,
                                        b->design->rows + (choice * job->chosen + place) * job->lanes / 2 + first_word);
}

static void add_run(const batch *b, uint64_t *sums)
{
    const size_t words = b->design->job.lanes / 2;
    for (size_t first_word = 0; first_word < words; first_word += ISORAND_STRIP) {
        for (uint32_t bundle = 0, tables; bundle < b->bundles; bundle += tables) {
            tables = (uint32_t)isorand_min(b->bundles - bundle, ISORAND_CHOICE_STRIPS / b->table_length);
            for (uint32_t t = 0; t < tables; t++)
                tabulate(b, bundle + t, first_word, b->space->tables + (size_t)t * b->table_length);
            b->isa->rows->add_picked(b->space->tables, b->table_length, tables, b->space->picks + bundle, b->bundles,
                                     b->count, sums + first_word, words);
        }
    }
}

void isorand_cpu_sum_choices(const isorand_isa *isa, const isorand_choices *design, isorand_choice_space *space,
                             uint64_t first, uint32_t count, uint64_t *sums)
{
    const isorand_resample_job *job = &design->job;
    batch b = {isa, design, space, first, count, .choices = job->units / job->chosen};
    b.bundle_places = job->draw == DRAW_SWAPS ? 4 : 2;
    b.table_length = job->draw == DRAW_SWAPS ? 16 : b.choices * b.choices;
    memset(sums, 0, (size_t)count * job->lanes / 2 * sizeof *sums);
    for (; b.first_place < job->chosen; b.first_place += b.places) {
        b.places = (uint32_t)isorand_min(job->chosen - b.first_place, ISORAND_CHOICE_RUN);
        b.bundles = (uint32_t)isorand_div_up(b.places, b.bundle_places);
        (design->enumerates ? pick_digits : draw_picks)(&b);
        add_run(&b, sums);
    }
}
