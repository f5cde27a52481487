/* For Poisson weights: numbers the rows that are kept, and passes a long file's rows on in pieces. */
#include <stdlib.h>

#include "table_reading.h"

void note_dropped_row(table *t)
{
    if (!t->is_keyed || t->labels[LABEL_CLUSTER].column)
        return;
    if (t->gap_count == t->gap_room)
        t->gaps = must_have(realloc(t->gaps, (t->gap_room = 2 * t->gap_room + 64) * sizeof *t->gaps));
    if (t->gap_count == 0 || t->gaps[t->gap_count - 1].before_row != t->rows)
        t->gaps[t->gap_count++] = (row_gap){t->rows, 0};
    t->gaps[t->gap_count - 1].rows++;
}

void number_units(table *t)
{
    const uint64_t count = t->rows - t->passed_rows;
    if (has_keyed_clusters(t))
        number_clusters(t);
    free(t->row_numbers);
    t->row_numbers = t->gap_count > 0 ? must_have(malloc((count + 1) * sizeof *t->row_numbers)) : NULL;
    for (uint64_t row = 0, gap = 0, dropped = 0; t->row_numbers && row < count; row++) {
        if (gap < t->gap_count && t->gaps[gap].before_row == t->passed_rows + row)
            dropped += t->gaps[gap++].rows;
        t->row_numbers[row] = row + dropped;
    }
}

void pass_on_rows(table *t)
{
    number_units(t);
    note_groups_with_rows(t);
    t->take_piece(t->piece_context);
    t->has_passed_rows |= t->rows > t->passed_rows;
    t->is_in_pieces = true;
    t->first_row = t->row_number;
    t->rows = t->passed_rows = t->omitted = t->gap_count = 0;
    forget_clusters(t);
}
