/* Fuzzes the npy and safetensors parsers: an accepted header must describe data that a file could hold.
 * As built by CMake it is a short seeded run. docs/testing.md gives the command for libFuzzer. */
#include <stdlib.h>
#include <string.h>

#include "tools/cli/formats/array_header.h"

static unsigned accepted;

static void insist(bool holds)
{
    if (!holds)
        abort();
}

static void check(bool valid, const array_header *h)
{
    __extension__ unsigned __int128 count = 1;
    insist(valid == (h->problem[0] == '\0'));
    if (!valid)
        return;
    for (size_t axis = 0; axis < h->rank; axis++)
        insist((count *= h->shape[axis]) >> 62 == 0);
    insist(h->rank <= MAX_FILE_RANK && count == h->count && (count * h->size) >> 62 == 0);
    insist(h->size == 1 || h->size == 2 || h->size == 4 || h->size == 8);
    insist(h->size <= isorand_dtype_size(h->dtype) || h->dtype == ISORAND_DEFAULT_TYPE);
    accepted++;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    enum { DATA_BYTES = 24 };
    array_header h;
    json_t *metadata;
    bool valid = parse_npy_header(bytes, size_bytes, &h);
    check(valid, &h);
    insist(!valid || (h.start_bytes <= size_bytes && h.start_bytes == npy_header_bytes(bytes)));
    for (int named = 0; named < 2; named++) {
        valid =
            parse_safetensors_header((const char *)bytes, size_bytes, DATA_BYTES, named ? "x" : NULL, &h, &metadata);
        check(valid, &h);
        insist(valid ? h.start_bytes + h.count * h.size <= 8 + size_bytes + DATA_BYTES : !metadata);
        json_decref(metadata);
    }
    return 0;
}

#ifndef WITH_LIBFUZZER
static size_t below(size_t bound)
{
    static uint64_t state;
    return isorand_splitmix64(&state) % bound;
}

/* Replaces a few bytes by a piece that means something to a parser. */
static size_t mutate(char *text, size_t length)
{
    static const char *const pieces[] = {
        "",   "0",  "7",   ",", "(", ")", "'",  "\"",   "[",           "]",
        "{",  "}",  ":",   "-", "L", ">", "\\", "True", "4294967296,", "99999999999999999999",
        "i2", "I8", "\xff"};
    const char *piece = pieces[below(LENGTH(pieces))];
    const size_t at = below(length + 1), cut = min_u64(below(3), length - at), added = strlen(piece);
    memmove(text + at + added, text + at + cut, length - at - cut);
    memcpy(text + at, piece, added); // NOLINT(bugprone-not-null-terminated-result)
    return length - cut + added;
}

int main(void)
{
    enum { TRIALS = 200000 };
    static const char *const seeds[] = {
        NPY_MAGIC "\1...{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }  \n",
        "{\"__metadata__\":{\"a\":\"b\"},\"x\":{\"dtype\":\"F32\",\"shape\":[2,3],\"data_offsets\":[0,24]}}",
        "{\"y\":{\"dtype\":\"U8\",\"shape\":[],\"data_offsets\":[23,24]},\"x\":{\"dtype\":\"I8\",\"shape\":[23],\"data_"
        "offsets\":[0,23]}}"};
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        char text[512];
        size_t length = (size_t)snprintf(text, sizeof text, "%s", seeds[trial % LENGTH(seeds)]);
        for (size_t edits = 1 + below(3); edits > 0; edits--)
            length = mutate(text, length);
        if (trial % LENGTH(seeds) == 0 && below(8))
            memcpy(text + 7, (unsigned char[]){0, (unsigned char)(length - 10), 0}, 3);
        length -= below(10) ? 0 : below(length);
        uint8_t *exact = malloc(length); /* so that a sanitizer sees a read past the end */
        LLVMFuzzerTestOneInput(memcpy(exact, text, length), length);
        free(exact);
    }
    printf("%u of %d headers were accepted\n", accepted, TRIALS);
    return accepted > TRIALS / 100 && accepted < TRIALS / 2 ? 0 : 1;
}
#endif
