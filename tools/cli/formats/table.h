/* The columns of a file that a statistic needs. docs/files.md has the rules: anything doubtful ends the process with
 * its column and row, and whatever is passed over is said on standard error. */
#ifndef ISORAND_CLI_TABLE_H
#define ISORAND_CLI_TABLE_H

#include "cli.h"
#include "text.h"

enum { MAX_ROWS = 1000000000, MAX_GROUPS = 4096 };
/* No command has both strata and an absorbed factor. */
enum { LABEL_GROUP, LABEL_CLUSTER, LABEL_STRATA, LABEL_ABSORB = LABEL_STRATA, LABEL_KINDS };

/* The options that say what to read and how, as they were given; NULL where they were not. */
typedef struct {
    const char *path, *columns, *each, *labels[LABEL_KINDS], *groups, *pos_label;
    const char *exact_labels, *missing, *encoding, *separator, *header, *decimal, *no_quotes;
} table_options;

// clang-format off
#define FILE_OPTIONS(o)                                                                                                \
    {"encoding", "NAME", "of a file that is not UTF-8, such as UTF-16 or windows-1252", &(o).encoding, 0},             \
    {"separator", "S", "comma, semicolon, tab, bar or space (default: found from the first rows)", &(o).separator, 0}, \
    {"header", "LINE", "the line that names the columns, or none to number them from 0", &(o).header, 0},              \
    {"decimal", "MARK", "point or comma, where the file leaves it open", &(o).decimal, 0},                             \
    {"missing", "A,B,...", "further words for a missing value, and the only ones for a label", &(o).missing, 0},       \
    {"no-quotes", NULL, "a quote is a character like any other", &(o).no_quotes, 0},                                   \
    {"exact-labels", NULL, "labels such as Aa and AA, or 1.1 and 1.10, differ on purpose", &(o).exact_labels, 0}
// clang-format on

/* What becomes of a row with a missing value or label. A value that is allowed is NaN. */
typedef enum { REFUSE_MISSING, ALLOW_MISSING_VALUES, ALSO_OMIT_UNLABELLED } missing_policy;

/* The labels of a column, numbered as they first appear. */
typedef struct {
    const char *column; /* NULL if there is none */
    size_t field;
    uint32_t *of_row, count;
    json_t *numbers;   /* by spelling */
    json_t *spellings; /* the first of each set of labels that look alike */
    char *doubtful;    /* the complaint about an omitted label such as NA, should the others prove to be words */
    bool has_words;
    uint64_t *keys; /* of keyed clusters, by the numbers above */
    size_t key_room;
} label_column;

/* Rows that were dropped for their labels. */
typedef struct {
    uint64_t before_row, rows;
} row_gap;

typedef struct {
    /* Given by the caller. */
    const table_options *options;
    const char *formula; /* that names the columns; or NULL */
    missing_policy policy;
    unsigned threads;       /* the most that may read; 0 for as many as there are processors */
    uint32_t class_columns; /* bit c is set if column c holds classes, which may be words */
    bool needs_positive_class;
    bool is_keyed; /* for Poisson weights, which need the clusters' keys or the rows' numbers */
    /* If this is given and the file is long, it is called with one piece of the rows in the table after another, and
     * the table ends with none. Groups keep their numbers, and clusters only their keys. */
    void (*take_piece)(void *context);
    void *piece_context;

    const char *name; /* of the file, for messages */
    size_t columns;
    const char **names;
    double **values;
    uint64_t rows, omitted;
    bool from_f32;
    label_column labels[LABEL_KINDS];
    text_list groups;     /* those of --groups, or else all as they first appear */
    uint64_t passed_rows; /* the first ones, which were in an earlier piece and are kept only to know a footer by */
    uint64_t first_row, *row_numbers; /* of the others, as in isorand_table */
    uint64_t *keys;                   /* of the clusters, by their numbers; while rows are read, of each row */

    /* The readers' own. */
    row_gap *gaps;
    size_t gap_count, gap_room, key_room;
    bool is_in_pieces, has_passed_rows, group_has_rows[MAX_GROUPS];
    text_list header, wanted, missing_words, other_groups;
    size_t *fields;            /* each column's place in the header */
    double *block;             /* if the columns share one allocation */
    uint64_t row_number, line; /* of the row being read; the line is 0 in a file without lines */
    uint64_t other_group_rows, class_words;
    label_column classes; /* of all the columns that hold them */
} table;

void read_table(table *t);
void free_table(table *t);

#endif
