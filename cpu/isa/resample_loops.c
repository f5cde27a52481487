/* Drawing and adding for statistics, for one instruction set. */
#include ISORAND_ISA_HEADER

#include <string.h>

#include "cpu/isa.h"

enum { LANES = sizeof(isorand_words) / 4 };

static bool scale_words(const uint32_t *restrict words, uint32_t count, uint32_t span, uint32_t start,
                        uint32_t *restrict units)
{
    isorand_words doubtful = isorand_splat(0);
    for (size_t i = 0; i < count; i += LANES) {
        isorand_words w, high, low;
        memcpy(&w, words + i, sizeof w);
        isorand_mul_wide(w, span, &high, &low);
        doubtful |= (isorand_words)(low < span);
        high += start;
        memcpy(units + i, &high, sizeof high);
    }
    return isorand_total(doubtful & 1u) != 0;
}

/* Pairs of lanes are added as 64-bit words, and their high halves again on their own; the low sums follow from those.
 * Four vectors are in flight, from as many rows as that takes. */
#define ADD_ROWS(name, bytes)                                                                                          \
    ISORAND_INLINE void name(const uint32_t *limbs, size_t step, const uint32_t *units, size_t count, size_t vectors,  \
                             uint64_t *sums)                                                                           \
    {                                                                                                                  \
        typedef uint64_t pairs __attribute__((vector_size(bytes)));                                                    \
        pairs both[4] = {{0}}, high[4] = {{0}}, row;                                                                   \
        size_t i = 0;                                                                                                  \
        for (; i + 4 / vectors <= count; i += 4 / vectors)                                                             \
            EACH_OF (k, 4)                                                                                             \
                ADD_ROW(k, i + k / vectors, k % vectors);                                                              \
        for (; i < count; i++)                                                                                         \
            EACH_OF (k, vectors)                                                                                       \
                ADD_ROW(k, i, k);                                                                                      \
        EACH_OF (k, 4 - vectors)                                                                                       \
            both[k % vectors] += both[vectors + k], high[k % vectors] += high[vectors + k];                            \
        EACH_OF (v, vectors) {                                                                                         \
            both[v] -= high[v] << 32;                                                                                  \
            EACH_OF (j, sizeof row / 8) {                                                                              \
                sums[v * sizeof row / 4 + 2 * j] += both[v][j];                                                        \
                sums[v * sizeof row / 4 + 2 * j + 1] += high[v][j];                                                    \
            }                                                                                                          \
        }                                                                                                              \
    }
#define EACH_OF(j, count)                                                                                              \
    ISORAND_UNROLL                                                                                                     \
    for (size_t j = 0; j < (count); j++) /* NOLINT(bugprone-macro-parentheses) */
#define ADD_ROW(k, i, v)                                                                                               \
    (memcpy(&row, limbs + units[i] * step + (v) * sizeof row / 4, sizeof row), both[k] += row, high[k] += row >> 32)
enum { WIDEST = LANES < 4 ? 4 : LANES };
ADD_ROWS(add_narrow, 16)
ADD_ROWS(add_middling, 32)
ADD_ROWS(add_widest, 4 * WIDEST)

static void add_rows(const uint32_t *limbs, uint32_t lanes, const uint32_t *units, uint32_t count, uint64_t *sums)
{
    if (lanes == 4) { /* a constant step saves a multiply for each draw */
        add_narrow(limbs, 4, units, count, 1, sums);
        return;
    }
    if (lanes == 2 * WIDEST) {
        add_widest(limbs, (size_t)2 * WIDEST, units, count, 2, sums);
        return;
    }
    for (uint32_t lane = 0; lane < lanes;) {
        const uint32_t left = lanes - lane;
        if (left >= 2 * WIDEST)
            add_widest(limbs + lane, lanes, units, count, 2, sums + lane), lane += 2 * WIDEST;
        else if (left >= WIDEST)
            add_widest(limbs + lane, lanes, units, count, 1, sums + lane), lane += WIDEST;
        else if (left >= 8)
            add_middling(limbs + lane, lanes, units, count, 1, sums + lane), lane += 8;
        else
            add_narrow(limbs + lane, lanes, units, count, 1, sums + lane), lane += 4;
    }
}

/* Two units' weights share a word, as do the like halves of their limbs, so that one instruction multiplies and adds
 * both. It takes signed halves; the 2^15 taken from each is put back at the end. Weights average 1, so the 32-bit
 * sums of a run cannot overflow. */
static void add_weighted(const uint32_t *limbs, size_t lane_step, uint32_t lanes, const uint8_t *weights,
                         size_t weight_step, uint32_t count, uint64_t *sums, size_t sum_step)
{
    enum { RUN = 2048, STEP = 2 * LANES };
    const uint32_t bias = 0x80008000u;
    _Alignas(64) uint32_t paired[ISORAND_TOGETHER][RUN / 2];
    uint32_t totals[ISORAND_TOGETHER];
    for (size_t start = 0; start < count; start += RUN) {
        /* Unit i's partner is unit half + i. */
        const size_t n = isorand_min(count - start, RUN), half = isorand_div_up(n, STEP) * LANES;
        for (size_t r = 0; r < ISORAND_TOGETHER; r++) {
            uint8_t padded[RUN + STEP];
            uint32_t total = 0;
            memcpy(padded, weights + r * weight_step + start, n);
            memset(padded + n, 0, STEP);
            for (size_t i = 0; i < half; i++)
                total += paired[r][i] = padded[i] | (uint32_t)padded[half + i] << 16;
            totals[r] = (total & 0xffffu) + (total >> 16);
        }
        for (size_t lane = 0; lane < lanes; lane++) {
            const uint32_t *plane = limbs + lane * lane_step + start,
                           *next = plane + (lane + 1 < lanes ? lane_step : 0);
            isorand_words lows[ISORAND_TOGETHER] = {0}, highs[ISORAND_TOGETHER] = {0}, a, b, weight;
            for (size_t i = 0; i < half; i += LANES) {
                __builtin_prefetch(next + i);
                __builtin_prefetch(next + half + i);
                memcpy(&a, plane + i, sizeof a);
                memcpy(&b, plane + half + i, sizeof b);
                const isorand_words low = ((a & 0xffffu) | b << 16) ^ bias, high = (a >> 16 | (b & 0xffff0000u)) ^ bias;
                EACH_OF (r, ISORAND_TOGETHER) {
                    memcpy(&weight, &paired[r][i], sizeof weight);
                    lows[r] += isorand_mul_halves(low, weight);
                    highs[r] += isorand_mul_halves(high, weight);
                }
            }
            EACH_OF (r, ISORAND_TOGETHER)
                sums[r * sum_step + lane] +=
                    (uint64_t)((int32_t)isorand_total(lows[r]) + (int64_t)(int32_t)isorand_total(highs[r]) * 65536) +
                    (uint64_t)bias * totals[r];
        }
    }
}

static void high_halves(const uint64_t *restrict keys, uint32_t count, uint32_t *restrict highs)
{
    for (size_t i = 0; i < count; i++)
        highs[i] = isorand_high(keys[i]);
}

/* Keys are uniform, so interpolation finds the threshold in a few counts. */
static bool mark_smallest(const uint32_t *restrict keys, uint32_t count, uint32_t wanted, uint8_t *restrict marks)
{
    uint64_t low = 0, high = UINT64_C(1) << 32;
    uint32_t below_low = 0, below_high = count;
    while (high - low > 1) {
        const double share = (double)(wanted - below_low) / (double)(below_high - below_low);
        const uint32_t guess = (uint32_t)(low + 1 + (uint64_t)(int64_t)(share * (double)(int64_t)(high - low - 1)));
        uint32_t below = 0;
        for (size_t i = 0; i < count; i++)
            below += keys[i] < guess;
        if (below == wanted) {
            for (size_t i = 0; i < count; i++)
                marks[i] = keys[i] < guess;
            return true;
        }
        low = below < wanted ? guess : low;
        below_low = below < wanted ? below : below_low;
        high = below < wanted ? high : guess;
        below_high = below < wanted ? below_high : below;
    }
    return false;
}

const isorand_resample_loops ISORAND_PER_ISA(isorand_resample_) = {scale_words, add_rows, add_weighted, high_halves,
                                                                   mark_smallest};
