#include "levels.h"

#include "core/stats/terms.h"

enum { SLOT_BITS = 8, SIGNATURE_BITS = 31, INTEGER_BITS = 100, MOST_CHOICES = 1024 };

/* An open hash table. A slot holds 1 + a level's number. */
typedef struct {
    uint8_t slots[1 << SLOT_BITS];
} level_index;

static inline uint8_t *slot_for(level_index *index, const column_levels *l, double value)
{
    uint8_t at = (uint8_t)(isorand_f64_bits(value + 0.0) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS));
    while (index->slots[at] && l->levels[index->slots[at] - 1].value != value)
        at++;
    return &index->slots[at];
}

/* A value that is common enough to make ties frequent nearly always shows twice among a few rows. */
static bool seems_to_repeat(const double *x, size_t rows)
{
    enum { FEW = 6 };
    bool repeats = false;
    for (size_t i = 1; i < FEW; i++)
        for (size_t j = 0; j < i; j++)
            repeats |= x[rows * i / FEW] == x[rows * j / FEW];
    return repeats;
}

static bool list_levels(column_levels *l, const column_set *set)
{
    const frame *f = frame_of(set);
    const double *x = set->x[0];
    level_index index = {{0}};
    l->levels[0] = (level){.value = 0};
    l->count = *slot_for(&index, l, 0) = l->is_folded;
    for (uint32_t row = 0, rows = f->units / f->copies, first_end = f->group_ends[0]; row < rows; row++) {
        uint8_t *slot = slot_for(&index, l, x[row]);
        if (!*slot && l->count == MOST_LEVELS)
            return false;
        if (!*slot) {
            l->levels[l->count++] = (level){.value = x[row], .row = row};
            *slot = (uint8_t)l->count;
        }
        l->levels[*slot - 1].rows++;
        l->levels[*slot - 1].first_rows += row < first_end;
    }
    for (level *own = l->levels + 1; !l->is_folded && own < l->levels + l->count; own++) {
        const level first = l->levels[0];
        if (own->rows > first.rows)
            l->levels[0] = *own, *own = first;
    }
    return true;
}

void isorand_find_levels(column_levels *l, const column_set *set, double reach, bool needs_same_values)
{
    const encoding *e = set->decimal.width > 0 ? &set->decimal : &set->binary;
    uint32_t shift = 0;
    l->count = 0;
    if (!seems_to_repeat(set->x[0], frame_of(set)->units / frame_of(set)->copies))
        return;
    l->is_folded = frame_of(set)->copies == 2;
    l->needs_same_values = needs_same_values || e->bits[0] > INTEGER_BITS;
    if (!list_levels(l, set))
        l->count = 0;
    for (level *own = l->levels; own < l->levels + l->count; own++) {
        const isorand_scaled x = integer_of(set, e, 0, own->value);
        own->integer = l->needs_same_values ? 0 : x.digits * ((isorand_int128)1 << x.shift);
        own->shift = shift;
        shift += own > l->levels ? bits_of(own->rows) : 0;
    }
    l->count = shift <= SIGNATURE_BITS ? l->count : 0;
    /* These fall short of the rule by more than its own rounding. A changed sign moves the sum twice. */
    l->epsilon = set->rule == ISORAND_TIES_BINARY ? 0.99 * far_value(epsilon_of(set), -e->exponents[0]) : 0;
    l->reach = 0.99 * far_value(reach, -e->exponents[0]) / frame_of(set)->copies;
}

/* Rows of one value that only trade places add to the sizes moved, so they cannot undo a tie. */
static bool counts_tie(const column_levels *l, const int32_t *counts)
{
    isorand_int128 move = 0;
    int32_t gained = 0, changed = 0;
    double sizes = 0;
    for (size_t j = 1; j < l->count; j++) {
        const int32_t gain = counts[j] - (int32_t)l->levels[j].first_rows;
        gained += gain;
        changed |= gain;
        move += gain * (l->levels[j].integer - l->levels[0].integer);
        sizes += fabs(gain * l->levels[j].value);
    }
    if (l->needs_same_values || move == 0)
        return !l->needs_same_values || !changed;
    sizes += fabs(gained * l->levels[0].value);
    return fabs((double)move) <= fmin(l->reach, l->epsilon * sizes);
}

/* The digits of a choice's number are the levels' counts. */
static void counts_of_choice(const column_levels *l, uint32_t choice, int32_t *counts)
{
    for (size_t j = 1; j < l->count; choice /= l->levels[j++].rows + 1)
        counts[j] = (int32_t)(choice % (l->levels[j].rows + 1));
}

/* What a row of the level adds to the sum, when it joins the first group in place of one of the first level. */
static int64_t step_of(const column_levels *l, size_t j, const int32_t *integers)
{
    return (int64_t)integers[l->levels[j].row] - (l->is_folded ? 0 : integers[l->levels[0].row]);
}

bool isorand_only_ties_between(const column_levels *l, const int32_t *numbers, const int32_t *squares, int64_t least,
                               int64_t most)
{
    int64_t moves[MOST_CHOICES];
    size_t choices = 1;
    moves[0] = 0;
    for (size_t j = 1; j < l->count; j++)
        moves[0] -= step_of(l, j, numbers) * l->levels[j].first_rows;
    for (size_t j = 1; j < l->count; choices *= l->levels[j++].rows + 1) {
        if (choices * (l->levels[j].rows + 1) > MOST_CHOICES)
            return false;
        for (size_t k = 0; k < choices * l->levels[j].rows; k++)
            moves[choices + k] = moves[k] + step_of(l, j, numbers);
    }
    for (uint32_t choice = 0; choice < choices; choice++) {
        if (moves[choice] < least || moves[choice] > most) // NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult)
            continue;
        int32_t counts[MOST_LEVELS];
        int64_t move_of_squares = 0;
        counts_of_choice(l, choice, counts);
        for (size_t j = 1; squares && j < l->count; j++)
            move_of_squares += step_of(l, j, squares) * (counts[j] - (int32_t)l->levels[j].first_rows);
        if (move_of_squares == 0 && !counts_tie(l, counts))
            return false;
    }
    return l->count > 0;
}

void isorand_write_signatures(const column_levels *l, const column_set *set, size_t rows, int32_t *integers)
{
    level_index index = {{0}};
    int32_t of_slot[MOST_LEVELS + 1] = {0};
    for (size_t j = 0; j < l->count; j++) {
        *slot_for(&index, l, l->levels[j].value) = (uint8_t)(j + 1);
        of_slot[j + 1] = j > 0 ? 1 << l->levels[j].shift : 0;
    }
    for (size_t row = 0; row < rows; row++)
        integers[row] = of_slot[*slot_for(&index, l, set->x[0][row])];
}

bool isorand_signature_ties(const column_levels *l, int32_t signature)
{
    int32_t counts[MOST_LEVELS];
    for (size_t j = l->count; j-- > 1; signature -= counts[j] << l->levels[j].shift)
        counts[j] = signature >> l->levels[j].shift;
    return counts_tie(l, counts);
}
