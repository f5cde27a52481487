/* isorand for peers.py: a request that is set up once, and a call that repeats it. */
#include <isorand/isorand.h>
#include <stdlib.h>

typedef struct {
    isorand_device *dev;
    isorand_array array;
    uint64_t count;
    isorand_mem mem;
    int owns_mem;
} contestant;

void ours_close(contestant *c)
{
    if (c->owns_mem)
        isorand_free(c->dev, c->mem);
    isorand_close(c->dev);
    free(c);
}

/* `size` is an integer's bound or a replicate's sample size. `out` is host or CUDA memory, to suit the device;
 * without it the device's own is used. Returns NULL on failure. */
contestant *ours_open(const char *device, unsigned threads, const char *profile, const char *op, const char *dtype,
                      uint64_t size, uint64_t count, void *out)
{
    contestant *c = calloc(1, sizeof *c);
    if (!c)
        return NULL;
    isorand_array *a = &c->array;
    if (isorand_open(&c->dev, device) || isorand_set_threads(c->dev, threads) ||
        isorand_parse_profile(profile, &a->profile) || isorand_parse_op(op, &a->op) ||
        isorand_parse_dtype(dtype, &a->dtype) || isorand_set_defaults(a)) {
        ours_close(c);
        return NULL;
    }
    a->seed = 42;
    a->integer.high = a->op == ISORAND_INTEGER ? (int64_t)size : 0;
    a->sample_size = a->op == ISORAND_PERMUTATION ? size : 0;
    if (a->profile == ISORAND_TORCH_CUDA)
        isorand_card_threads("H100 SXM", &a->card);
    c->count = count;
    c->mem = isorand_mem_in(isorand_info(c->dev)->is_gpu ? ISORAND_CUDA : ISORAND_HOST, out,
                            count * isorand_dtype_size(a->dtype));
    c->owns_mem = !out;
    if (c->owns_mem && isorand_alloc(c->dev, c->mem.size_bytes, &c->mem)) {
        ours_close(c);
        return NULL;
    }
    return c;
}

int ours_run(contestant *c, uint64_t calls)
{
    isorand_status status = ISORAND_OK;
    for (uint64_t call = 0; call < calls && status == ISORAND_OK; call++)
        status = isorand_fill(c->dev, &c->array, 0, c->count, c->mem);
    return status == ISORAND_OK && c->owns_mem ? (int)isorand_wait(c->dev) : (int)status;
}

const char *ours_error(void)
{
    return isorand_last_error();
}
