/* What the commands share. They use the installed headers and the platform layer only, and end the process on any
 * error. */
#ifndef ISORAND_CLI_H
#define ISORAND_CLI_H

#include <inttypes.h>
#include <isorand/audit.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "platform/command/files.h"
#include "platform/system.h"
#include "platform/threads.h"

enum { EXIT_MISMATCH = 1, EXIT_USAGE = 2, EXIT_DEVICE = 3 };

#define REPORT_FORMAT "isorand-audit"
enum { REPORT_VERSION = 1 };

#define LENGTH(array) (sizeof(array) / sizeof *(array))

int run_devices(int argc, char **argv);
int run_ops(int argc, char **argv);
int run_gen(int argc, char **argv);
int run_audit(int argc, char **argv);
int run_verify(int argc, char **argv);
int run_diff(int argc, char **argv);
int run_bootstrap(int argc, char **argv);
int run_permutation_test(int argc, char **argv);
int run_wild_bootstrap(int argc, char **argv);
int run_replay(int argc, char **argv);
int run_bench(int argc, char **argv);

/* common.c */

/* Each ends the line; `say` writes to standard output, and the others to standard error. Their arguments may come from
 * a file, so control characters in them are shown as '?'. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void die(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Ends the process with the library's sentence unless the call succeeded. */
void require(isorand_status status);
/* "1 row" or "2 rows". The text lasts until the next call. */
const char *counted(uint64_t count, const char *thing);
double seconds_now(void);
void *must_have(void *allocated);
/* Adds a value, which it takes over, to an object or (with a NULL key) an array. */
void json_put(json_t *container, const char *key, json_t *value);
void json_write(const json_t *document, FILE *file);
/* The same, as a whole line; it takes the document over. */
void json_print(json_t *document, FILE *file);
json_t *json_of_device(const isorand_device_info *info);
/* An object whose keys are the GPU APIs that have no device here, and whose values say why. */
json_t *absent_devices(void);

static inline bool is_float(isorand_dtype dtype)
{
    return dtype >= ISORAND_F16;
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* options.c */

typedef struct {
    const char *name;     /* without its dashes */
    const char *argument; /* what the help calls it; NULL for a flag */
    const char *help;
    const char **value; /* receives the text, or "" for a flag; stays NULL if the option is absent */
    char letter;
} cli_option;

typedef struct {
    const char *usage, *about;
    const cli_option *options;
    size_t option_count;
    const char *operand_name; /* of the operand; NULL if there is none */
    const char **second;      /* receives a second operand, which may be absent; NULL if there can be none */
} cli_command;

/* Reads the arguments, answers --help, and returns the operand. */
const char *parse_options(const cli_command *command, int argc, char **argv);
/* `option` is for messages. Whole numbers may be written as 1000000, 1e6 or 0xf4240. */
uint64_t parse_unsigned(const char *option, const char *text);
int64_t parse_signed(const char *option, const char *text);
/* A negative seed is its two's complement. */
uint64_t parse_seed(const char *text);
double parse_real(const char *option, const char *text);
/* The place of `text`, in any letter case, in a list that ends with NULL. */
unsigned choose_word(const char *option, const char *text, const char *const *words);

/* Applies --threads, which may be NULL. */
void set_threads(isorand_device *dev, const char *threads);

/* The rows that --profile, --op and --dtype select. */
typedef struct {
    const char *profile, *op, *dtype;
} row_filter;

#define ROW_FILTER_OPTIONS(filter)                                                                                     \
    {"profile", "P", "only this profile", &(filter).profile, 0}, {"op", "OP", "only this operation", &(filter).op, 0}, \
    {                                                                                                                  \
        "dtype", "T", "only this type", &(filter).dtype, 0                                                             \
    }

/* Gives the next selected row from number `*index` on. Ends the process if the filter selects none at all. */
bool next_row(const row_filter *filter, size_t *index, isorand_row *row);

#endif
