/* The likely cause of a difference. Each is named only on evidence that unrelated data would not give. */
#include <math.h>

#include "evidence.h"

const char *isorand_cause_name(isorand_cause cause)
{
    static const char *const names[] = {NULL, "rounding", "shift", "card", "unwritten", "narrowed", "profile", "seed"};
    return (unsigned)cause < sizeof names / sizeof *names ? names[cause] : NULL;
}

/* A request can only be what was expected. Of two arrays, either may be the odd one: side 1 is the first. */
static int sides(const isorand_comparison *c)
{
    return c->stream ? 1 : 2;
}

static const char *side_name(const isorand_comparison *c, int side)
{
    return c->stream ? "the array" : side ? "the first array" : "the second array";
}

static isorand_status find_narrowing(const isorand_comparison *c)
{
    static const isorand_dtype types[] = {ISORAND_BF16, ISORAND_F16, ISORAND_F32};
    const isorand_source *both[] = {&c->actual, &c->expected};
    const uint64_t bits[] = {c->diff->actual_bits, c->diff->expected_bits};
    for (int j = 0; j < 3 * 2 && isorand_is_float(c->coarser) && isorand_convinces(c, c->count, 0); j++) {
        const int side = j % 2;
        const isorand_guess guess = {RELATION_NARROWED, both[!side], both[side], .count = c->count, types[j / 2]};
        const double original = isorand_element_value(c->diff->dtype, &bits[!side]);
        bool holds = side < sides(c) && isorand_round(guess.dtype, original) != original &&
                     (c->diff->mismatches >= isorand_div_up(c->count, 4));
        if (holds)
            TRY(isorand_try_guess(c, &guess, &holds));
        if (holds) {
            c->diff->narrowed_to = guess.dtype;
            isorand_conclude(c, ISORAND_CAUSE_NARROWED, "%s has the right values, rounded through %s",
                             side_name(c, side), isorand_dtype_name(guess.dtype));
            break;
        }
    }
    return ISORAND_OK;
}

/* Every element is near, and most of those that differ do so by under 32 units: a flipped bit higher up is no rounding.
 */
static isorand_status find_rounding(const isorand_comparison *c)
{
    const int extra_bits = isorand_significant_bits(c->diff->dtype) - isorand_significant_bits(c->coarser);
    uint64_t small = 0;
    for (int bin = 0; bin < 5 + extra_bits; bin++)
        small += c->diff->ulps[bin];
    if (c->first_far == c->count && 2 * small >= c->diff->mismatches && c->bits >= 1 &&
        isorand_convinces(c, c->count, 0))
        isorand_conclude(c, ISORAND_CAUSE_ROUNDING,
                         "last-bit rounding: the same random words went through another math library, or through a "
                         "multiply and an add that were fused on one side only");
    return ISORAND_OK;
}

static isorand_status find_unwritten_tail(const isorand_comparison *c)
{
    const uint64_t tail = c->count - c->first_far;
    for (int side = 0; side < sides(c) && tail > 0; side++) {
        isorand_guess guess = {RELATION_CONSTANT, NULL, side ? &c->expected : &c->actual, 0, c->first_far, tail, 0, 0};
        TRY(isorand_read_wide(guess.b, c->count - 1, 1, &guess.value));
        /* No float stream makes a zero or a NaN by accident, so one of those is enough. */
        const bool blank = isorand_is_float(c->coarser) && c->first_far > 0 &&
                           (guess.value == 0 || isnan(isorand_f64_from_bits(guess.value)));
        bool holds = isorand_convinces(c, tail - 1, 0) || (blank && isorand_convinces(c, c->count, 0));
        if (holds)
            TRY(isorand_try_guess(c, &guess, &holds));
        if (holds) {
            isorand_conclude(c, ISORAND_CAUSE_UNWRITTEN,
                             "an unwritten tail: %s holds %s from index %" PRIu64 " to its end", side_name(c, side),
                             guess.value == 0 ? "only zeros" : "one value",
                             (c->stream ? c->stream->first : 0) + c->first_far);
            break;
        }
    }
    return ISORAND_OK;
}

/* PyTorch's layout depends on the card from element T on. A few elements past it may agree by chance. */
static isorand_status find_card_boundary(const isorand_comparison *c)
{
    const uint64_t start = c->stream ? c->stream->first : 0, index = start + c->first_far;
    const uint64_t sample = isorand_min(c->count - c->first_far, EVIDENCE_RUN);
    const char *name;
    uint64_t threads, far = 0;
    if ((c->stream && (!c->stream->array.card || c->stream->array.region)) || sample == 0)
        return ISORAND_OK;
    TRY(isorand_read_wide(&c->expected, c->first_far, sample, c->want));
    TRY(isorand_read_wide(&c->actual, c->first_far, sample, c->got));
    for (uint64_t i = 0; i < sample; i++)
        far += !isorand_wide_near(c, c->want[i], c->got[i]);
    for (size_t j = 0; 4 * far >= sample && (name = isorand_card_at(j, &threads)); j++) {
        if (threads <= start || threads > index || isorand_convinces(c, index - threads, 0) ||
            !isorand_convinces(c, threads - start, 0))
            continue;
        c->diff->card = threads;
        isorand_conclude(c, ISORAND_CAUSE_CARD,
                         "two cards: the values agree up to index %" PRIu64
                         ", which is T of the %s, and PyTorch's layout depends on the card from there on",
                         threads, name);
    }
    return ISORAND_OK;
}

isorand_status isorand_diagnose(const isorand_comparison *c)
{
    static isorand_status (*const finders[])(const isorand_comparison *) = {
        find_narrowing,         isorand_find_twin,  find_rounding,     find_unwritten_tail,
        isorand_find_lookalike, find_card_boundary, isorand_find_shift};
    for (size_t j = 0; j < sizeof finders / sizeof *finders && c->diff->cause == ISORAND_CAUSE_UNKNOWN; j++)
        TRY(finders[j](c));
    return ISORAND_OK;
}
