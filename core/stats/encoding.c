/* Reads a set's values as integers, chooses its tie rule, and sizes its sums. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "terms.h"

static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                              1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
enum { EXACT_TENS = sizeof tens / sizeof *tens };

static bool is_single(const column_set *set)
{
    return set->draws->settings->is_from_f32;
}

/* The usual case: x is a short decimal with at most `places` places. */
static bool scales_at_once(const column_set *set, double x, int places, int64_t *digits)
{
    if (places < 0 || places >= EXACT_TENS || !(fabs(x) * tens[places] < tens[is_single(set) ? 6 : 15]))
        return false;
    *digits = (int64_t)(x * tens[places] + copysign(0.5, x));
    const double back = (double)*digits / tens[places];
    return (is_single(set) ? (double)(float)back : back) == x;
}

/* The places at which x has all the digits of a short decimal, if scales_at_once is sure to find one there; or -1.
 * Up to 10^10, which is a float, rounding a quotient to a double and then to a float is as good as once. */
static int fullest_places(const column_set *set, double x)
{
    const double limit = tens[is_single(set) ? 6 : 15];
    int places = is_single(set) ? 11 : EXACT_TENS - 1;
    if (fabs(x) * tens[places] < limit)
        return -1;
    while (places >= 0 && !(fabs(x) * tens[places] < limit))
        places--;
    return places;
}

/* Writes a nonzero x as digits * 10^-places with the fewest digits, if it is an exact integer or a short decimal. */
static bool as_decimal(const column_set *set, double x, int64_t *digits, int *places)
{
    *places = 0;
    if (fabs(x) <= (is_single(set) ? 0x1p24 : 0x1p53) && x == (double)(int64_t)x) {
        *digits = (int64_t)x;
    } else if ((*places = fullest_places(set, x)) >= 0) {
        if (!scales_at_once(set, x, *places, digits))
            return false;
    } else {
        char text[32];
        *places = is_single(set) ? 5 : 14;
        snprintf(text, sizeof text, "%.*e", *places, x);
        if ((is_single(set) ? (double)strtof(text, NULL) : strtod(text, NULL)) != x)
            return false;
        const char *c = text;
        for (*digits = 0; *c != 'e'; c++)
            *digits = *c >= '0' && *c <= '9' ? *digits * 10 + (x < 0 ? '0' - *c : *c - '0') : *digits;
        *places -= (int)strtoll(c + 1, NULL, 10);
    }
    for (; *digits % 10 == 0; --*places)
        *digits /= 10;
    return true;
}

/* x * 10^places; or, where that has more than 24 digits, something that has too. */
isorand_int128 isorand_decimal_of(const column_set *set, double x, int places)
{
    int64_t digits = 0;
    int own = places;
    if (x != 0 && !scales_at_once(set, x, places, &digits))
        as_decimal(set, x, &digits, &own);
    isorand_int128 scaled = digits;
    for (; own < places && (scaled < 0 ? -scaled : scaled) >> 100 == 0; own++)
        scaled *= 10;
    return scaled;
}

double isorand_whole_decimals(const column_set *set)
{
    const int places = set->decimal.exponents[0];
    if (set->rule != ISORAND_TIES_DECIMAL || places < 0 || places >= EXACT_TENS)
        return 0;
    const double limit = is_single(set) && set->decimal.width > 0 ? 0x1p22 : 0x1p49;
    return set->largest * tens[places] < limit ? tens[places] : 0;
}

/* The decimal rule: finds the places that make every value an integer of at most 10^24, and the largest one's bits. */
static bool find_places(const column_set *set, int *places, uint32_t *bits)
{
    *places = set->largest <= 0x1p53 ? 0 : INT_MIN;
    for (size_t v = 0; v < set->variable_count; v++) {
        for (const double *x = set->x[v], *end = x + frame_of(set)->rows; x < end; x++) {
            int64_t digits;
            int own;
            if (set->isa && *places >= 0 && *places < EXACT_TENS)
                x += set->isa->column->skip_decimals(x, (size_t)(end - 1 - x), tens[*places],
                                                     tens[is_single(set) ? 6 : 15], is_single(set));
            if (*x == 0 || scales_at_once(set, *x, *places, &digits))
                continue;
            if (!as_decimal(set, *x, &digits, &own))
                return false;
            *places = own > *places ? own : *places;
        }
    }
    const isorand_int128 largest = isorand_decimal_of(set, set->largest, *places);
    *bits = 1 + (largest >> 64 ? 64 + bits_of((uint64_t)(largest >> 64)) : bits_of((uint64_t)largest));
    return largest <= (isorand_int128)1000000000000 * 1000000000000;
}

/* The lowest set bit's exponent, and the largest size, of some variables. */
static double measure(const column_set *set, size_t first, size_t end, int *exponent)
{
    uint64_t largest = 0;
    int lowest = INT_MAX;
    for (size_t v = first; v < end && set->isa; v++) {
        double size, grain;
        set->isa->column->measure(set->x[v], frame_of(set)->rows, &size, &grain);
        lowest = size > 0 && ilogb(grain) < lowest ? ilogb(grain) : lowest;
        largest = isorand_max(largest, isorand_f64_bits(size));
    }
    for (size_t v = first; v < end && !set->isa; v++) {
        for (size_t row = 0, rows = frame_of(set)->rows; row < rows; row++) {
            const uint64_t bits = isorand_f64_bits(fabs(set->x[v][row]));
            const int own = (int)isorand_max(bits >> 52, 1) - 1075 + __builtin_ctzll(bits | UINT64_C(1) << 52);
            lowest = bits != 0 && own < lowest ? own : lowest;
            largest = isorand_max(largest, bits);
        }
    }
    *exponent = largest ? lowest : 0;
    return isorand_f64_from_bits(largest);
}

isorand_status isorand_read_numbers(column_set *set, arena *memory)
{
    const size_t n = set->variable_count;
    const bool share_a_scale = set->allows_binary_rule; /* it adds the variables to each other */
    encoding *binary = &set->binary, *decimal = &set->decimal;
    ARENA_ALLOC(memory, binary->exponents, 2 * n);
    ARENA_ALLOC(memory, binary->bits, 2 * n);
    for (size_t v = 0; v < n; v++) {
        const double largest = measure(set, share_a_scale ? 0 : v, share_a_scale ? n : v + 1, &binary->exponents[v]);
        binary->bits[v] = largest == 0 ? 1 : (uint32_t)(ilogb(largest) - binary->exponents[v] + 2);
        set->largest = fmax(set->largest, largest);
    }
    *decimal = (encoding){.is_decimal = true, .exponents = binary->exponents + n, .bits = binary->bits + n};
    if (has_keyed_weights(set))
        return ISORAND_OK;
    set->rule = set->allows_decimal_rule && find_places(set, decimal->exponents, decimal->bits) ? ISORAND_TIES_DECIMAL
                : set->allows_binary_rule                                                       ? ISORAND_TIES_BINARY
                                          : ISORAND_TIES_TOLERANCE;
    for (size_t v = 1; v < n; v++) {
        decimal->exponents[v] = decimal->exponents[0];
        decimal->bits[v] = decimal->bits[0];
    }
    return ISORAND_OK;
}

/* Of a unit's sum of the term, with its sign. */
static uint32_t bits_of_term(const column_set *set, const encoding *e, size_t term_number)
{
    const term t = set->terms[term_number];
    return e->bits[t.a] + (t.b == NO_VARIABLE ? 0 : e->bits[t.b]) + bits_of(frame_of(set)->largest_unit - 1);
}

/* One value of 1e-300 among ordinary ones makes a term a thousand bits long, nearly all of them unused. So a band is a
 * run of words that some row's bits reach, and the gaps between the bands cost the devices nothing. */
static void add_sparse_bands(const column_set *set, encoding *e, uint32_t term_number)
{
    const term_reader t = reader_of(set, e, term_number);
    const uint32_t headroom = 1 + bits_of(frame_of(set)->largest_unit - 1), first_band = e->band_count;
    uint32_t reach[MAX_WIDTH] = {0}; /* of the values that start in each word, in bits */
    for (size_t row = 0; row < frame_of(set)->rows; row++) {
        const isorand_scaled x = binary_term(t, row);
        const uint128 size = (uint128)(x.digits < 0 ? -x.digits : x.digits);
        const uint32_t bits = size >> 64 ? 64 + bits_of((uint64_t)(size >> 64)) : bits_of((uint64_t)size);
        if (bits > 0)
            reach[x.shift / 64] = (uint32_t)isorand_max(reach[x.shift / 64], x.shift + bits + headroom);
    }
    reach[0] = (uint32_t)isorand_max(reach[0], 1);
    for (uint32_t word = 0, end = 0; word < e->width; word++) {
        if (reach[word] == 0)
            continue;
        if (e->band_count == first_band || 64 * word >= end)
            e->bands[e->band_count++] = (band){term_number, (uint16_t)word, 0};
        band *last = &e->bands[e->band_count - 1];
        end = (uint32_t)isorand_max(end, reach[word]);
        last->limbs = (uint16_t)(isorand_div_up(end, 32) - 2u * last->first_word);
    }
}

static isorand_status find_bands(const column_set *set, arena *memory, encoding *e)
{
    enum { LONG_TERM_BITS = 256 };
    const bool may_be_sparse = !e->is_decimal && 64 * e->width > LONG_TERM_BITS;
    ARENA_ALLOC(memory, e->bands, (size_t)set->term_count * (may_be_sparse ? e->width : 1));
    for (uint32_t j = 0; j < set->term_count; j++) {
        const uint32_t bits = bits_of_term(set, e, j);
        if (may_be_sparse && bits > LONG_TERM_BITS)
            add_sparse_bands(set, e, j);
        else
            e->bands[e->band_count++] = (band){j, 0, (uint16_t)isorand_div_up(bits, 32)};
    }
    for (size_t j = 0; j < e->band_count; j++)
        e->lane_count += e->bands[j].limbs;
    return ISORAND_OK;
}

/* Where rows meet new partners, a row holds only the two variables, in as many limbs each, and a device multiplies
 * them. Each has 2^(32 limbs - 1) added, to make it unsigned, which adds the same to the products in any order. */
static isorand_status find_product_bands(const column_set *set, arena *memory, encoding *e)
{
    const size_t w = e->width;
    const uint16_t limbs = (uint16_t)isorand_div_up(isorand_max(e->bits[0], e->bits[1]), 32);
    uint64_t added[MAX_WIDTH], factor[MAX_WIDTH];
    ARENA_ALLOC(memory, e->bands, 2);
    ARENA_ALLOC(memory, e->product_bias, w);
    for (e->band_count = 0; e->band_count < 2; e->band_count++)
        e->bands[e->band_count] = (band){e->band_count, 0, limbs};
    e->lane_count = 2u * limbs;
    wide_from_scaled(w, added, (isorand_scaled){1, 32u * limbs - 1});
    wide_scale(w, factor, added, frame_of(set)->rows);
    wide_add(w, factor, factor, e->observed_sums);
    wide_add(w, factor, factor, e->observed_sums + w);
    wide_mul(w, e->product_bias, added, factor);
    return ISORAND_OK;
}

isorand_status isorand_size_sums(const column_set *set, arena *memory, encoding *e, uint64_t most_rows)
{
    const frame *f = frame_of(set);
    uint64_t value_bits = 0;
    for (size_t v = 0; v < set->variable_count; v++)
        value_bits = isorand_max(value_bits, e->bits[v]);
    const uint64_t row_bits = bits_of(most_rows);
    const size_t w = isorand_max(
        isorand_div_up(set->degree * value_bits + set->row_factors * row_bits + set->extra_bits + 1, 64), 2);
    if (w > MAX_WIDTH)
        return fail(ISORAND_EINVAL, "these values and groups need exact sums of more than %d bits; use fewer groups",
                    64 * MAX_WIDTH);
    e->width = (uint32_t)w;
    ARENA_ALLOC(memory, e->observed_top, ((size_t)f->groups * set->term_count + 2) * w);
    e->observed_bottom = e->observed_top + w;
    e->observed_sums = e->observed_bottom + w;
    return ISORAND_OK;
}

isorand_status isorand_encode_terms(const column_set *set, arena *memory, encoding *e)
{
    const frame *f = frame_of(set);
    TRY(isorand_size_sums(set, memory, e, most_rows_of(set->draws)));
    const size_t w = e->width;
    for (size_t group = 0; group < f->groups; group++) {
        const uint32_t first = start_of(f->group_ends, group), end = f->group_ends[group];
        uint64_t *sums = e->observed_sums + group * set->term_count * w;
        if (!isorand_sum_by_digits(set, e, NULL, first_row_of(f, first), first_row_of(f, end), sums) &&
            !isorand_sum_by_limbs(set, e, first_row_of(f, first), first_row_of(f, end), sums))
            BY_WIDTH(w, sum_terms, set, e, first, end, sums);
    }
    return scheme_of(set)->fixes_first_column ? find_product_bands(set, memory, e) : find_bands(set, memory, e);
}
