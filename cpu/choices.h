/* The sums of a design in which each place takes one of its own few rows: DRAW_SWAPS or DRAW_CHOICES, with `chosen`
 * places. Place p's choice c is row c * places + p. A row is 64-bit words, and their sums wrap. */
#ifndef ISORAND_CPU_CHOICES_H
#define ISORAND_CPU_CHOICES_H

#include "backend/resample.h"
#include "cpu.h"

enum { ISORAND_CHOICE_BATCH = 256, ISORAND_CHOICE_RUN = 1024, ISORAND_CHOICE_STRIPS = 256 };

typedef struct {
    isorand_resample_job job; /* a word is two lanes, and a row is whole strips */
    const uint64_t *rows;
    bool enumerates; /* nothing is drawn: the choices are the digits of the replicate's number, lowest first */
} isorand_choices;

/* One thread's space, for a run of the places. */
typedef struct {
    _Alignas(64) isorand_strip tables[ISORAND_CHOICE_STRIPS];
    uint32_t words[8 * ISORAND_CHOICE_RUN];
    uint8_t picks[ISORAND_CHOICE_BATCH * ISORAND_CHOICE_RUN / 2];
} isorand_choice_space;

/* Writes a row of sums for each of up to ISORAND_CHOICE_BATCH replicates. */
void isorand_cpu_sum_choices(const isorand_isa *isa, const isorand_choices *design, isorand_choice_space *space,
                             uint64_t first, uint32_t count, uint64_t *sums);

#endif
