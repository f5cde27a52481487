#include "difference.h"

#include "formats/formats.h"

static uint64_t compared(const difference *d)
{
    return min_u64(d->counts[0], d->counts[1]);
}

static uint64_t unpaired(const difference *d)
{
    return d->counts[0] + d->counts[1] - 2 * compared(d);
}

static uint64_t bits_of(const difference *d, int side)
{
    return side ? d->diff.actual_bits : d->diff.expected_bits;
}

static int hex_digits(const difference *d)
{
    return 2 * (int)isorand_dtype_size(d->diff.dtype);
}

/* jansson's integers are signed. */
static json_t *json_of_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_sprintf("%" PRIu64, count);
}

static json_t *json_of_cause(const isorand_diff *diff)
{
    if (!diff->cause)
        return json_null();
    json_t *cause = must_have(json_pack("{ss ss}", "kind", isorand_cause_name(diff->cause), "text", diff->explanation));
    if (diff->cause == ISORAND_CAUSE_SHIFT)
        json_put(cause, "shift", json_integer(diff->shift));
    if (diff->cause == ISORAND_CAUSE_PROFILE || diff->cause == ISORAND_CAUSE_SEED)
        json_put(cause, "profile", json_string(isorand_profile_name(diff->profile)));
    if (diff->cause == ISORAND_CAUSE_NARROWED)
        json_put(cause, "dtype", json_string(isorand_dtype_name(diff->narrowed_to)));
    if (diff->card)
        json_put(cause, "card", json_of_count(diff->card));
    return cause;
}

/* docs/auditing.md describes the fields. */
static json_t *json_of_difference(const difference *d)
{
    const isorand_diff *diff = &d->diff;
    const bool any = diff->mismatches > 0;
    json_t *ulps = must_have(json_array());
    for (size_t k = 0; k < LENGTH(diff->ulps); k++)
        if (diff->ulps[k])
            json_put(ulps, NULL,
                     json_pack("{so so so}", "from", json_of_count(UINT64_C(1) << k), "to",
                               json_of_count(UINT64_MAX >> (63 - k)), "count", json_of_count(diff->ulps[k])));
    return json_pack("{ss* s[oo] ss so so? so? so? so? so so so}", "request", d->request, "elements",
                     json_of_count(d->counts[0]), json_of_count(d->counts[1]), "dtype", isorand_dtype_name(diff->dtype),
                     "mismatches", json_of_count(diff->mismatches + unpaired(d)), "first_index",
                     any           ? json_of_count(diff->first_index)
                     : unpaired(d) ? json_of_count(compared(d))
                                   : NULL,
                     "last_index",
                     unpaired(d) ? json_of_count(compared(d) + unpaired(d) - 1)
                     : any       ? json_of_count(diff->last_index)
                                 : NULL,
                     "expected_bits", any ? json_sprintf("0x%0*" PRIx64, hex_digits(d), bits_of(d, 0)) : NULL,
                     "actual_bits", any ? json_sprintf("0x%0*" PRIx64, hex_digits(d), bits_of(d, 1)) : NULL, "max_ulps",
                     json_of_count(diff->max_ulps), "ulps", ulps, "cause", json_of_cause(diff));
}

static void print_element(const difference *d, int side)
{
    char value[ELEMENT_TEXT_BYTES];
    const uint64_t bits = bits_of(d, side);
    *format_element(value, d->diff.dtype, (const unsigned char *)&bits) = '\0';
    say("  0x%0*" PRIx64 "  %-24s %s", hex_digits(d), bits, value, d->names[side]);
}

/* Distances below 16 have a line for each power of two. From there on a line takes in four. */
static void print_distances(const isorand_diff *diff)
{
    printf("%s, at most %" PRIu64 ":\n", is_float(diff->dtype) ? "Distances in ulps" : "Distances", diff->max_ulps);
    for (size_t k = 0, bins; k < LENGTH(diff->ulps); k += bins) {
        char label[32] = "1";
        uint64_t count = 0;
        bins = k < 4 ? 1 : 4;
        for (size_t j = k; j < k + bins; j++)
            count += diff->ulps[j];
        if (k >= 12)
            snprintf(label, sizeof label, "2^%zu to 2^%zu", k, k + bins);
        else if (k > 0)
            snprintf(label, sizeof label, "%d to %d", 1 << k, (1 << (k + bins)) - 1);
        if (count)
            printf("  %-14s %12" PRIu64 "  %5.1f%%\n", label, count, 100 * (double)count / (double)diff->mismatches);
    }
}

static void print_text(const difference *d)
{
    const isorand_diff *diff = &d->diff;
    if (d->request)
        printf("Request: %s\n", d->request);
    if (d->dtypes[0] != d->dtypes[1])
        printf("The types are %s and %s, compared as %s.\n", isorand_dtype_name(d->dtypes[0]),
               isorand_dtype_name(d->dtypes[1]), isorand_dtype_name(diff->dtype));
    if (unpaired(d))
        say("MISMATCH: %s has %" PRIu64 " elements, and %s has %" PRIu64 ".", d->names[0], d->counts[0], d->names[1],
            d->counts[1]);
    if (diff->mismatches == 0) {
        printf("%s %" PRIu64 " elements are the same, bit for bit.\n", unpaired(d) ? "The first" : "All", compared(d));
        return;
    }
    printf("MISMATCH: %" PRIu64 " of %" PRIu64 " elements differ (%.3g%%), from index %" PRIu64 " to %" PRIu64 ".\n",
           diff->mismatches, compared(d), 100 * (double)diff->mismatches / (double)compared(d), diff->first_index,
           diff->last_index);
    printf("At index %" PRIu64, diff->first_index);
    if (d->offset)
        printf(", which is element %" PRIu64 " of the file", diff->first_index - d->offset);
    puts(":");
    print_element(d, 0);
    print_element(d, 1);
    print_distances(diff);
    if (diff->cause)
        printf("Likely cause: %s.\n", diff->explanation);
    else
        puts("The evidence shows no known cause.");
}

int print_difference(const difference *d, bool as_json)
{
    if (as_json)
        json_print(json_of_difference(d), stdout);
    else
        print_text(d);
    return d->diff.mismatches || unpaired(d) ? EXIT_MISMATCH : 0;
}
