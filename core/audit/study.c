/* One study of the audit: its table, its analysis, and the bytes that a run gives. */
#include <stdlib.h>
#include <string.h>

#include "audit.h"

void isorand_free_study(audit_study *s)
{
    isorand_analysis_close(s->analysis);
    free(s->values);
    free(s->labels);
    s->analysis = NULL;
}

isorand_status isorand_begin_study_table(audit_study *s, isorand_device *oracle, uint64_t rows, uint32_t columns,
                                         uint64_t seed, uint64_t substream)
{
    const uint64_t count = rows * columns;
    isorand_free_study(s);
    s->values = malloc(count * sizeof *s->values);
    s->labels = malloc(3 * rows * sizeof *s->labels);
    if (!s->values || !s->labels)
        return fail(ISORAND_ENOMEM, "out of memory for a study of %" PRIu64 " rows", rows);
    for (uint32_t c = 0; c < columns; c++)
        s->columns[c] = s->values + c * rows;
    s->table = (isorand_table){rows, columns, .columns = s->columns};
    const isorand_array normals = {
        .op = ISORAND_NORMAL, .dtype = ISORAND_F64, .seed = seed, .substream = substream, .normal = {0.5, 1}};
    return isorand_fill(oracle, &normals, 0, count, isorand_host_mem(s->values, count * sizeof *s->values));
}

isorand_status isorand_open_study(audit_study *s, isorand_analysis_kind kind, const isorand_option *options,
                                  size_t option_count)
{
    TRY(isorand_analysis_open(&s->analysis, kind, &s->table, options, option_count));
    const isorand_analysis_size *size = isorand_analysis_size_of(s->analysis);
    s->size_bytes = s->count * ((s->has_values ? size->results : 0) + size->extras) * sizeof(double) +
                    size->results * sizeof(isorand_tally);
    return ISORAND_OK;
}

isorand_status isorand_run_study(isorand_device *dev, const audit_study *s, unsigned char *out)
{
    const isorand_analysis_size *size = isorand_analysis_size_of(s->analysis);
    double *values = (void *)out, *extras = values + (s->has_values ? s->count * size->results : 0);
    isorand_tally *tallies = memset(extras + s->count * size->extras, 0, size->results * sizeof *tallies);
    const isorand_replicates range = {s->first, s->count, s->has_values ? values : NULL, size->extras ? extras : NULL,
                                      .tallies = tallies};
    return isorand_analysis_run(s->analysis, dev, &range);
}
