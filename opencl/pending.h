/* The kernels that are queued and not yet known to have run. OpenCL reports a kernel that was ended early only through
 * its event: clFinish and a later copy may both succeed, and give a buffer that was never written. */
#ifndef ISORAND_OPENCL_PENDING_H
#define ISORAND_OPENCL_PENDING_H

#include "loader.h"

typedef struct {
    cl_event *events; /* oldest first */
    size_t count, room;
} isorand_cl_pending;

/* Makes room for one more at events[count]. */
isorand_status isorand_cl_make_room(isorand_cl_pending *pending);
/* Forgets those that have run. If one failed, its context is no longer defined, and the answer is ISORAND_ELOST. */
isorand_status isorand_cl_review(isorand_cl_pending *pending);
void isorand_cl_forget_all(isorand_cl_pending *pending);

#endif
