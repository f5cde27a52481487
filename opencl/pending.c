#include "pending.h"

#include <stdlib.h>
#include <string.h>

isorand_status isorand_cl_make_room(isorand_cl_pending *pending)
{
    if (pending->count == pending->room)
        TRY(isorand_cl_review(pending));
    if (pending->count < pending->room)
        return ISORAND_OK;
    const size_t room = 2 * pending->room + 16;
    cl_event *events = realloc(pending->events, room * sizeof(cl_event));
    if (!events)
        return fail(ISORAND_ENOMEM, "out of memory for a list of %zu queued kernels", room);
    pending->events = events;
    pending->room = room;
    return ISORAND_OK;
}

static isorand_status state_of(cl_event event, cl_int *state)
{
    TRY(isorand_cl_check(
        isorand_cl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof *state, state, NULL),
        "ask how a kernel ended"));
    return *state < 0 && isorand_cl_check(*state, "run a kernel to its end") != ISORAND_OK ? ISORAND_ELOST : ISORAND_OK;
}

isorand_status isorand_cl_review(isorand_cl_pending *pending)
{
    isorand_status status = ISORAND_OK;
    size_t done = 0;
    cl_int state;
    while (done < pending->count && (status = state_of(pending->events[done], &state)) == ISORAND_OK &&
           state == CL_COMPLETE)
        isorand_cl.clReleaseEvent(pending->events[done++]);
    pending->count -= done;
    if (done > 0)
        memmove(pending->events, pending->events + done, pending->count * sizeof(cl_event));
    return status;
}

void isorand_cl_forget_all(isorand_cl_pending *pending)
{
    for (size_t j = 0; j < pending->count; j++)
        isorand_cl.clReleaseEvent(pending->events[j]);
    free(pending->events);
}
