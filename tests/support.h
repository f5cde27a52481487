/* What the tests share. */
#ifndef ISORAND_TESTS_SUPPORT_H
#define ISORAND_TESTS_SUPPORT_H

#include <criterion/criterion.h>
#include <inttypes.h>
#include <isorand/isorand.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Criterion reports even a passing assertion to its runner, which is too slow for a loop. */
#define CHECK(condition, ...)                                                                                          \
    do {                                                                                                               \
        if (!(condition))                                                                                              \
            cr_assert_fail(__VA_ARGS__);                                                                               \
    } while (0)
#define OK(call) CHECK((call) == ISORAND_OK, "%s: %s", #call, isorand_last_error())
#define REFUSED(call, status, words)                                                                                   \
    do {                                                                                                               \
        cr_assert_eq(call, status, "%s: %s", #call, isorand_last_error());                                             \
        cr_assert(strstr(isorand_last_error(), words), "no '%s' in: %s", words, isorand_last_error());                 \
    } while (0)

isorand_device *open_device(const char *name);
/* The device that TEST_DEVICE names (default cpu). Its description or driver must contain TEST_DEVICE_IS. */
isorand_device *device_under_test(void);
/* A window in new host memory. */
void *filled(isorand_device *dev, const isorand_array *array, uint64_t first, uint64_t count);
/* Asserts that the device's own memory gets the oracle's window. */
void expect_oracle(isorand_device *dev, const isorand_array *array, uint64_t first, uint64_t count);

/* The text lasts until the next call. */
const char *sha256_hex(const void *bytes, size_t size_bytes);

/* A seeded value below `bound`. */
uint64_t random_below(uint64_t *state, uint64_t bound);

typedef struct {
    int exit_status;
    size_t out_bytes;
    char out[1 << 16], err[4096];
} outcome;

/* Runs a shell command, with the built isorand first on the PATH, in a folder that this test alone uses.
 * The result lasts until the next call. A suite that calls it has remove_folder as its `fini`. */
const outcome *shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
void remove_folder(void);

#endif
