/* numpy: numpy.random.Philox. */
#include "common.h"

static uint32_t hash(uint32_t v, uint32_t *h, uint32_t mult)
{
    v ^= *h;
    *h *= mult;
    v *= *h;
    return v ^ v >> 16;
}

static void seed_sequence(uint64_t seed, uint64_t *key)
{
    uint32_t h = 0x43B0D7E5, pool[4] = {lo(seed), hi(seed), 0, 0};
    for (int j = 0; j < 4; j++)
        pool[j] = hash(pool[j], &h, 0x931E8875);
    for (int s = 0; s < 4; s++) {
        for (int d = 0; d < 4; d++) {
            if (d == s)
                continue;
            const uint32_t v = 0xCA01F9DD * pool[d] - 0x4973F715 * hash(pool[s], &h, 0x931E8875);
            pool[d] = v ^ v >> 16;
        }
    }
    h = 0x8B51F9DD;
    for (int j = 0; j < 4; j++)
        pool[j] = hash(pool[j], &h, 0x58F38DED);
    key[0] = join(pool[1], pool[0]);
    key[1] = join(pool[3], pool[2]);
}

/* Word i after the generator's position. The array's state holds the key and the counter. */
static uint64_t raw(const isorand_array *a, uint64_t i)
{
    const u128 p = (u128)a->position + i;
    uint64_t k0 = a->state[0], k1 = a->state[1], c[4];
    u128 carry = 1 + p / 4;
    for (int j = 0; j < 4; j++) {
        carry += a->state[2 + j];
        c[j] = (uint64_t)carry;
        carry >>= 64;
    }
    for (int round = 0; round < 10; round++) {
        const u128 P = (u128)0xD2E7470EE14C6C93 * c[0], Q = (u128)0xCA5A826395121157 * c[2];
        c[0] = (uint64_t)(Q >> 64) ^ c[1] ^ k0;
        c[1] = (uint64_t)Q;
        c[2] = (uint64_t)(P >> 64) ^ c[3] ^ k1;
        c[3] = (uint64_t)P;
        k0 += 0x9E3779B97F4A7C15;
        k1 += 0xBB67AE8584CAA73B;
    }
    return c[p % 4];
}

static uint64_t element(const isorand_array *a, uint64_t i)
{
    if (a->op == ISORAND_BITS)
        return raw(a, i);
    if (a->dtype == ISORAND_F64)
        return isorand_ref_bits(a->dtype, (double)(raw(a, i) >> 11) * 0x1p-53);
    const uint32_t h = i % 2 == 0 ? lo(raw(a, i / 2)) : hi(raw(a, i / 2));
    return isorand_ref_bits(a->dtype, (double)(h >> 8) * 0x1p-24);
}

isorand_status isorand_oracle_numpy(const isorand_request *request, void *out)
{
    isorand_request keyed = *request;
    if (!(request->array.flags & ISORAND_USE_STATE))
        seed_sequence(request->array.seed, keyed.array.state);
    return isorand_ref_each(&keyed, element, out);
}
