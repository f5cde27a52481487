/* The audit's cases, which are the same on every machine, and how one is tried. */
#ifndef ISORAND_CORE_AUDIT_AUDIT_H
#define ISORAND_CORE_AUDIT_AUDIT_H

#include "core/check/check.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { MAX_CASES = 96, MAX_SWEEPS = 22, PROBLEM_BYTES = 1024, STUDY_COLUMNS = 3 };

/* cases.c: the windows of a row */

typedef struct {
    isorand_array array;
    uint64_t first, count;
    uint64_t chunk;    /* for isorand_set_chunk: a small one brings launch and task boundaries within reach */
    unsigned misalign; /* elements by which the output misses a 64-byte boundary */
    bool in_host_memory;
    struct {
        uint32_t step, start; /* word i is start + i * step */
    } sweep;                  /* all zero for a window of the stream */
} audit_case;

/* Returns how many it wrote. The full list includes the ordinary one. */
size_t isorand_list_cases(const isorand_row *row, bool full, audit_case cases[MAX_CASES]);

/* sweeps.c: the cases that give a row's function every input */

/* Returns how many it wrote, at most MAX_SWEEPS. */
size_t isorand_list_sweeps(const isorand_row *row, audit_case *cases);
void isorand_describe_sweep(const audit_case *c, char text[ISORAND_DESCRIPTION_BYTES]);
isorand_status isorand_run_sweep(isorand_device *dev, const audit_case *c, isorand_mem mem);

/* studies.c: the studies of a statistic */

typedef struct {
    char name[ISORAND_DESCRIPTION_BYTES];
    isorand_study study;
    uint64_t first, count, chunk;
    size_t size_bytes; /* of a run: its values, and then its tallies; 0 if the statistic has no such design */
    const double *columns[STUDY_COLUMNS];
    double *values;
    uint32_t *labels;
    const struct wild_design *wild; /* in place of `study`, for a wild cluster bootstrap */
} audit_study;

size_t isorand_count_studies(bool full);
/* The study is to be freed whatever the status. */
isorand_status isorand_make_study(audit_study *s, isorand_device *oracle, isorand_statistic statistic, size_t number);
void isorand_free_study(audit_study *s);
/* Writes size_bytes to `out`. */
isorand_status isorand_run_study(isorand_device *dev, const audit_study *s, unsigned char *out);

/* wild_studies.c: those that follow a statistic's others */

size_t isorand_count_wild_studies(isorand_statistic statistic);
isorand_status isorand_make_wild_study(audit_study *s, isorand_device *oracle, size_t number);
isorand_status isorand_run_wild_study(isorand_device *dev, const audit_study *s, unsigned char *out);

/* trial.c: one window or study on one device, in a poisoned buffer between guard bytes */

/* Exactly one of `window` and `study` is set. `expected` is the oracle's result. */
typedef struct {
    const audit_case *window;
    const audit_study *study;
    isorand_dtype dtype;
    uint64_t count;
    unsigned char *expected;
} audit_task;

/* Has a device do the task in `mem`. */
isorand_status isorand_do_task(isorand_device *dev, const audit_task *task, isorand_mem mem);
/* Completes a trial that has its device and names, and reports it. */
isorand_status isorand_try_task(const isorand_audit *audit, const audit_task *task, isorand_trial *trial);

#endif
