#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "audit.h"
#include "platform/float_mode.h"

enum { GUARD_BYTES = 1024, GUARD = 0xa5 };

isorand_status isorand_do_task(isorand_device *dev, const audit_task *task, isorand_mem mem)
{
    const audit_case *c = task->window;
    TRY(isorand_set_chunk(dev, c ? c->chunk : task->study->chunk));
    const isorand_status status =
        !c              ? isorand_run_study(dev, task->study, (unsigned char *)mem.handle + mem.offset_bytes)
        : c->sweep.step ? isorand_run_sweep(dev, c, mem)
                        : isorand_fill(dev, &c->array, c->first, c->count, mem);
    isorand_set_chunk(dev, 0);
    return status;
}

/* The poison is the complement of the right answer, so that no unwritten byte can pass for a written one. */
static void poison(unsigned char *buffer, size_t start, const unsigned char *expected, size_t size_bytes)
{
    memset(buffer, GUARD, start);
    for (size_t j = 0; j < size_bytes; j++)
        buffer[start + j] = (unsigned char)~expected[j];
    memset(buffer + start + size_bytes, GUARD, GUARD_BYTES);
}

static isorand_status run_between_guards(isorand_device *dev, const audit_task *task, unsigned char *buffer,
                                         size_t start, size_t end)
{
    const bool on_device = task->window && !task->window->in_host_memory;
    isorand_mem whole = isorand_host_mem(buffer, end + GUARD_BYTES);
    if (on_device)
        TRY(isorand_alloc(dev, whole.size_bytes, &whole));
    isorand_status status = isorand_write(dev, buffer, whole);
    if (status == ISORAND_OK)
        status = isorand_do_task(dev, task, (isorand_mem){whole.space, whole.handle, start, end - start});
    if (status == ISORAND_OK)
        status = isorand_read(dev, whole, buffer);
    if (on_device)
        isorand_free(dev, whole);
    return status;
}

static isorand_status judge_elements(const audit_task *task, unsigned char *actual, isorand_diff *diff, char *problem)
{
    const size_t size = isorand_dtype_size(task->dtype), size_bytes = task->count * size;
    isorand_buffer want = {.mem = isorand_host_mem(task->expected, size_bytes)},
                   got = {.mem = isorand_host_mem(actual, size_bytes)};
    if (memcmp(actual, task->expected, size_bytes) == 0)
        return ISORAND_OK;
    TRY(isorand_compare(isorand_buffer_source(&want, task->dtype, task->count),
                        isorand_buffer_source(&got, task->dtype, task->count), diff));
    diff->first_index += task->window ? task->window->first : 0;
    diff->last_index += task->window ? task->window->first : 0;
    const bool unwritten = (diff->expected_bits ^ diff->actual_bits) == UINT64_MAX >> (64 - 8 * size);
    snprintf(problem, PROBLEM_BYTES,
             "%" PRIu64 " of %" PRIu64 " elements differ; first at index %" PRIu64 ": oracle 0x%0*" PRIx64
             ", device 0x%0*" PRIx64 "%s",
             diff->mismatches, task->count, diff->first_index, 2 * (int)size, diff->expected_bits, 2 * (int)size,
             diff->actual_bits,
             unwritten                               ? " (never written)"
             : diff->cause == ISORAND_CAUSE_ROUNDING ? " (last-bit rounding)"
                                                     : "");
    return ISORAND_OK;
}

static void judge_guards(const unsigned char *buffer, size_t start, size_t end, char *problem)
{
    for (size_t j = 0; j < end + GUARD_BYTES && !problem[0]; j = j + 1 == start ? end : j + 1)
        if (buffer[j] != GUARD)
            snprintf(problem, PROBLEM_BYTES, "overrun: guard byte %zu %s the output went from 0x%02x to 0x%02x",
                     j < start ? start - j : j - end + 1, j < start ? "before" : "after", GUARD, buffer[j]);
}

static isorand_outcome refusal(const audit_case *c)
{
    isorand_row row;
    if (isorand_row_of(&c->array, &row) == ISORAND_OK && row.access == ISORAND_SERIAL)
        return ISORAND_REFUSED_SERIAL;
    return c->array.dtype == ISORAND_F64 || c->array.profile == ISORAND_A1111 ? ISORAND_REFUSED_F64
                                                                              : ISORAND_REFUSED_SUBNORMALS;
}

isorand_status isorand_try_task(const isorand_audit *audit, const audit_task *task, isorand_trial *trial)
{
    isorand_device *dev = audit->devices[trial->device];
    const size_t size = isorand_dtype_size(task->dtype);
    const size_t start = GUARD_BYTES + (task->window ? task->window->misalign * size : 0),
                 end = start + task->count * size;
    char problem[PROBLEM_BYTES] = "";
    unsigned char *buffer = malloc(end + GUARD_BYTES);
    isorand_status status = ISORAND_OK;
    if (!buffer)
        return fail(ISORAND_ENOMEM, "out of memory for a case of %zu bytes", end);
    poison(buffer, start, task->expected, end - start);
    if (task->window && isorand_supports(dev, &task->window->array) == ISORAND_EUNSUPPORTED) {
        trial->outcome = refusal(task->window);
    } else if (run_between_guards(dev, task, buffer, start, end) != ISORAND_OK) {
        trial->outcome = ISORAND_FAILED;
        snprintf(problem, sizeof problem, "%s", isorand_last_error());
    } else {
        status = judge_elements(task, buffer + start, &trial->diff, problem);
        judge_guards(buffer, start, end, problem);
        trial->outcome = problem[0] ? ISORAND_DIFFERED : ISORAND_AGREED;
        trial->bytes = buffer + start;
        trial->size_bytes = end - start;
        trial->elements = task->window ? task->count : 0;
    }
    trial->problem = problem;
    if (status == ISORAND_OK && isorand_called_back(audit->report(audit->context, trial)) != 0)
        status = fail(ISORAND_ECANCELLED, "the audit was cancelled");
    trial->problem = trial->bytes = NULL;
    free(buffer);
    return status;
}
