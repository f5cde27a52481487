/* Why a report lacks a case: because its release has no such case, or because the case was not run. */
#ifndef ISORAND_CLI_REPORT_SCOPE_H
#define ISORAND_CLI_REPORT_SCOPE_H

#include "cli.h"

enum { CASE_PROFILE, CASE_OP, CASE_DTYPE, CASE_STATISTIC, CASE_TRAITS, TRAIT_BYTES = 64 };

/* What an audit was asked to run, as far as its cases show. */
typedef struct {
    json_t *report;
    char first[CASE_TRAITS][TRAIT_BYTES]; /* empty if no case has that trait */
    bool varies[CASE_TRAITS];
} report_scope;

/* Negative if `a` is from an earlier release than `b`, positive if from a later one, and 0 if from the same. */
int compare_releases(json_t *a, json_t *b);
report_scope scope_of(json_t *report);
/* Whether one of the report's devices would have run a case of the `other` report, had its release had that case. */
bool release_lacks_case(const report_scope *scope, const char *name, json_t *other);

#endif
