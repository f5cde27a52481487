/* Cuts lines into records of cells. A line without a quote is cut at its separators, and libcsv reads the others. */
#ifndef ISORAND_CLI_RECORDS_H
#define ISORAND_CLI_RECORDS_H

#include <csv.h>

#include "input.h"
#include "text.h"

typedef struct {
    text_list cells; /* trimmed; they last until the next record is read */
    size_t filled;   /* the cells up to the last that is not empty */
    uint64_t line;   /* where it starts, from 1 */
    bool starts_with_quote, has_quote;
    bool swallows_rows;     /* a quote is never closed, or runs across lines that look like rows */
    bool has_escaped_quote; /* a backslash stands before one, as R's write.table and some databases leave it */
    size_t room;
} record;

typedef struct {
    /* Given by the caller. */
    char separator; /* a space stands for any run of blanks */
    bool ignore_quotes;
    char *next, *end; /* the lines at hand, each with its '\n'; they are written to */
    input *more;      /* where further lines come from, or NULL */
    bool (*looks_like_row)(const void *context, const record *line); /* may be NULL */
    const void *context;

    record current, one_line;
    uint64_t lines_read, blocks_read;
    char *next_quote; /* at or after `next`; `end` if there is none, and NULL if that is not known */
    struct csv_parser parser;
    text_list quoted_cells;
    bool record_ended;
} splitter;

/* NULL at the end. An empty line is a record with nothing filled. */
const record *next_record(splitter *s);
void free_splitter(splitter *s);
/* An option's list is one line of CSV, so that a name with a comma can be given in quotes. `text` may be NULL. */
text_list read_list(const char *text);

#endif
