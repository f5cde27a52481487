/* A partial result holds the exact sums of a Poisson bootstrap over some rows. Partial results add, so rows may come in
 * pieces, in any order and on any machine, and give the bits of one analysis of them all. docs/large-data.md has an
 * example; the conventions of isorand.h hold here too. */
#ifndef ISORAND_PARTIAL_H
#define ISORAND_PARTIAL_H

#include "analysis.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The key of a cluster's label, for a table's cluster_keys. An integer's key is itself, modulo 2^64, and 7, 7.0 and "7"
 * have one key. The text is UTF-8, and needs no NUL. */
ISORAND_API uint64_t isorand_key_of_number(double label);
ISORAND_API uint64_t isorand_key_of_text(const char *label, size_t size_bytes);

typedef struct isorand_partial isorand_partial;

/* Starts with no rows. The options are a bootstrap's, and are copied. The statistic must be one of sums, and the method
 * percentile or basic. Partial results merge only if their options agree, so give each the same seed. */
ISORAND_API isorand_status isorand_partial_open(isorand_partial **partial, const isorand_option *options,
                                                size_t option_count);
ISORAND_API void isorand_partial_close(isorand_partial *partial);

/* Adds a piece's rows, and waits. The table is not needed afterwards. All pieces have the same columns, and no
 * ISORAND_EACH. Clusters need cluster_keys, and may span pieces; without clusters, first_row places the piece in the
 * whole. There are at most two groups. If they have names they are matched by those, and ordered as they first come.
 * This call and the next change nothing if they fail. */
ISORAND_API isorand_status isorand_partial_add(isorand_partial *partial, isorand_device *dev,
                                               const isorand_table *table);
/* Adds the rows of `other`, which stays as it is. */
ISORAND_API isorand_status isorand_partial_merge(isorand_partial *partial, const isorand_partial *other);
/* The name of the device that last drew weights for it, which is not saved; NULL if none has. */
ISORAND_API const char *isorand_partial_device(const isorand_partial *partial);

/* The bytes are the same on every machine, and for every way of adding up the same rows. */
ISORAND_API size_t isorand_partial_size_bytes(const isorand_partial *partial);
ISORAND_API isorand_status isorand_partial_save(const isorand_partial *partial, void *bytes, size_t size_bytes);
/* Refuses bytes that are cut short or damaged. */
ISORAND_API isorand_status isorand_partial_load(isorand_partial **partial, const void *bytes, size_t size_bytes);

/* Gives an analysis that is already summarised, for isorand_analysis_field_at, _number, _size_of and _receipt. It has
 * no rows to run, does not need the partial result to last, and is closed by the caller. */
ISORAND_API isorand_status isorand_partial_summarise(const isorand_partial *partial, isorand_analysis **summary);
/* The replicates of such a summary, as a range's `values`; NULL for another analysis. They last until it is closed. */
ISORAND_API const double *isorand_partial_values(const isorand_analysis *summary);

#ifdef __cplusplus
}
#endif

#endif
