/* MT19937 (Matsumoto and Nishimura, 1998), for the CPU's loops and the single header. */
#ifndef ISORAND_CPU_MT19937_H
#define ISORAND_CPU_MT19937_H

#include <isorand/element/port.h>
#include <stddef.h>

ISORAND_INLINE void isorand_mt_seed(uint32_t *state, uint32_t seed)
{
    state[0] = seed;
    for (uint32_t j = 1; j < 624; j++)
        state[j] = 1812433253u * (state[j - 1] ^ state[j - 1] >> 30) + j;
}

ISORAND_INLINE uint32_t isorand_mt_twisted(uint32_t word, uint32_t next, uint32_t distant)
{
    return distant ^ ((word & ISORAND_SIGN_BIT) | (next & ~ISORAND_SIGN_BIT)) >> 1 ^ ((0 - (next & 1)) & 0x9908b0dfu);
}

/* The next block. The loops are cut at multiples of 16 so that little of them is left to scalar code. */
ISORAND_INLINE void isorand_mt_twist(uint32_t *s)
{
    enum { N = 624, M = 397 };
    for (size_t i = 0; i < 224; i++)
        s[i] = isorand_mt_twisted(s[i], s[i + 1], s[i + M]);
    for (size_t i = 224; i < N - M; i++)
        s[i] = isorand_mt_twisted(s[i], s[i + 1], s[i + M]);
    for (size_t i = N - M; i < N - 1; i++)
        s[i] = isorand_mt_twisted(s[i], s[i + 1], s[i - (N - M)]);
    s[N - 1] = isorand_mt_twisted(s[N - 1], s[0], s[M - 1]);
}

ISORAND_INLINE uint32_t isorand_mt_temper(uint32_t y)
{
    y ^= y >> 11;
    y ^= y << 7 & 0x9d2c5680u;
    y ^= y << 15 & 0xefc60000u;
    return y ^ y >> 18;
}

#endif
