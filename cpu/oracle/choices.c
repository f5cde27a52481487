#include "choices.h"

#include "common.h"

/* A digit of the replicate's number; a bit of the stream, for one of two; or else one of the stream's integers. */
static isorand_status choose(const isorand_oracle_choices *design, uint64_t r, uint32_t place, uint32_t *choice)
{
    isorand_array array = design->stream;
    array.dtype = ISORAND_U32;
    if (design->enumerates) {
        for (uint32_t before = 0; before < place; before++)
            r /= design->choices;
        *choice = (uint32_t)(r % design->choices);
        return ISORAND_OK;
    }
    if (design->choices == 2) {
        uint32_t word;
        array.op = ISORAND_BITS;
        TRY(isorand_oracle_v1(&(isorand_request){array, r * ((design->places + 31) / 32) + place / 32, 1, NULL},
                              &word));
        *choice = word >> place % 32 & 1;
        return ISORAND_OK;
    }
    array.op = ISORAND_INTEGER;
    array.integer.low = 0;
    array.integer.high = design->choices;
    return isorand_oracle_v1(&(isorand_request){array, r * design->places + place, 1, NULL}, choice);
}

isorand_status isorand_oracle_sum_choices(const isorand_oracle_choices *design, uint64_t r, uint64_t *sums)
{
    for (size_t word = 0; word < design->row_words; word++)
        sums[word] = 0;
    for (uint32_t place = 0, choice; place < design->places; place++) {
        TRY(choose(design, r, place, &choice));
        for (size_t word = 0; word < design->row_words; word++)
            sums[word] += design->rows[((size_t)choice * design->places + place) * design->row_words + word];
    }
    return ISORAND_OK;
}
