/* A window of an array, to and from gen's options. */
#ifndef ISORAND_CLI_WINDOW_H
#define ISORAND_CLI_WINDOW_H

#include "cli.h"

enum { MAX_RANK = ISORAND_MAX_RANK };

#define METADATA_VERSION "1" /* of the request that a safetensors file carries */

typedef struct {
    isorand_array array;
    uint64_t first, count;
    size_t rank;
    uint64_t shape[MAX_RANK];
} window;

typedef struct {
    const char *op, *seed, *n, *shape, *profile, *dtype, *substream, *offset, *total, *position, *card, *low, *high,
        *mean, *std, *p, *replicate, *replicates, *via_f32, *p_f64, *start, *end, *whole, *corner;
    bool is_stored; /* the array exists already, so its spread is not judged */
} window_text;

#define WINDOW_OPTIONS(t)                                                                                              \
    {"seed", "S", "64 bits; a negative one is two's complement", &(t).seed, 0},                                        \
        {"count", "N", "elements; for bootstrap and permutation, the sample size", &(t).n, 'n'},                       \
        {"shape", "A,B,...", "the same, as a shape", &(t).shape, 0},                                                   \
        {"profile", "P", "whose numbers to make (default v1); see 'isorand ops'", &(t).profile, 0},                    \
        {"dtype", "T", "u8 u16 u32 u64 i32 i64 f16 bf16 f32 f64 (default: the library's; in v1 f32, u32 or i64)",      \
         &(t).dtype, 0},                                                                                               \
        {"substream", "K", "an independent sequence under the same seed", &(t).substream, 0},                          \
        {"offset", "I", "the first element wanted", &(t).offset, 0},                                                   \
        {"total", "N", "the whole array's length, where every element depends on it", &(t).total, 0},                  \
        {"whole", "A,B,...", "the shape of an array, of which --shape is a block", &(t).whole, 0},                     \
        {"corner", "I,J,...", "where that block starts (default zeros)", &(t).corner, 0},                              \
        {"position", "K", "where the library's generator stands before the call", &(t).position, 0},                   \
        {"card", "NAME", "torch-cuda: a card such as 'RTX 4090', or its thread count T", &(t).card, 0},                \
        {"low", "A", "uniform and integer: the lower bound (default 0)", &(t).low, 0},                                 \
        {"high", "B", "the upper bound (default 1 for uniform); an integer is always below it", &(t).high, 0},         \
        {"mean", "M", "normal (default 0)", &(t).mean, 0}, {"std", "S", "normal (default 1)", &(t).std, 0},            \
        {"p", "P", "bernoulli: the probability of 1 (default 0.5)", &(t).p, 0},                                        \
        {"start", "T", "brownian: the time that the change is from", &(t).start, 0},                                   \
        {"end", "T", "and the time that it is to", &(t).end, 0},                                                       \
        {"replicate", "R", "bootstrap and permutation: the first replicate wanted", &(t).replicate, 0},                \
        {"replicates", "B", "how many, as rows of the result", &(t).replicates, 0},                                    \
        {"via-f32", NULL, "mlx: an f16 or bf16 normal is the f32 normal cast down", &(t).via_f32, 0},                  \
    {                                                                                                                  \
        "p-f64", NULL, "jax: p is an f64, as with x64 on", &(t).p_f64, 0                                               \
    }

/* The array of the row that the text names, with its defaults. */
isorand_array read_row(const window_text *text);
/* A valid window, with any total that it needs; anything else ends the process. Its region, if it has one, lasts until
 * the next call. */
window read_window(const window_text *text);
/* The operation and the options that name the window, as an object of strings; a flag's is "true". */
json_t *window_options(const window *w);

static inline bool has_replicates(isorand_op op)
{
    return op == ISORAND_BOOTSTRAP || op == ISORAND_PERMUTATION;
}

#endif
