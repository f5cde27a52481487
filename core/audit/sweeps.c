/* The sweeps: an f32 normal's function on every input, where random words would seldom reach the tails.
 *
 * Each function starts by rounding its word to an f32, or by keeping fewer bits still. So the words with 24 significant
 * bits cover it: those below 2^24, and an octave for each further shift. A last octave has its low bits set, which
 * round up as far as 2^32. cuRAND's takes two neighbouring words, so it runs again one word on. */
#include <stdio.h>

#include "audit.h"
#include "core/device.h"

enum { OCTAVE = 1 << 23, OCTAVES = 11, LARGEST_SHIFT = 8 };

/* Reports know a sweep by its name, so one whose bits change takes another. */
static const struct {
    const char *name;
    isorand_profile profile;
    isorand_kernel kernel;
    unsigned words;
    float (*oracle)(const uint32_t *words, uint64_t i);
} sweeps[] = {
    {"v1", ISORAND_V1, KERNEL_sweep_v1, 1, isorand_oracle_v1_deviate},
    {"mlx", ISORAND_MLX, KERNEL_sweep_mlx, 1, isorand_oracle_mlx_deviate},
    {"jax", ISORAND_JAX, KERNEL_sweep_jax, 1, isorand_oracle_jax_deviate},
    {"jax-0.12.1", ISORAND_JAX_0_12_1, KERNEL_sweep_jax_accurate, 1, isorand_oracle_jax_accurate_deviate},
    {"exact curand-device", ISORAND_CURAND_DEVICE, KERNEL_sweep_curand, 2, isorand_oracle_curand_deviate},
};

static size_t sweep_of(isorand_profile profile)
{
    size_t j = 0;
    while (j < LENGTH(sweeps) && sweeps[j].profile != profile)
        j++;
    return j;
}

size_t isorand_list_sweeps(const isorand_row *row, audit_case *cases)
{
    const size_t j = sweep_of(row->profile);
    const unsigned count =
        j < LENGTH(sweeps) && row->op == ISORAND_NORMAL && row->dtype == ISORAND_F32 ? OCTAVES * sweeps[j].words : 0;
    for (unsigned k = 0; k < count; k++) {
        const unsigned octave = k % OCTAVES, shift = (unsigned)isorand_min(isorand_max(octave, 1) - 1, LARGEST_SHIFT);
        cases[k] = (audit_case){isorand_typical_array(row, 0), octave ? OCTAVE : 0, OCTAVE,
                                .sweep = {1u << shift, (k / OCTAVES << shift) + (octave == OCTAVES - 1 ? 0xffu : 0)}};
    }
    return count;
}

void isorand_describe_sweep(const audit_case *c, char text[ISORAND_DESCRIPTION_BYTES])
{
    snprintf(text, ISORAND_DESCRIPTION_BYTES, "sweep of the %s f32 normal: %" PRIu64 " words from 0x%x in steps of %u",
             sweeps[sweep_of(c->array.profile)].name, c->count, (uint32_t)c->first * c->sweep.step + c->sweep.start,
             c->sweep.step);
}

isorand_status isorand_run_sweep(isorand_device *dev, const audit_case *c, isorand_mem mem)
{
    const size_t j = sweep_of(c->array.profile);
    if (dev->kind != DEVICE_ORACLE) {
        const isorand_plan plan = {
            .kernel = sweeps[j].kernel,
            .job = {.counter = {c->sweep.start, c->sweep.step}, .first = c->first, .count = c->count},
            .element_bytes = sizeof(float)};
        return isorand_run_plan(dev, &(isorand_request){c->array, c->first, c->count, NULL}, &plan, mem);
    }
    float *out = (float *)(void *)((char *)mem.handle + mem.offset_bytes);
    for (uint64_t i = 0; i < c->count; i++) {
        const uint32_t even = (uint32_t)(c->first + i / 2 * 2) * c->sweep.step + c->sweep.start;
        out[i] = sweeps[j].oracle((const uint32_t[]){even, even + c->sweep.step}, i % 2);
    }
    return ISORAND_OK;
}
