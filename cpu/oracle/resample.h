/* A statistic's replicate the slow way: explicit indices, schoolbook sums and a full sort. */
#ifndef ISORAND_CPU_ORACLE_RESAMPLE_H
#define ISORAND_CPU_ORACLE_RESAMPLE_H

#include "backend/request.h"

typedef struct {
    isorand_array stream; /* its profile, seed and substream */
    uint32_t units;
    const uint32_t *segment_ends;
    uint32_t groups;
    const uint32_t *group_ends;
    const uint32_t *rule_data; /* of backend/weights, for the units' keys or strata */
    double block_length;
    bool is_circular;
    uint32_t *drawn_ends; /* where a draw changes the groups' sizes, it writes their ends here */
} isorand_oracle_design;

/* Gives the unit that takes each unit's place in replicate r. */
typedef isorand_status isorand_oracle_draw(const isorand_oracle_design *design, uint64_t r, uint32_t *indices);
/* For swaps, pair i is units i and n / 2 + i. */
isorand_oracle_draw isorand_oracle_bootstrap, isorand_oracle_permutation, isorand_oracle_swaps, isorand_oracle_blocks,
    isorand_oracle_poisson, isorand_oracle_stratified;

/* A replicate's rows, for a scan. Its words start at 0. */
typedef struct {
    const double *x, *y;
    size_t count;
    double *spare; /* room for twice the rows */
    const uint32_t *items;
    size_t item_words;
    double trim;
} isorand_oracle_rows;

typedef void isorand_oracle_scan(const isorand_oracle_rows *rows, uint64_t *words);
/* For the first two x is the truth, and y the score. For the trimmed sum, y is a row's place among the items. For
 * classes, x is the truth's number and y the guess's. */
isorand_oracle_scan isorand_oracle_pairs, isorand_oracle_precisions, isorand_oracle_ranks, isorand_oracle_trimmed,
    isorand_oracle_classes;

/* The whole number digits * 2^shift; digits has at most 80 bits. */
__extension__ typedef __int128 isorand_int128;
typedef struct {
    isorand_int128 digits;
    uint32_t shift;
} isorand_scaled;

/* Adds a * b to a two's complement number of `words` words, low word first. */
void isorand_oracle_add_product(uint64_t *sum, uint32_t words, isorand_scaled a, isorand_scaled b);
void isorand_oracle_sort(double *values, size_t count);

#endif
