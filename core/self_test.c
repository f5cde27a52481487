/* The known-answer check at open. No compiler flag or driver promise is trusted in its place: the first array needs
 * Philox, the table and a fused multiply-add, and the second needs Threefry and a multiply and add kept apart. */
#include "device.h"

enum { COUNT = 256 };

static const struct {
    isorand_array array;
    uint64_t digest; /* FNV-1a over the elements, a word at a time */
} known[] = {
    {{.op = ISORAND_NORMAL, .seed = 0x123456789abcdef0u, .substream = 7, .normal = {0.3, 1.7}}, 0xff7fd18af9b82d51u},
    {{.profile = ISORAND_MLX, .op = ISORAND_UNIFORM, .seed = 42, .uniform = {-3.7, 11.3}}, 0xd9f40dec2d5cd4b5u},
};

isorand_status isorand_self_test(isorand_device *dev)
{
    for (size_t k = 0; k < sizeof known / sizeof *known; k++) {
        uint32_t elements[COUNT] = {0};
        uint64_t digest = 0xcbf29ce484222325u;
        TRY(isorand_fill(dev, &known[k].array, 0, COUNT, isorand_host_mem(elements, sizeof elements)));
        for (size_t i = 0; i < COUNT; i++)
            digest = (digest ^ elements[i]) * 0x100000001b3u;
        if (digest != known[k].digest)
            return fail(ISORAND_EDEVICE,
                        "device %s failed its known-answer check on %s %s (digest %016" PRIx64
                        "), so its compiler or driver changes results; use another device",
                        dev->info.name, isorand_profile_name(known[k].array.profile),
                        isorand_op_name(known[k].array.op), digest);
    }
    return ISORAND_OK;
}
