/* The rows of a regression, with their clusters, and with an intercept or a factor absorbed by subtracting means. */
#include <stdio.h>

#include "fit.h"

predictor_name isorand_predictor_name(const isorand_table *table, uint32_t column)
{
    predictor_name name;
    if (table->column_names)
        snprintf(name.text, sizeof name.text, "'%.*s'", shown_length(table->column_names[column], 64),
                 table->column_names[column]);
    else
        snprintf(name.text, sizeof name.text, "predictor %u", column - 1);
    return name;
}

isorand_status isorand_read_sample(wild_sample *s, arena *memory, const isorand_table *table, uint32_t tested,
                                   bool omits)
{
    frame complete;
    TRY(isorand_build_frame(&complete, memory, &(isorand_table){.rows = table->rows}, table->columns,
                            omits ? table->column_count : 0));
    *s = (wild_sample){isorand_isa_at(0)->rows, complete.rows, table->column_count, .levels = 1,
                       .order = complete.order};
    TRY(isorand_rank_labels(&complete, memory, table->cluster, table->rows, "cluster", &s->cluster, &s->clusters));
    if (table->absorb)
        TRY(isorand_rank_labels(&complete, memory, table->absorb, table->rows, "absorbed", &s->level, &s->levels));
    for (size_t place = 0; s->order && place < s->rows; place++) {
        s->cluster[place] = s->cluster[s->order[place]];
        if (s->level)
            s->level[place] = s->level[s->order[place]];
    }
    ARENA_ALLOC(memory, s->columns, s->variables);
    for (uint32_t column = 1, variable = 0; column < table->column_count; column++)
        s->columns[column == tested ? s->variables - 2 : variable++] = table->columns[column];
    s->columns[s->variables - 1] = table->columns[0];
    return ISORAND_OK;
}

/* A variable's values in the block from place `first` on, as the table has them. */
static const double *raw_values(const wild_sample *s, size_t variable, size_t first, size_t count)
{
    const double *column = s->columns[variable];
    double *gathered = block_column(s, variable);
    for (size_t i = 0; s->order && i < count; i++)
        gathered[i] = column[s->order[first + i]];
    return s->order ? gathered : column + first;
}

size_t isorand_load_block(const wild_sample *s, size_t first)
{
    const size_t count = isorand_min(s->rows - first, BLOCK_ROWS), variables = s->variables;
    for (size_t v = 0; v < variables; v++) {
        const double *x = raw_values(s, v, first, count), scale = far_value(1, -s->exponents[v]);
        const double *origins = s->origins + v, *means = s->means + v;
        double *centred = block_column(s, v);
        if (!s->level)
            s->loops->centre(centred, x, count, scale, *origins, *means);
        for (size_t i = 0; s->level && i < count; i++)
            centred[i] =
                (x[i] * scale - origins[s->level[first + i] * variables]) - means[s->level[first + i] * variables];
    }
    return count;
}

static void find_exponent(const wild_sample *s, size_t variable)
{
    uint64_t largest = 0;
    for (size_t first = 0; first < s->rows; first += BLOCK_ROWS) {
        const size_t count = isorand_min(s->rows - first, BLOCK_ROWS);
        largest = isorand_max(largest, s->loops->largest_bits(raw_values(s, variable, first, count), count));
    }
    s->exponents[variable] = (int)isorand_max(largest >> 52, 1) - 1023;
}

/* Measured from its first value, a variable that is constant in a level is exactly 0, and an offset costs nothing. */
static void find_origins(const wild_sample *s)
{
    for (size_t place = 0; place < (s->level ? s->rows : 1); place++) {
        const size_t level = s->level ? s->level[place] : 0, row = s->order ? s->order[place] : place;
        for (size_t v = 0; s->level_rows[level] == 0 && v < s->variables; v++)
            s->origins[level * s->variables + v] = s->columns[v][row] * far_value(1, -s->exponents[v]);
        s->level_rows[level] += s->level ? 1 : s->rows;
    }
}

isorand_status isorand_centre_sample(wild_sample *s, arena *memory)
{
    const size_t variables = s->variables;
    double *sums, ones[BLOCK_ROWS];
    ARENA_ALLOC(memory, s->block, variables * BLOCK_STEP);
    ARENA_ALLOC(memory, s->exponents, variables);
    ARENA_ALLOC(memory, s->level_rows, s->levels);
    ARENA_ALLOC(memory, s->origins, s->levels * variables);
    ARENA_ALLOC(memory, s->means, s->levels * variables);
    ARENA_ALLOC(memory, sums, s->levels * variables);
    for (size_t v = 0; v < variables; v++)
        find_exponent(s, v);
    find_origins(s);
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        ones[i] = 1;
    for (size_t first = 0; first < s->rows; first += BLOCK_ROWS) {
        const size_t count = isorand_load_block(s, first);
        for (size_t v = 0; !s->level && v < variables; v++)
            sums[v] += s->loops->dot(block_column(s, v), ones, count);
        for (size_t i = 0; s->level && i < count; i++)
            for (size_t v = 0; v < variables; v++)
                sums[s->level[first + i] * variables + v] += block_column(s, v)[i];
    }
    for (size_t level = 0; level < s->levels; level++)
        for (size_t v = 0; v < variables; v++)
            sums[level * variables + v] /= s->level_rows[level];
    s->means = sums;
    return ISORAND_OK;
}
