/* Where a result goes. A file appears under its name only when it is complete, and until then any old one stays. */
#ifndef ISORAND_CLI_OUTPUT_H
#define ISORAND_CLI_OUTPUT_H

#include "cli.h"

/* NULL or "-" is standard output. It refuses at once if the disk has no room for `least_bytes`. One at a time. */
FILE *open_output(const char *path, uint64_t least_bytes);
void write_output(const void *bytes, size_t size_bytes);
void finish_output(void);

#endif
