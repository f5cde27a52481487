/* Receipts in the command. The library writes what defines a study; the command adds its `source`, which says how a
 * file was read. docs/receipts.md has the format. */
#ifndef ISORAND_CLI_RECEIPT_H
#define ISORAND_CLI_RECEIPT_H

#include "analysis.h"

enum { MAX_SOURCE_OPTIONS = 24 };

/* Writes the options that a source may hold, and returns how many. Their values go to `r`. */
size_t list_source_options(analysis_request *r, cli_option *options);
/* A new object: the library's part of the receipt. */
json_t *json_of_receipt(isorand_analysis *analysis);
/* A new object. */
json_t *json_of_source(const analysis_request *r, const table *t);

/* A receipt's `data`. */
typedef struct {
    json_int_t rows, columns, groups;
    int each, float32, cluster, strata, absorb;
    json_t *column_names, *group_names; /* lists of texts of those lengths, or NULL */
    const char *digest;
} receipt_data;

/* One analysis of a receipt. Most receipts have one. */
typedef struct {
    json_t *options; /* each is text or null */
    receipt_data data;
    json_t *places; /* of its columns among the source's; NULL if it has them all */
    const char *result_digest;
} receipt_part;

/* All of it has been checked, and points into `document`. */
typedef struct {
    const char *path;
    json_t *document;
    json_t *results; /* the object or the array that the receipt was found in; NULL if it stood alone */
    const char *library;
    isorand_analysis_kind kind;
    receipt_part *parts;
    size_t part_count;
    json_int_t columns; /* of values, in all the parts */
    int is_rescaled;
    json_t *source; /* or NULL */
} receipt;

/* Ends the process unless the file, or standard input for "-", holds a receipt that the command can replay. */
receipt read_receipt(const char *path);
receipt_data unpack_data(const receipt *r, json_t *data);
/* Gives each option of the source that `request` lacks. Its texts last as long as the receipt. */
void apply_source(receipt *r, analysis_request *request);
void free_receipt(receipt *r);

#endif
