#include "window.h"

#include <stdlib.h>
#include <string.h>

/* An option that the row lacks is refused even at its default value. */
static void refuse_foreign_options(const window_text *t, const isorand_row *row)
{
    const bool bounded = row->op == ISORAND_UNIFORM || row->op == ISORAND_INTEGER, indices = has_replicates(row->op);
    const struct {
        const char *given, *name;
        bool allowed;
        const char *advice;
    } rules[] = {
        {t->substream, "--substream", row->options & ISORAND_HAS_SUBSTREAM,
         "v1, xoshiro-substream and curand-device have it"},
        {t->position, "--position", row->options & ISORAND_HAS_POSITION,
         "that is for a stateful library's generator, and --offset selects a window"},
        {t->card, "--card", row->options & ISORAND_HAS_CARD, "only torch-cuda depends on the card"},
        {t->low, "--low", bounded, "uniform and integer have it"},
        {t->high, "--high", bounded, "uniform and integer have it"},
        {t->mean, "--mean", row->op == ISORAND_NORMAL, "normal has it"},
        {t->std, "--std", row->op == ISORAND_NORMAL, "normal has it"},
        {t->p, "--p", row->op == ISORAND_BERNOULLI, "bernoulli has it"},
        {t->start, "--start", row->op == ISORAND_BROWNIAN, "brownian has it"},
        {t->end, "--end", row->op == ISORAND_BROWNIAN, "brownian has it"},
        {t->whole, "--whole", !indices, "its windows are whole replicates, chosen by --replicate and --replicates"},
        {t->replicate, "--replicate", indices, "bootstrap and permutation have it, and --offset selects a window"},
        {t->replicates, "--replicates", indices, "bootstrap and permutation have it"},
        {t->offset, "--offset", !indices, "its windows are whole replicates, chosen by --replicate and --replicates"},
        {t->total, "--total", !indices, "-n is its sample size"},
    };
    for (size_t j = 0; j < LENGTH(rules); j++)
        if (rules[j].given && !rules[j].allowed)
            die(EXIT_USAGE, "%s %s has no %s (given as '%s'); %s", isorand_profile_name(row->profile),
                isorand_op_name(row->op), rules[j].name, rules[j].given, rules[j].advice);
}

static uint64_t unsigned_or(const char *option, const char *text, uint64_t absent)
{
    return text ? parse_unsigned(option, text) : absent;
}

static double real_or(const char *option, const char *text, double absent)
{
    return text ? parse_real(option, text) : absent;
}

static void read_parameters(const window_text *t, const isorand_row *row, isorand_array *a)
{
    if (a->op == ISORAND_UNIFORM) {
        a->uniform.low = real_or("--low", t->low, a->uniform.low);
        a->uniform.high = real_or("--high", t->high, a->uniform.high);
    } else if (a->op == ISORAND_NORMAL) {
        a->normal.mean = real_or("--mean", t->mean, a->normal.mean);
        a->normal.std = real_or("--std", t->std, a->normal.std);
    } else if (a->op == ISORAND_BERNOULLI) {
        a->bernoulli.p = real_or("--p", t->p, 0.5);
    } else if (a->op == ISORAND_BROWNIAN) {
        if (!t->start || !t->end)
            die(EXIT_USAGE, "brownian needs --start and --end, the two times");
        a->brownian.start = parse_real("--start", t->start);
        a->brownian.end = parse_real("--end", t->end);
    } else if (a->op == ISORAND_INTEGER) {
        if (!t->high)
            die(EXIT_USAGE, "integer needs --high, the bound that its values stay below");
        a->integer.low = t->low ? parse_signed("--low", t->low) : 0;
        a->integer.high = parse_signed("--high", t->high);
    }
    /* The library would take these zeros for parameters left out. */
    if (!(row->options & (ISORAND_HAS_HIGH | ISORAND_HAS_MEAN_STD)) &&
        ((t->high && a->uniform.high == 0) || (t->std && a->normal.std == 0)))
        die(EXIT_USAGE, "%s %s has no --%s 0; leave it out, or use v1", isorand_profile_name(a->profile),
            isorand_op_name(a->op), t->high ? "high" : "std");
}

/* Reads numbers between commas, and returns how many. */
static size_t read_axes(const char *option, const char *text, uint64_t axes[MAX_RANK])
{
    char copy[1024], *rest = copy, name[32];
    const bool fits = snprintf(copy, sizeof copy, "%s", text) < (int)sizeof copy;
    size_t rank = 0;
    snprintf(name, sizeof name, "an axis of %s", option);
    for (char *item; (item = strsep(&rest, ","));) {
        if (!fits || rank == MAX_RANK)
            die(EXIT_USAGE, "%s '%.40s...' is too long; a shape has at most %d axes", option, text, MAX_RANK);
        axes[rank++] = parse_unsigned(name, item + strspn(item, " "));
    }
    return rank;
}

static void read_shape(const window_text *t, window *w)
{
    if (!t->n == !t->shape)
        die(EXIT_USAGE, "give the size once, as -n N or as --shape A,B,...");
    if (t->n)
        w->shape[w->rank++] = parse_unsigned("-n", t->n + strspn(t->n, " "));
    else
        w->rank = read_axes("--shape", t->shape, w->shape);
    uint64_t product = 1;
    w->count = 1;
    for (size_t axis = 0; axis < w->rank; axis++) {
        if (w->shape[axis] > 0 && __builtin_mul_overflow(product, w->shape[axis], &product))
            die(EXIT_USAGE, "--shape %s has 2^64 elements or more; make it in smaller windows", t->shape);
        w->count *= w->shape[axis];
    }
}

static const isorand_region *read_region(const window_text *t, const window *w)
{
    static isorand_region region;
    if (!t->whole)
        die(EXIT_USAGE, "--corner needs --whole, the shape of the array that the block is cut from");
    if (t->offset || t->total)
        die(EXIT_USAGE, "give --whole and --corner for a block, or --offset and --total for a window, not both");
    region = (isorand_region){.rank = w->rank};
    memcpy(region.shape, w->shape, sizeof region.shape);
    if (read_axes("--whole", t->whole, region.whole) != w->rank ||
        (t->corner && read_axes("--corner", t->corner, region.corner) != w->rank))
        die(EXIT_USAGE, "--whole and --corner must have as many axes as the block's shape, which has %zu", w->rank);
    return &region;
}

static void read_replicates(const window_text *t, window *w)
{
    const uint64_t n = w->count, first = unsigned_or("--replicate", t->replicate, 0);
    const uint64_t count = unsigned_or("--replicates", t->replicates, 1);
    isorand_row row;
    if (w->rank > 1)
        die(EXIT_USAGE, "%s has no --shape %s; give the sample size as -n and the rows as --replicates", t->op,
            t->shape);
    w->array.sample_size = n;
    require(isorand_validate(&w->array, 0, 0));
    require(isorand_row_of(&w->array, &row));
    const uint64_t last = n > 0 ? row.last_index / n : row.last_index;
    if (first > last || count > last - first + 1)
        die(EXIT_USAGE,
            "--replicate %" PRIu64 " with --replicates %" PRIu64
            " passes the last replicate of %s %s at this size, which is %" PRIu64 "%s",
            first, count, isorand_profile_name(row.profile), t->op, last,
            last ? "" : "; give each one a seed or substream of its own, or use v1");
    w->first = first * n;
    w->count = count * n;
    if (t->replicates) {
        w->shape[0] = count;
        w->shape[w->rank++] = n;
    }
}

isorand_array read_row(const window_text *t)
{
    isorand_array a = {.profile = ISORAND_V1};
    require(isorand_parse_op(t->op, &a.op));
    if (t->profile)
        require(isorand_parse_profile(t->profile, &a.profile));
    if (t->dtype)
        require(isorand_parse_dtype(t->dtype, &a.dtype));
    require(isorand_set_defaults(&a));
    return a;
}

window read_window(const window_text *t)
{
    window w = {.array = read_row(t)};
    isorand_array *a = &w.array;
    isorand_row row;
    require(isorand_row_of(a, &row));
    refuse_foreign_options(t, &row);
    if (!t->seed)
        die(EXIT_USAGE, "--seed is missing; give any whole number, such as --seed 42");
    a->seed = parse_seed(t->seed);
    a->substream = unsigned_or("--substream", t->substream, 0);
    a->position = unsigned_or("--position", t->position, 0);
    a->total = unsigned_or("--total", t->total, 0);
    a->flags = (t->via_f32 ? ISORAND_VIA_F32 : 0u) | (t->p_f64 ? ISORAND_P_F64 : 0u) |
               (t->is_stored ? ISORAND_ANY_SPREAD : 0u);
    if (t->card)
        require(isorand_card_threads(t->card, &a->card));
    read_parameters(t, &row, a);
    read_shape(t, &w);
    w.first = unsigned_or("--offset", t->offset, 0);
    if (t->whole || t->corner)
        a->region = read_region(t, &w);
    if (has_replicates(a->op))
        read_replicates(t, &w);
    if (t->total && a->total == 0 && (w.first > 0 || w.count > 0))
        die(EXIT_USAGE, "%" PRIu64 " elements from index %" PRIu64 " do not fit in a total of 0", w.count, w.first);
    require(isorand_validate(a, w.first, w.count));
    if (row.options & ISORAND_NEEDS_TOTAL && a->total == 0 && !a->region)
        a->total = w.count;
    return w;
}

json_t *window_options(const window *w)
{
    char text[ISORAND_DESCRIPTION_BYTES], *rest = text;
    isorand_describe(&w->array, w->first, w->count, text);
    json_t *options = must_have(json_pack("{ss}", "op", strsep(&rest, " ")));
    for (char *value; (value = strsep(&rest, " "));) {
        const char *name = strsep(&value, "=") + strlen("--");
        json_put(options, name, json_string(value ? value : "true"));
    }
    return options;
}
