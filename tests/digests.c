/* Prints a digest of every row on one device. It needs no library but ours, so it runs on emulated processors and from
 * builds with other flags; digests.txt pins what it must print. */
#include <inttypes.h>
#include <isorand/isorand.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 9001 };

static isorand_array array_for(const isorand_row *row, int varied)
{
    isorand_array a = {.profile = row->profile, .op = row->op, .dtype = row->dtype, .seed = 0x123456789abcdef0};
    isorand_set_defaults(&a);
    a.substream = varied ? row->last_substream : 0;
    a.card = row->options & ISORAND_HAS_CARD ? 768 : 0;
    a.sample_size = a.op >= ISORAND_BOOTSTRAP ? (varied ? 1001 : COUNT) : 0;
    a.integer.high = a.op == ISORAND_INTEGER ? (varied ? 1000000007 : 1000) : 0;
    a.bernoulli.p = a.op == ISORAND_BERNOULLI ? 0.3 : 0;
    if (varied && a.op == ISORAND_UNIFORM && row->options & ISORAND_HAS_HIGH) {
        a.uniform.low = -3.7;
        a.uniform.high = 11.3;
    }
    if (varied && row->options & ISORAND_HAS_MEAN_STD) {
        a.normal.mean = 0.3;
        a.normal.std = 1.7;
    }
    return a;
}

int main(int argc, char **argv)
{
    static uint64_t out[COUNT];
    isorand_device *dev = NULL;
    isorand_status status = isorand_open(&dev, argc > 1 ? argv[1] : "oracle");
    isorand_row row;
    for (size_t r = 0; status == ISORAND_OK && isorand_row_at(r, &row); r++) {
        uint64_t digest = 0;
        for (int varied = 0; varied < 2 && status == ISORAND_OK; varied++) {
            const isorand_array a = array_for(&row, varied);
            memset(out, 0, sizeof out);
            status = isorand_fill(dev, &a, 0, varied ? 1001 : COUNT, isorand_host_mem(out, sizeof out));
            for (size_t i = 0; i < COUNT; i++) {
                digest ^= out[i];
                digest = isorand_splitmix64(&digest);
            }
        }
        printf("%s %s %s %016" PRIx64 "\n", isorand_profile_name(row.profile), isorand_op_name(row.op),
               isorand_dtype_name(row.dtype), digest);
    }
    if (status != ISORAND_OK)
        fprintf(stderr, "%s\n", isorand_last_error());
    isorand_close(dev);
    return status != ISORAND_OK;
}
