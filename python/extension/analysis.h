/* What the files of isorand._stats.library share. isorand/_stats/library.pyi describes that module. */
#ifndef ISORAND_PYTHON_ANALYSIS_H
#define ISORAND_PYTHON_ANALYSIS_H

#include "binding.h"

#include <isorand/analysis.h>

/* statistics.c */

/* The options in a dictionary of strings, which must outlast them. The caller frees the array. */
isorand_option *read_options(PyObject *dictionary, size_t *count);

/* analysis.c */

extern PyType_Spec analysis_spec;
PyObject *own_tally(PyObject *module, PyObject *arguments);
/* The table is good for as long as the list `held`. */
bool read_table(PyObject *held, PyObject *fields, isorand_table *table);
/* Makes an Analysis of one that needs no table, or closes it. */
PyObject *adopt_analysis(PyObject *module, isorand_analysis *analysis);

/* partial.c */

extern PyMethodDef partial_methods[];

/* analysis_fields.c */

/* With no `results`, every field is taken as shared. `real_type` makes a real number of a float. */
PyObject *list_fields(const isorand_analysis *analysis, uint64_t results, PyObject *real_type);

#endif
