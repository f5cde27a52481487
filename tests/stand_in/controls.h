/* What a test sets and reads in the CUDA stand-in and in the library in front of OpenCL. It finds them with dlsym. */
#ifndef ISORAND_TESTS_STAND_IN_CONTROLS_H
#define ISORAND_TESTS_STAND_IN_CONTROLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    NO_FAULT,
    NO_MEMORY,
    PASSING_ERROR,
    DEVICE_LOST,
    KERNEL_DROPPED /* OpenCL: a launch is accepted and never runs, and only its event says so */
} fault;

typedef struct {
    /* Asked before every call, with no lock held. A call that releases something does so even if it fails. */
    fault (*on_call)(const char *name);
    bool lost; /* set by a fault that ruins the context, until the test clears it */
    size_t memory_bytes, free_bytes;
    size_t held, held_bytes; /* objects, contexts made current and modes not restored; and device memory */

    /* OpenCL only */
    size_t max_alloc_bytes;
    void *(*callers_queue)(void); /* out of order */

    /* CUDA only */
    void *last_stream;
    void *capturing; /* a non-blocking stream that records a graph, in the global mode */
    bool capture_ruined;
    int multiprocessors;
    bool runs_no_study; /* for counting the calls of a study that is too long to run; results are then zero */
    uint64_t launches, waits, bytes_back;
    bool first_group_only;                       /* for fills too long to run whole */
    uint64_t most_launch_steps, most_item_steps; /* basic blocks run; 0 unless the kernels are metered */
} driver_controls;

#ifdef __cplusplus
extern "C" driver_controls test_driver;
#endif

#endif
