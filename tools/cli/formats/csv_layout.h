/* Finding a CSV file's separator and header from its first rows. */
#ifndef ISORAND_CLI_CSV_LAYOUT_H
#define ISORAND_CLI_CSV_LAYOUT_H

#include "records.h"
#include "table_reading.h"

typedef struct {
    char separator;
    size_t named, fields; /* a row has at least `named` cells, and nothing in any after the first `fields` */
    /* If the last column is sometimes empty, one more empty cell may hide a shift. This is then the most cells that a
     * row has, and otherwise 0. */
    size_t most_cells;
    bool has_sure_mark[2]; /* some cell of the first rows shows a decimal point; a decimal comma */
    char decimal_mark;     /* if those cells agree on it, and one groups its thousands with the other; or 0 */
} csv_layout;

/* Reads the header into the table, chooses its columns, and leaves the splitter at the first row. */
csv_layout read_layout(table *t, input *in, splitter *rows);
/* "# text" or "## text". Another '#' may start a label or a spreadsheet's error. */
bool starts_as_comment(const record *r);

#endif
