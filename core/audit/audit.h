/* The audit's cases, which are the same on every machine, and how one is tried. */
#ifndef ISORAND_CORE_AUDIT_AUDIT_H
#define ISORAND_CORE_AUDIT_AUDIT_H

#include <isorand/analysis.h>

#include "core/check/check.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { MAX_CASES = 96, MAX_SWEEPS = 22, PROBLEM_BYTES = 1024, MAX_STUDY_COLUMNS = 70 };

/* FNV-1a. A case that takes its seed from its name keeps it when others are added. */
static inline uint64_t isorand_hash_name(uint64_t hash, const char *name)
{
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001b3u;
    return hash;
}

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

/* study.c: one study */

typedef struct {
    char name[ISORAND_DESCRIPTION_BYTES];
    isorand_analysis *analysis; /* NULL if the statistic has no such design */
    uint64_t first, count, chunk;
    bool has_values;
    size_t size_bytes; /* of a run: its values, its extras, and then its tallies */
    isorand_table table;
    const double *columns[MAX_STUDY_COLUMNS];
    double *values;
    uint32_t *labels; /* three for each row */
} audit_study;

/* Gives the study a new table of normals, and room for its labels. */
isorand_status isorand_begin_study_table(audit_study *s, isorand_device *oracle, uint64_t rows, uint32_t columns,
                                         uint64_t seed, uint64_t substream);
isorand_status isorand_open_study(audit_study *s, isorand_analysis_kind kind, const isorand_option *options,
                                  size_t option_count);
/* Writes size_bytes to `out`. */
isorand_status isorand_run_study(isorand_device *dev, const audit_study *s, unsigned char *out);
void isorand_free_study(audit_study *s);

/* studies.c, and wild_studies.c for those that follow. A study that they make is to be freed whatever the status. */

size_t isorand_count_studies(bool full);
isorand_status isorand_make_study(audit_study *s, isorand_device *oracle, isorand_statistic statistic, size_t number,
                                  bool full);
size_t isorand_count_wild_studies(isorand_statistic statistic);
isorand_status isorand_make_wild_study(audit_study *s, isorand_device *oracle, size_t number);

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
