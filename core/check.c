/* Comparing a buffer with the oracle, a piece at a time. */
#include <stdlib.h>
#include <string.h>

#include "backend/float_mode.h"
#include "device.h"

enum { PIECE = 1 << 20 };

static void compare(const char *expected, const char *actual, uint32_t bytes, uint64_t first, uint64_t count,
                    isorand_diff *diff)
{
    if (memcmp(expected, actual, count * bytes) == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        const uint64_t want = isorand_load(bytes, expected, i), got = isorand_load(bytes, actual, i);
        if (want != got && diff->mismatches++ == 0)
            *diff =
                (isorand_diff){.mismatches = 1, .first_index = first + i, .expected_bits = want, .actual_bits = got};
    }
}

static isorand_status check_pieces(isorand_device *dev, isorand_request rest, const isorand_row_def *row,
                                   isorand_mem mem, uint64_t piece, char *space, isorand_diff *diff)
{
    const uint32_t bytes = (uint32_t)isorand_dtype_size(rest.array.dtype);
    char *expected = space, *actual = space + piece * bytes;
    isorand_device oracle = {.kind = DEVICE_ORACLE};
    while (rest.count > 0) {
        isorand_request part = rest;
        part.count = isorand_min(rest.count, piece);
        mem.size_bytes = part.count * bytes;
        TRY(isorand_read(dev, mem, actual));
        TRY(isorand_run_window(&oracle, part, row, &oracle.bookmark, isorand_host_mem(expected, mem.size_bytes)));
        compare(expected, actual, bytes, part.first, part.count, diff);
        mem.offset_bytes += mem.size_bytes;
        rest.first += part.count;
        rest.count -= part.count;
    }
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status check(isorand_device *dev, const isorand_array *array, uint64_t first,
                                             uint64_t count, isorand_mem mem, isorand_diff *diff)
{
    isorand_request request;
    const isorand_row_def *row;
    if (!diff)
        return fail(ISORAND_EINVAL, "isorand_check needs a place for its result");
    *diff = (isorand_diff){.mismatches = 0};
    TRY(isorand_make_request(array, first, count, false, &request, &row));
    TRY(isorand_check_mem(dev, mem, request.array.dtype, count));
    if (count == 0)
        return ISORAND_OK;
    const uint64_t unit = array->op == ISORAND_PERMUTATION ? array->sample_size : 1;
    const uint64_t piece = isorand_min(isorand_div_up(PIECE, unit) * unit, count);
    char *space = malloc(2 * piece * isorand_dtype_size(request.array.dtype));
    if (!space)
        return fail(ISORAND_ENOMEM, "out of memory for comparing %" PRIu64 " elements", piece);
    const isorand_status status = check_pieces(dev, request, row, mem, piece, space, diff);
    free(space);
    return status;
}

isorand_status isorand_check(isorand_device *dev, const isorand_array *array, uint64_t first, uint64_t count,
                             isorand_mem mem, isorand_diff *diff)
{
    RETURN_IN_DEFAULT_MODE(check(dev, array, first, count, mem, diff));
}
