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

static void poisson_weights(const uint32_t *rule, uint32_t units, uint64_t octet, uint8_t *const *rows)
{
    enum { VECTORS = ISORAND_IN_FLIGHT, STEP = VECTORS * LANES, RUN = 4 * POISSON_PADDING };
    _Static_assert(POISSON_PADDING % STEP == 0, "the keys are padded to whole steps");
    const uint64_t key = isorand_join(rule[POISSON_KEY_HIGH], rule[POISSON_KEY_LOW]);
    const uint32_t *lows = rule + POISSON_UNIT_KEYS, *highs = lows + isorand_poisson_padded(units);
    for (size_t first = 0; first < units; first += RUN) {
        const size_t count = isorand_min(units - first, RUN);
        _Alignas(64) uint16_t halves[4][2 * RUN];
        for (size_t at = 0; at < count; at += STEP) {
            isorand_block blocks[VECTORS];
            ISORAND_UNROLL
            for (size_t v = 0; v < VECTORS; v++) {
                memcpy(&blocks[v].word[0], lows + first + at + v * LANES, sizeof(isorand_words));
                memcpy(&blocks[v].word[1], highs + first + at + v * LANES, sizeof(isorand_words));
                blocks[v].word[2] = isorand_splat(isorand_low(octet));
                blocks[v].word[3] = isorand_splat(isorand_high(octet));
            }
            isorand_philox4x32(blocks, VECTORS, key);
            ISORAND_UNROLL
            for (size_t j = 0; j < 4 * (size_t)VECTORS; j++)
                memcpy(&halves[j % 4][2 * (at + j / 4 * LANES)], &blocks[j / 4].word[j % 4], sizeof(isorand_words));
        }
        for (size_t word = 0; word < 4; word++) {
            uint8_t *restrict even = rows[2 * word] + first, *restrict odd = rows[2 * word + 1] + first;
            for (size_t i = 0; i < count; i++) {
                even[i] = (uint8_t)isorand_poisson_weight(halves[word][2 * i]);
                odd[i] = (uint8_t)isorand_poisson_weight(halves[word][2 * i + 1]);
            }
        }
    }
}

const isorand_rule_loops ISORAND_PER_ISA(isorand_rules_) = {find_blocks, add_runs, poisson_weights};
