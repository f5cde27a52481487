/* What comparing, diagnosing and their sources share. Indices count from the start of the window compared. */
#ifndef ISORAND_CORE_CHECK_CHECK_H
#define ISORAND_CORE_CHECK_CHECK_H

#include <float.h>
#include <isorand/audit.h>
#include <math.h>

#include "core/profile.h"

enum { CHECK_PIECE = 1 << 17 };

/* sources.c */

/* A request as a source. It can also be read `before` elements before its window, at indices that have wrapped, and
 * `after` elements past it. */
typedef struct {
    isorand_source source;
    isorand_device *dev;
    isorand_array array;
    uint64_t first, before, after;
    char *replicates; /* a permutation is made whole, and kept */
    uint64_t kept_first, kept_count;
} isorand_stream;

isorand_status isorand_open_stream(isorand_stream *stream, isorand_device *dev, const isorand_array *array,
                                   uint64_t first, uint64_t count);
void isorand_close_stream(isorand_stream *stream);
/* The bits of an f16 or bf16 as those of an f32. A NaN stays one, with its sign. */
ISORAND_INLINE uint32_t isorand_half_bits(isorand_dtype dtype, uint32_t bits)
{
    if (dtype == ISORAND_BF16)
        return bits << 16;
    const uint32_t special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000u : 0;
    const float size = isorand_mul(isorand_f32_from_bits((bits & 0x7fff) << 13), 0x1p112f);
    return bits >> 15 << 31 | isorand_f32_bits(size) | special;
}

/* Reads elements as `dtype`, which holds all values of the source's type. */
isorand_status isorand_read_as(const isorand_source *source, isorand_dtype dtype, uint64_t first, uint64_t count,
                               void *to);

typedef struct {
    isorand_device *dev; /* NULL for host memory */
    isorand_mem mem;
    isorand_source source;
} isorand_buffer;

/* Makes buffer->source, which points back to the buffer. */
const isorand_source *isorand_buffer_source(isorand_buffer *buffer, isorand_dtype dtype, uint64_t count);

static inline bool isorand_is_float(isorand_dtype dtype)
{
    return dtype >= ISORAND_F16;
}

static inline bool isorand_is_signed(isorand_dtype dtype)
{
    return dtype == ISORAND_I32 || dtype == ISORAND_I64;
}

/* compare.c and diagnose.c */

typedef struct {
    isorand_source expected, actual;
    const isorand_stream *stream; /* what `expected` reads, if it is a request */
    uint64_t count;
    uint64_t *want, *got; /* room for CHECK_PIECE elements each */
    isorand_diff *diff;
    isorand_dtype coarser;     /* of the two types */
    double relative, absolute; /* how far rounding in that type can move a value */
    double bits;               /* how unlikely it is that an unrelated value is near the expected one */
    uint64_t first_far;        /* the first element that is not near; `count` if there is none */
} isorand_comparison;

static inline bool isorand_is_near(const isorand_comparison *c, double expected, double actual)
{
    const double gap = fabs(expected - actual);
    return (gap <= c->relative * fabs(expected) + c->absolute) & (gap <= DBL_MAX);
}

/* Sets the fields from `coarser` to `bits`. */
isorand_status isorand_survey(isorand_comparison *c);
/* Sets the cause of a diff that has mismatches, if the evidence shows one. */
isorand_status isorand_diagnose(const isorand_comparison *c);

#endif
