/* What the readers of tables share. */
#ifndef ISORAND_CLI_TABLE_READING_H
#define ISORAND_CLI_TABLE_READING_H

#include "cells.h"
#include "input.h"
#include "table.h"

/* table.c */

/* What a column's first cells are, missing ones apart. */
typedef enum { HOLDS_TEXT, HOLDS_BOOLEANS, HOLDS_SOME_NUMBERS, HOLDS_NUMBERS, HOLDS_NOTHING } column_content;

static inline bool holds_classes(const table *t, size_t column)
{
    return column < 32 && t->class_columns >> column & 1;
}

/* Writes the places of the names that the formula uses, unless `fields` is NULL, and counts them; 0 if it has another.
 */
size_t formula_fields(const table *t, const text_list *names, size_t *fields);
/* Finds the columns in t->header. With NULL `contents`, all hold numbers. */
void choose_columns(table *t, const column_content *contents);
/* "row 3 (line 4)", for the row being read. The text lasts until the next call. */
const char *this_row(const table *t);
/* As read_cell, with the words of --missing. */
cell read_value(const table *t, const char *text);
/* Ends the process over a cell, of the row being read, that is no usable number. */
_Noreturn void refuse_cell(const table *t, const char *column, const char *text, cell_kind kind);
void require_utf8(const table *t, const char *text);

/* labels.c */

/* Numbers the labels of the row being read as those of row t->rows, and says whether that row is kept. */
bool take_labels(table *t, const char *const texts[LABEL_KINDS]);
/* The number of a class that is a word, in that column of the row being read; NaN if it is missing. */
double number_class(table *t, size_t column, const char *text);
void note_groups_with_rows(table *t);
void forget_clusters(table *t);
void finish_labels(table *t);

/* cluster_keys.c */

static inline bool has_keyed_clusters(const table *t)
{
    return t->is_keyed && t->labels[LABEL_CLUSTER].column;
}

void reserve_keys(table *t, uint64_t rows);
/* Gives a row its key, on any thread, if the label has a digit and cannot be missing. Unless it is all digits, that
 * waits until a first piece has been searched for labels that look alike. */
bool take_plain_key(const table *t, const char *text, uint64_t row);
void number_clusters(table *t);

/* table_pieces.c */

enum { PIECE_ROWS = 1 << 18 };

static inline bool has_full_piece(const table *t)
{
    return t->take_piece && t->rows - t->passed_rows >= PIECE_ROWS;
}

/* Before the row that would have been number t->rows. */
void note_dropped_row(table *t);
/* Numbers the keyed clusters, or else the rows. */
void number_units(table *t);
/* Gives the rows to t->take_piece, and empties the table; their values stay where they are. Every row that has been
 * counted in t->row_number must be in the table or dropped. */
void pass_on_rows(table *t);

/* table_csv.c, table_npy.c and table_arrow.c */

void read_csv(table *t, input *in);
void read_npy(table *t, input *in);
bool starts_as_arrow(const input *in);
void read_arrow(table *t, input *in);

#endif
