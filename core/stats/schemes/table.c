/* The schemes, and which one the options ask for. */
#include "core/stats/statistic.h"

extern const scheme_def isorand_scheme_bootstrap, isorand_scheme_independent, isorand_scheme_samples,
    isorand_scheme_pairings, isorand_scheme_blocks, isorand_scheme_poisson;

const scheme_def *isorand_scheme_def(isorand_scheme scheme)
{
    static const scheme_def *const table[] = {
        [ISORAND_RESAMPLE] = &isorand_scheme_bootstrap,
        [ISORAND_INDEPENDENT] = &isorand_scheme_independent,
        [ISORAND_SAMPLES] = &isorand_scheme_samples,
        [ISORAND_PAIRINGS] = &isorand_scheme_pairings,
    };
    return (size_t)scheme < COUNT_OF(table) ? table[scheme] : NULL; // NOLINT(bugprone-sizeof-expression)
}

const scheme_def *isorand_choose_scheme(settings *s)
{
    if (s->kind == ISORAND_BOOTSTRAP_ANALYSIS)
        return s->block                              ? &isorand_scheme_blocks
               : s->resampling == RESAMPLING_POISSON ? &isorand_scheme_poisson
                                                     : &isorand_scheme_bootstrap;
    for (unsigned scheme = ISORAND_PAIRINGS;
         !s->given.permutation_type && s->definition && scheme >= ISORAND_INDEPENDENT; scheme--)
        if (s->definition->roles & isorand_scheme_def(scheme)->role)
            s->permutation_type = scheme - ISORAND_INDEPENDENT;
    return isorand_scheme_def(ISORAND_INDEPENDENT + s->permutation_type);
}
