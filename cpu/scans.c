/* Hands the scans of backend/scans.h to cpu/isa/scan_loops.c. */
#include "resample.h"

void isorand_cpu_scan(isorand_scan scan, const uint32_t *entries, const uint32_t *items, const uint8_t *weights,
                      uint32_t *totals, uint64_t *words)
{
    isorand_isa_at(0)->scans->run(1, &(isorand_scan_space){&scan, entries, items, weights, totals, words, 0});
}

void isorand_record_scans(const isorand_resampler *r, size_t lanes, const uint8_t *weights, uint64_t *records)
{
    const isorand_design *d = r->design;
    if (lanes > 1)
        r->isa->scans->interleave(lanes, weights, d->job.units, r->interleaved);
    for (const isorand_scan *s = d->scans; s < d->scans + d->job.scans; s++)
        r->isa->scans->run(lanes, &(isorand_scan_space){s, d->scan_data + s->first_entry, d->scan_data + s->first_item,
                                                        lanes > 1 ? r->interleaved : weights, r->totals,
                                                        records + s->first_word, isorand_record_words(&d->job)});
}
