/* `bootstrap`, `permutation-test` and `wild-bootstrap`. The library knows the statistics, their options and the fields
 * of a result; the command adds what concerns the file, the device and the output. */
#ifndef ISORAND_CLI_ANALYSIS_H
#define ISORAND_CLI_ANALYSIS_H

#include <isorand/partial.h>

#include "formats/table.h"

enum { MAX_PARAMETERS = 64, MAX_TABLE_OPTIONS = 16, SPELLING_BYTES = 48, MAX_FIELDS = 96 };

typedef struct analysis_request analysis_request;

typedef struct {
    isorand_analysis_kind kind;
    const char *usage, *about, *example;
    const char *title, *replicates_title; /* of the result, and of its histogram */
    /* Writes the options that say which columns to read, at most MAX_TABLE_OPTIONS, and returns how many. */
    size_t (*list_table_options)(analysis_request *r, cli_option *options);
    /* Refuses a request that lacks what the command needs. */
    void (*finish_request)(analysis_request *r);
} analysis_command;

typedef struct {
    isorand_partial *partial; /* NULL unless the file has proved long */
    const analysis_request *request;
    isorand_device *dev;
    void (*adapt)(void *context, isorand_table *piece); /* may be NULL */
    void *context;
} row_stream;

/* A file's table, and the library's view of it. */
typedef struct {
    table file;
    isorand_table view;
    double *stacked; /* separate columns as one, with `stacked_groups` */
    uint32_t *stacked_groups;
    const double **columns; /* of the view */
    row_stream stream;
} analysis_data;

/* analysis.c */

int run_analysis(const analysis_command *command, int argc, char **argv);
/* With `separate`, the columns become the groups of one. */
void read_data(analysis_data *d, analysis_request *r, const isorand_statistic_info *statistic, bool separate);
/* Makes the view that of the rows at hand. */
void view_rows(analysis_data *d, const analysis_request *r);
void free_data(analysis_data *d);
/* Shows a progress bar on a terminal, and returns the replicates if asked to. Ctrl-C ends the process cleanly. */
double *complete_analysis(isorand_analysis *analysis, isorand_device *dev, bool keep_replicates);

/* analysis_stream.c */

bool has_poisson_weights(analysis_request *r);
/* As far as the options go. The table must also have one result's columns, in whole rows. */
bool can_stream(analysis_request *r, const isorand_statistic_info *statistic);
/* Lets read_data sum a long file as it goes. */
void stream_rows(analysis_data *d, const analysis_request *r, isorand_device *dev);
/* Opens an analysis of the view; or, if the rows were streamed, gives their summary. */
isorand_status open_or_summarise(isorand_analysis **analysis, const analysis_request *r, const analysis_data *d,
                                 const isorand_table *view);
const char *device_of(const analysis_data *d, const isorand_analysis *analysis, isorand_device *dev);

/* analysis_options.c */

struct analysis_request {
    const analysis_command *command;
    table_options file;
    const char *paired, *absorb, *device, *threads, *as_json;
    isorand_option options[MAX_PARAMETERS]; /* the library's, in its order; the value is NULL where none was given */
    size_t option_count;
    char spellings[MAX_PARAMETERS][SPELLING_BYTES];
};

/* For the commands that take a statistic. */
size_t list_statistic_options(analysis_request *r, cli_option *options);
void require_statistic(analysis_request *r);
/* Reads the arguments and answers --help. */
void read_request(analysis_request *r, const analysis_command *command, int argc, char **argv);
/* The library's option of that spelling, such as --seed; or NULL. */
isorand_option *option_named(analysis_request *r, const char *spelling);
/* Its value, or else its fixed default, or else "". */
const char *value_of(analysis_request *r, const char *spelling);

/* The result of an analysis that is complete. */
typedef struct {
    const analysis_request *request;
    const table *table;
    isorand_analysis *analysis;
    const char *device;
    uint64_t count;
    bool has_coefficients;
    isorand_field fields[MAX_FIELDS];
    size_t field_count;
    const double *replicates; /* for a histogram; or NULL */
    uint64_t replicate_count;
    bool replicates_are_apart; /* they are a shorter run, since the true one was too long to keep */
} analysis_result;

/* Fills in the fields. */
void list_fields(analysis_result *r);

static inline const void *field_data(const isorand_field *field, uint64_t result)
{
    return (const char *)field->data + result * field->step_bytes;
}

/* analysis_json.c and analysis_text.c */

/* Sets the fields of result j. If `object` holds an earlier result, only those that differ among results change. */
void fill_json_result(json_t *object, const analysis_result *r, uint64_t j);
void print_json_result(const analysis_result *r);
void print_text_result(const analysis_result *r);
void warn_of_flags(const analysis_result *r);

#endif
