/* A column of few distinct values, such as the logarithms of sparse counts. Many of its replicates tie, and no rounded
 * sum can show that; but how many rows of each value the first group has can. */
#ifndef ISORAND_CORE_STATS_MATRIX_LEVELS_H
#define ISORAND_CORE_STATS_MATRIX_LEVELS_H

#include "core/stats/panel.h"

enum { MOST_LEVELS = 16 };

typedef struct {
    isorand_int128 integer; /* exact, in the encoding that decides ties */
    double value;
    uint32_t row; /* any that has it */
    uint32_t rows, first_rows;
    uint32_t shift; /* of its count in a signature */
} level;

/* The first level is the commonest value, whose count follows from the others'; or for a test of signs it is 0. */
typedef struct {
    level levels[MOST_LEVELS];
    uint32_t count; /* 0 if there are too many, or they seldom repeat */
    bool is_folded, needs_same_values;
    /* By the binary rule, a sum ties if it moves by no more than `reach`, nor than `epsilon` of the sizes moved. */
    double reach, epsilon;
} column_levels;

/* `reach` is in the units of the set's values. With `needs_same_values`, an equal sum is not enough for a tie. */
void isorand_find_levels(column_levels *l, const column_set *set, double reach, bool needs_same_values);
/* Whether every choice of rows that moves the sum of `numbers` by `least` to `most` is a tie. Unless `squares` is NULL,
 * only choices that leave their sum as it is are counted. */
bool isorand_only_ties_between(const column_levels *l, const int32_t *numbers, const int32_t *squares, int64_t least,
                               int64_t most);

/* Writes an integer for each of `rows`. Their sum over a replicate's first group is its signature. */
void isorand_write_signatures(const column_levels *l, const column_set *set, size_t rows, int32_t *integers);
/* False leaves it open. */
bool isorand_signature_ties(const column_levels *l, int32_t signature);

#endif
