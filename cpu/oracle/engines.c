#include "common.h"

ref_block isorand_ref_philox(uint64_t seed, uint64_t block, uint64_t substream)
{
    ref_block c = {{lo(block), hi(block), lo(substream), hi(substream)}};
    uint32_t k0 = lo(seed), k1 = hi(seed);
    for (int round = 0; round < 10; round++) {
        const uint64_t p = UINT64_C(0xD2511F53) * c.w[0], q = UINT64_C(0xCD9E8D57) * c.w[2];
        c = (ref_block){{hi(q) ^ c.w[1] ^ k0, lo(q), hi(p) ^ c.w[3] ^ k1, lo(p)}};
        k0 += 0x9E3779B9;
        k1 += 0xBB67AE85;
    }
    return c;
}

ref_pair isorand_ref_threefry(ref_pair key, uint32_t x, uint32_t y)
{
    static const unsigned rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t s[3] = {key.x, key.y, key.x ^ key.y ^ 0x1BD11BDA};
    x += s[0];
    y += s[1];
    for (uint32_t r = 0; r < 20; r++) {
        x += y;
        y = (y << rotations[r % 8] | y >> (32 - rotations[r % 8])) ^ x;
        if (r % 4 == 3) {
            const uint32_t j = r / 4 + 1;
            x += s[j % 3];
            y += s[(j + 1) % 3] + j;
        }
    }
    return (ref_pair){x, y};
}

uint32_t isorand_ref_paired(ref_pair key, uint64_t total, uint64_t i)
{
    const uint64_t half = (total + 1) / 2;
    if (i >= half)
        return isorand_ref_threefry(key, lo(i - half), lo(i)).y;
    return isorand_ref_threefry(key, lo(i), i + half < total ? lo(i + half) : 0).x;
}

uint32_t isorand_ref_paired_element(ref_pair key, uint64_t n, uint64_t i, size_t bytes)
{
    const uint32_t word = isorand_ref_paired(key, (n * bytes + 3) / 4, i * bytes / 4);
    return bytes == 4 ? word : word >> (i * bytes % 4 * 8) & ((1u << 8 * bytes) - 1);
}

ref_pair isorand_ref_paired_split(ref_pair key, uint64_t j)
{
    return (ref_pair){isorand_ref_paired(key, 4, 2 * j), isorand_ref_paired(key, 4, 2 * j + 1)};
}
