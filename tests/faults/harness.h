/* What the fault tests share. They are plain programs: Criterion runs neither under TSan nor with wrapped allocators.
 */
#ifndef ISORAND_TESTS_FAULTS_HARNESS_H
#define ISORAND_TESTS_FAULTS_HARNESS_H

#include <inttypes.h>
#include <isorand/statistics.h>
#include <stdio.h>
#include <string.h>

#include "../stand_in/controls.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* What the thread is doing, for a failure's report. */
extern _Thread_local char doing[256];
_Noreturn void give_up(const char *file, int line, const char *condition);
#define EXPECT(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define OK(call) EXPECT((call) == ISORAND_OK)
#define REFUSED(call, status, words) EXPECT((call) == (status) && strstr(isorand_last_error(), words))

/* With three threads, whatever the machine has. */
isorand_device *open_device(const char *name);
bool is_gpu(const char *name);
/* The controls of the test driver behind a device, or NULL for the host's. */
driver_controls *controls_of(const char *name);

/* Zeroed pages, which no wrapped allocator sees. */
void *map_pages(size_t size_bytes);
void unmap_pages(void *pages, size_t size_bytes);
void mix(uint64_t *digest, const void *bytes, size_t size_bytes);

#endif
