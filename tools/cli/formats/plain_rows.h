/* The quick way through a long text file. It takes only rows about which no rule of table_csv.c has anything to say,
 * and stops before any other; so it changes no text, reports nothing, and can run on several threads. */
#ifndef ISORAND_CLI_PLAIN_ROWS_H
#define ISORAND_CLI_PLAIN_ROWS_H

#include "table.h"

enum { MAX_READING_THREADS = 16 };

typedef struct {
    table *t; /* with room for a row from each line */
    char separator;
    char quote;        /* 0 if quotes are text */
    char decimal_mark; /* 0 while the file has not settled it */
    size_t cells;      /* in a row */
    long *uses;        /* for each cell; NULL if this file has no quick way */
} plain_reader;

/* Fills in `uses`, which the caller frees. */
void plan_plain_rows(plain_reader *p);
/* Adds the plain rows at the start of the lines [*next, end) to the table, moves `*next` past them, and counts them. */
uint64_t take_plain_rows(const plain_reader *p, char **next, const char *end, unsigned threads);
uint64_t count_lines(const char *start, const char *end);

#endif
