#include <stdlib.h>

#include "common.h"

typedef struct {
    uint64_t key;
    uint32_t place, value;
} entry;

static int by_key_then_place(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

isorand_status isorand_ref_permutations(const isorand_request *request, int rounds, ref_key *key, void *out)
{
    const uint64_t n = request->array.sample_size;
    entry *entries = malloc(n * sizeof *entries);
    if (!entries)
        return fail(ISORAND_ENOMEM, "out of memory for sorting %" PRIu64 " keys", n);
    for (uint64_t done = 0; done < request->count; done += n) {
        for (uint64_t i = 0; i < n; i++)
            entries[i].value = lo(i);
        for (int round = 0; round < rounds; round++) {
            for (uint64_t i = 0; i < n; i++) {
                entries[i].key = key(&request->array, (request->first + done) / n, round, i);
                entries[i].place = lo(i);
            }
            qsort(entries, n, sizeof *entries, by_key_then_place);
        }
        for (uint64_t i = 0; i < n; i++)
            isorand_ref_store(request->array.dtype, out, done + i, entries[i].value);
    }
    free(entries);
    return ISORAND_OK;
}
