/* Adding sums. Each side counts in steps of its own lowest bit, so the coarser is shifted up to the finer. */
#include "backend/weights/poisson.h"
#include "partial.h"

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool do_texts_agree(const void *a, const void *b, size_t size_bytes)
{
    (void)size_bytes;
    return is_same_text(*(const char *const *)a, *(const char *const *)b);
}

static bool do_values_agree(const void *a, const void *b, size_t size_bytes)
{
    return memcmp(a, b, size_bytes) == 0;
}

static isorand_status check_options_agree(const settings *a, const settings *b)
{
#define PARAMETER(name, type, ...)                                                                                     \
    if (!_Generic(a->name, TEXT_value                                                                                  \
                  : do_texts_agree, default                                                                            \
                  : do_values_agree)((const void *)&a->name, (const void *)&b->name, sizeof(type##_value)))            \
        return fail(ISORAND_EINVAL, "these partial results differ in their " #name ", so they cannot be merged");
#include "core/stats/parameters.def"
#undef PARAMETER
    return ISORAND_OK;
}

static isorand_status check_shapes_agree(const piece_shape *a, const piece_shape *b)
{
    if (a->column_count != b->column_count || !a->column_names != !b->column_names)
        return fail(ISORAND_EINVAL, "one piece has %u %s columns, and another %u %s ones", a->column_count,
                    a->column_names ? "named" : "unnamed", b->column_count, b->column_names ? "named" : "unnamed");
    for (size_t c = 0; a->column_names && c < a->column_count; c++)
        if (!is_same_text(a->column_names[c], b->column_names[c]))
            return fail(ISORAND_EINVAL, "column %zu is '%.*s' in one piece, and has another name in another", c + 1,
                        shown_length(a->column_names[c], 64), a->column_names[c]);
    if (a->has_clusters != b->has_clusters || a->has_groups != b->has_groups ||
        a->has_group_names != b->has_group_names)
        return fail(ISORAND_EINVAL, "one piece has %s, and another has none",
                    a->has_clusters != b->has_clusters ? "clusters"
                    : a->has_groups != b->has_groups   ? "groups"
                                                       : "names for its groups");
    return ISORAND_OK;
}

/* Rows with one number would have one weight, which would pass for a cluster. */
static isorand_status join_row_numbers(row_sums *joined, const row_sums *a, const row_sums *b)
{
    joined->first_row = !a->numbered_rows   ? b->first_row
                        : !b->numbered_rows ? a->first_row
                                            : isorand_min(a->first_row, b->first_row);
    joined->end_row = isorand_max(a->end_row, b->end_row);
    joined->numbered_rows = a->numbered_rows + b->numbered_rows;
    if (joined->numbered_rows <= joined->end_row - joined->first_row)
        return ISORAND_OK;
    return fail(ISORAND_EINVAL,
                "%" PRIu64 " rows have numbers from %" PRIu64 " to %" PRIu64
                ", so pieces overlap; each needs its own first_row, and is added once",
                joined->numbered_rows, joined->first_row, joined->end_row - 1);
}

static bit_range range_of_term(const row_sums *sums, size_t number)
{
    const term t = sums->terms[number];
    const bit_range a = sums->ranges[t.a], b = t.b == NO_VARIABLE ? (bit_range){0, 0} : sums->ranges[t.b];
    return (bit_range){a.low + b.low, a.high + b.high};
}

uint32_t isorand_width_for(const row_sums *sums, uint64_t rows)
{
    uint64_t bits = 0;
    for (size_t j = 0; j < sums->term_count; j++)
        bits = isorand_max(bits, (uint64_t)(range_of_term(sums, j).high - range_of_term(sums, j).low));
    return (uint32_t)isorand_div_up(bits + bits_of(POISSON_MOST_WEIGHT * rows) + 1, 64);
}

static bit_range join_ranges(bit_range a, bit_range b)
{
    if (is_zero_range(a) || is_zero_range(b))
        return is_zero_range(a) ? b : a;
    return (bit_range){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

static isorand_status join_terms(row_sums *joined, const row_sums *a, const row_sums *b, uint64_t rows)
{
    term *terms;
    joined->has_gaps = a->has_gaps || b->has_gaps;
    if (joined->has_gaps)
        return ISORAND_OK;
    joined->variable_count = b->variable_count;
    joined->term_count = b->term_count;
    ARENA_ALLOC(&joined->memory, terms, b->term_count);
    ARENA_ALLOC(&joined->memory, joined->ranges, b->variable_count);
    joined->terms = memcpy(terms, b->terms, b->term_count * sizeof *terms);
    for (size_t v = 0; v < b->variable_count; v++)
        joined->ranges[v] = a->ranges ? join_ranges(a->ranges[v], b->ranges[v]) : b->ranges[v];
    joined->width = isorand_width_for(joined, rows);
    return ISORAND_OK;
}

/* sum += x * 2^shift, where x has `from_w` words, and the result fits `w`. */
static void add_shifted(size_t w, uint64_t *sum, size_t from_w, const uint64_t *x, uint32_t shift)
{
    const uint64_t sign = 0 - (x[from_w - 1] >> 63);
    uint64_t below = 0, carry = 0;
    for (size_t j = 0; j + shift / 64 < w; j++) {
        const uint64_t word = j < from_w ? x[j] : sign;
        const uint128 total =
            (uint128)sum[j + shift / 64] + (word << shift % 64 | below >> 1 >> (63 - shift % 64)) + carry;
        sum[j + shift / 64] = (uint64_t)total;
        carry = (uint64_t)(total >> 64);
        below = word;
    }
}

static void add_records(const row_sums *joined, uint64_t *to, const row_sums *part, const uint64_t *from,
                        uint64_t replicates)
{
    const size_t to_words = record_words(joined), from_words = record_words(part);
    for (uint64_t r = 0; r <= (joined->has_gaps ? 0 : replicates); r++)
        to[r * to_words] += from[r * from_words];
    for (size_t j = 0; j < joined->term_count; j++) {
        const int shift = range_of_term(part, j).low - range_of_term(joined, j).low; /* below 0 only for sums of 0 */
        for (uint64_t r = 0; shift >= 0 && r <= replicates; r++)
            add_shifted(joined->width, to + r * to_words + 1 + j * joined->width, part->width,
                        from + r * from_words + 1 + j * part->width, (uint32_t)shift);
    }
}

static void add_sketch(group_sums *to, const group_sums *from, uint64_t *spare)
{
    const uint64_t *a = memcpy(spare, to->sketch, to->sketch_count * sizeof *spare), *b = from->sketch;
    size_t i = 0, j = 0, count = 0;
    for (; count < SKETCHED_KEYS && (i < to->sketch_count || j < from->sketch_count); count++) {
        const bool is_from_a = j == from->sketch_count || (i < to->sketch_count && a[i] <= b[j]);
        to->sketch[count] = is_from_a ? a[i++] : b[j];
        j += j < from->sketch_count && b[j] == to->sketch[count];
    }
    to->sketch_count = (uint32_t)count;
}

static isorand_status find_group(row_sums *joined, const settings *s, const char *name, size_t *place)
{
    const group_sums *known = joined->groups;
    if (joined->shape.has_group_names)
        for (*place = 0; *place < joined->group_count && strcmp(known[*place].name, name) != 0;)
            ++*place;
    if (*place < joined->group_count)
        return ISORAND_OK;
    if (*place == PARTIAL_GROUPS)
        return fail(ISORAND_EINVAL,
                    "the rows have a third group, '%.*s', beside '%.*s' and '%.*s'; select the groups wanted",
                    shown_length(name, 64), name, shown_length(known[0].name, 64), known[0].name,
                    shown_length(known[1].name, 64), known[1].name);
    if (*place > 0 && !(s->definition->tables & ISORAND_TWO_GROUPS))
        return fail(ISORAND_EINVAL, "%s takes one group, and the data has more; select the groups wanted",
                    s->definition->name);
    group_sums *group = &joined->groups[joined->group_count++];
    ARENA_ALLOC(&joined->memory, group->records, (1 + s->n_resamples) * record_words(joined));
    ARENA_ALLOC(&joined->memory, group->sketch, 2 * SKETCHED_KEYS); /* the second half is spare */
    return isorand_copy_text(&joined->memory, name, &group->name);
}

static isorand_status add_groups(row_sums *joined, const settings *s, const row_sums *part)
{
    bool is_swapped = false;
    for (size_t group = 0; group < part->group_count; group++) {
        size_t place = group;
        TRY(find_group(joined, s, part->groups[group].name, &place));
        is_swapped = place != group;
        group_sums *to = &joined->groups[place];
        add_records(joined, to->records, part, part->groups[group].records, s->n_resamples);
        add_sketch(to, &part->groups[group], to->sketch + SKETCHED_KEYS);
    }
    for (size_t j = 0; j < 2; j++) {
        const isorand_digest sum = joined->digests[j], more = part->digests[j ^ is_swapped];
        joined->digests[j] = (isorand_digest){sum.rows + more.rows, sum.values + more.values, sum.labels + more.labels};
    }
    return ISORAND_OK;
}

static isorand_status join(row_sums *joined, const settings *s, const row_sums *a, const row_sums *b)
{
    const uint64_t rows = rows_in(a, 0) + rows_in(a, 1) + rows_in(b, 0) + rows_in(b, 1);
    if (a->shape.column_count > 0)
        TRY(check_shapes_agree(&a->shape, &b->shape));
    joined->omitted = a->omitted + b->omitted;
    if (b->omitted > MAX_PARTIAL_ROWS || rows + joined->omitted > MAX_PARTIAL_ROWS)
        return fail(ISORAND_EINVAL, "a partial result takes 10^15 rows at most");
    joined->shape = b->shape;
    joined->is_from_f32 = b->is_from_f32 && (a->is_from_f32 || a->shape.column_count == 0);
    TRY(isorand_copy_names(&joined->memory, b->shape.column_names, b->shape.column_count, &joined->shape.column_names));
    TRY(join_row_numbers(joined, a, b));
    TRY(join_terms(joined, a, b, rows));
    TRY(add_groups(joined, s, a));
    return add_groups(joined, s, b);
}

isorand_status isorand_add_sums(isorand_partial *p, const row_sums *more)
{
    row_sums joined = {.width = 0};
    const isorand_status status = join(&joined, &p->settings, &p->sums, more);
    isorand_arena_release(status == ISORAND_OK ? &p->sums.memory : &joined.memory);
    if (status == ISORAND_OK)
        p->sums = joined;
    return status;
}

isorand_status isorand_partial_merge(isorand_partial *partial, const isorand_partial *other)
{
    if (!partial || !other)
        return fail(ISORAND_EINVAL, "isorand_partial_merge was given NULL");
    TRY(check_options_agree(&partial->settings, &other->settings));
    return other->sums.shape.column_count > 0 ? isorand_add_sums(partial, &other->sums) : ISORAND_OK;
}
