/* Passes down one column, for one instruction set. */
#include <math.h>

#include "lines.h"

/* Adding this and taking it away again rounds a double below 2^51 to an integer. */
#define ROUNDER 0x1.8p52

ISORAND_INLINE real_vector load_from(const double *x, size_t i, size_t count)
{
    return i + REAL_LANES <= count ? load_reals(x + i) : load_few_reals(x + i, count - i);
}

static isorand_column_sums add_up(const double *x, size_t count)
{
    real_vector sum = {0}, sizes = {0}, squares = {0};
    for (size_t i = 0; i < count; i += REAL_LANES) {
        const real_vector v = load_from(x, i, count);
        sum += v;
        sizes += sizes_of(v);
        squares += v * v;
    }
    return (isorand_column_sums){total_of(sum), total_of(sizes), total_of(squares)};
}

static isorand_column_sums shift(const double *x, size_t count, double factor, bool rounds, double centre, double *y)
{
    const double rounder = rounds ? ROUNDER : 0;
    real_vector sum = {0}, squares = {0};
    for (size_t i = 0; i < count; i += REAL_LANES) {
        real_vector v = load_from(x, i, count) * factor + rounder - rounder - centre;
        if (i + REAL_LANES > count)
            v = first_reals(v, count - i);
        memcpy(y + i, &v, sizeof v);
        sum += v;
        squares += v * v;
    }
    return (isorand_column_sums){total_of(sum), 0, total_of(squares)};
}

static isorand_column_sums quantise(const double *restrict x, size_t count, bool squares, double scale,
                                    int32_t *restrict q)
{
    typedef int32_t integers __attribute__((vector_size(4 * REAL_LANES)));
    real_vector sum = {0}, sizes = {0};
    for (size_t i = 0; i < count; i += REAL_LANES) {
        const real_vector v = load_reals(x + i), scaled = (squares ? v * v : v) * scale;
        const real_vector rounded = scaled + ROUNDER - ROUNDER;
        const integers whole = __builtin_convertvector(rounded, integers);
        memcpy(q + i, &whole, sizeof whole);
        sum += scaled - rounded;
        sizes += sizes_of(scaled - rounded);
    }
    return (isorand_column_sums){total_of(sum), total_of(sizes), 0};
}

/* Clearing a fraction's lowest bit takes that bit's worth from the value; a power of 2 has none, and is its own. */
static void measure(const double *x, size_t count, double *largest, double *grain)
{
    const real_vector none = (real_vector){0} + HUGE_VAL;
    real_vector most = {0}, least = none;
    for (size_t i = 0; i < count; i += REAL_LANES) {
        const real_vector size = sizes_of(load_from(x, i, count));
        const real_mask bits = (real_mask)size, has_fraction = (bits & ((INT64_C(1) << 52) - 1)) != 0;
        const real_vector own = size - (real_vector)(bits & (bits - 1) & has_fraction);
        most = greater_reals(size, most);
        least = lesser_reals(choose_reals(size > 0, own, none), least);
    }
    *largest = 0, *grain = HUGE_VAL;
    for (size_t j = 0; j < REAL_LANES; j++) {
        *largest = most[j] > *largest ? most[j] : *largest;
        *grain = least[j] < *grain ? least[j] : *grain;
    }
}

static size_t skip_decimals(const double *x, size_t count, double factor, double limit, bool are_singles)
{
    typedef float singles __attribute__((vector_size(4 * REAL_LANES)));
    for (size_t i = 0; i < count; i += REAL_LANES) {
        const real_vector v = load_from(x, i, count), scaled = v * factor;
        real_vector back = (scaled + ROUNDER - ROUNDER) / factor;
        if (are_singles)
            back = __builtin_convertvector(__builtin_convertvector(back, singles), real_vector);
        const uint32_t misfits = bits_of_reals((back != v) | (sizes_of(scaled) >= limit));
        if (misfits)
            return i + (size_t)__builtin_ctz(misfits);
    }
    return count;
}

static isorand_range find_range(const double *x, size_t count)
{
    enum { CHAINS = 4 };
    real_vector least[CHAINS], most[CHAINS];
    isorand_range range = {HUGE_VAL, -HUGE_VAL};
    size_t i = 0;
    EACH_OF (j, CHAINS)
        least[j] = (real_vector){0} + HUGE_VAL, most[j] = -least[j];
    for (; i + CHAINS * REAL_LANES <= count; i += CHAINS * REAL_LANES) {
        EACH_OF (j, CHAINS) {
            least[j] = lesser_reals(load_reals(x + i + j * REAL_LANES), least[j]);
            most[j] = greater_reals(load_reals(x + i + j * REAL_LANES), most[j]);
        }
    }
    EACH_OF (j, CHAINS - 1)
        least[0] = lesser_reals(least[0], least[j + 1]), most[0] = greater_reals(most[0], most[j + 1]);
    for (size_t j = 0; j < REAL_LANES + count - i; j++) {
        const double low = j < REAL_LANES ? least[0][j] : x[i + j - REAL_LANES],
                     high = j < REAL_LANES ? most[0][j] : low;
        range = (isorand_range){low < range.least ? low : range.least, high > range.most ? high : range.most};
    }
    return range;
}

static size_t gather_between(double *x, size_t count, isorand_range range)
{
    size_t found = 0;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t inside = 0;
        if (first + 64 <= count) {
            EACH_OF (j, 64 / REAL_LANES) {
                const real_vector v = load_reals(x + first + j * REAL_LANES);
                inside |= (uint64_t)bits_of_reals((v >= range.least) & (v <= range.most)) << j * REAL_LANES;
            }
        }
        for (size_t j = 0; first + 64 > count && first + j < count; j++)
            inside |= (uint64_t)(x[first + j] >= range.least && x[first + j] <= range.most) << j;
        for (; inside; inside &= inside - 1) {
            double *own = x + first + __builtin_ctzll(inside), value = *own;
            *own = x[found];
            x[found++] = value;
        }
    }
    return found;
}

#if HAS_FUSED_MULTIPLY_ADD
ISORAND_INLINE void add_digits_of(real_vector x, real_vector weight, size_t digits, const double *rounders,
                                  real_vector *sums)
{
    EACH_OF (k, ISORAND_MOST_DIGITS - 1) {
        const size_t j = ISORAND_MOST_DIGITS - 1 - k;
        if (j < digits) {
            const real_vector digit = x + rounders[j] - rounders[j];
            sums[j] += digit * weight;
            x -= digit;
        }
    }
    sums[0] += x * weight;
}

static void add_digits(const double *x, const uint8_t *weights, size_t count, const isorand_digit_plan *shared,
                       double *sums, double *squares)
{
    const isorand_digit_plan plan = *shared;
    const double rounder = plan.rounds ? ROUNDER : 0;
    double rounders[ISORAND_MOST_DIGITS];
    real_vector of_values[ISORAND_MOST_DIGITS] = {0}, of_squares[ISORAND_MOST_DIGITS] = {0};
    EACH_OF (j, ISORAND_MOST_DIGITS)
        rounders[j] = isorand_f64_from_bits(isorand_f64_bits(ROUNDER) + ((uint64_t)j * plan.digit_bits << 52));
    for (size_t i = 0; i < count; i += REAL_LANES) {
        const real_vector v = load_from(x, i, count) * plan.scale + rounder - rounder;
        real_vector weight = (real_vector){0} + 1;
        if (weights && i + REAL_LANES <= count) {
            weight = reals_of_bytes(weights + i);
        } else if (weights) {
            uint8_t last[REAL_LANES] = {0};
            for (size_t j = 0; j < count % REAL_LANES; j++)
                last[j] = weights[i + j];
            weight = reals_of_bytes(last);
        }
        add_digits_of(v, weight, plan.digits, rounders, of_values);
        if (plan.square_digits > 0) {
            add_digits_of(v * v, weight, plan.square_digits, rounders, of_squares);
            add_digits_of(errors_of_products(v, v, v * v), weight, plan.square_digits - 1, rounders, of_squares);
        }
    }
    EACH_OF (j, ISORAND_MOST_DIGITS) {
        if (j < plan.digits)
            sums[j] = total_of(of_values[j]);
        if (j < plan.square_digits)
            squares[j] = total_of(of_squares[j]);
    }
}
#else
#define add_digits NULL
#endif

const isorand_column_loops ISORAND_PER_ISA(isorand_column_) = {add_up,        shift,      quantise,       measure,
                                                               skip_decimals, find_range, gather_between, add_digits};
