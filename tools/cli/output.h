/* Where a result goes. A file appears under its name only when it is complete, and until then any old one stays. */
#ifndef ISORAND_CLI_OUTPUT_H
#define ISORAND_CLI_OUTPUT_H

#include "cli.h"

/* Ends the process if the output would replace a file that is not of its own kind, such as "an audit report". The test
 * gets the file's first bytes, and a zero after them. */
void protect_other_kinds(const char *path, const char *kind, bool (*is_of_kind)(const char *start, size_t size_bytes));
/* NULL or "-" is standard output. It refuses at once if the disk has no room for `least_bytes`. One at a time. */
FILE *open_output(const char *path, uint64_t least_bytes);
void write_output(const void *bytes, size_t size_bytes);
void finish_output(void);

#endif
