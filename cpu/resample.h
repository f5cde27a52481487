/* A statistic's records (backend/resample.h), on one CPU thread. */
#ifndef ISORAND_CPU_RESAMPLE_H
#define ISORAND_CPU_RESAMPLE_H

#include "backend/design.h"
#include "cpu.h"

typedef struct {
    const isorand_isa *isa;
    const isorand_design *design;
    uint32_t batch; /* the most replicates in one call; a multiple of ISORAND_TOGETHER where weights are used */
    size_t step;    /* from one replicate's weights or keys to the next */
    uint8_t *weights;
    uint32_t *spare;      /* for the rules of backend/weights */
    uint32_t scanned;     /* the replicates that a scan takes at once */
    uint8_t *interleaved; /* their weights */
    uint32_t *totals;     /* and their running totals */
    uint32_t *indices;    /* or the high halves of the keys */
} isorand_resampler;

/* Whether the CPU wants the limbs lane by lane, to multiply by weights, or else unit by unit, to gather. */
bool isorand_cpu_wants_planes(const isorand_resample_job *job);

/* After a failure too, the resampler must be released. */
isorand_status isorand_resampler_init(isorand_resampler *r, const isorand_isa *isa, const isorand_design *design);
void isorand_resampler_release(isorand_resampler *r);
/* `records` has room for a whole batch. */
isorand_status isorand_cpu_resample(isorand_resampler *r, uint64_t first, uint32_t count, uint64_t *records);
/* Leaves the replicates' weights in the resampler. */
isorand_status isorand_cpu_weigh(isorand_resampler *r, uint64_t first, uint32_t count);

/* products.c: the sums from `lane` on, of each unit's product with its partner. */
void isorand_add_products(const isorand_design *design, size_t lane, const uint32_t *indices, uint64_t *sums);

/* A window of the design's stream. */
void isorand_cpu_bits(const isorand_resampler *r, isorand_kernel kernel, uint64_t first, uint64_t count, void *out);

/* rules.c */

/* From limbs that lie unit by unit, into zeroed room for one unit more. */
void isorand_write_running_sums(const isorand_design *d, uint64_t *running);
/* Adds the blocks to `records` if that is given, and otherwise leaves their weights in the resampler. */
void isorand_cpu_blocks(const isorand_resampler *r, uint64_t first, uint32_t count, uint64_t *records);
/* Adds to `records`. The weights are never stored, since no statistic or tie of this rule asks for them. */
void isorand_cpu_poisson(const isorand_resampler *r, uint64_t first, uint32_t count, uint64_t *records);
/* Turns a plain permutation into the stratified one. `spare` has room for twice the units. */
void isorand_deal_within_strata(const uint32_t *rule_data, uint32_t units, uint32_t *spare, uint32_t *indices);

/* scans.c: writes one scan's words. `totals` has room for one more than its entries. */
void isorand_cpu_scan(isorand_scan scan, const uint32_t *entries, const uint32_t *items, const uint8_t *weights,
                      uint32_t *totals, uint64_t *words);
/* Writes the scans of consecutive records: of one, or of as many as the resampler scans at once. */
void isorand_record_scans(const isorand_resampler *r, size_t lanes, const uint8_t *weights, uint64_t *records);

/* A record from a permutation; and the rest of a record whose sums are there. */
void isorand_record_of_indices(const isorand_resampler *r, const uint32_t *indices, uint64_t *record);
void isorand_record_orders(const isorand_design *design, const uint8_t *weights, uint64_t *record);

#endif
