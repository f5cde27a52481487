/* The columns of a file that a statistic needs. Anything doubtful ends the process with its column and row. */
#ifndef ISORAND_CLI_TABLE_H
#define ISORAND_CLI_TABLE_H

#include <isorand/statistics.h>

#include "cells.h"
#include "cli.h"

enum { MAX_ROWS = 1000000000 };
enum { LABEL_GROUP, LABEL_CLUSTER, LABEL_STRATA, LABEL_KINDS };

typedef struct {
    const char *wanted; /* the column's name, or NULL */
    size_t field;
    json_t *numbers, *names; /* each label's number; and the labels in order */
    uint32_t *of_row;
} label_column;

typedef struct {
    /* Given by the caller. */
    const char *path;
    json_t *wanted; /* the columns' names; none means all that are numeric */
    json_t *groups; /* the groups to keep, in order; none means all */
    isorand_nan_policy nan_policy;
    bool keep_partial_rows; /* the columns are separate samples, so that omitting is left to the caller */
    char decimal_mark;      /* 0 to find it */
    label_column labels[LABEL_KINDS];

    json_t *names;
    size_t columns, *fields;
    double **values;
    uint64_t rows, capacity, row_number, omitted;
    bool from_f32;
    bool ends_in_label; /* the last row kept starts with a word such as "Total" */
    struct { /* for points and for commas: the first cell that has one, and whether any is surely a decimal mark */
        char place[256];
        bool sure;
    } marks[2];
} table;

void read_table(table *t);
void free_table(table *t);
static inline const char *name_at(const json_t *names, size_t j)
{
    return json_string_value(json_array_get(names, j));
}

/* Names in quotes, for a message. The text lasts until the next call. */
const char *listed(const json_t *list);

/* For the formats. A row's cell is its text or, if that is NULL, its number. */
typedef struct {
    const char *text;
    double number;
} raw_cell;

/* The field of that name: the same but for letter case, unless one is the same exactly. -1 if none, -2 if several. */
long find_field(const json_t *header, const char *name);
/* `numeric` says of each field whether it holds numbers. */
void start_table(table *t, const json_t *header, const bool *numeric);
void add_row(table *t, const raw_cell *cells);

/* `start` holds the bytes that were read to tell the format. */
void read_csv(table *t, FILE *file, const char *start, size_t start_bytes);
void read_npy(table *t, FILE *file);

#endif
