/* Trying a guess on a sample of a comparison. Elements are widened to 64 bits here: f64, or integers. */
#ifndef ISORAND_CORE_CHECK_EVIDENCE_H
#define ISORAND_CORE_CHECK_EVIDENCE_H

#include "check.h"

/* A guess counts when unrelated data would fit it less than once in 2^this, beyond what searching for it accounts for.
 */
enum { CONVINCING_BITS = 20, EVIDENCE_RUN = 4096 };

typedef enum {
    RELATION_EQUAL,
    RELATION_NEAR,     /* as rounding would leave them */
    RELATION_NARROWED, /* `b` is a value of `dtype` next to `a` */
    RELATION_CONSTANT  /* `b` is `value` throughout; there is no `a` */
} isorand_relation;

/* That `count` elements of `b` from `b_first` stand in a relation to those of `a` from `a_first`. */
typedef struct {
    isorand_relation relation;
    const isorand_source *a, *b;
    uint64_t a_first, b_first, count;
    isorand_dtype dtype;
    uint64_t value;
} isorand_guess;

/* Tries every element up to 2^18, and beyond that 64 runs from the first element to the last. */
isorand_status isorand_try_guess(const isorand_comparison *c, const isorand_guess *guess, bool *holds);
isorand_status isorand_read_wide(const isorand_source *source, uint64_t first, uint64_t count, uint64_t *to);
bool isorand_wide_near(const isorand_comparison *c, uint64_t a, uint64_t b);
/* Significant bits; 64 for an integer type. */
int isorand_significant_bits(isorand_dtype dtype);

static inline isorand_dtype isorand_coarser(isorand_dtype a, isorand_dtype b)
{
    return isorand_significant_bits(b) < isorand_significant_bits(a) ? b : a;
}

static inline bool isorand_convinces(const isorand_comparison *c, uint64_t elements, int search_bits)
{
    return (double)elements * c->bits >= CONVINCING_BITS + search_bits;
}

/* Sets the diff's cause and its sentence. */
void isorand_conclude(const isorand_comparison *c, isorand_cause cause, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* shift.c and lookalike.c */
isorand_status isorand_find_shift(const isorand_comparison *c);
/* Another request with the array's very bits; and one whose values are as near as rounding would leave them. */
isorand_status isorand_find_twin(const isorand_comparison *c);
isorand_status isorand_find_lookalike(const isorand_comparison *c);

#endif
