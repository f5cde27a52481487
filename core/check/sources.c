/* Requests and buffers as sources, and reading a source in a wider type. */
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "cpu/isa.h"
#include "platform/float_mode.h"

static isorand_status read_permutations(isorand_stream *s, uint64_t first, uint64_t count, char *to)
{
    const size_t size = isorand_dtype_size(s->array.dtype);
    const uint64_t n = s->array.sample_size, most = isorand_div_up(CHECK_PIECE, n) * n;
    if (!s->replicates && !(s->replicates = malloc(most * size)))
        return fail(ISORAND_ENOMEM, "out of memory for a permutation of %" PRIu64, n);
    while (count > 0) {
        if (first - s->kept_first >= s->kept_count) {
            const uint64_t start = first - first % n;
            const uint64_t whole = isorand_min(most, isorand_div_up(first + count - start, n) * n);
            s->kept_count = 0;
            TRY(isorand_fill(s->dev, &s->array, start, whole, isorand_host_mem(s->replicates, most * size)));
            s->kept_first = start;
            s->kept_count = whole;
        }
        const uint64_t part = isorand_min(count, s->kept_first + s->kept_count - first);
        to = mempcpy(to, s->replicates + (first - s->kept_first) * size, part * size);
        first += part;
        count -= part;
    }
    return ISORAND_OK;
}

static isorand_status read_stream(void *context, uint64_t first, uint64_t count, void *to)
{
    isorand_stream *s = context;
    if (s->array.op == ISORAND_PERMUTATION)
        return read_permutations(s, s->first + first, count, to);
    return isorand_fill(s->dev, &s->array, s->first + first, count,
                        isorand_host_mem(to, count * isorand_dtype_size(s->array.dtype)));
}

isorand_status isorand_open_stream(isorand_stream *stream, isorand_device *dev, const isorand_array *array,
                                   uint64_t first, uint64_t count)
{
    isorand_request request;
    const isorand_row_def *definition;
    isorand_row row;
    *stream = (isorand_stream){.dev = dev, .first = first};
    TRY(isorand_make_request(array, first, count, false, &request, &definition));
    TRY(isorand_row_of(&request.array, &row));
    stream->array = request.array;
    stream->source = (isorand_source){row.dtype, count, read_stream, NULL, stream, {0}};
    if (count > 0 && row.op != ISORAND_PERMUTATION && !array->region) {
        stream->before = first;
        stream->after = (request.array.total ? request.array.total - 1 : row.last_index) - (first + count - 1);
    }
    return ISORAND_OK;
}

void isorand_close_stream(isorand_stream *stream)
{
    free(stream->replicates);
}

static isorand_status read_buffer(void *context, uint64_t first, uint64_t count, void *to)
{
    const isorand_buffer *buffer = context;
    isorand_mem part = buffer->mem;
    part.offset_bytes += first * isorand_dtype_size(buffer->source.dtype);
    part.size_bytes = count * isorand_dtype_size(buffer->source.dtype);
    if (buffer->dev)
        return isorand_read(buffer->dev, part, to);
    memcpy(to, (const char *)part.handle + part.offset_bytes, part.size_bytes);
    return ISORAND_OK;
}

const isorand_source *isorand_buffer_source(isorand_buffer *buffer, isorand_dtype dtype, uint64_t count)
{
    buffer->source = (isorand_source){dtype, count, read_buffer, NULL, buffer, {0}};
    return &buffer->source;
}

/* In place, from the end, through a copy that lets the loop be vectorised. */
ISORAND_INLINE void widen(isorand_dtype from, uint32_t from_bytes, uint32_t to_bytes, char *elements, size_t count)
{
    enum { RUN = 512 };
    uint32_t run[RUN];
    for (size_t n; count > 0; count -= n) {
        n = isorand_min(count, RUN);
        memcpy(run, elements + (count - n) * from_bytes, n * from_bytes);
        for (size_t i = 0; i < n; i++) {
            uint64_t bits = isorand_load(from_bytes, run, i);
            if (from == ISORAND_F16 || from == ISORAND_BF16)
                bits = isorand_half_bits(from, isorand_low(bits));
            if (isorand_is_float(from) && to_bytes == 8)
                bits = isorand_f64_bits((double)isorand_f32_from_bits(isorand_low(bits)));
            isorand_store(to_bytes, elements, count - n + i, from == ISORAND_I32 ? (uint64_t)(int32_t)bits : bits);
        }
    }
}

isorand_status isorand_read_as(const isorand_source *source, isorand_dtype dtype, uint64_t first, uint64_t count,
                               void *to)
{
    const uint32_t from_bytes = (uint32_t)isorand_dtype_size(source->dtype),
                   to_bytes = (uint32_t)isorand_dtype_size(dtype);
    const isorand_status status =
        count ? (isorand_status)isorand_called_back((int)source->read(source->context, first, count, to)) : ISORAND_OK;
    if (status != ISORAND_OK && source->read != read_stream && source->read != read_buffer)
        return fail(status, "the comparison was stopped by its source, at index %" PRIu64, first);
    if (status != ISORAND_OK || from_bytes == to_bytes)
        return status;
    if (source->dtype == ISORAND_BF16 && to_bytes == 4)
        widen(ISORAND_BF16, 2, 4, to, count);
    else if (source->dtype == ISORAND_F16 && to_bytes == 4)
        widen(ISORAND_F16, 2, 4, to, count);
    else
        widen(source->dtype, from_bytes, to_bytes, to, count);
    return ISORAND_OK;
}
