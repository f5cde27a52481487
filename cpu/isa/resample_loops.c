/* Drawing and adding for statistics, for one instruction set. */
#include ISORAND_ISA_HEADER

#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "cpu/isa.h"

enum { LANES = sizeof(isorand_words) / 4 };

#define EACH_OF(j, count)                                                                                              \
    ISORAND_UNROLL                                                                                                     \
    for (size_t j = 0; j < (count); j++) /* NOLINT(bugprone-macro-parentheses) */

#ifndef isorand_pick_halves
#define isorand_pick_halves(low, high) (((low)&0xffffu) | ((high)&0xffff0000u))
#endif

ISORAND_INLINE isorand_words load_words(const void *from)
{
    isorand_words words;
    memcpy(&words, from, sizeof words);
    return words;
}

/* Every bit is set in the first `count` lanes, and none in the others. */
ISORAND_INLINE isorand_words first_lanes(size_t count)
{
    static const int32_t masks[2 * ISORAND_MAX_LANES] = {-1, -1, -1, -1, -1, -1, -1, -1,
                                                         -1, -1, -1, -1, -1, -1, -1, -1};
    return load_words(masks + ISORAND_MAX_LANES - isorand_min(count, LANES));
}

static bool scale_words(const uint32_t *restrict words, uint32_t count, uint32_t span, uint32_t start,
                        uint32_t *restrict units)
{
    isorand_words least = isorand_splat(UINT32_MAX);
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i += LANES) {
        isorand_words high, low;
        isorand_mul_wide(load_words(words + i), span, &high, &low);
        least = isorand_lesser(least, low);
        high += start;
        memcpy(units + i, &high, sizeof high);
    }
    return isorand_total((isorand_words)(least < span) & 1u) != 0;
}

/* Pairs of lanes are added as 64-bit words, and their high halves again on their own; the low sums follow from those.
 * Up to four vectors are in flight, from as many rows as that takes. */
#define ADD_ROWS(name, bytes)                                                                                          \
    ISORAND_INLINE void name(const uint32_t *limbs, size_t step, const uint32_t *units, size_t count, size_t vectors,  \
                             uint64_t *sums)                                                                           \
    {                                                                                                                  \
        typedef uint64_t pairs __attribute__((vector_size(bytes)));                                                    \
        pairs both[4] = {{0}}, high[4] = {{0}}, row;                                                                   \
        size_t i = 0;                                                                                                  \
        for (; i + 4 / vectors <= count; i += 4 / vectors)                                                             \
            EACH_OF (k, 4 / vectors * vectors)                                                                         \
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
#define ADD_ROW(k, i, v)                                                                                               \
    (memcpy(&row, limbs + units[i] * step + (v) * sizeof row / 4, sizeof row), both[k] += row, high[k] += row >> 32)
enum { WIDEST = LANES < 4 ? 4 : LANES };
ADD_ROWS(add_narrow, 16)
ADD_ROWS(add_middling, 32)
ADD_ROWS(add_widest, 4 * WIDEST)

/* Two rows of four lanes share a vector. Returns how many rows it added. */
ISORAND_INLINE size_t add_side_by_side(const uint32_t *limbs, const uint32_t *units, size_t count, uint64_t *sums)
{
#ifdef __AVX2__
    typedef uint64_t pairs __attribute__((vector_size(32)));
    pairs both[2] = {{0}}, high[2] = {{0}};
    size_t i = 0;
#pragma GCC unroll 2
    for (; i + 4 <= count; i += 4) {
        EACH_OF (k, 2) {
            const pairs rows = (pairs)_mm256_loadu2_m128i((const void *)(limbs + (size_t)4 * units[i + 2 * k]),
                                                          (const void *)(limbs + (size_t)4 * units[i + 2 * k + 1]));
            both[k] += rows;
            high[k] += rows >> 32;
        }
    }
    high[0] += high[1];
    both[0] += both[1] - (high[0] << 32);
    const __m256i first = _mm256_unpacklo_epi64((__m256i)both[0], (__m256i)high[0]),
                  second = _mm256_unpackhi_epi64((__m256i)both[0], (__m256i)high[0]);
    pairs total;
    memcpy(&total, sums, sizeof total);
    total +=
        (pairs)_mm256_permute2x128_si256(first, second, 0x20) + (pairs)_mm256_permute2x128_si256(first, second, 0x31);
    memcpy(sums, &total, sizeof total);
    return i;
#else
    (void)limbs, (void)units, (void)count, (void)sums;
    return 0;
#endif
}

static void add_rows(const uint32_t *limbs, uint32_t lanes, uint32_t used_lanes, const uint32_t *units, uint32_t count,
                     uint64_t *sums)
{
    if (lanes == 4) { /* a constant step saves a multiply for each draw */
        const size_t done = add_side_by_side(limbs, units, count, sums);
        if (done < count)
            add_narrow(limbs, 4, units + done, count - done, 1, sums);
        return;
    }
    if (lanes == 2 * WIDEST) {
        add_widest(limbs, (size_t)2 * WIDEST, units, count, 2, sums);
        return;
    }
    for (uint32_t lane = 0; lane < used_lanes;) {
        const uint32_t left = lanes - lane;
        if (left >= 3 * WIDEST && used_lanes - lane > 2 * WIDEST && used_lanes - lane <= 3 * WIDEST)
            add_widest(limbs + lane, lanes, units, count, 3, sums + lane), lane += 3 * WIDEST;
        else if (left >= 2 * WIDEST)
            add_widest(limbs + lane, lanes, units, count, 2, sums + lane), lane += 2 * WIDEST;
        else if (left >= WIDEST)
            add_widest(limbs + lane, lanes, units, count, 1, sums + lane), lane += WIDEST;
        else if (left >= 8)
            add_middling(limbs + lane, lanes, units, count, 1, sums + lane), lane += 8;
        else
            add_narrow(limbs + lane, lanes, units, count, 1, sums + lane), lane += 4;
    }
}

/* The totals of four vectors' lanes. Zips add them side by side. */
ISORAND_INLINE void find_totals(const isorand_words *v, int32_t *totals)
{
#ifdef ISORAND_LANES
    typedef uint32_t quarter __attribute__((vector_size(16)));
    const isorand_words even = isorand_zip_low(v[0], v[2]) + isorand_zip_high(v[0], v[2]);
    const isorand_words odd = isorand_zip_low(v[1], v[3]) + isorand_zip_high(v[1], v[3]);
    union {
        isorand_words whole;
        quarter parts[LANES / 4];
    } sum = {isorand_zip_low(even, odd) + isorand_zip_high(even, odd)};
    quarter total = {0};
    EACH_OF (j, LANES / 4)
        total += sum.parts[j];
    memcpy(totals, &total, sizeof total);
#else
    memcpy(totals, v, 4 * sizeof *totals);
#endif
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
    int32_t totals[ISORAND_TOGETHER], low_totals[ISORAND_TOGETHER], high_totals[ISORAND_TOGETHER];
    _Static_assert(ISORAND_TOGETHER == 4, "find_totals takes four vectors");
    for (size_t start = 0; start < count; start += RUN) {
        /* Unit i's partner is unit half + i. */
        const size_t n = isorand_min(count - start, RUN), half = isorand_div_up(n, STEP) * LANES;
        isorand_words added[ISORAND_TOGETHER] = {0};
        for (size_t i = 0; i < half; i += LANES) {
            const isorand_words present = half + i + LANES <= n ? isorand_splat(UINT32_MAX)
                                                                : (first_lanes(n - i) & 0xffffu) |
                                                                      first_lanes(n - isorand_min(half + i, n)) << 16;
            EACH_OF (r, ISORAND_TOGETHER) {
                const uint8_t *own = weights + r * weight_step + start + i;
                const isorand_words pair = (isorand_widen_bytes(own) | isorand_widen_bytes(own + half) << 16) & present;
                memcpy(&paired[r][i], &pair, sizeof pair);
                added[r] += pair;
            }
        }
        find_totals(added, totals);
        for (size_t lane = 0; lane < lanes; lane++) {
            const uint32_t *plane = limbs + lane * lane_step + start,
                           *next = plane + (lane + 1 < lanes ? lane_step : 0);
            isorand_words lows[ISORAND_TOGETHER] = {0}, highs[ISORAND_TOGETHER] = {0}, a, b, weight;
            for (size_t i = 0; i < half; i += LANES) {
                __builtin_prefetch(next + i);
                __builtin_prefetch(next + half + i);
                memcpy(&a, plane + i, sizeof a);
                memcpy(&b, plane + half + i, sizeof b);
                const isorand_words low = isorand_pick_halves(a, b << 16) ^ bias,
                                    high = isorand_pick_halves(a >> 16, b) ^ bias;
                EACH_OF (r, ISORAND_TOGETHER) {
                    memcpy(&weight, &paired[r][i], sizeof weight);
                    lows[r] += isorand_mul_halves(low, weight);
                    highs[r] += isorand_mul_halves(high, weight);
                }
            }
            find_totals(lows, low_totals);
            find_totals(highs, high_totals);
            EACH_OF (r, ISORAND_TOGETHER)
                sums[r * sum_step + lane] += (uint64_t)(low_totals[r] + (int64_t)high_totals[r] * 65536) +
                                             (uint64_t)bias * (uint32_t)((totals[r] & 0xffff) + (totals[r] >> 16));
        }
    }
}

ISORAND_INLINE uint32_t count_below(const uint32_t *keys, size_t count, uint32_t bound)
{
    const isorand_words flipped = isorand_splat(bound ^ ISORAND_SIGN_BIT);
    isorand_words counts[4] = {0};
    size_t i = 0;
    for (; i + (size_t)4 * LANES <= count; i += (size_t)4 * LANES)
        EACH_OF (k, 4)
            counts[k] = isorand_count_less(counts[k], load_words(keys + i + k * LANES), flipped);
    for (; i < count; i += LANES)
        counts[0] += isorand_count_less(isorand_splat(0), load_words(keys + i), flipped) & first_lanes(count - i);
    return isorand_total(counts[0] + counts[1] + counts[2] + counts[3]);
}

/* Where a replicate's threshold lies: from `low` to `high`, below which so many keys lie. */
typedef struct {
    uint32_t replicate, low, high, below_low, below_high;
} search;

/* Keys are uniform, so interpolation finds a threshold in a few counts. The replicates take turns, so that none waits
 * for its own division, and no branch depends on a count. */
static uint64_t find_thresholds(const uint32_t *keys, uint32_t count, uint32_t replicates, uint32_t wanted,
                                uint32_t *thresholds)
{
    search open[ISORAND_SPLIT_AT_ONCE];
    uint32_t guesses[ISORAND_SPLIT_AT_ONCE];
    uint64_t found = 0;
    for (uint32_t j = 0; j < replicates; j++)
        open[j] = (search){j, 0, UINT32_MAX, 0, count};
    for (size_t left = replicates, kept; left > 0; left = kept) {
        for (size_t j = 0; j < left; j++) {
            const search s = open[j];
            const double share = (wanted - s.below_low + 0.5) / (s.below_high - s.below_low + 1.0);
            guesses[j] = s.low + 1 + (uint32_t)(share * (s.high - s.low - 1));
        }
        kept = 0;
        for (size_t j = 0; j < left; j++) {
            const search s = open[j];
            const uint32_t guess = guesses[j], below = count_below(keys + (size_t)s.replicate * count, count, guess);
            const uint32_t rises = 0 - (uint32_t)(below < wanted);
            const search next = {s.replicate, s.low ^ (rises & (s.low ^ guess)), guess ^ (rises & (s.high ^ guess)),
                                 s.below_low ^ (rises & (s.below_low ^ below)),
                                 below ^ (rises & (s.below_high ^ below))};
            thresholds[s.replicate] = guess;
            found |= (uint64_t)(below == wanted) << s.replicate;
            open[kept] = next;
            kept += (size_t)(below != wanted) & (next.high - next.low > 1);
        }
    }
    return found;
}

static uint64_t mark_smallest(const uint32_t *restrict keys, uint32_t count, uint32_t replicates, uint32_t wanted,
                              uint8_t *restrict marks)
{
    enum { STEP = 4 * LANES };
    uint32_t thresholds[ISORAND_SPLIT_AT_ONCE];
    const uint64_t found = find_thresholds(keys, count, replicates, wanted, thresholds);
    for (size_t j = 0; j < replicates; j++, keys += count, marks += count)
        for (size_t i = 0, end = isorand_div_up(count, STEP) * STEP; i < end; i++)
            marks[i] = (int32_t)keys[i] < (int32_t)(thresholds[j] ^ ISORAND_SIGN_BIT);
    return found;
}

const isorand_resample_loops ISORAND_PER_ISA(isorand_resample_) = {scale_words, add_rows, add_weighted, mark_smallest};
