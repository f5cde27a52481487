/* The scans of backend/scans.h, for one instruction set. Several replicates go side by side, a lane for each, so that
 * they share each entry's look-up and each item, and the compiler makes vectors of the lanes. */
#include <string.h>

#include "backend/scans.h"
#include "cpu/isa.h"

enum { MOST = ISORAND_MOST_SCANNED, RANK_SUMS = 6, AHEAD = 64 };

/* One scan of `lanes` replicates. In all that follows, `lanes` is a constant. */
typedef struct {
    isorand_scan scan;
    const uint32_t *items, *totals;
    uint32_t heads[MOST];
    uint64_t *words; /* the first lane's, after its head */
    size_t word_step;
} scanning;

ISORAND_INLINE void write_totals(size_t lanes, isorand_scan scan, const uint32_t *entries,
                                 const uint8_t *restrict weights, uint32_t *restrict totals)
{
    typedef uint8_t bytes __attribute__((vector_size(MOST)));
    typedef uint16_t halves __attribute__((vector_size(2 * MOST)));
    typedef uint32_t words __attribute__((vector_size(4 * MOST)));
    words running = {0};
    memset(totals, 0, lanes * sizeof *totals);
#pragma GCC unroll 4
    for (size_t i = 0, alone = 0; i < scan.entries; i++) {
        if (lanes == 1) {
            totals[i + 1] = (uint32_t)(alone += weights[entries[i]]);
            continue;
        }
        uint64_t packed = 0;
        if (lanes < MOST && i + AHEAD < scan.entries) /* a scan has few lanes where it outgrows the caches */
            __builtin_prefetch(weights + entries[i + AHEAD] * lanes);
        memcpy(&packed, weights + entries[i] * lanes, lanes);
        running += __builtin_convertvector(__builtin_convertvector((bytes)packed, halves), words);
        memcpy(totals + (i + 1) * lanes, &running, lanes * sizeof *totals);
    }
    for (size_t i = 0; scan.complement && i <= scan.entries; i++)
        for (size_t lane = 0; lane < lanes; lane++)
            totals[i * lanes + lane] = (uint32_t)i - totals[i * lanes + lane];
}

/* The functions of backend/scans.h get a lane's few totals as a table of their own. */
static uint32_t head_word(size_t lanes, isorand_scan scan, const uint32_t *totals, uint32_t word)
{
    const uint32_t own[] = {totals[isorand_min(scan.items, scan.entries) * lanes], totals[scan.entries * lanes],
                            totals[scan.positives * lanes]};
    scan.items = 0, scan.entries = 1, scan.positives = 2;
    return isorand_head_word(scan, own, word);
}

ISORAND_INLINE void add_items(size_t lanes, uint32_t kind, const scanning *s)
{
    const size_t count = kind == SCAN_PAIRS ? 1 : kind == SCAN_PRECISIONS ? 2 : RANK_SUMS;
    const uint32_t *item = s->items, *totals = s->totals, *heads = s->heads;
    uint64_t sums[RANK_SUMS][MOST] = {{0}};
    for (size_t i = 0; i < s->scan.items; i++, item += 4) {
        const uint32_t *a = totals + item[0] * lanes, *b = totals + item[1] * lanes, *c = totals + item[2] * lanes,
                       *d = totals + item[3] * lanes, *place = totals + i * lanes;
        for (size_t lane = 0; lane < lanes; lane++) {
            const uint32_t own[] = {a[lane], b[lane], c[lane], d[lane]}, in_order[] = {0, 1, 2, 3};
            uint64_t added[RANK_SUMS] = {0};
            if (kind == SCAN_PAIRS)
                isorand_add_pairs(in_order, own, heads[lane], added);
            else if (kind == SCAN_PRECISIONS)
                isorand_add_precisions(in_order, own, heads[lane], added);
            else
                isorand_add_ranks(in_order, own, place[lanes + lane] - place[lane], heads[lane], added);
            ISORAND_UNROLL
            for (size_t j = 0; j < count; j++)
                sums[j][lane] += added[j];
        }
    }
    for (size_t lane = 0; lane < lanes; lane++)
        for (size_t j = 0; j < count; j++)
            s->words[lane * s->word_step + j] = sums[j][lane];
}

/* Up to three limbs of the values in one pass, which is all that most data has. */
ISORAND_INLINE void add_kept(size_t lanes, size_t first_limb, size_t limbs, const scanning *s)
{
    uint32_t lows[MOST], highs[MOST];
    uint64_t sums[3][MOST] = {{0}};
    for (size_t lane = 0; lane < lanes; lane++) {
        lows[lane] = (s->totals[s->scan.entries * lanes + lane] - s->heads[lane]) / 2;
        highs[lane] = lows[lane] + s->heads[lane];
    }
    for (size_t i = 0; i < s->scan.items; i++) {
        const uint32_t *place = s->totals + i * lanes, *value = s->items + i * s->scan.item_words + first_limb;
        for (size_t lane = 0; lane < lanes; lane++) {
            const uint64_t weight = isorand_weight_kept(place[lane], place[lanes + lane], lows[lane], highs[lane]);
            ISORAND_UNROLL
            for (size_t limb = 0; limb < limbs; limb++)
                sums[limb][lane] += weight * value[limb];
        }
    }
    for (size_t lane = 0; lane < lanes; lane++)
        for (size_t limb = 0; limb < limbs; limb++)
            s->words[lane * s->word_step + first_limb + limb] = sums[limb][lane];
}

ISORAND_INLINE void add_trimmed(size_t lanes, const scanning *s)
{
    size_t limb = 0;
    for (; limb + 3 <= s->scan.item_words; limb += 3)
        add_kept(lanes, limb, 3, s);
    for (; limb < s->scan.item_words; limb++)
        add_kept(lanes, limb, 1, s);
}

ISORAND_INLINE void weigh_runs(size_t lanes, const scanning *s)
{
    for (size_t j = 0; j < s->scan.items; j++)
        for (size_t lane = 0; lane < lanes; lane++)
            s->words[lane * s->word_step + j] =
                s->totals[s->items[2 * j + 1] * lanes + lane] - s->totals[s->items[2 * j] * lanes + lane];
}

ISORAND_INLINE void scan_lanes(size_t lanes, isorand_scan scan, const isorand_scan_space *space)
{
    const uint32_t head_words = isorand_head_words(scan.kind);
    scanning s = {scan, space->items, space->totals, {0}, space->words + head_words, space->word_step};
    write_totals(lanes, scan, space->entries, space->weights, space->totals);
    for (size_t lane = 0; lane < lanes; lane++)
        for (uint32_t word = head_words; word-- > 0;)
            space->words[lane * s.word_step + word] = s.heads[lane] = head_word(lanes, scan, s.totals + lane, word);
    switch (scan.kind) {
    case SCAN_PAIRS: add_items(lanes, SCAN_PAIRS, &s); break;
    case SCAN_PRECISIONS: add_items(lanes, SCAN_PRECISIONS, &s); break;
    case SCAN_RANKS: add_items(lanes, SCAN_RANKS, &s); break;
    case SCAN_TRIMMED: add_trimmed(lanes, &s); break;
    default: weigh_runs(lanes, &s);
    }
}

static void run(size_t lanes, const isorand_scan_space *space)
{
    const isorand_scan scan = *space->scan;
    if (lanes == MOST)
        scan_lanes(MOST, scan, space);
    else if (lanes == ISORAND_TOGETHER)
        scan_lanes(ISORAND_TOGETHER, scan, space);
    else
        scan_lanes(1, scan, space);
}

ISORAND_INLINE void interleave_lanes(size_t lanes, const uint8_t *restrict weights, size_t units, uint8_t *restrict out)
{
    for (size_t unit = 0; unit < units; unit++) {
        ISORAND_UNROLL
        for (size_t lane = 0; lane < lanes; lane++)
            out[unit * lanes + lane] = weights[lane * units + unit];
    }
}

static void interleave(size_t lanes, const uint8_t *weights, size_t units, uint8_t *out)
{
    if (lanes == MOST)
        interleave_lanes(MOST, weights, units, out);
    else
        interleave_lanes(ISORAND_TOGETHER, weights, units, out);
}

const isorand_scan_loops ISORAND_PER_ISA(isorand_scans_) = {interleave, run};
