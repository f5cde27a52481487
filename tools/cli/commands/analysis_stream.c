/* A Poisson bootstrap of a long file, whose rows go into a partial result as they are read. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analysis.h"
#include "platform/command/files.h"

bool has_poisson_weights(analysis_request *r)
{
    return strcasecmp(value_of(r, "--resampling"), "poisson") == 0;
}

bool can_stream(analysis_request *r, const isorand_statistic_info *statistic)
{
    const char *method = value_of(r, "--method");
    return has_poisson_weights(r) && !statistic->label_columns &&
           (!*method || strcasecmp(method, "percentile") == 0 || strcasecmp(method, "basic") == 0);
}

static void take_piece(void *context)
{
    analysis_data *d = context;
    const table *t = &d->file;
    row_stream *s = &d->stream;
    if (!s->partial)
        require(isorand_partial_open(&s->partial, s->request->options, s->request->option_count));
    view_rows(d, s->request);
    isorand_table piece = d->view;
    if (s->adapt)
        s->adapt(s->context, &piece);
    const isorand_status status = isorand_partial_add(s->partial, s->dev, &piece);
    if (is_terminal(stderr))
        fprintf(stderr, status == ISORAND_OK ? "\r%" PRIu64 " rows\033[K" : "\r\033[K", t->row_number);
    if (status == ISORAND_EINVAL)
        die(EXIT_USAGE, "among those of rows %" PRIu64 " to %" PRIu64 " that are used: %s%s%s", t->first_row + 1,
            t->row_number, isorand_last_error(), t->groups.count ? ". The groups are " : "",
            t->groups.count ? listed(&t->groups) : "");
    require(status);
}

void stream_rows(analysis_data *d, const analysis_request *r, isorand_device *dev)
{
    d->stream.request = r;
    d->stream.dev = dev;
    d->file.take_piece = take_piece;
    d->file.piece_context = d;
}

isorand_status open_or_summarise(isorand_analysis **analysis, const analysis_request *r, const analysis_data *d,
                                 const isorand_table *view)
{
    if (!d->stream.partial)
        return isorand_analysis_open(analysis, r->command->kind, view, r->options, r->option_count);
    if (is_terminal(stderr))
        fputs("\r\033[K", stderr);
    return isorand_partial_summarise(d->stream.partial, analysis);
}

const char *device_of(const analysis_data *d, const isorand_analysis *analysis, isorand_device *dev)
{
    const char *streamed_on = isorand_partial_device(d->stream.partial);
    return streamed_on ? streamed_on : isorand_analysis_device(analysis, dev);
}
