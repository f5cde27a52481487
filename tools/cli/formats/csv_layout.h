/* Finding a CSV file's separator and header from its first rows. */
#ifndef ISORAND_CLI_CSV_LAYOUT_H
#define ISORAND_CLI_CSV_LAYOUT_H

#include "table.h"

typedef struct {
    unsigned char separator;
    size_t header_row; /* among the rows that are not empty */
} csv_layout;

/* Starts the table from the header. `whole` says that the sample is all of the file. */
csv_layout start_from_sample(table *t, const char *sample, size_t size_bytes, bool whole);
/* A field without the spaces around it, in place. */
char *trimmed(char *field, size_t length);

#endif
