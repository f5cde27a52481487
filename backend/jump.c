#include "jump.h"

#include <string.h>

#include "platform/threads.h"

/* The state update's characteristic polynomial, without its x^256. */
static const isorand_jump modulus = {
    {0x9d116f2bb0f0f001u, 0x0280002bcefd1a5eu, 0x04b4edcf26259f85u, 0x0003c03c3f3ecb19u}};

isorand_jump isorand_jump_product(isorand_jump a, isorand_jump b)
{
    isorand_jump sum = {{0}};
    for (int bit = 255; bit >= 0; bit--) {
        const uint64_t overflow = 0 - (sum.bits[3] >> 63), add = 0 - (b.bits[bit / 64] >> bit % 64 & 1);
        for (int j = 3; j >= 0; j--) {
            const uint64_t shifted = sum.bits[j] << 1 | (j > 0 ? sum.bits[j - 1] >> 63 : 0);
            sum.bits[j] = shifted ^ (modulus.bits[j] & overflow) ^ (a.bits[j] & add);
        }
    }
    return sum;
}

static isorand_jump powers[256];

static void square_repeatedly(void)
{
    powers[0].bits[0] = 2;
    for (int k = 1; k < 256; k++)
        powers[k] = isorand_jump_product(powers[k - 1], powers[k - 1]);
}

isorand_jump isorand_jump_of_power(unsigned power)
{
    static isorand_once once = ISORAND_ONCE_INIT;
    isorand_run_once(&once, square_repeatedly);
    return powers[power];
}

isorand_xoshiro isorand_xoshiro_skip(isorand_xoshiro x, uint64_t words)
{
    enum { STEPPED_BITS = 9 }; /* a jump costs as much as some 500 steps */
    for (uint64_t step = words % (1u << STEPPED_BITS); step > 0; step--)
        isorand_xoshiro_next(&x);
    for (uint64_t rest = words >> STEPPED_BITS; rest != 0; rest &= rest - 1)
        x = isorand_xoshiro_jump(x, isorand_jump_of_power(STEPPED_BITS + (unsigned)__builtin_ctzll(rest)));
    return x;
}

void isorand_xoshiro_moved(isorand_cursor *cursor, isorand_xoshiro x, uint64_t words)
{
    memcpy(cursor->xoshiro.state, x.s, sizeof x.s);
    cursor->xoshiro.position += words;
}

isorand_xoshiro isorand_xoshiro_seek(isorand_cursor *cursor, isorand_xoshiro origin, uint64_t position)
{
    if (memcmp(cursor->xoshiro.origin, origin.s, sizeof origin.s) != 0 || cursor->xoshiro.position > position) {
        memcpy(cursor->xoshiro.origin, origin.s, sizeof origin.s);
        memcpy(cursor->xoshiro.state, origin.s, sizeof origin.s);
        cursor->xoshiro.position = 0;
    }
    const uint64_t distance = position - cursor->xoshiro.position;
    const isorand_xoshiro x = isorand_xoshiro_skip(isorand_xoshiro_from(cursor->xoshiro.state), distance);
    isorand_xoshiro_moved(cursor, x, distance);
    return x;
}
