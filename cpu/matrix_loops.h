/* The loops for many columns, which are compiled once per instruction set. core/stats/matrix/matrix.h has the method.
 */
#ifndef ISORAND_CPU_MATRIX_LOOPS_H
#define ISORAND_CPU_MATRIX_LOOPS_H

#include <stdbool.h>
#include <stddef.h>

#include "backend/screen.h"

/* ---- isa/column_loops.c: passes down one column ---- */

typedef struct {
    double sum, sizes, squares;
} isorand_column_sums;

typedef struct {
    double least, most;
} isorand_range;

enum { ISORAND_MOST_DIGITS = 6 };

/* How to add some values exactly. Times `scale`, and rounded if `rounds`, they are integers. Digit j is a multiple of
 * 2^(j * digit_bits), and the digits' sums must fit doubles. */
typedef struct {
    double scale;
    bool rounds;
    uint32_t digit_bits, digits, square_digits;
} isorand_digit_plan;

typedef struct {
    /* In no particular order of addition. */
    isorand_column_sums (*add_up)(const double *x, size_t count);
    /* y = x * factor - centre, in whole vectors, where the product is made an integer if `rounds`. Returns the sums of
     * y and of its squares. */
    isorand_column_sums (*shift)(const double *x, size_t count, double factor, bool rounds, double centre, double *y);
    /* Rounds x, or its square, times `scale`, for a multiple of 8 values. Returns the sums of what was rounded away. */
    isorand_column_sums (*quantise)(const double *x, size_t count, bool squares, double scale, int32_t *q);
    /* The largest size, and the smallest power of 2 of which some value is an odd multiple; infinity if all are 0. */
    void (*measure)(const double *x, size_t count, double *largest, double *grain);
    /* How many values from the first are an integer of a size below `limit` over `factor`, as a double or a float
     * rounds that. */
    size_t (*skip_decimals)(const double *x, size_t count, double factor, double limit, bool are_singles);
    /* Of values that are not NaN. */
    isorand_range (*find_range)(const double *x, size_t count);
    /* Moves the values within a range, which are few, to the front. Returns how many there are. */
    size_t (*gather_between)(double *x, size_t count, isorand_range range);
    /* Sums of the digits of the values and of their squares, times `weights` unless that is NULL.
     * This loop is NULL without a fused multiply-add. */
    void (*add_digits)(const double *x, const uint8_t *weights, size_t count, const isorand_digit_plan *plan,
                       double *sums, double *squares);
} isorand_column_loops;

/* ---- isa/matrix_loops.c: the product, and the screen ---- */

enum {
    ISORAND_PIECE = 256, /* replicates whose weights lie together */
    ISORAND_WORD_STEP =
        ISORAND_PIECE + 8,         /* between a replicate's words; a power of 2 would crowd one set of a cache */
    ISORAND_WORD_ROWS = 64,        /* whose weights make one word of bits */
    ISORAND_OCTET_CHOICES = 256,   /* a table has a line for each choice among each 8 rows */
    ISORAND_SCREENED_COLUMNS = 32, /* in a line of 16-bit integers */
    ISORAND_EXACT_COLUMNS = 8      /* in a line of doubles */
};

/* One row of several columns. Word j holds column j plus 2^16 times column 16 + j. */
typedef union {
    _Alignas(64) uint32_t words[ISORAND_SCREENED_COLUMNS / 2];
    double reals[ISORAND_EXACT_COLUMNS];
} isorand_line;

/* A replicate's screened sums: those of whole words, which wrap, and those of their upper halves. */
typedef struct {
    isorand_line words, uppers;
} isorand_short_sums;

static inline int32_t isorand_short_sum(const isorand_short_sums *sums, size_t column)
{
    const size_t j = column % (ISORAND_SCREENED_COLUMNS / 2);
    return (int32_t)(j == column ? sums->words.words[j] - (sums->uppers.words[j] << 16) : sums->uppers.words[j]);
}

/* The members of backend/screen.h's bounds and curves, for a line's columns. */
typedef struct {
    _Alignas(64) int32_t low[ISORAND_SCREENED_COLUMNS];
    int32_t high[ISORAND_SCREENED_COLUMNS], is_exact[ISORAND_SCREENED_COLUMNS], tied_squares[ISORAND_SCREENED_COLUMNS];
    float centre[ISORAND_SCREENED_COLUMNS], slack[ISORAND_SCREENED_COLUMNS], base[ISORAND_SCREENED_COLUMNS],
        per_sum[ISORAND_SCREENED_COLUMNS], per_square[ISORAND_SCREENED_COLUMNS], margin[ISORAND_SCREENED_COLUMNS];
} isorand_line_screen;

static inline isorand_screen_curve isorand_curve_in_line(const isorand_line_screen *s, size_t c)
{
    return (isorand_screen_curve){s->centre[c],     s->slack[c],  s->base[c],        s->per_sum[c],
                                  s->per_square[c], s->margin[c], s->tied_squares[c]};
}

typedef struct {
    uint32_t less[ISORAND_SCREENED_COLUMNS], greater[ISORAND_SCREENED_COLUMNS];
} isorand_line_counts;

/* Bit j is set for column j. */
typedef struct {
    uint32_t replicate, columns;
} isorand_open_columns;

/* A row that counts 4 times more than the two low bits of its weight say. It is listed once for each 4. */
typedef struct {
    uint32_t row, replicate;
} isorand_heavy_row;

/* Bit i is of row i: the two low bits of its weight, and whether it has more. */
typedef struct {
    uint64_t ones, twos, heavy;
} isorand_weight_bits;

typedef struct {
    uint32_t words_at_once; /* the most that add_words takes, so that their table stays in the second-level cache */
    /* Of the first `count` weights, or the first 64. */
    isorand_weight_bits (*pack)(const uint8_t *weights, size_t count);
    /* Fill the table of `octets` times 8 rows. */
    void (*tabulate_words)(const isorand_line *rows, uint32_t octets, isorand_line *table);
    void (*tabulate_reals)(const isorand_line *rows, uint32_t octets, isorand_line *table);
    /* Add the rows that each replicate's words choose to its sums, or with `is_first` start them. Both halves of what
     * one word chooses must add up to within +-2^15. `twos`, unless it is NULL, chooses rows that count twice. */
    void (*add_words)(const isorand_line *table, uint32_t octets, const uint64_t *ones, size_t count, bool is_first,
                      isorand_short_sums *sums);
    void (*add_reals)(const isorand_line *table, uint32_t octets, const uint64_t *ones, const uint64_t *twos,
                      size_t count, bool is_first, isorand_line *sums);
    void (*add_heavy_rows)(const isorand_line *rows, const isorand_heavy_row *heavy, size_t count, isorand_line *sums);
    /* Writes each column of some lines of doubles as an array. */
    void (*unzip)(const isorand_line *lines, size_t count, double *const *columns);
    /* One column's sum over the rows that a replicate's words choose. */
    int32_t (*add_chosen)(const int32_t *column, const uint64_t *bits, size_t words);
    /* Counts the sides, by the curves unless `squares` is NULL. Returns how many replicates it lists as open. */
    size_t (*screen)(const isorand_line_screen *screen, const isorand_short_sums *sums,
                     const isorand_short_sums *squares, size_t count, isorand_line_counts *counts,
                     isorand_open_columns *open);
    /* Lists the columns that may reach each replicate's record: see isorand_may_reach. */
    size_t (*find_rivals)(const isorand_line_screen *screen, isorand_directions directions,
                          const isorand_short_sums *sums, const isorand_short_sums *squares, const float *records,
                          size_t count, isorand_open_columns *rivals);
} isorand_matrix_loops;

/* ---- isa/rounding_loops.c: from exact sums to values ---- */

/* high + low, to about 100 bits. */
typedef struct {
    double high, low;
} isorand_pair;

enum { ISORAND_MOST_PLANES = 3 };

/* For each replicate, an integer below 2^100 as the sum of `planes` doubles and of `constants`, the smallest first.
 * Adding a constant to its plane is exact. */
typedef struct {
    isorand_line constants[ISORAND_MOST_PLANES];
    const isorand_line *sums[ISORAND_MOST_PLANES];
    uint32_t planes;
} isorand_exact_sums;

/* The signed root of top * D |D| over total + own * Q - drag * D^2. Q is the sum of two planes, or 0 if they are NULL.
 * The bottom, as given, may be wrong by `doubt`. */
typedef struct {
    isorand_line total_high, total_low, doubt;
    double top;
    isorand_pair own, drag;
    const isorand_line *squares[2];
} isorand_root_form;

typedef struct { /* NULL without a fused multiply-add */
    /* D / divisor, rounded once, times a power of 2. */
    void (*quotients)(const isorand_exact_sums *d, double divisor, const isorand_line *scale, size_t count,
                      isorand_line *values);
    /* From the rounded top and bottom; or NaN if it takes exact arithmetic to round them. */
    void (*roots)(const isorand_exact_sums *d, const isorand_root_form *form, size_t count, isorand_line *values);
    /* Adds to each column's counts of values below `low`, and above `high`. Returns how many replicates it lists as
     * having others. */
    size_t (*count_outside)(const isorand_line *values, size_t count, const isorand_line *low, const isorand_line *high,
                            uint64_t *less, uint64_t *greater, isorand_open_columns *others);
} isorand_rounding_loops;

#endif
