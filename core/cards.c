/* The cards that torch-cuda knows by name. T = multiprocessors * (threads per multiprocessor / 256) * 256. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "profile.h"

enum { MAX_MODELS = 5 };

/* Cards of one name and another T, such as a Ti, a laptop's or a MIG slice, are left out. */
static const struct {
    const char *name;
    uint32_t threads;
    const char *models[MAX_MODELS]; /* what drivers report, where that is not the name */
} cards[] = {
    {"T4", 40960, {NULL}},
    {"RTX 3060", 43008, {NULL}},
    {"TITAN RTX", 73728, {NULL}},
    {"RTX A4000", 73728, {NULL}},
    {"RTX 3090", 125952, {NULL}},
    {"V100", 163840, {"V100-SXM2-16GB", "V100-SXM2-32GB", "V100-SXM3-32GB", "V100-PCIE-16GB", "V100-PCIE-32GB"}},
    {"RTX 4090", 196608, {NULL}},
    {"A100", 221184, {"A100-SXM4-40GB", "A100-SXM4-80GB", "A100-PCIE-40GB", "A100-PCIE-80GB", "A100 80GB PCIe"}},
    {"H100 PCIe", 233472, {NULL}},
    {"RTX 5090", 261120, {NULL}},
    {"H100 SXM", 270336, {"H100 80GB HBM3"}},
    {"GB300", 311296, {NULL}},
};
enum { CARD_COUNT = sizeof cards / sizeof *cards };

const char *isorand_card_at(size_t index, uint64_t *threads)
{
    if (index >= CARD_COUNT)
        return NULL;
    *threads = cards[index].threads;
    return cards[index].name;
}

/* Lower-case letters and digits, without the maker's words. */
static void simplify(const char *name, char *simple, size_t size_bytes)
{
    static const char *const brands[] = {"nvidia", "geforce", "tesla", "rtx"};
    size_t length = 0;
    for (; *name && length + 1 < size_bytes; name++)
        if (isalnum((unsigned char)*name))
            simple[length++] = (char)tolower((unsigned char)*name);
    simple[length] = '\0';
    for (size_t j = 0; j < sizeof brands / sizeof *brands; j++)
        if (strncmp(simple, brands[j], strlen(brands[j])) == 0)
            memmove(simple, simple + strlen(brands[j]), strlen(simple) - strlen(brands[j]) + 1);
}

static bool is_called(const char *name, const char *wanted)
{
    char simple[64];
    simplify(name, simple, sizeof simple);
    return strcmp(simple, wanted) == 0;
}

/* Returns CARD_COUNT if there is none. A name as it is listed is found at once, since every small call may give one. */
static size_t find_card(const char *name)
{
    char wanted[64];
    for (size_t j = 0; j < CARD_COUNT; j++)
        if (strcmp(cards[j].name, name) == 0)
            return j;
    simplify(name, wanted, sizeof wanted);
    for (size_t j = 0; j < CARD_COUNT; j++) {
        bool found = is_called(cards[j].name, wanted);
        for (size_t m = 0; m < MAX_MODELS && cards[j].models[m]; m++)
            found |= is_called(cards[j].models[m], wanted);
        if (found)
            return j;
    }
    return CARD_COUNT;
}

isorand_status isorand_card_threads(const char *name, uint64_t *threads)
{
    if (!name || !threads)
        return fail(ISORAND_EINVAL, "isorand_card_threads was given NULL");
    const size_t card = find_card(name);
    if (card < CARD_COUNT) {
        *threads = cards[card].threads;
        return ISORAND_OK;
    }
    char known[256] = "";
    for (size_t j = 0; j < CARD_COUNT; j++)
        isorand_list_name(known, sizeof known, cards[j].name);
    char *end;
    errno = 0;
    const uint64_t number = strtoull(name, &end, 10);
    if (!isdigit((unsigned char)*name) || *end || errno || number == 0)
        return fail(ISORAND_EINVAL,
                    "unknown card '%.64s'; use one of %s, or the card's thread count T: its multiprocessors times the "
                    "threads that each holds",
                    name, known);
    *threads = number;
    return ISORAND_OK;
}
