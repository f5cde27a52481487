/* The engines, the f32 inverse CDF and the Brownian sums, over the vector lanes of one instruction set. */
#include ISORAND_ISA_HEADER

#include <isorand/element/brownian_tree.h>
#include <string.h>

#include "backend/layout.h"
#include "cpu/isa.h"

enum { LANES = sizeof(isorand_words) / 4 };

/* The registers hold ISORAND_IN_FLIGHT vectors of Philox's blocks, and twice as many of Threefry's. With AVX-512 it
 * pays to spill some when making sort keys. With AVX2, spilling makes Philox take half as long again on a Zen 3. */
enum { KEYS_IN_FLIGHT = ISORAND_IN_FLIGHT * (LANES >= 16 ? 2 : 1) };

/* The block that each lane computes, such that zipping `words` vectors leaves the blocks in order. */
ISORAND_INLINE isorand_words deal_lanes(uint32_t words)
{
    uint32_t blocks[LANES];
    const uint32_t per_zip = 4 / words;
    ISORAND_UNROLL
    for (uint32_t lane = 0; lane < LANES; lane++)
        blocks[lane] = lane % 4 / per_zip * (LANES / words) + lane / 4 * per_zip + lane % per_zip;
    isorand_words dealt;
    memcpy(&dealt, blocks, sizeof dealt);
    return dealt;
}

/* Stores 1, 2 or 4 vectors with their lanes interleaved. */
ISORAND_INLINE void store_zipped(unsigned char *to, const isorand_words *w, uint32_t words)
{
    isorand_words zipped[4] = {w[0]};
    if (words == 2) {
        zipped[0] = isorand_zip_low(w[0], w[1]);
        zipped[1] = isorand_zip_high(w[0], w[1]);
    } else if (words == 4) {
        const isorand_words even_low = isorand_zip_low(w[0], w[2]), even_high = isorand_zip_high(w[0], w[2]);
        const isorand_words odd_low = isorand_zip_low(w[1], w[3]), odd_high = isorand_zip_high(w[1], w[3]);
        zipped[0] = isorand_zip_low(even_low, odd_low);
        zipped[1] = isorand_zip_high(even_low, odd_low);
        zipped[2] = isorand_zip_low(even_high, odd_high);
        zipped[3] = isorand_zip_high(even_high, odd_high);
    }
    ISORAND_UNROLL
    for (uint32_t j = 0; j < words; j++)
        memcpy(to + j * sizeof *w, &zipped[j], sizeof *w);
}

/* Makes `vectors` vectors of blocks from the tile's block `at`. `unit_words` of a block's words stay together. */
ISORAND_INLINE void make_blocks(int layout, const isorand_job *job, uint64_t key, uint32_t row, isorand_words columns,
                                uint32_t at, int vectors, uint32_t unit_words, unsigned char *tile)
{
    isorand_block blocks[2 * ISORAND_IN_FLIGHT];
    ISORAND_UNROLL
    for (int v = 0; v < vectors; v++)
        blocks[v] = isorand_counter(layout, job, row, columns + (at + (uint32_t)v * LANES));
    isorand_run_engine(layout, key, blocks, vectors);
    ISORAND_UNROLL
    for (int v = 0; v < vectors; v++) {
        ISORAND_UNROLL
        for (size_t word = 0; word < isorand_block_words(layout); word += unit_words)
            store_zipped(tile + 4 * (word * ISORAND_PLANE_BLOCKS + ((size_t)at + (size_t)v * LANES) * unit_words),
                         &blocks[v].word[word], unit_words);
    }
}

ISORAND_INLINE void source(int layout, const isorand_job *shared_job, uint64_t key, uint32_t row, uint32_t column,
                           uint32_t blocks, uint32_t unit_words, void *tile)
{
    const isorand_job job = *shared_job; /* so that stores to the tile cannot seem to change it */
    const isorand_words columns = deal_lanes(unit_words) + column;
    const uint32_t in_flight = ISORAND_IN_FLIGHT * (isorand_is_threefry(layout) ? 2 : 1);
    uint32_t at = 0;
    for (; at + (in_flight - 1) * LANES < blocks; at += in_flight * LANES)
        make_blocks(layout, &job, key, row, columns, at, (int)in_flight, unit_words, tile);
    for (; at < blocks; at += LANES)
        make_blocks(layout, &job, key, row, columns, at, 1, unit_words, tile);
}

#define SOURCE(layout)                                                                                                 \
    static void source_##layout(const isorand_job *job, uint64_t key, uint32_t row, uint32_t column, uint32_t blocks,  \
                                uint32_t unit_bytes, void *tile)                                                       \
    {                                                                                                                  \
        if (LAYOUT_##layout == LAYOUT_TORCH && unit_bytes == 8)                                                        \
            source(LAYOUT_##layout, job, key, row, column, blocks, 2, tile);                                           \
        else                                                                                                           \
            source(LAYOUT_##layout, job, key, row, column, blocks,                                                     \
                   isorand_is_strided(LAYOUT_##layout) ? 1 : isorand_block_words(LAYOUT_##layout), tile);              \
    }
// clang-format off
#define SOURCES(X) \
    X(PHILOX) X(PHILOX_WIDE) X(CURAND) X(CURAND_WIDE) X(JAX) X(JAX_WIDE) X(JAX_LEGACY_WIDE) X(A1111) X(SWEEP) \
    X(PAIRED) X(TORCH)
// clang-format on
SOURCES(SOURCE)

ISORAND_INLINE void make_high_halves(const isorand_job *job, uint32_t row, isorand_words columns, uint32_t vectors,
                                     uint32_t flip, uint32_t *highs)
{
    isorand_block blocks[KEYS_IN_FLIGHT];
    ISORAND_UNROLL
    for (uint32_t v = 0; v < vectors; v++)
        blocks[v] = isorand_counter(LAYOUT_PHILOX_WIDE, job, row, columns + v * LANES);
    isorand_run_engine(LAYOUT_PHILOX_WIDE, job->key, blocks, (int)vectors);
    ISORAND_UNROLL
    for (size_t v = 0; v < vectors; v++) {
        const isorand_words halves[2] = {blocks[v].word[1] ^ flip, blocks[v].word[3] ^ flip};
        store_zipped((unsigned char *)(highs + 2 * v * LANES), halves, 2);
    }
}

static void high_halves(const isorand_job *shared_job, uint32_t row, uint32_t column, uint32_t blocks, uint32_t flip,
                        uint32_t *highs)
{
    const isorand_job job = *shared_job;
    const isorand_words columns = deal_lanes(2) + column;
    uint32_t at = 0;
    for (; at + (KEYS_IN_FLIGHT - 1) * LANES < blocks; at += KEYS_IN_FLIGHT * LANES)
        make_high_halves(&job, row, columns + at, KEYS_IN_FLIGHT, flip, highs + (size_t)2 * at);
    for (; at < blocks; at += LANES)
        make_high_halves(&job, row, columns + at, 1, flip, highs + (size_t)2 * at);
}

static const union {
    isorand_normal_table table;
    float rows[256];
} coefficients = {{ISORAND_NORMAL_HIGH_POWERS, ISORAND_NORMAL_LOW_POWERS}};

#ifndef isorand_needs_whole_table
#define isorand_needs_whole_table(words) false
#define isorand_use_whole_table(table) ((void)0)
#endif

/* Where an instruction set looks up only the likely rows, the few vectors that need others are set aside, with no
 * branch to guess wrong, and done again. */
static void inverse_cdf(const isorand_job *job, void *draws, void *others, uint32_t count, uint64_t index)
{
    enum { MOST = sizeof(isorand_tile) / sizeof(isorand_words) };
    isorand_words unlikely[MOST];
    unsigned char *places[MOST];
    size_t found = 0;
    isorand_lanes_table table;
    (void)job, (void)others, (void)index;
    isorand_arrange_table(&table, coefficients.rows);
    for (unsigned char *at = draws, *end = at + 4 * (size_t)count; at < end; at += sizeof(isorand_words)) {
        isorand_words words;
        memcpy(&words, at, sizeof words);
        unlikely[found] = words;
        places[found] = at;
        found += isorand_needs_whole_table(words);
        const isorand_floats z = isorand_normal_f32(words, &table);
        memcpy(at, &z, sizeof z);
    }
    isorand_use_whole_table(&table);
    for (size_t k = 0; k < found; k++) {
        const isorand_floats z = isorand_normal_f32(unlikely[k], &table);
        memcpy(places[k], &z, sizeof z);
    }
}

/* isorand_mod_u32, whose wide multiply a compiler vectorises badly. */
ISORAND_INLINE isorand_words remainders(isorand_words x, uint32_t divisor, uint32_t inverse)
{
    isorand_words quotients, unused;
    isorand_mul_wide(x, inverse, &quotients, &unused);
    const isorand_words rest = x - quotients * divisor;
    return isorand_lesser(rest, rest - divisor);
}

static void jax_integers(const isorand_job *job, void *draws, void *others, uint32_t count, uint64_t index)
{
    const uint32_t span = isorand_low(job->span), inverse = isorand_high(job->inverse),
                   multiplier = isorand_low(job->threshold);
    (void)index;
    for (size_t at = 0; at < 4 * (size_t)count; at += sizeof(isorand_words)) {
        isorand_words a, b;
        memcpy(&a, (unsigned char *)draws + at, sizeof a);
        memcpy(&b, (unsigned char *)others + at, sizeof b);
        a = remainders(remainders(a, span, inverse) * multiplier + remainders(b, span, inverse), span, inverse);
        memcpy((unsigned char *)draws + at, &a, sizeof a);
    }
}

/* Adds a tile of normals for each term. */
static void brownian_source(const isorand_job *job, uint64_t key, uint32_t row, uint32_t column, uint32_t blocks,
                            uint32_t unit_bytes, void *tile)
{
    const size_t size_bytes = isorand_div_up(4 * (uint64_t)blocks, LANES) * sizeof(isorand_words);
    isorand_job node = *job;
    isorand_tile draws;
    memset(tile, 0, size_bytes);
    for (uint32_t index = 0; index < ISORAND_BROWNIAN_TERMS; index++) {
        const isorand_brownian_term term = isorand_brownian_term_at(job->counter[2], job->counter[3], index);
        if (term.weight == 0)
            continue;
        const isorand_floats weight = isorand_lanes_from_bits(isorand_splat(isorand_f32_bits(term.weight)));
        node.counter[1] = term.node;
        source_PHILOX(&node, key, isorand_high(ISORAND_BROWNIAN_FIRST_BLOCK) + row, column, blocks, unit_bytes,
                      draws.bytes);
        inverse_cdf(job, draws.bytes, NULL, 4 * blocks, 0);
        for (size_t at = 0; at < size_bytes; at += sizeof(isorand_words)) {
            isorand_floats normals, sums;
            memcpy(&normals, draws.bytes + at, sizeof normals);
            memcpy(&sums, (unsigned char *)tile + at, sizeof sums);
            sums = isorand_lanes_fma(weight, normals, sums);
            memcpy((unsigned char *)tile + at, &sums, sizeof sums);
        }
    }
}

#define SOURCE_ENTRY(layout) [LAYOUT_##layout] = source_##layout,
const isorand_vector_loops ISORAND_PER_ISA(isorand_vector_) = {
    {[LAYOUT_BROWNIAN] = brownian_source, SOURCES(SOURCE_ENTRY)}, inverse_cdf, jax_integers, high_halves};
