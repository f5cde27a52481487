/* Notices the totals and means that a spreadsheet has under its data, or above it. */
#ifndef ISORAND_CLI_SUMMARY_ROWS_H
#define ISORAND_CLI_SUMMARY_ROWS_H

#include "table.h"

enum { RECENT_ROWS = 256, CAPTION_BYTES = 48, CAPTION_FIELDS = 3 };

/* A row's caption is the first text in it outside the columns of values. */
typedef struct {
    char text[CAPTION_BYTES];
    uint64_t row, row_number, line; /* in the table, and in the file */
} caption;

/* Of one column's values in the rows that a table no longer has, which came right after its first. */
typedef struct {
    double count, sum;
} forgotten_values;

typedef struct {
    forgotten_values *forgotten; /* NULL if there are none; the caller frees it */
    size_t fields[CAPTION_FIELDS], field_count;
    caption first, recent[RECENT_ROWS]; /* by the row's place in the table */
} captions;

void start_captions(captions *c, const table *t);
/* For the row being read, which becomes row t->rows. */
void keep_caption(captions *c, const table *t, char *const *cells);
/* Of `count` rows that have been passed on, puts the first and the recent ones back in the table. */
void keep_ends(captions *c, table *t, uint64_t count);
/* Ends the process if a row, by its caption and its values, sums up others. */
void refuse_summary_rows(const captions *c, const table *t);

#endif
