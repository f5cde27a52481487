#ifndef ISORAND_BACKEND_ERROR_H
#define ISORAND_BACKEND_ERROR_H

#include <inttypes.h>
#include <isorand/isorand.h>

enum { ISORAND_ERROR_BYTES = 768 };

/* Keeps the sentence for isorand_last_error(), which may itself be one of the arguments. */
void isorand_set_error(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

#define fail(status, ...) (isorand_set_error(__VA_ARGS__), (isorand_status)(status))

/* Returns from the caller unless `call` succeeds. For functions that hold nothing to release. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        const isorand_status tried = (call);                                                                           \
        if (tried != ISORAND_OK)                                                                                       \
            return tried;                                                                                              \
    } while (0)

#endif
