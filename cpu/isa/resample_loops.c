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
    return isorand_total((isorand_sums)(doubtful & 1u)) != 0;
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

static void add_weighted(const uint32_t *limbs, size_t lane_step, uint32_t lanes, const uint8_t *weights,
                         size_t weight_step, uint32_t count, uint64_t *sums, size_t sum_step)
{
    enum { RUN = 1024 };
    _Alignas(64) uint32_t wide[ISORAND_TOGETHER][RUN + LANES];
    for (size_t start = 0; start < count; start += RUN) {
        const size_t n = isorand_min(count - start, RUN);
        for (size_t r = 0; r < ISORAND_TOGETHER; r++) {
            for (size_t i = 0; i < n; i++)
                wide[r][i] = weights[r * weight_step + start + i];
            memset(&wide[r][n], 0, sizeof(isorand_words));
        }
        for (size_t lane = 0; lane < lanes; lane++) {
            isorand_sums totals[ISORAND_TOGETHER] = {0};
            for (size_t i = 0; i < n; i += LANES) {
                isorand_words limb, weight;
                __builtin_prefetch(limbs + (lane + 1 < lanes ? (lane + 1) * lane_step + start : start) + i);
                memcpy(&limb, limbs + lane * lane_step + start + i, sizeof limb);
                ISORAND_UNROLL
                for (size_t r = 0; r < ISORAND_TOGETHER; r++) {
                    memcpy(&weight, &wide[r][i], sizeof weight);
                    totals[r] += isorand_products(limb, weight);
                }
            }
            ISORAND_UNROLL
            for (size_t r = 0; r < ISORAND_TOGETHER; r++)
                sums[r * sum_step + lane] += isorand_total(totals[r]);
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
