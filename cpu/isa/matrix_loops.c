/* The product of weights and columns by table look-up, and the screen of its sums, for one instruction set. */
#include "lines.h"

enum { COLUMNS = ISORAND_SCREENED_COLUMNS, CHOICES = ISORAND_OCTET_CHOICES };

/* A constant count of look-ups becomes straight code. */
#define BY_OCTETS(octets, function, ...)                                                                               \
    ((octets) == 8   ? function(8, __VA_ARGS__)                                                                        \
     : (octets) == 7 ? function(7, __VA_ARGS__)                                                                        \
     : (octets) == 6 ? function(6, __VA_ARGS__)                                                                        \
     : (octets) == 5 ? function(5, __VA_ARGS__)                                                                        \
     : (octets) == 4 ? function(4, __VA_ARGS__)                                                                        \
     : (octets) == 3 ? function(3, __VA_ARGS__)                                                                        \
     : (octets) == 2 ? function(2, __VA_ARGS__)                                                                        \
                     : function(1, __VA_ARGS__))

static isorand_weight_bits pack(const uint8_t *weights, size_t count)
{
    uint8_t last[ISORAND_WORD_ROWS] = {0};
    isorand_weight_bits bits = {0, 0, 0};
    if (count < ISORAND_WORD_ROWS)
        weights = memcpy(last, weights, count);
    EACH_OF (part, LINE_VECTORS) {
        byte_vector own;
        memcpy(&own, weights + part * VECTOR_BYTES, sizeof own);
        bits.ones |= bits_of_bytes(own & 1) << part * VECTOR_BYTES;
        bits.twos |= bits_of_bytes(own & 2) << part * VECTOR_BYTES;
        bits.heavy |= bits_of_bytes(own & 0xfc) << part * VECTOR_BYTES;
    }
    return bits;
}

ISORAND_INLINE line_part *vectors_of(const isorand_line *line)
{
    return (line_part *)line;
}

ISORAND_INLINE word_vector plus(bool are_reals, word_vector a, word_vector b)
{
    return are_reals ? (word_vector)((real_vector)a + (real_vector)b) : a + b;
}

/* The sums of every choice among some rows, in the order of the choices' bits. */
ISORAND_INLINE void add_choices(bool are_reals, const isorand_line *rows, size_t count, size_t part, word_vector *sums)
{
    EACH_OF (row, count)
        EACH_OF (j, (size_t)1 << row)
            sums[((size_t)1 << row) + j] = plus(are_reals, sums[j], vectors_of(rows + row)[part]);
}

ISORAND_INLINE void tabulate(bool are_reals, const isorand_line *rows, uint32_t octets, isorand_line *table)
{
    enum { LOW_ROWS = LINE_VECTORS == 1 ? 4 : 2, LOWS = 1 << LOW_ROWS }; /* whose choices stay in registers */
    for (size_t octet = 0; octet < octets; octet++, rows += 8, table += CHOICES) {
        word_vector lows[LINE_VECTORS][LOWS], highs[LINE_VECTORS][CHOICES / LOWS];
        EACH_OF (part, LINE_VECTORS) {
            lows[part][0] = highs[part][0] = (word_vector){0};
            add_choices(are_reals, rows, LOW_ROWS, part, lows[part]);
            add_choices(are_reals, rows + LOW_ROWS, 8 - LOW_ROWS, part, highs[part]);
        }
        for (size_t high = 0; high < CHOICES / LOWS; high++)
            EACH_OF (low, LOWS)
                EACH_OF (part, LINE_VECTORS)
                    vectors_of(table + high * LOWS + low)[part] = plus(are_reals, highs[part][high], lows[part][low]);
    }
}

static void tabulate_words(const isorand_line *rows, uint32_t octets, isorand_line *table)
{
    tabulate(false, rows, octets, table);
}

static void tabulate_reals(const isorand_line *rows, uint32_t octets, isorand_line *table)
{
    tabulate(true, rows, octets, table);
}

ISORAND_INLINE void look_up(bool are_reals, size_t octets, const isorand_line *table, uint64_t bits, word_vector *sum)
{
    __asm__("" : "+r"(table)); /* or GCC spends an addition and a register on each octet's part of the table */
    EACH_OF (octet, octets) {
        /* One rotation and one mask give the line's place in bytes. */
        const size_t turn = (8 * octet - 6) % 64;
        const size_t place = (bits >> turn | bits << (64 - turn)) & (CHOICES - 1) * sizeof *table;
        const line_part *line = (const line_part *)((const char *)(table + octet * CHOICES) + place);
        EACH_OF (part, LINE_VECTORS)
            sum[part] = octet == 0 ? (word_vector)line[part] : plus(are_reals, sum[part], line[part]);
    }
}

ISORAND_INLINE void add_word(size_t octets, const isorand_line *table, uint64_t bits, word_vector *words,
                             word_vector *uppers)
{
    word_vector sum[LINE_VECTORS];
    look_up(false, octets, table, bits, sum);
    EACH_OF (part, LINE_VECTORS) {
        words[part] += sum[part];
        /* A lower half below 0 has borrowed 1 from the upper. */
        uppers[part] += (word_vector)((signed_vector)(sum[part] + 0x8000u) >> 16);
    }
}

ISORAND_INLINE void add_words_in(size_t last_octets, size_t last, const isorand_line *table, const uint64_t *ones,
                                 size_t count, bool is_first, isorand_short_sums *sums)
{
    for (size_t r = 0; r < count; r++) {
        word_vector words[LINE_VECTORS] = {0}, uppers[LINE_VECTORS] = {0};
        EACH_OF (part, LINE_VECTORS)
            if (!is_first)
                words[part] = vectors_of(&sums[r].words)[part], uppers[part] = vectors_of(&sums[r].uppers)[part];
        add_word(last_octets, table + last * 8 * CHOICES, ones[last * ISORAND_WORD_STEP + r], words, uppers);
        for (size_t word = 0; word < last; word++)
            add_word(8, table + word * 8 * CHOICES, ones[word * ISORAND_WORD_STEP + r], words, uppers);
        EACH_OF (part, LINE_VECTORS)
            vectors_of(&sums[r].words)[part] = words[part], vectors_of(&sums[r].uppers)[part] = uppers[part];
    }
}

static void add_words(const isorand_line *table, uint32_t octets, const uint64_t *ones, size_t count, bool is_first,
                      isorand_short_sums *sums)
{
    const size_t last = (octets - 1) / 8;
    BY_OCTETS(octets - 8 * last, add_words_in, last, table, ones, count, is_first, sums);
}

ISORAND_INLINE void add_reals_in(size_t octets, const isorand_line *table, const uint64_t *ones, const uint64_t *twos,
                                 size_t count, bool is_first, isorand_line *sums)
{
    for (size_t r = 0; r < count; r++) {
        word_vector once[LINE_VECTORS], twice[LINE_VECTORS];
        look_up(true, octets, table, ones[r], once);
        if (twos)
            look_up(true, octets, table, twos[r], twice);
        EACH_OF (part, LINE_VECTORS) {
            const word_vector sum = twos ? plus(true, once[part], plus(true, twice[part], twice[part])) : once[part];
            vectors_of(sums + r)[part] = is_first ? sum : plus(true, vectors_of(sums + r)[part], sum);
        }
    }
}

static void add_reals(const isorand_line *table, uint32_t octets, const uint64_t *ones, const uint64_t *twos,
                      size_t count, bool is_first, isorand_line *sums)
{
    if (twos)
        BY_OCTETS(octets, add_reals_in, table, ones, twos, count, is_first, sums);
    else
        BY_OCTETS(octets, add_reals_in, table, ones, NULL, count, is_first, sums);
}

ISORAND_INLINE void add_heavy_row(const isorand_line *rows, isorand_heavy_row own, isorand_line *sums)
{
    EACH_OF (part, LINE_VECTORS) {
        const real_vector added = (real_vector)vectors_of(rows + own.row)[part] * 4;
        vectors_of(sums + own.replicate)[part] = plus(true, vectors_of(sums + own.replicate)[part], (word_vector)added);
    }
}

static void add_heavy_rows(const isorand_line *rows, const isorand_heavy_row *heavy, size_t count, isorand_line *sums)
{
    enum { STREAMS = 16 }; /* neighbours in the list share a sum, and would wait for each other */
    const size_t length = count / STREAMS;
    for (size_t j = 0; j < length; j++)
        for (size_t stream = 0; stream < STREAMS; stream++)
            add_heavy_row(rows, heavy[stream * length + j], sums);
    for (size_t j = length * STREAMS; j < count; j++)
        add_heavy_row(rows, heavy[j], sums);
}

static void unzip(const isorand_line *lines, size_t count, double *const *columns)
{
    size_t r = 0;
    for (; r + REAL_LANES <= count; r += REAL_LANES) {
        EACH_OF (part, LINE_VECTORS) {
            real_vector square[REAL_LANES];
            EACH_OF (j, REAL_LANES)
                square[j] = (real_vector)vectors_of(lines + r + j)[part];
            transpose(square);
            EACH_OF (j, REAL_LANES)
                memcpy(columns[part * REAL_LANES + j] + r, &square[j], sizeof *square);
        }
    }
    for (; r < count; r++)
        for (size_t c = 0; c < ISORAND_EXACT_COLUMNS; c++)
            columns[c][r] = lines[r].reals[c];
}

static int32_t add_chosen(const int32_t *column, const uint64_t *bits, size_t words)
{
    word_vector sum = {0}, lanes;
    uint32_t total = 0;
    for (size_t word = 0; word < words; word++, column += ISORAND_WORD_ROWS) {
        EACH_OF (part, ISORAND_WORD_ROWS / WORD_LANES) {
            memcpy(&lanes, column + part * WORD_LANES, sizeof lanes);
            sum += lanes_of_bits(lanes, (uint32_t)(bits[word * ISORAND_WORD_STEP] >> part * WORD_LANES));
        }
    }
    for (size_t j = 0; j < WORD_LANES; j++)
        total += sum[j];
    return (int32_t)total;
}

/* ---- The screens. They are plain loops over a vector's lanes, which compilers turn into vector code. ---- */

#define EACH_LANE(lane) _Pragma("GCC unroll 1") for (size_t lane = 0; lane < WORD_LANES; lane++) /* NOLINT */

typedef union {
    word_vector vector;
    int32_t lanes[WORD_LANES];
} lane_values;

/* The sums of the columns from number `part` * WORD_LANES on. */
ISORAND_INLINE lane_values sums_of(const isorand_short_sums *sums, size_t part)
{
    const word_vector uppers = vectors_of(&sums->uppers)[part % LINE_VECTORS],
                      words = vectors_of(&sums->words)[part % LINE_VECTORS];
    return (lane_values){part < LINE_VECTORS ? words - (uppers << 16) : uppers};
}

ISORAND_INLINE size_t screen_in(bool is_curved, const isorand_line_screen *restrict s, const isorand_short_sums *sums,
                                const isorand_short_sums *squares, size_t count, isorand_line_counts *counts,
                                isorand_open_columns *restrict open)
{
    word_vector less[COLUMNS / WORD_LANES], greater[COLUMNS / WORD_LANES];
    size_t listed = 0;
    memcpy(less, counts->less, sizeof less);
    memcpy(greater, counts->greater, sizeof greater);
    for (size_t r = 0; r < count; r++) {
        uint32_t columns = 0;
        EACH_OF (part, COLUMNS / WORD_LANES) {
            const lane_values sum = sums_of(sums + r, part), square = is_curved ? sums_of(squares + r, part) : sum;
            lane_values is_less, is_greater, is_open;
            EACH_LANE(lane)
            {
                const size_t c = part * WORD_LANES + lane;
                const isorand_screen_bounds bounds = {s->low[c], s->high[c], s->is_exact[c]};
                const isorand_side side = is_curved ? isorand_side_of_curve(bounds, isorand_curve_in_line(s, c),
                                                                            sum.lanes[lane], square.lanes[lane])
                                                    : isorand_side_of_bounds(bounds, sum.lanes[lane]);
                is_less.lanes[lane] = side.is_less;
                is_greater.lanes[lane] = side.is_greater;
                is_open.lanes[lane] = side.is_open;
            }
            less[part] += is_less.vector;
            greater[part] += is_greater.vector;
            columns |= bits_of_lanes(is_open.vector) << part * WORD_LANES;
        }
        open[listed] = (isorand_open_columns){(uint32_t)r, columns};
        listed += columns != 0;
    }
    memcpy(counts->less, less, sizeof less);
    memcpy(counts->greater, greater, sizeof greater);
    return listed;
}

static size_t screen(const isorand_line_screen *s, const isorand_short_sums *sums, const isorand_short_sums *squares,
                     size_t count, isorand_line_counts *counts, isorand_open_columns *open)
{
    return squares ? screen_in(true, s, sums, squares, count, counts, open)
                   : screen_in(false, s, sums, NULL, count, counts, open);
}

ISORAND_INLINE size_t find_rivals_in(bool is_curved, const isorand_line_screen *restrict s,
                                     isorand_directions directions, const isorand_short_sums *sums,
                                     const isorand_short_sums *squares, const float *records, size_t count,
                                     isorand_open_columns *restrict rivals)
{
    size_t listed = 0;
    for (size_t r = 0; r < count; r++) {
        const float record = records[r];
        uint32_t columns = 0;
        EACH_OF (part, COLUMNS / WORD_LANES) {
            const lane_values sum = sums_of(sums + r, part), square = is_curved ? sums_of(squares + r, part) : sum;
            lane_values may_reach;
            EACH_LANE(lane)
            {
                const isorand_screen_curve curve = isorand_curve_in_line(s, part * WORD_LANES + lane);
                const float height =
                    is_curved ? isorand_height_of(curve, sum.lanes[lane], square.lanes[lane]) : curve.base;
                may_reach.lanes[lane] = isorand_may_reach(curve, directions, height, sum.lanes[lane], record);
            }
            columns |= bits_of_lanes(may_reach.vector) << part * WORD_LANES;
        }
        rivals[listed] = (isorand_open_columns){(uint32_t)r, columns};
        listed += columns != 0;
    }
    return listed;
}

static size_t find_rivals(const isorand_line_screen *s, isorand_directions directions, const isorand_short_sums *sums,
                          const isorand_short_sums *squares, const float *records, size_t count,
                          isorand_open_columns *rivals)
{
    return squares ? find_rivals_in(true, s, directions, sums, squares, records, count, rivals)
                   : find_rivals_in(false, s, directions, sums, NULL, records, count, rivals);
}

const isorand_matrix_loops ISORAND_PER_ISA(isorand_matrix_) = {LINE_VECTORS == 1 ? 4 : 2,
                                                               pack,
                                                               tabulate_words,
                                                               tabulate_reals,
                                                               add_words,
                                                               add_reals,
                                                               add_heavy_rows,
                                                               unzip,
                                                               add_chosen,
                                                               screen,
                                                               find_rivals};
