/* For Poisson weights a cluster is known by its key. So the readers keep a key for each row, with no need to have seen
 * the label before, and the clusters are numbered afterwards. */
#include <isorand/element/xoshiro.h>
#include <isorand/partial.h>
#include <stdlib.h>

#include "table_reading.h"

void reserve_keys(table *t, uint64_t rows)
{
    if (has_keyed_clusters(t) && rows > t->key_room)
        t->keys = must_have(realloc(t->keys, (t->key_room = rows + rows / 2) * sizeof *t->keys));
}

bool take_plain_key(const table *t, const char *text, uint64_t row)
{
    size_t length = 0, digits = 0;
    for (; text[length] > ' ' && text[length] < 0x7f; length++)
        digits += text[length] >= '0' && text[length] <= '9';
    if (text[length] || digits == 0 || t->missing_words.count > 0 || (digits < length && !t->is_in_pieces))
        return false;
    t->keys[row] = isorand_key_of_text(text, length);
    return true;
}

void number_clusters(table *t)
{
    label_column *l = &t->labels[LABEL_CLUSTER];
    size_t slot_count = 2;
    while (slot_count < 2 * (t->rows - t->passed_rows))
        slot_count *= 2;
    uint32_t *slots = must_have(calloc(slot_count, sizeof *slots)), count = 0; /* each holds 1 + a number */
    for (uint64_t row = t->passed_rows; row < t->rows; row++) {
        const uint64_t key = t->keys[row];
        size_t slot = isorand_splitmix_mix(key) & (slot_count - 1);
        while (slots[slot] && t->keys[slots[slot] - 1] != key)
            slot = (slot + 1) & (slot_count - 1);
        if (!slots[slot]) {
            t->keys[count] = key; /* over that of a row that is done */
            slots[slot] = ++count;
        }
        l->of_row[row] = slots[slot] - 1;
    }
    free(slots);
}
