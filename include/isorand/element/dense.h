/* A real number uniform on (0, 1), rounded down to a float, so that every float in [0, 1) can occur.
 * The method follows Nima Badizadegan's fp-rand; docs/streams.md defines it. Results are bit patterns. */
#ifndef ISORAND_ELEMENT_DENSE_H
#define ISORAND_ELEMENT_DENSE_H

#include "port.h"

/* A format, named by its fraction bits. */
enum { ISORAND_DENSE_F32 = 23, ISORAND_DENSE_F64 = 52 };

/* A conversion under way. It reads its input as a row of bit fields. */
typedef struct {
    uint64_t result, field;
    uint32_t fraction_bits, exponent, pad, field_bits, bits_read;
    bool exact, last_field;
} isorand_dense_state;

ISORAND_INLINE isorand_dense_state isorand_dense_start(uint32_t format, bool exact)
{
    const isorand_dense_state d = {0, 0,     format, format == ISORAND_DENSE_F64 ? 1023u : 127u, 0, format,
                                   0, exact, false};
    return d;
}

/* Takes a whole field that is not the last one, and decides on the next. */
ISORAND_INLINE void isorand_dense_step(isorand_dense_state *d)
{
    const uint32_t m = d->fraction_bits;
    const uint64_t a = d->field << d->pad;
    d->field = 0;
    d->bits_read = 0;
    if (a == 0 && d->exponent > m) {
        d->exponent -= m;
    } else if (a == 0 && !d->exact && d->pad == 0) {
        d->pad = m - d->exponent;
        d->field_bits = d->exponent;
    } else if (a != 0 && d->exponent + isorand_top_bit(a) > m) {
        const uint32_t shift = m - isorand_top_bit(a);
        d->result = ((uint64_t)(d->exponent - shift - 1) << m) + (a << shift);
        d->field_bits = d->pad + shift;
        d->last_field = true;
    } else {
        d->result = a << (d->exponent - 1);
        d->field_bits = d->exact ? d->exponent - 1 : d->pad + d->exponent;
        d->last_field = true;
    }
}

/* Reads one more word. Returns true once d->result is complete. */
ISORAND_INLINE bool isorand_dense_feed(isorand_dense_state *d, uint64_t word)
{
    for (uint32_t left = 64;;) {
        const uint32_t missing = d->field_bits - d->bits_read, take = missing < left ? missing : left;
        /* No field has more than 52 bits. */
        d->field |= (word & ((ISORAND_U64(1) << take % 64) - 1)) << d->bits_read % 64;
        d->bits_read += take;
        word >>= take;
        left -= take;
        if (take < missing)
            return false;
        if (d->last_field)
            break;
        isorand_dense_step(d);
    }
    d->result += d->field;
    return true;
}

/* The top bits of the first field. Unless they are zero (2^-23 for f32, 2^-12 for f64), the short form applies. */
ISORAND_INLINE uint32_t isorand_dense_head(uint32_t format, uint64_t word)
{
    return format == ISORAND_DENSE_F64 ? isorand_high(word) >> 8 & 0xfffu : isorand_low(word) & 0x7fffffu;
}

/* The short form, with no branch. An exact conversion to f32 finds the top bit, because that vectorises everywhere. */
ISORAND_INLINE uint64_t isorand_dense_short(uint32_t format, uint64_t word)
{
    const uint32_t head_exponent = isorand_f32_bits((float)(int32_t)(isorand_dense_head(format, word) | 1)) >> 23;
    const uint64_t shift = (format == ISORAND_DENSE_F64 ? 139u : 150u) - head_exponent, one = 1;
    const uint64_t exponent = (format == ISORAND_DENSE_F64 ? 1022u : 126u) - shift;
    const uint64_t a = word & ((one << format) - 1), rest = word >> format;
    return (exponent << format) + (a << shift) + (rest ^ rest >> shift << shift);
}

#endif
