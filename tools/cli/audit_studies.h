/* The studies that the audit tries for a statistic. They are the same on every machine. */
#ifndef ISORAND_CLI_AUDIT_STUDIES_H
#define ISORAND_CLI_AUDIT_STUDIES_H

#include <isorand/statistics.h>

#include "audit_trial.h"

enum { STUDY_COLUMNS = 3 };

typedef struct {
    char name[COMMAND_BYTES];
    isorand_study study;
    uint64_t first, count, chunk;
    size_t size_bytes; /* of a run: its values, and then its tallies */
    const double *columns[STUDY_COLUMNS];
    double *values;
    uint32_t *labels;
} audit_study;

typedef enum { STUDY_MADE, STUDY_DOES_NOT_APPLY, STUDY_PAST_THE_LAST } study_state;

study_state make_study(audit_study *s, isorand_device *oracle, isorand_statistic statistic, size_t number, bool full);
void free_study(audit_study *s);
/* Writes size_bytes to `out`. */
isorand_status run_study(isorand_device *dev, const audit_study *s, unsigned char *out);
isorand_status run_study_trial(isorand_device *dev, const audit_study *s, const unsigned char *expected,
                               trial_result *result);

#endif
