/* Comparing two audit reports, from two machines or two releases. */
#ifndef ISORAND_CLI_DIFF_REPORTS_H
#define ISORAND_CLI_DIFF_REPORTS_H

#include "formats/array_file.h"

/* Whether the file is meant to be one. */
bool is_report(const array_file *f);
/* Returns the exit status. */
int diff_reports(const array_file files[2], bool as_json);

#endif
