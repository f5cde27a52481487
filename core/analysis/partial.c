/* Opening a partial result, and the analyses through which its pieces meet the engine. */
#include "partial.h"

#include <stdio.h>
#include <stdlib.h>

#include "platform/float_mode.h"

void isorand_partial_close(isorand_partial *partial)
{
    if (partial) {
        isorand_arena_release(&partial->sums.memory);
        isorand_arena_release(&partial->memory);
    }
    free(partial);
}

isorand_status isorand_copy_names(arena *memory, const char *const *names, size_t count, const char *const **copies)
{
    const char **list = NULL;
    if (names)
        ARENA_ALLOC(memory, list, count);
    for (size_t j = 0; names && j < count; j++)
        TRY(names[j] ? isorand_copy_text(memory, names[j], &list[j]) : fail(ISORAND_EINVAL, "name %zu is NULL", j + 1));
    *copies = list;
    return ISORAND_OK;
}

static isorand_status keep_option(isorand_partial *p, const char *name, const char *value)
{
    isorand_option *kept = &p->options[p->option_count++];
    TRY(isorand_copy_text(&p->memory, name, &kept->name));
    return isorand_copy_text(&p->memory, value, &kept->value);
}

static isorand_status check_settings(const settings *s)
{
    if (s->resampling != RESAMPLING_POISSON)
        return fail(ISORAND_EINVAL, "rows that come in pieces need Poisson weights; %s must be poisson",
                    s->given.resampling);
    if (!s->definition)
        return fail(ISORAND_EINVAL, "rows that come in pieces need a statistic of sums, such as mean or a formula");
    if (s->given.method && s->method != ISORAND_PERCENTILE && s->method != ISORAND_BASIC)
        return fail(ISORAND_EINVAL,
                    "the %s interval needs every unit at once; for rows that come in pieces, %s is percentile or basic",
                    isorand_choice_name("method", s->method), s->given.method);
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status open_partial(isorand_partial *p, const isorand_option *options, size_t count)
{
    settings *s = &p->settings;
    char seed[24];
    TRY(isorand_read_settings(s, &p->memory, ISORAND_BOOTSTRAP_ANALYSIS, options, count));
    ARENA_ALLOC(&p->memory, p->options, count + 2);
    for (size_t j = 0; j < count; j++)
        if (options[j].value)
            TRY(keep_option(p, options[j].name, options[j].value));
    snprintf(seed, sizeof seed, "%" PRIu64, s->seed);
    if (!s->given.seed)
        TRY(keep_option(p, "seed", seed));
    if (!s->given.resampling)
        TRY(keep_option(p, "resampling", "poisson"));
    TRY(isorand_read_settings(s, &p->memory, ISORAND_BOOTSTRAP_ANALYSIS, p->options, p->option_count));
    s->method = s->given.method ? s->method : ISORAND_PERCENTILE;
    return check_settings(s);
}

isorand_status isorand_partial_open(isorand_partial **partial, const isorand_option *options, size_t option_count)
{
    if (!partial)
        return fail(ISORAND_EINVAL, "isorand_partial_open was given NULL");
    *partial = calloc(1, sizeof **partial);
    if (!*partial)
        return fail(ISORAND_ENOMEM, "out of memory for a partial result");
    const isorand_float_mode mode = isorand_enter_default_mode();
    const isorand_status status = open_partial(*partial, options, option_count);
    isorand_restore_mode(mode);
    if (status != ISORAND_OK) {
        isorand_partial_close(*partial);
        *partial = NULL;
    }
    return status;
}

isorand_status isorand_lay_out_piece(isorand_analysis *a, const isorand_partial *p, const isorand_table *table,
                                     uint32_t groups)
{
    a->table = *table;
    TRY(isorand_read_settings(&a->settings, &a->memory, ISORAND_BOOTSTRAP_ANALYSIS, p->options, p->option_count));
    a->settings.groups_of_whole = groups;
    return isorand_lay_out(a);
}

isorand_status isorand_open_model(isorand_analysis *a, const isorand_partial *p, piece_shape shape, uint32_t groups)
{
    static const uint32_t no_labels[1];
    static const double no_values[1];
    const double **columns;
    isorand_table table = {.column_count = shape.column_count,
                           .group = shape.has_groups ? no_labels : NULL,
                           .cluster = shape.has_clusters ? no_labels : NULL};
    ARENA_ALLOC(&a->memory, columns, shape.column_count);
    for (size_t c = 0; c < shape.column_count; c++)
        columns[c] = no_values;
    table.columns = columns;
    TRY(isorand_copy_names(&a->memory, shape.column_names, shape.column_count, &table.column_names));
    TRY(isorand_lay_out_piece(a, p, &table, groups));
    a->cohorts->draws.frame.groups = groups; /* a frame has room for a second */
    return isorand_prepare_panel(&a->kept, NULL, &a->table, a->cohorts, 0, 1);
}
