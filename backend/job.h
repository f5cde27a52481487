/* What a kernel is made of and what it is told. Compiles as C, CUDA and OpenCL C.
 *
 * A kernel is a layout, which turns block numbers into words; a stage, which reworks the draws cut from those words;
 * and a finish, which turns one draw into one element. ops.def lists the combinations in use. */
#ifndef ISORAND_BACKEND_JOB_H
#define ISORAND_BACKEND_JOB_H

#include <isorand/element/mlx_erfinv.h>
#include <isorand/element/normal_f32.h>
#include <isorand/element/nvidia_math.h>
#include <isorand/element/xoshiro.h>

enum {
    /* A block gives consecutive draws. */
    LAYOUT_PHILOX,
    LAYOUT_PHILOX_WIDE, /* 64-bit draws take their high half first */
    LAYOUT_CURAND,
    LAYOUT_CURAND_WIDE,
    LAYOUT_JAX,
    LAYOUT_JAX_WIDE,
    LAYOUT_JAX_LEGACY_WIDE,
    LAYOUT_A1111,
    LAYOUT_BROWNIAN, /* the draws are f32 sums over many blocks, between the ticks counter[2] and counter[3] */
    LAYOUT_SWEEP,    /* no engine, for the audit: word i is counter[0] + i * counter[1] */
    /* A block gives draws that lie `stride` apart. */
    LAYOUT_PAIRED,
    LAYOUT_TORCH,
    /* Consecutive again, but not computed in a CPU's vector lanes. */
    LAYOUT_NUMPY,
    LAYOUT_SKEWED, /* LAYOUT_PHILOX from word `skew` on */
    /* One word follows from the last. */
    LAYOUT_XOSHIRO,
    LAYOUT_MT
};

enum {
    STAGE_NONE,
    /* One draw at a time. */
    STAGE_INVERSE_CDF,
    STAGE_MLX_DEVIATE,
    STAGE_A1111_NORMAL, /* leaves an f32 in the draw's high half */
    /* One draw at a time; a few need spare words. */
    STAGE_LEMIRE,
    STAGE_DENSE_F32,
    STAGE_DENSE_F64,
    /* Two neighbours of a block make two. */
    STAGE_BOX_MULLER,
    STAGE_CURAND_NORMAL,
    /* The same draw under `key` and `twin_key` make one. */
    STAGE_JAX_INTEGER
};

enum {
    FINISH_COPY,
    FINISH_OFFSET,
    FINISH_BELOW,
    FINISH_CAST, /* of an f32 */
    FINISH_AFFINE,
    FINISH_V1_UNIFORM,
    FINISH_MLX_UNIFORM,
    FINISH_MLX_NORMAL,
    FINISH_MLX_NORMAL_VIA_F32,
    FINISH_MLX_INTEGER,
    FINISH_JAX_UNIFORM,
    FINISH_JAX_NORMAL,
    FINISH_JAX_ACCURATE_NORMAL,
    FINISH_CURAND_UNIFORM,
    FINISH_TORCH_UNIFORM,
    FINISH_TORCH_CPU_UNIFORM,
    FINISH_TORCH_LEGACY_UNIFORM,
    FINISH_TORCH_INTEGER
};

enum { TYPE_8, TYPE_16, TYPE_32, TYPE_64, TYPE_F16, TYPE_BF16, TYPE_F32, TYPE_F64 };

/* Always a constant where elements are computed, so that only its own code is left. */
typedef struct {
    int layout;
    uint32_t draw_bytes;
    int stage, finish, type;
} isorand_recipe;

/* Passed to kernels by value, so it has no padding. Floats travel as bits: a device may lack f64. */
typedef struct {
    uint64_t key, twin_key; /* the second is also the high half of NumPy's key */
    uint64_t counter[4];    /* Philox4x32: first block, substream; Philox4x64: first block; xoshiro: the state */
    uint64_t first, count;  /* the window, in draws */
    uint64_t scale, shift, limit;
    uint64_t low, span;
    uint64_t threshold; /* of a draw's own word, for LEMIRE and BELOW; JAX_INTEGER's multiplier */
    uint64_t inverse;   /* of span, for remainders; LEMIRE's threshold for spare words */
    uint64_t out_offset_bytes;
    uint32_t stride, total_words, skew;
    uint32_t first_column, columns, first_row, rows; /* the blocks that a strided window touches */
    uint32_t unused;
} isorand_job;

/* Runs of `length` elements that start `step` apart, for the kernel that packs them. It has no padding either. */
typedef struct {
    uint64_t out_offset_bytes;
    uint32_t runs, length, step, element_bytes;
} isorand_runs;

/* A GPU work-item makes this many xoshiro words in a row, and reaches its start in two jumps. */
enum { ISORAND_XOSHIRO_RUN = 512, ISORAND_XOSHIRO_JUMPS = 256 };

typedef struct {
    isorand_normal_table normal;
    isorand_log_table log;
    isorand_sine_table sine;
} isorand_tables;

typedef struct {
    isorand_tables math;
    isorand_jump fine[ISORAND_XOSHIRO_JUMPS], coarse[ISORAND_XOSHIRO_JUMPS];
} isorand_gpu_tables;

ISORAND_INLINE uint32_t isorand_type_bytes(int type)
{
    return type == TYPE_8 ? 1 : type == TYPE_32 || type == TYPE_F32 ? 4 : type == TYPE_64 || type == TYPE_F64 ? 8 : 2;
}

ISORAND_INLINE uint32_t isorand_block_words(int layout)
{
    switch (layout) {
    case LAYOUT_JAX: return 1;
    case LAYOUT_JAX_WIDE:
    case LAYOUT_JAX_LEGACY_WIDE:
    case LAYOUT_A1111:
    case LAYOUT_PAIRED: return 2;
    case LAYOUT_NUMPY: return 8;
    default: return 4;
    }
}

ISORAND_INLINE bool isorand_is_strided(int layout)
{
    return layout == LAYOUT_PAIRED || layout == LAYOUT_TORCH;
}

ISORAND_INLINE uint32_t isorand_block_draws(isorand_recipe r)
{
    return isorand_block_words(r.layout) * 4 / r.draw_bytes;
}

ISORAND_INLINE bool isorand_needs_f64(isorand_recipe r)
{
    return r.type == TYPE_F64 || r.stage == STAGE_A1111_NORMAL;
}

/* The work of a draw beside an ordinary one's, for sharing it out. Most cards have few f64 units. */
ISORAND_INLINE uint32_t isorand_draw_cost(isorand_recipe r)
{
    return r.layout == LAYOUT_BROWNIAN ? 64 : r.stage == STAGE_BOX_MULLER || r.stage == STAGE_A1111_NORMAL ? 8 : 1;
}

/* A strided layout spreads units: whole words, each of which may hold several small draws, or 64-bit draws. */
ISORAND_INLINE uint32_t isorand_unit_draws(isorand_recipe r)
{
    return r.draw_bytes < 4 ? 4 / r.draw_bytes : 1;
}

/* A GPU work-item of a consecutive layout makes whole blocks, and enough for a 16-byte store. */
ISORAND_INLINE uint32_t isorand_item_draws(isorand_recipe r)
{
    const uint32_t per_store = 16 / isorand_type_bytes(r.type);
    return per_store > isorand_block_draws(r) ? per_store : isorand_block_draws(r);
}

#endif
