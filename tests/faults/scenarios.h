/* A use of the library from start to end, whose results come to one digest. */
#ifndef ISORAND_TESTS_FAULTS_SCENARIOS_H
#define ISORAND_TESTS_FAULTS_SCENARIOS_H

#include <isorand/analysis.h>

#include "harness.h"

typedef enum { FILL_HOST, FILL_DEVICE, CHECK, AUDIT, DRAW, SHUFFLE, STUDY, MANY_COLUMNS } scenario_kind;

/* A study's table. */
typedef enum {
    DOUBLES,
    TENTHS,
    CLASSES,  /* 0 and 1 */
    TINY,     /* around the smallest normal double */
    WIDE,     /* exponents from -300 to 300 */
    SURVEY,   /* with strata, clusters and missing values */
    LOPSIDED, /* sorted; one cluster or group has all but a few of the rows */
} table_kind;

enum { CPU_ONLY = 1, SLOW_ON_STAND_IN = 2, IN_PIECES = 4 /* a Poisson bootstrap, through partial results */ };

typedef struct {
    const char *name;
    scenario_kind kind;
    uint32_t count; /* elements or replicates */
    uint64_t chunk;
    isorand_array array;
    isorand_study study; /* without its table */
    table_kind table;
    uint32_t groups;
    unsigned traits;
    isorand_analysis_kind analysis;
    isorand_option options[2]; /* if there are any, an analysis of that kind takes the place of the study's calls */
} scenario;

/* Small ones, which between them reach every allocation in the library. */
extern const scenario scenarios[];
extern const size_t scenario_count;

bool suits(const scenario *s, const char *device);
/* Stops at the first failure, and expects that to have left generators and tallies as they were. */
isorand_status play(const scenario *s, isorand_device *dev, uint64_t *digest);
/* The digest on a fresh handle, where it must succeed. */
uint64_t digest_on(const scenario *s, const char *device);

#endif
