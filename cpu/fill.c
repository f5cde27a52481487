/* Runs a kernel tile by tile: the source fills a tile with words, the stage reworks it, the finish writes the output.
 */
#include "backend/jump.h"
#include "backend/transform.h"
#include "cpu.h"

enum { FAR_AHEAD = 1 << 21 };  /* elements still to write, from which the output is taken to be out of cache */
enum { SMALL_SPAN = 1 << 21 }; /* up to which most tiles have no word that might be refused */

typedef struct {
    const isorand_isa *isa;
    isorand_kernel kernel;
    isorand_recipe recipe;
    const isorand_job *job;
    unsigned char *out;
    uint64_t per_task; /* draws, or a strided layout's tiles */
    isorand_cursor *cursor;
} filler;

static isorand_source_loop *source_of(const filler *f)
{
    const int layout = f->recipe.layout;
    return layout == LAYOUT_NUMPY ? f->isa->plain->numpy
                                  : f->isa->vector->sources[layout == LAYOUT_SKEWED ? LAYOUT_PHILOX : layout];
}

static isorand_stage_loop *stage_of(const filler *f)
{
    if (f->recipe.stage == STAGE_JAX_INTEGER && f->recipe.draw_bytes == 4)
        return f->isa->vector->jax_integers;
    return f->recipe.stage == STAGE_INVERSE_CDF ? f->isa->vector->inverse_cdf : f->isa->plain->stages[f->kernel];
}

/* Whether the words are the output already. */
static bool is_raw(isorand_recipe r)
{
    return r.stage == STAGE_NONE && r.finish == FINISH_COPY && r.draw_bytes == isorand_type_bytes(r.type);
}

/* Blocks from `block` on, carried into the next row where they reach it. */
static void make_words(const filler *f, uint64_t key, uint64_t block, uint32_t blocks, unsigned char *tile)
{
    const uint32_t in_row = (uint32_t)isorand_min(blocks, (UINT64_C(1) << 32) - isorand_low(block));
    source_of(f)(f->job, key, isorand_high(block), isorand_low(block), in_row, 0, tile);
    if (in_row < blocks)
        source_of(f)(f->job, key, isorand_high(block) + 1, 0, blocks - in_row, 0,
                     tile + (size_t)in_row * 4 * isorand_block_words(f->recipe.layout));
}

/* Integers below a small bound are seldom refused, so a whole tile of them is tried without its stage. */
static bool scales_at_once(const filler *f, const void *words, uint32_t count, void *scaled)
{
    return f->recipe.stage == STAGE_LEMIRE && f->recipe.draw_bytes == 4 && f->job->span <= SMALL_SPAN &&
           !f->isa->resample->scale_words(words, count, (uint32_t)f->job->span, 0, scaled);
}

static void fill_consecutive(const filler *f, uint64_t first, uint64_t count, unsigned char *out)
{
    const isorand_recipe r = f->recipe;
    const isorand_job *job = f->job;
    const uint32_t draw_shift = isorand_top_bit(r.draw_bytes),
                   block_shift = isorand_top_bit(4 * isorand_block_words(r.layout)) - draw_shift;
    const uint32_t tile_draws = ISORAND_TILE_BYTES >> draw_shift, element_bytes = isorand_type_bytes(r.type);
    isorand_tile tile, twin;
    while (count > 0) {
        const uint64_t block = first >> block_shift;
        const uint32_t skip = (uint32_t)(first - (block << block_shift)),
                       n = (uint32_t)isorand_min(count, tile_draws - skip);
        const uint32_t blocks = ((skip + n - 1) >> block_shift) + 1;
        /* What a source writes past the end must be written again. */
        const bool fits =
            n == tile_draws && (isorand_low(block) <= UINT32_MAX - blocks || count >= 2 * (uint64_t)tile_draws);
        if (is_raw(r) && fits) {
            make_words(f, job->key, block, blocks, out);
        } else {
            unsigned char *draws = tile.bytes + (size_t)4 * job->skew;
            make_words(f, job->key, block, blocks + (job->skew > 0), tile.bytes);
            if (r.stage == STAGE_JAX_INTEGER)
                make_words(f, job->twin_key, block, blocks, twin.bytes);
            if (scales_at_once(f, draws, blocks << block_shift, twin.bytes))
                draws = twin.bytes;
            else if (r.stage != STAGE_NONE)
                stage_of(f)(job, draws, twin.bytes, blocks << block_shift, block << block_shift);
            f->isa->plain->finishes[f->kernel](job, draws + (skip << draw_shift), out, n);
        }
        first += n;
        count -= n;
        out += (size_t)n * element_bytes;
    }
}

/* Up to a plane's worth of columns, which do not wrap, of one row. */
static void fill_columns(const filler *f, uint32_t row, uint32_t column, uint32_t columns)
{
    const isorand_recipe r = f->recipe;
    const isorand_job *job = f->job;
    const uint32_t per_unit = isorand_unit_draws(r), unit_bytes = per_unit * r.draw_bytes;
    const uint32_t lanes = isorand_block_draws(r) / per_unit, draws = columns * per_unit;
    const size_t plane_bytes = (size_t)ISORAND_PLANE_BLOCKS * unit_bytes, element_bytes = isorand_type_bytes(r.type);
    isorand_tile tile, twin;
    uint32_t staged = 0;
    for (uint32_t lane = 0; lane < lanes; lane++) {
        const uint64_t start = (((uint64_t)row * lanes + lane) * job->stride + column) * per_unit;
        const uint64_t from = isorand_max(start, job->first), to = isorand_min(start + draws, job->first + job->count);
        unsigned char *plane = tile.bytes + lane * plane_bytes;
        if (from >= to)
            continue;
        unsigned char *out = f->out + (from - job->first) * element_bytes;
        /* The hardware's prefetcher loses track of several short bursts of stores once they miss every cache. */
        for (size_t at = 0; job->first + job->count - to > FAR_AHEAD && at < (to - from) * element_bytes; at += 64)
            __builtin_prefetch(out + at + ISORAND_TILE_BYTES, 1, 2);
        if (staged == 0)
            source_of(f)(job, job->key, row, column, columns, unit_bytes, tile.bytes);
        if (staged == 0 && r.stage == STAGE_JAX_INTEGER)
            source_of(f)(job, job->twin_key, row, column, columns, unit_bytes, twin.bytes);
        if (r.stage != STAGE_CURAND_NORMAL) {
            stage_of(f)(job, plane, twin.bytes + lane * plane_bytes, draws, start);
            staged = lane + 1;
        } else if (staged <= lane) {
            staged = (lane | 1) + 1;
            stage_of(f)(job, tile.bytes + (staged - 2) * plane_bytes, tile.bytes + (staged - 1) * plane_bytes, draws,
                        start - (uint64_t)(lane % 2) * job->stride);
        }
        f->isa->plain->finishes[f->kernel](job, plane + (from - start) * r.draw_bytes, out, to - from);
    }
}

static uint64_t tiles_in_row(const isorand_job *job)
{
    return isorand_div_up(job->columns, ISORAND_PLANE_BLOCKS);
}

static void strided_task(void *context, uint64_t task)
{
    const filler *f = context;
    const isorand_job *job = f->job;
    const uint64_t per_row = tiles_in_row(job), end = isorand_min((task + 1) * f->per_task, per_row * job->rows);
    for (uint64_t tile = task * f->per_task; tile < end; tile++) {
        const uint32_t row = job->first_row + (uint32_t)(tile / per_row),
                       j = (uint32_t)(tile % per_row) * ISORAND_PLANE_BLOCKS;
        const uint32_t column = (job->first_column + j) % job->stride;
        const uint32_t columns = (uint32_t)isorand_min(job->columns - j, ISORAND_PLANE_BLOCKS);
        const uint32_t unwrapped = (uint32_t)isorand_min(columns, job->stride - column);
        fill_columns(f, row, column, unwrapped);
        if (unwrapped < columns)
            fill_columns(f, row, 0, columns - unwrapped);
    }
}

/* Several generators, each a run ahead of the last, share a vector. Returns the last, at the end of its run. */
static isorand_xoshiro fill_xoshiro_runs(const filler *f, isorand_xoshiro x, unsigned run_bits, unsigned char *out)
{
    const size_t bytes = isorand_type_bytes(f->recipe.type), run = (size_t)1 << run_bits;
    isorand_xoshiro_lanes lanes;
    _Alignas(64) uint64_t words[ISORAND_XOSHIRO_LANES][ISORAND_XOSHIRO_STEPS];
    for (size_t lane = 0; lane < ISORAND_XOSHIRO_LANES; lane++) {
        x = lane ? isorand_xoshiro_jump(x, isorand_jump_of_power(run_bits)) : x;
        for (size_t j = 0; j < 4; j++)
            lanes.s[j][lane] = x.s[j];
    }
    for (size_t step = 0; step < run; step += ISORAND_XOSHIRO_STEPS) {
        /* The hardware's prefetcher does not follow this many short bursts. */
        for (size_t lane = 0; lane < ISORAND_XOSHIRO_LANES; lane++)
            for (size_t at = 0; at < ISORAND_XOSHIRO_STEPS * bytes; at += 64)
                __builtin_prefetch(out + (lane * run + step + ISORAND_XOSHIRO_STEPS) * bytes + at, 1, 2);
        f->isa->serial->xoshiro(&lanes, words[0]);
        for (size_t lane = 0; lane < ISORAND_XOSHIRO_LANES; lane++)
            f->isa->plain->finishes[f->kernel](f->job, words[lane], out + (lane * run + step) * bytes,
                                               ISORAND_XOSHIRO_STEPS);
    }
    for (size_t j = 0; j < 4; j++)
        x.s[j] = lanes.s[j][ISORAND_XOSHIRO_LANES - 1];
    return x;
}

static void fill_xoshiro(const filler *f, uint64_t done, uint64_t count, unsigned char *out)
{
    enum { SHORTEST_RUN = 1 << 10, LONGEST_RUN = 1 << 14 }; /* a shorter one would not repay its jump */
    isorand_xoshiro x = isorand_xoshiro_skip(isorand_xoshiro_from(f->job->counter), done);
    isorand_tile tile;
    uint64_t left = count;
    for (uint64_t n; left >= (uint64_t)ISORAND_XOSHIRO_LANES * SHORTEST_RUN;
         left -= n, out += n * isorand_type_bytes(f->recipe.type)) {
        const unsigned run_bits = isorand_top_bit(isorand_min(left / ISORAND_XOSHIRO_LANES, LONGEST_RUN));
        x = fill_xoshiro_runs(f, x, run_bits, out);
        n = (uint64_t)ISORAND_XOSHIRO_LANES << run_bits;
    }
    for (uint64_t n; left > 0; left -= n, out += n * isorand_type_bytes(f->recipe.type)) {
        void *words = is_raw(f->recipe) ? out : tile.bytes;
        n = isorand_min(left, ISORAND_TILE_BYTES / 8);
#pragma GCC unroll 4
        for (size_t i = 0; i < n; i++)
            isorand_store(8, words, i, isorand_xoshiro_next(&x));
        if (words != out)
            f->isa->plain->finishes[f->kernel](f->job, words, out, n);
    }
    if (done + count == f->job->count)
        isorand_xoshiro_moved(f->cursor, x, f->job->count);
}

static void consecutive_task(void *context, uint64_t task)
{
    const filler *f = context;
    const uint64_t done = task * f->per_task, count = isorand_min(f->job->count - done, f->per_task);
    unsigned char *out = f->out + done * isorand_type_bytes(f->recipe.type);
    if (f->recipe.layout == LAYOUT_XOSHIRO)
        fill_xoshiro(f, done, count, out);
    else
        fill_consecutive(f, f->job->first + done, count, out);
}

void isorand_cpu_window(const isorand_isa *isa, isorand_kernel kernel, const isorand_job *job, uint64_t first,
                        uint64_t count, void *out)
{
    const isorand_cpu alone = {.isa = isa, .threads = 1};
    isorand_plan plan = {.kernel = kernel, .job = *job};
    plan.job.first = first;
    plan.job.count = count;
    isorand_cpu_fill(&alone, &plan, NULL, out);
}

const uint32_t *isorand_cpu_high_halves(const isorand_isa *isa, const isorand_job *job, uint64_t first, uint64_t count,
                                        uint32_t flip, uint32_t *room)
{
    const uint64_t blocks = isorand_div_up(first % 2 + count, 2);
    for (uint64_t done = 0, n; done < blocks; done += n) {
        const uint64_t block = first / 2 + done;
        n = isorand_min(blocks - done, (UINT64_C(1) << 32) - isorand_low(block));
        isa->vector->high_halves(job, isorand_high(block), isorand_low(block), (uint32_t)n, flip, room + 2 * done);
    }
    return room + first % 2;
}

void isorand_cpu_fill(const isorand_cpu *cpu, const isorand_plan *plan, isorand_cursor *cursor, void *out)
{
    enum { TASKS_PER_THREAD = 16, MIN_TASK = 8192, MIN_JUMPED_TASK = 65536 };
    filler f = {cpu->isa, plan->kernel, isorand_recipes[plan->kernel], &plan->job, out, plan->job.count, cursor};
    const uint64_t cost = isorand_draw_cost(f.recipe);
    const unsigned threads = isorand_cpu_threads(cpu, plan->job.count * cost);
    if (threads > 1) {
        const uint64_t least =
            f.recipe.layout == LAYOUT_XOSHIRO ? MIN_JUMPED_TASK : isorand_max(MIN_TASK / cost, ISORAND_TILE_BYTES / 4);
        f.per_task = cpu->chunk ? cpu->chunk
                                : least << isorand_top_bit(plan->job.count / (least * threads * TASKS_PER_THREAD) | 1);
    }
    if (isorand_is_strided(f.recipe.layout)) {
        isorand_job job = plan->job;
        isorand_cover_window(f.recipe, &job);
        const uint64_t tiles = tiles_in_row(&job) * job.rows;
        f.job = &job;
        f.per_task = isorand_div_up(tiles, isorand_div_up(job.count, f.per_task));
        isorand_pool_run(cpu->pool, threads, isorand_div_up(tiles, f.per_task), strided_task, &f);
    } else if (threads > 1) {
        isorand_pool_run(cpu->pool, threads, isorand_div_up(plan->job.count, f.per_task), consecutive_task, &f);
    } else {
        consecutive_task(&f, 0);
    }
}
