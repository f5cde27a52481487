/* xoshiro256++ and its SplitMix64 seeding (Blackman and Vigna). */
#ifndef ISORAND_ELEMENT_XOSHIRO_H
#define ISORAND_ELEMENT_XOSHIRO_H

#include "port.h"

typedef struct {
    uint64_t s[4];
} isorand_xoshiro;

/* A polynomial over GF(2) that moves a generator ahead; bit j is the coefficient of x^j. */
typedef struct {
    uint64_t bits[4];
} isorand_jump;

ISORAND_INLINE uint64_t isorand_splitmix_mix(uint64_t z)
{
    z = (z ^ z >> 30) * ISORAND_U64(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * ISORAND_U64(0x94D049BB133111EB);
    return z ^ z >> 31;
}

/* The next word of SplitMix64. */
ISORAND_INLINE uint64_t isorand_splitmix_next(uint64_t *state)
{
    *state += ISORAND_U64(0x9E3779B97F4A7C15);
    return isorand_splitmix_mix(*state);
}

ISORAND_INLINE isorand_xoshiro isorand_xoshiro_seed(uint64_t seed)
{
    isorand_xoshiro x;
    for (int j = 0; j < 4; j++)
        x.s[j] = isorand_splitmix_next(&seed);
    return x;
}

/* A member of the seed's family, as Petr Balvín's Go package `tensor` derives it. */
ISORAND_INLINE isorand_xoshiro isorand_xoshiro_substream(uint64_t seed, uint64_t substream)
{
    return isorand_xoshiro_seed(isorand_splitmix_mix(seed ^ isorand_splitmix_mix(substream)));
}

ISORAND_INLINE uint64_t isorand_xoshiro_next(isorand_xoshiro *x)
{
    const uint64_t a = x->s[0], b = x->s[1], c = x->s[2] ^ a, d = x->s[3] ^ b, sum = a + x->s[3];
    x->s[0] = a ^ d;
    x->s[1] = b ^ c;
    x->s[2] = c ^ b << 17;
    x->s[3] = isorand_rotate_64(d, 45);
    return isorand_rotate_64(sum, 23) + a;
}

ISORAND_INLINE isorand_xoshiro isorand_xoshiro_jump(isorand_xoshiro x, isorand_jump jump)
{
    isorand_xoshiro sum = {{0, 0, 0, 0}};
    ISORAND_UNROLL
    for (int part = 0; part < 4; part++) {
        uint64_t bits = jump.bits[part];
        for (int bit = 0; bit < 64; bit++, bits >>= 1) {
            const uint64_t mask = 0 - (bits & 1);
            sum.s[0] ^= x.s[0] & mask;
            sum.s[1] ^= x.s[1] & mask;
            sum.s[2] ^= x.s[2] & mask;
            sum.s[3] ^= x.s[3] & mask;
            (void)isorand_xoshiro_next(&x);
        }
    }
    return sum;
}

#endif
