/* The regression behind a wild bootstrap. It reads the table a block of rows at a time, and copies none of it. */
#ifndef ISORAND_CORE_STATS_WILD_FIT_H
#define ISORAND_CORE_STATS_WILD_FIT_H

#include "wild.h"

/* The step between a block's columns keeps a row's values out of each other's sets in the cache. */
enum { BLOCK_ROWS = 512, BLOCK_STEP = BLOCK_ROWS + 8 };

/* The complete rows. Their variables are the other predictors, the tested one, and then the response. */
typedef struct {
    const isorand_row_loops *loops;
    uint32_t rows, variables, clusters, levels;
    const uint32_t *order; /* the table's row at each place; NULL if all are complete */
    uint32_t *cluster;     /* of each place, numbered as they first appear */
    uint32_t *level;       /* likewise; NULL without a factor, which is the same as one level */
    uint32_t *level_rows;
    const double **columns;
    int *exponents;          /* a variable is divided by 2 to this power, which keeps its squares in range */
    double *origins, *means; /* for each level and variable: its first value, and its mean as measured from that */
    double *block;
} wild_sample;

isorand_status isorand_read_sample(wild_sample *s, arena *memory, const isorand_table *table, uint32_t tested,
                                   bool omits);
/* Finds the exponents, origins and means. */
isorand_status isorand_centre_sample(wild_sample *s, arena *memory);
/* Fills the block with the rows from place `first` on, less their levels' means, and returns how many. */
size_t isorand_load_block(const wild_sample *s, size_t first);

static inline double *block_column(const wild_sample *s, size_t variable)
{
    return s->block + variable * BLOCK_STEP;
}

/* A cluster's products of some direction with e and with q (wild.h). */
typedef struct {
    double e, q;
} score;

typedef struct {
    uint32_t directions; /* an orthonormal basis of the centred predictors; the last is q, and a dropped one is 0 */
    score *scores;       /* cluster by cluster, direction by direction */
    score *of_row;       /* e and q themselves; NULL without a factor */
    score *of_cluster;   /* their sums */
    double blur;         /* the share of e or q that the rounding of the data and of the fit may make up */
} wild_fit;

/* It sets the model's estimate and what goes with it, or says why there is none. */
isorand_status isorand_fit_wild(wild_fit *fit, wild_model *m, arena *memory, const wild_sample *s,
                                const isorand_table *table);

/* For messages: 'name', or else the predictor's position. */
typedef struct {
    char text[96];
} predictor_name;
predictor_name isorand_predictor_name(const isorand_table *table, uint32_t column);

#endif
