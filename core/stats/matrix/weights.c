/* The replicates' weights, as bits. */
#include <stdlib.h>
#include <string.h>

#include "matrix.h"

enum { STORED_WORDS = 1 << 22, STORED_REPLICATES = 1 << 16 };
#define LOW_BITS UINT64_C(0x0101010101010101)

static size_t words_in_piece(const matrix_run *run)
{
    return words_of(&run->plan) * WORD_STEP * (run->design.job.draw == DRAW_COUNTS ? 2 : 1);
}

uint64_t isorand_batch_limit(const matrix_run *run)
{
    return isorand_min(STORED_WORDS / words_in_piece(run) * PIECE, STORED_REPLICATES);
}

void isorand_release_weights(weight_store *store)
{
    for (size_t j = 0; j < store->piece_count; j++)
        free(store->pieces[j].heavy);
    isorand_arena_release(&store->memory);
    *store = (weight_store){.pieces = NULL};
}

isorand_status isorand_lay_out_pieces(const matrix_run *run, uint64_t first, uint64_t count)
{
    weight_store *store = run->store;
    const size_t pieces = isorand_div_up(count, PIECE), words = words_in_piece(run);
    uint64_t *bits;
    isorand_release_weights(store);
    ARENA_ALLOC(&store->memory, store->pieces, pieces);
    ARENA_ALLOC(&store->memory, bits, pieces * words);
    for (size_t j = 0; j < pieces; j++, bits += words)
        store->pieces[j] = (piece){.first = first + j * PIECE,
                                   .count = (uint32_t)isorand_min(count - j * PIECE, PIECE),
                                   .ones = bits,
                                   .twos = run->design.job.draw == DRAW_COUNTS ? bits + words / 2 : NULL};
    store->piece_count = pieces;
    return ISORAND_OK;
}

static isorand_status list_heavy_row(piece *p, size_t row, size_t r)
{
    if (p->heavy_count == p->heavy_room) {
        const size_t room = p->heavy_room + p->heavy_room / 2 + PIECE;
        isorand_heavy_row *heavy = realloc(p->heavy, room * sizeof *heavy);
        if (!heavy)
            return ISORAND_ENOMEM;
        p->heavy = heavy;
        p->heavy_room = room;
    }
    p->heavy[p->heavy_count++] = (isorand_heavy_row){(uint32_t)row, (uint32_t)r};
    return ISORAND_OK;
}

static isorand_status keep_weights(const matrix_plan *plan, const uint8_t *weights, piece *p, size_t r)
{
    for (size_t word = 0, first = 0; first < plan->rows; word++, first += ISORAND_WORD_ROWS) {
        const isorand_weight_bits bits = plan->isa->matrix->pack(weights + first, plan->rows - first);
        p->ones[word * WORD_STEP + r] = bits.ones;
        if (!p->twos)
            continue;
        p->twos[word * WORD_STEP + r] = bits.twos;
        for (uint64_t heavy = bits.heavy; heavy; heavy &= heavy - 1) {
            const size_t row = first + (size_t)__builtin_ctzll(heavy);
            for (unsigned fours = weights[row] / 4; fours > 0; fours--)
                TRY(list_heavy_row(p, row, r));
        }
    }
    return ISORAND_OK;
}

isorand_status isorand_draw_piece(matrix_worker *w, piece *p)
{
    isorand_resampler *resampler = &w->drawer.resampler;
    const bool is_exact = w->drawer.draws->is_exact;
    for (uint32_t done = 0, count; done < p->count; done += count) {
        count = is_exact ? 1 : (uint32_t)isorand_min(p->count - done, resampler->batch);
        if (is_exact)
            isorand_weigh_replicate(&w->drawer, p->first + done);
        else
            TRY(isorand_cpu_weigh(resampler, p->first + done, count));
        for (size_t j = 0; j < count; j++)
            TRY(keep_weights(&w->run->plan, resampler->weights + j * resampler->step, p, done + j));
    }
    return ISORAND_OK;
}

/* A byte for each of 8 bits. */
static uint64_t spread(uint64_t bits)
{
    return (((bits & 0xffu) * LOW_BITS & UINT64_C(0x8040201008040201)) + 0x7f * LOW_BITS) >> 7 & LOW_BITS;
}

static void add_heavy_weights(const piece *p, size_t r, uint8_t *weights)
{
    size_t j = 0; /* becomes the count of those before replicate r */
    for (size_t step = (size_t)1 << isorand_top_bit(p->heavy_count | 1); step > 0; step /= 2)
        j += j + step <= p->heavy_count && p->heavy[j + step - 1].replicate < r ? step : 0;
    for (; j < p->heavy_count && p->heavy[j].replicate == r; j++)
        weights[p->heavy[j].row] += 4;
}

void isorand_settle_from_bits(matrix_worker *w, const column_set *set, const piece *p, size_t r, double *value,
                              isorand_tally *tally)
{
    const matrix_plan *plan = &w->run->plan;
    for (size_t row = 0; row < plan->rows; row += 8) {
        const size_t at = row / ISORAND_WORD_ROWS * WORD_STEP + r, shift = row % ISORAND_WORD_ROWS;
        const uint64_t bytes = spread(p->ones[at] >> shift) | (p->twos ? spread(p->twos[at] >> shift) << 1 : 0);
        memcpy(w->weights + row, &bytes, sizeof bytes);
    }
    add_heavy_weights(p, r, w->weights);
    for (size_t pair = 0; plan->is_folded && pair < plan->rows; pair++)
        w->weights[plan->rows + pair] = w->weights[pair] ^ 1;
    isorand_settle(set, w->weights, &w->drawer.totals, value, tally);
}
