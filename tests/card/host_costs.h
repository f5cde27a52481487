#ifndef ISORAND_TESTS_CARD_HOST_COSTS_H
#define ISORAND_TESTS_CARD_HOST_COSTS_H

#include <isorand/isorand.h>

/* Ends the program with the last error, unless the status is ISORAND_OK. */
void expect_ok(isorand_status status);
void time_host(void);

#endif
