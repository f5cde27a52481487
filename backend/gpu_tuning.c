#include "gpu_tuning.h"

#include <stdlib.h>
#include <string.h>

static const char *const ways[] = {"auto", "local-rows", "rows", "local-weights", "weights", "product"};

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

/* The setting is followed by a comma or the text's end. */
static isorand_status read_setting(const char *setting, size_t length, isorand_gpu_tuning *tuning)
{
    const struct {
        const char *name;
        uint32_t *value, least, most;
    } numbers[] = {{"group", &tuning->group_size, 0, 256},     {"local", &tuning->local_bytes, 2048, 1 << 20},
                   {"items", &tuning->items, 1, 1 << 20},      {"band", &tuning->band, 0, 100},
                   {"direct", &tuning->direct_buckets, 1, 16}, {"tallies", &tuning->tallies, 0, 1}};
    const size_t name_length = strcspn(setting, "=,"), skipped = isorand_min(name_length + 1, length);
    const char *value = setting + skipped;
    const size_t value_length = length - skipped;
    for (uint32_t way = 0; way < sizeof ways / sizeof *ways; way++) {
        if (is_word(setting, name_length, "sums") && is_word(value, value_length, ways[way])) {
            tuning->sums = way;
            return ISORAND_OK;
        }
    }
    for (size_t j = 0; j < sizeof numbers / sizeof *numbers; j++) {
        if (!is_word(setting, name_length, numbers[j].name))
            continue;
        const uint64_t number = strtoull(value, NULL, 10);
        if (value_length == 0 || strspn(value, "0123456789") != value_length || number < numbers[j].least ||
            number > numbers[j].most)
            return fail(ISORAND_EINVAL, "in ISORAND_GPU_TUNING, %s takes a number from %u to %u", numbers[j].name,
                        numbers[j].least, numbers[j].most);
        *numbers[j].value = (uint32_t)number;
        return ISORAND_OK;
    }
    return fail(
        ISORAND_EINVAL,
        "ISORAND_GPU_TUNING has '%.*s'; it takes sums=auto, local-rows, rows, local-weights, weights or product, "
        "and numbers for group, local, items, band, direct and tallies",
        (int)isorand_min(length, 40), setting);
}

isorand_status isorand_read_gpu_tuning(const char *text, isorand_gpu_tuning *tuning)
{
    *tuning =
        (isorand_gpu_tuning){.local_bytes = 48 << 10, .items = 2048, .band = 30, .direct_buckets = 16, .tallies = 1};
    while (text && *text) {
        const size_t length = strcspn(text, ",");
        TRY(read_setting(text, length, tuning));
        text += length + (text[length] == ',');
    }
    return ISORAND_OK;
}
