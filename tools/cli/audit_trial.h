/* One case on one device, in a poisoned buffer between guard bytes. */
#ifndef ISORAND_CLI_AUDIT_TRIAL_H
#define ISORAND_CLI_AUDIT_TRIAL_H

#include "audit_cases.h"

typedef struct {
    char sha256[65];   /* of the elements as the device wrote them */
    char problem[256]; /* empty if all is well */
    isorand_diff diff;
} trial_result;

/* `expected` is the oracle's window. A failed call is the status; a wrong buffer is the result's problem. */
isorand_status run_trial(isorand_device *dev, const audit_case *c, const unsigned char *expected, trial_result *result);
/* Sets the problem from the diff, among `count` elements of `size` bytes. */
void describe_difference(trial_result *result, uint64_t count, size_t size);
void digest_result(trial_result *result, const void *bytes, size_t size_bytes);

#endif
