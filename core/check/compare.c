/* One pass over two arrays: how many elements differ, where, and by how much. */
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "core/device.h"
#include "platform/float_mode.h"

/* Numbers the values of a type in order, so that neighbours are 1 apart; so are the two zeros. */
ISORAND_INLINE uint64_t rank_of(uint32_t bytes, isorand_dtype dtype, uint64_t bits)
{
    const uint64_t sign = UINT64_C(1) << (8 * bytes - 1), negative = 0 - (bits >> (8 * bytes - 1));
    if (isorand_is_float(dtype))
        return bits ^ sign ^ (negative & (sign - 1));
    return isorand_is_signed(dtype) ? bits ^ sign : bits;
}

ISORAND_INLINE double value_of(uint32_t bytes, isorand_dtype dtype, uint64_t bits)
{
    const uint32_t word = bytes == 2 ? isorand_half_bits(dtype, isorand_low(bits)) : isorand_low(bits);
    return bytes == 8 ? isorand_f64_from_bits(bits) : (double)isorand_f32_from_bits(word);
}

ISORAND_INLINE void tally(uint32_t bytes, isorand_comparison *c, uint64_t first, size_t count)
{
    isorand_diff *diff = c->diff;
    const isorand_dtype dtype = diff->dtype;
    const void *want = c->want, *got = c->got;
    uint32_t bins[4][64] = {{0}}; /* four, so that neighbours do not wait for one counter */
    uint64_t farthest = diff->max_ulps;
    for (size_t i = 0; i < count; i++) {
        const uint64_t a = rank_of(bytes, dtype, isorand_load(bytes, want, i));
        const uint64_t b = rank_of(bytes, dtype, isorand_load(bytes, got, i));
        const uint64_t distance = isorand_max(a, b) - isorand_min(a, b);
        bins[i % 4][63 - __builtin_clzll(distance | 1)] += distance != 0;
        farthest = isorand_max(farthest, distance);
    }
    size_t low = 0, high = count - 1;
    while (isorand_load(bytes, want, low) == isorand_load(bytes, got, low))
        low++;
    while (isorand_load(bytes, want, high) == isorand_load(bytes, got, high))
        high--;
    if (diff->mismatches == 0 || first + low < diff->first_index) {
        diff->first_index = first + low;
        diff->expected_bits = isorand_load(bytes, want, low);
        diff->actual_bits = isorand_load(bytes, got, low);
    }
    diff->last_index = isorand_max(diff->last_index, first + high);
    diff->max_ulps = farthest;
    for (size_t j = 0; j < sizeof bins / sizeof **bins; j++) {
        diff->ulps[j % 64] += bins[j / 64][j % 64];
        diff->mismatches += bins[j / 64][j % 64];
    }
    for (size_t i = low; i <= high && first + i < c->first_far; i++) {
        const uint64_t a = isorand_load(bytes, want, i), b = isorand_load(bytes, got, i);
        if ((a != b) &
            !(isorand_is_float(dtype) && isorand_is_near(c, value_of(bytes, dtype, a), value_of(bytes, dtype, b))))
            c->first_far = first + i;
    }
}

static isorand_status compare_run(isorand_comparison *c, uint64_t first, uint64_t end)
{
    const size_t size = isorand_dtype_size(c->diff->dtype);
    for (uint64_t count; first < end; first += count) {
        count = isorand_min(end - first, CHECK_PIECE);
        TRY(isorand_read_as(&c->actual, c->diff->dtype, first, count, c->got));
        TRY(isorand_read_as(&c->expected, c->diff->dtype, first, count, c->want));
        if (memcmp(c->want, c->got, count * size) == 0)
            continue;
        switch (size) {
        case 1: tally(1, c, first, count); break;
        case 2: tally(2, c, first, count); break;
        case 4: tally(4, c, first, count); break;
        default: tally(8, c, first, count);
        }
    }
    return ISORAND_OK;
}

static isorand_status compare_all(isorand_comparison *c)
{
    const isorand_source *leader = c->actual.next_run ? &c->actual : &c->expected;
    TRY(isorand_survey(c));
    if (!leader->next_run)
        TRY(compare_run(c, 0, c->count));
    for (uint64_t first = 0, count = 0;
         leader->next_run && isorand_called_back(leader->next_run(leader->context, &first, &count));)
        TRY(compare_run(c, first, isorand_min(first + count, c->count)));
    return c->diff->mismatches ? isorand_diagnose(c) : ISORAND_OK;
}

static isorand_status check_source(const isorand_source *source)
{
    if (!source || !source->read || !isorand_dtype_name(source->dtype) ||
        (source->reserved[0] | source->reserved[1] | source->reserved[2] | source->reserved[3]) != 0)
        return fail(ISORAND_EINVAL,
                    "a source needs a type and a function that reads it, and zeros in what is reserved");
    return ISORAND_OK;
}

static isorand_status choose_type(isorand_comparison *c)
{
    const isorand_dtype a = c->expected.dtype, b = c->actual.dtype;
    const isorand_dtype wider = isorand_dtype_size(b) > isorand_dtype_size(a) ? b : a;
    if (isorand_is_float(a) != isorand_is_float(b))
        return fail(ISORAND_EINVAL, "%s cannot be compared with %s, as only one is a float type", isorand_dtype_name(b),
                    isorand_dtype_name(a));
    if (!isorand_is_float(a) && isorand_dtype_size(a) == isorand_dtype_size(b))
        c->actual.dtype = a;
    if (wider == ISORAND_U64) { /* beside it, an i32 can only be a word that was kept in a signed type */
        c->expected.dtype = a == ISORAND_I32 ? ISORAND_U32 : a;
        c->actual.dtype = b == ISORAND_I32 ? ISORAND_U32 : c->actual.dtype;
    }
    c->diff->dtype = isorand_is_float(a) && a != b && wider != ISORAND_F64 ? ISORAND_F32 : wider;
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status compare(const isorand_source *expected, const isorand_source *actual,
                                               const isorand_stream *stream, isorand_diff *diff)
{
    if (!diff)
        return fail(ISORAND_EINVAL, "a comparison needs a place for its result");
    *diff = (isorand_diff){.mismatches = 0};
    TRY(check_source(expected));
    TRY(check_source(actual));
    isorand_comparison c = {*expected, *actual, stream, isorand_min(expected->count, actual->count), .diff = diff};
    TRY(choose_type(&c));
    if (c.count == 0)
        return ISORAND_OK;
    c.first_far = c.count;
    c.want = isorand_alloc_aligned(2 * sizeof *c.want * CHECK_PIECE);
    if (!c.want)
        return fail(ISORAND_ENOMEM, "out of memory for a comparison");
    c.got = c.want + CHECK_PIECE;
    const isorand_status status = compare_all(&c);
    isorand_free_aligned(c.want);
    if (stream && diff->mismatches) {
        diff->first_index += stream->first;
        diff->last_index += stream->first;
    }
    return status;
}

isorand_status isorand_compare(const isorand_source *expected, const isorand_source *actual, isorand_diff *diff)
{
    RETURN_IN_DEFAULT_MODE(compare(expected, actual, NULL, diff));
}

static ISORAND_NOINLINE isorand_status verify(isorand_device *dev, const isorand_array *array, uint64_t first,
                                              const isorand_source *actual, isorand_diff *diff)
{
    isorand_stream stream;
    TRY(check_source(actual));
    if (!array)
        return fail(ISORAND_EINVAL, "the array is NULL");
    isorand_array stored = *array;
    stored.flags |= ISORAND_ANY_SPREAD;
    TRY(isorand_open_stream(&stream, dev, &stored, first, actual->count));
    TRY(isorand_supports(dev, &stored));
    if (actual->count == 0)
        return fail(ISORAND_EINVAL, "the array is empty, so there is nothing to verify");
    const isorand_status status = compare(&stream.source, actual, &stream, diff);
    isorand_close_stream(&stream);
    return status;
}

isorand_status isorand_verify(isorand_device *dev, const isorand_array *array, uint64_t first,
                              const isorand_source *actual, isorand_diff *diff)
{
    RETURN_IN_DEFAULT_MODE(verify(dev, array, first, actual, diff));
}

isorand_status isorand_check(isorand_device *dev, const isorand_array *array, uint64_t first, uint64_t count,
                             isorand_mem mem, isorand_diff *diff)
{
    isorand_row row;
    isorand_device *oracle;
    isorand_buffer buffer = {.dev = dev, .mem = mem};
    TRY(isorand_validate(array, first, count));
    TRY(isorand_row_of(array, &row));
    TRY(isorand_check_mem(dev, mem, row.dtype, count));
    TRY(isorand_open(&oracle, "oracle"));
    const isorand_status status =
        isorand_verify(oracle, array, first, isorand_buffer_source(&buffer, row.dtype, count), diff);
    isorand_close(oracle);
    return status;
}
