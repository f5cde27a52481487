#include "audit_trial.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 1024, GUARD = 0xa5 };

/* The poison is the complement of the right answer, so that no unwritten byte can pass for a written one. */
static void poison(unsigned char *buffer, size_t start, const unsigned char *expected, size_t size_bytes)
{
    memset(buffer, GUARD, start);
    for (size_t j = 0; j < size_bytes; j++)
        buffer[start + j] = (unsigned char)~expected[j];
    memset(buffer + start + size_bytes, GUARD, GUARD_BYTES);
}

static isorand_status fill_inside(isorand_device *dev, const audit_case *c, isorand_mem whole, size_t start,
                                  unsigned char *buffer)
{
    isorand_mem inside = whole;
    inside.offset_bytes = start;
    inside.size_bytes = whole.size_bytes - start - GUARD_BYTES;
    isorand_status status = isorand_set_chunk(dev, c->chunk);
    if (status == ISORAND_OK)
        status = isorand_write(dev, buffer, whole);
    if (status == ISORAND_OK)
        status = isorand_fill(dev, &c->array, c->first, c->count, inside);
    return status == ISORAND_OK ? isorand_read(dev, whole, buffer) : status;
}

void describe_difference(trial_result *result, uint64_t count, size_t size)
{
    const isorand_diff *diff = &result->diff;
    const bool unwritten = (diff->expected_bits ^ diff->actual_bits) == UINT64_MAX >> (64 - 8 * size);
    snprintf(result->problem, sizeof result->problem,
             "%" PRIu64 " of %" PRIu64 " elements differ; first at index %" PRIu64 ": oracle 0x%0*" PRIx64
             ", device 0x%0*" PRIx64 "%s",
             diff->mismatches, count, diff->first_index, 2 * (int)size, diff->expected_bits, 2 * (int)size,
             diff->actual_bits, unwritten ? " (never written)" : "");
}

void digest_result(trial_result *result, const void *bytes, size_t size_bytes)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    must_have(SHA256(bytes, size_bytes, digest));
    for (size_t j = 0; j < sizeof digest; j++)
        sprintf(result->sha256 + 2 * j, "%02x", digest[j]);
}

static isorand_status judge_elements(isorand_device *dev, const audit_case *c, const unsigned char *expected,
                                     unsigned char *actual, trial_result *result)
{
    const size_t size = isorand_dtype_size(c->array.dtype);
    if (memcmp(actual, expected, c->count * size) == 0)
        return ISORAND_OK;
    const isorand_status status =
        isorand_check(dev, &c->array, c->first, c->count, isorand_host_mem(actual, c->count * size), &result->diff);
    describe_difference(result, c->count, size);
    return status;
}

static void judge_guards(const unsigned char *buffer, size_t start, size_t end, trial_result *result)
{
    for (size_t j = 0; j < end + GUARD_BYTES && !result->problem[0]; j = j + 1 == start ? end : j + 1)
        if (buffer[j] != GUARD)
            snprintf(result->problem, sizeof result->problem,
                     "overrun: guard byte %zu %s the output went from 0x%02x to 0x%02x",
                     j < start ? start - j : j - end + 1, j < start ? "before" : "after", GUARD, buffer[j]);
}

isorand_status run_trial(isorand_device *dev, const audit_case *c, const unsigned char *expected, trial_result *result)
{
    const size_t size = isorand_dtype_size(c->array.dtype), start = GUARD_BYTES + c->misalign * size;
    const size_t end = start + c->count * size;
    unsigned char *buffer = must_have(malloc(end + GUARD_BYTES));
    isorand_mem whole = isorand_host_mem(buffer, end + GUARD_BYTES);
    *result = (trial_result){.problem = ""};
    poison(buffer, start, expected, end - start);
    isorand_status status = c->in_host_memory ? ISORAND_OK : isorand_alloc(dev, whole.size_bytes, &whole);
    if (status == ISORAND_OK)
        status = fill_inside(dev, c, whole, start, buffer);
    if (status == ISORAND_OK)
        status = judge_elements(dev, c, expected, buffer + start, result);
    judge_guards(buffer, start, end, result);
    digest_result(result, buffer + start, end - start);
    if (!c->in_host_memory)
        isorand_free(dev, whole);
    free(buffer);
    return status;
}
