/* The weight rules of backend/weights, for one instruction set. */
#include ISORAND_ISA_HEADER

#include <isorand/element/philox.h>
#include <string.h>

#include "backend/weights/blocks.h"
#include "backend/weights/poisson.h"
#include "cpu/isa.h"

enum { LANES = sizeof(isorand_words) / 4 };

static void find_blocks(const uint32_t *rule, uint32_t units, const uint64_t *restrict words, uint32_t count,
                        uint32_t *restrict starts, uint32_t *restrict lengths)
{
    uint32_t chances[ISORAND_BLOCKS_AT_ONCE], reaches[ISORAND_BLOCKS_AT_ONCE];
    const uint32_t least = rule[BLOCKS_LEAST_LENGTH];
    for (size_t j = 0; j < count; j++) {
        isorand_block_start(words[j], units, &starts[j], &chances[j]);
        lengths[j] = least;
        reaches[j] = UINT32_MAX;
    }
    for (uint32_t k = rule[BLOCKS_POWER_COUNT]; k-- > 0;)
        for (uint32_t j = 0, power = rule[BLOCKS_POWERS + k]; j < count; j++)
            isorand_block_step(chances[j], power, k, &reaches[j], &lengths[j]);
}

static void add_runs(const uint64_t *running, size_t lanes, const uint32_t *starts, const uint32_t *ends,
                     uint32_t count, uint64_t *sums)
{
    typedef uint64_t quad __attribute__((vector_size(32), aligned(8), may_alias));
    for (size_t lane = 0; lane < lanes; lane += 4) {
        quad sum = *(quad *)(sums + lane);
        for (size_t j = 0; j < count; j++)
            sum +=
                *(const quad *)(running + ends[j] * lanes + lane) - *(const quad *)(running + starts[j] * lanes + lane);
        *(quad *)(sums + lane) = sum;
    }
}

/* ---- Poisson weights ----
 *
 * A word holds the weights of two units, a vector apart, or the like halves of their limbs. One instruction multiplies
 * and adds both. It takes signed halves; the 2^15 taken from each is put back at the end. */

enum { TILE_UNITS = 1024, TILE_PAIRS = TILE_UNITS / 2 / LANES, OCTET = POISSON_REPLICATES_PER_BLOCK };
#define HALF_BIAS 0x80008000u
_Static_assert(TILE_UNITS *POISSON_MOST_WEIGHT < 1 << 16, "a tile's sums fit 32 bits, and its weights' total 16");

ISORAND_INLINE isorand_words low_halves(isorand_words a, isorand_words b)
{
    return (a & 0xffffu) | b << 16;
}

ISORAND_INLINE isorand_words high_halves(isorand_words a, isorand_words b)
{
    return a >> 16 | (b & 0xffff0000u);
}

ISORAND_INLINE isorand_words weights_of(isorand_words bits)
{
    uint16_t halves[2 * LANES];
    memcpy(halves, &bits, sizeof bits);
#pragma GCC unroll 1 /* so that it is vectorised whole */
    for (size_t j = 0; j < 2 * (size_t)LANES; j++)
        halves[j] = (uint16_t)isorand_poisson_weight(halves[j]);
    memcpy(&bits, halves, sizeof bits);
    return bits;
}

/* The units of a tile, and their weights in one octet of replicates after another. */
typedef struct {
    isorand_words keys[2][2 * TILE_PAIRS];
    isorand_words is_present[TILE_PAIRS]; /* all ones in the half of each unit before the tile's end */
    isorand_words weights[ISORAND_POISSON_BATCH / OCTET][TILE_PAIRS][OCTET];
    uint32_t totals[ISORAND_POISSON_BATCH];
    size_t pairs;
} poisson_tile;

static void start_tile(poisson_tile *t, const isorand_poisson_table *d, size_t first, size_t count)
{
    const size_t padded = isorand_poisson_padded((uint32_t)count);
    uint32_t places[LANES];
    isorand_words place;
    t->pairs = isorand_div_up(count, 2 * (size_t)LANES);
    for (size_t half = 0; half < 2; half++) {
        memcpy(t->keys[half], d->rule_data + POISSON_UNIT_KEYS + half * isorand_poisson_padded(d->units) + first,
               4 * count);
        memset((char *)t->keys[half] + 4 * count, 0, 4 * (padded - count));
    }
    for (uint32_t j = 0; j < LANES; j++)
        places[j] = j;
    memcpy(&place, places, sizeof place);
    for (size_t pair = 0; pair < padded / 2 / LANES; pair++, place += 2 * LANES)
        t->is_present[pair] =
            low_halves(0 - ((place - (uint32_t)count) >> 31), 0 - ((place + LANES - (uint32_t)count) >> 31));
}

static void weigh_octet(poisson_tile *t, uint64_t key, uint64_t octet, size_t place)
{
    enum { VECTORS = ISORAND_IN_FLIGHT };
    _Static_assert(POISSON_PADDING % (VECTORS * LANES) == 0 && VECTORS % 2 == 0, "a tile is padded to whole steps");
    isorand_words totals[OCTET] = {0};
    for (size_t pair = 0; pair < t->pairs; pair += VECTORS / 2) {
        isorand_block blocks[VECTORS];
        ISORAND_UNROLL
        for (size_t v = 0; v < VECTORS; v++)
            blocks[v] = (isorand_block){{t->keys[0][2 * pair + v], t->keys[1][2 * pair + v],
                                         isorand_splat(isorand_low(octet)), isorand_splat(isorand_high(octet))}};
        isorand_philox4x32(blocks, VECTORS, key);
        ISORAND_UNROLL
        for (size_t v = 0; v < VECTORS / 2; v++) {
            ISORAND_UNROLL
            for (size_t r = 0; r < OCTET; r++) {
                const isorand_words a = blocks[2 * v].word[r / 2], b = blocks[2 * v + 1].word[r / 2];
                const isorand_words bits = r % 2 ? high_halves(a, b) : low_halves(a, b);
                totals[r] += t->weights[place][pair + v][r] = weights_of(bits | ~t->is_present[pair + v]);
            }
        }
    }
    for (size_t r = 0; r < OCTET; r++) {
        const uint32_t both = isorand_total(totals[r]);
        t->totals[place * OCTET + r] = (both & 0xffffu) + (both >> 16);
    }
}

/* Adds the weights times some halves, shifted up, to each replicate's sum. */
static void add_halves(const poisson_tile *t, const isorand_words *halves, uint32_t shift, size_t octets,
                       uint64_t *sums)
{
    for (size_t place = 0; place < octets; place++) {
        isorand_words products[OCTET] = {0};
        for (size_t pair = 0; pair < t->pairs; pair++) {
            ISORAND_UNROLL
            for (size_t r = 0; r < OCTET; r++)
                products[r] += isorand_mul_halves(halves[pair], t->weights[place][pair][r]);
        }
        ISORAND_UNROLL
        for (size_t r = 0; r < OCTET; r++)
            sums[place * OCTET + r] += (uint64_t)(int64_t)(int32_t)isorand_total(products[r]) << shift;
    }
}

/* A half that is the same in all units, as in a count or above a small number, needs only the weights' total. */
static void add_lane(const poisson_tile *t, const uint32_t *plane, size_t octets, uint64_t *sums)
{
    isorand_words halves[2][TILE_PAIRS], varies[2] = {0}, a, b;
    const isorand_words first = isorand_splat(plane[0]);
    uint32_t common = 0;
    for (size_t pair = 0; pair < t->pairs; pair++) {
        memcpy(&a, plane + 2 * pair * LANES, sizeof a);
        memcpy(&b, plane + (2 * pair + 1) * LANES, sizeof b);
        halves[0][pair] = low_halves(a, b) ^ HALF_BIAS;
        halves[1][pair] = high_halves(a, b) ^ HALF_BIAS;
        varies[0] |= low_halves(a ^ first, b ^ first) & t->is_present[pair];
        varies[1] |= high_halves(a ^ first, b ^ first) & t->is_present[pair];
    }
    for (uint32_t half = 0; half < 2; half++) {
        const bool is_constant = isorand_total((varies[half] | varies[half] >> 16) & 0xffffu) == 0;
        common |= (is_constant ? plane[0] : HALF_BIAS) & 0xffffu << 16 * half;
        if (!is_constant)
            add_halves(t, halves[half], 16 * half, octets, sums);
    }
    for (size_t r = 0; r < octets * OCTET; r++)
        sums[r] += (uint64_t)common * t->totals[r];
}

static void add_poisson(const isorand_poisson_table *d, size_t start, size_t end, uint64_t first, uint32_t count,
                        uint64_t *sums)
{
    const uint64_t key = isorand_join(d->rule_data[POISSON_KEY_HIGH], d->rule_data[POISSON_KEY_LOW]);
    const size_t skipped = first % OCTET, octets = isorand_div_up(skipped + count, OCTET);
    poisson_tile tile;
    for (; start < end; start += TILE_UNITS) {
        start_tile(&tile, d, start, isorand_min(end - start, TILE_UNITS));
        for (size_t place = 0; place < octets; place++)
            weigh_octet(&tile, key, first / OCTET + place, place);
        for (size_t lane = 0; lane < d->lanes; lane++) {
            uint64_t own[ISORAND_POISSON_BATCH] = {0};
            add_lane(&tile, d->limbs + lane * d->lane_step + start, octets, own);
            for (size_t r = 0; r < count; r++)
                sums[r * d->record_words + lane] += own[skipped + r];
        }
    }
}

const isorand_rule_loops ISORAND_PER_ISA(isorand_rules_) = {find_blocks, add_runs, add_poisson};
