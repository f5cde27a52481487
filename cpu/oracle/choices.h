/* A replicate in which each place takes one of its own rows, the slow way. Place p's choice c is row c * places + p. */
#ifndef ISORAND_CPU_ORACLE_CHOICES_H
#define ISORAND_CPU_ORACLE_CHOICES_H

#include "backend/request.h"

typedef struct {
    isorand_array stream; /* its profile, seed and substream */
    uint32_t places, choices;
    bool enumerates;
    const uint64_t *rows;
    size_t row_words;
} isorand_oracle_choices;

/* Writes the wrapping sums of the rows that replicate r takes. */
isorand_status isorand_oracle_sum_choices(const isorand_oracle_choices *design, uint64_t r, uint64_t *sums);

#endif
