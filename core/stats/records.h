/* From a device's sums of lanes back to the terms. A term's top lane has its sign bit flipped, which makes it unsigned.
 */
#ifndef ISORAND_CORE_STATS_RECORDS_H
#define ISORAND_CORE_STATS_RECORDS_H

#include "model.h"

/* Joins sums of 32-bit lanes, taking away the flipped bit of each of `units` units. */
ISORAND_INLINE void join_lanes(size_t w, uint64_t *r, const uint64_t *sums, size_t limbs, uint64_t units)
{
    isorand_int128 carry = 0;
    EACH_WORD (j, w) {
        if (2 * j + 1 < limbs)
            carry += (isorand_int128)sums[2 * j] +
                     (isorand_int128)(int64_t)(sums[2 * j + 1] - (2 * j + 2 == limbs ? units << 31 : 0)) *
                         ((int64_t)1 << 32);
        else if (2 * j < limbs)
            carry += (int64_t)(sums[2 * j] - (units << 31));
        r[j] = (uint64_t)carry;
        carry >>= 64;
    }
}

ISORAND_INLINE size_t product_lanes(const reading *r)
{
    return 2 * isorand_max(r->limbs[0], r->limbs[1]);
}

/* Fills the workspace's moments and counts. */
ISORAND_INLINE void read_record(size_t w, const model *m, const reading *r, const uint64_t *record, workspace *space)
{
    const isorand_resample_job *job = &m->design.job;
    uint64_t *terms = space->moments;
    if (job->draw == DRAW_PAIRINGS) {
        /* Flipped bits add the same to the products in any order, so the change from the observed order is right. */
        uint64_t *xy = terms + product_term(m, 0, 1) * w;
        for (size_t j = 0; j < m->terms * w; j++)
            terms[j] = r->observed[j];
        join_lanes(w, xy, record + r->first_lane, product_lanes(r), 0);
        wide_sub(w, xy, xy, r->identity);
        wide_add(w, xy, xy, r->observed + product_term(m, 0, 1) * w);
        return;
    }
    for (size_t bin = 0; bin < job->bins; bin++, record += job->lanes) {
        const uint64_t *sums = record + r->first_lane;
        const uint32_t units = m->sample_ends[bin] - start_of(m->sample_ends, bin);
        for (size_t t = 0; t < m->terms; sums += r->limbs[t++], terms += w)
            join_lanes(w, terms, sums, r->limbs[t], units);
        if (m->unit_starts)
            space->counts[bin] = record[0];
    }
    for (size_t t = 0; job->bins < m->samples && t < m->terms; t++, terms += w) { /* the second group has the rest */
        wide_sub(w, terms, r->observed + t * w, space->moments + t * w);
        wide_add(w, terms, terms, r->observed + (m->terms + t) * w);
    }
}

/* n * sum(ab) - sum(a) * sum(b): n^2 times the covariance of variables a <= b. */
ISORAND_INLINE void centred(size_t w, const model *m, uint64_t *r, const uint64_t *terms, uint64_t n, size_t a,
                            size_t b)
{
    uint64_t product[MAX_WIDTH];
    wide_mul(w, product, terms + a * w, terms + b * w);
    wide_scale(w, r, terms + product_term(m, a, b) * w, n);
    wide_sub(w, r, r, product);
}

#endif
