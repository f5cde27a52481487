/* A validated request: all that the oracle is told, and what a plan is made from. */
#ifndef ISORAND_BACKEND_REQUEST_H
#define ISORAND_BACKEND_REQUEST_H

#include <stdbool.h>

#include "error.h"
#include "platform/system.h"

enum { ISORAND_MT_WORDS = 624 };

/* Where the sequential engines last stood, so that consecutive windows and calls need not start over.
 * Apart from the held normal it is only a cache: all zero is a valid cursor. */
typedef struct {
    struct {
        uint64_t origin[4], position, state[4];
    } xoshiro;
    struct {
        uint64_t seed, position, state;
    } mlx; /* valid if position > 0 */
    struct {
        uint64_t position;
        uint32_t seed;
        uint32_t state[ISORAND_MT_WORDS]; /* the untempered block that holds word position - 1, or the seeded one */
        bool is_seeded;
    } mt;
    bool holds_normal; /* PyTorch's second Box-Muller value, kept for a later call */
    double held_normal;
    uint64_t end_position; /* a serial row reports where its generator stands after the window */
} isorand_cursor;

typedef struct {
    isorand_array array; /* with its type, its absent parameters and any needed total resolved */
    uint64_t first, count;
    isorand_cursor *cursor;
} isorand_request;

static inline uint64_t isorand_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t isorand_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t isorand_div_up(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

#endif
