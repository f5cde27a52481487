/* A formula as a statistic. Each reduction is exact until it is rounded, and the arithmetic around them is in doubles.
 */
#include "core/stats/formula/formula.h"

static const formula *formula_of(const column_set *set)
{
    return set->draws->settings->formula;
}

static isorand_status declare(column_set *set, arena *memory)
{
    const formula *f = formula_of(set);
    TRY(isorand_evaluate_rows(f, set, memory));
    set->terms = f->terms;
    set->term_count = f->term_count;
    set->degree = set->row_factors = 1;
    for (const node *n = f->nodes; n < f->nodes + f->node_count; n++) {
        if (n->kind == NODE_QUANTILE)
            TRY(isorand_declare_quantile(set, memory, f->nodes[n->left].variable - 1, n->number));
        else if (n->kind >= NODE_VAR || scheme_of(set)->fixes_first_column)
            set->degree = set->row_factors = 2;
    }
    return ISORAND_OK;
}

/* Rounded once, up to some three billion rows. */
ISORAND_INLINE double over_pairs_of_rows(size_t w, const uint64_t *a, uint64_t rows, int exponent)
{
    uint64_t pairs[2];
    wide_set(2, pairs, (uint128)rows * (rows - 1));
    if (pairs[1] == 0 && pairs[0] <= INT64_MAX)
        return wide_quotient(w, a, pairs[0], exponent);
    const far_double top = wide_round(w, a), bottom = wide_round(2, pairs);
    return far_value(top.fraction / bottom.fraction, top.exponent - bottom.exponent + exponent);
}

ISORAND_INLINE double reduce_sums(size_t w, const totals *t, const node *n, size_t group)
{
    const uint64_t rows = t->rows[group], *a = sum_of(w, t, group, n->terms.a), *b = sum_of(w, t, group, n->terms.b);
    const int exponent = t->encoding->exponents[t->set->terms[n->terms.a].a];
    uint64_t ab[MAX_WIDTH], aa[MAX_WIDTH], bb[MAX_WIDTH];
    if (n->kind == NODE_SUM || n->kind == NODE_MEAN)
        return n->kind == NODE_MEAN && rows == 0 ? (double)NAN
                                                 : wide_quotient(w, a, n->kind == NODE_SUM ? 1 : rows, exponent);
    if (rows < 2)
        return (double)NAN;
    centred_sum(w, ab, sum_of(w, t, group, n->terms.ab), a, b, rows);
    if (n->kind != NODE_CORR) {
        const double covariance =
            over_pairs_of_rows(w, ab, rows, exponent + t->encoding->exponents[t->set->terms[n->terms.b].a]);
        return n->kind == NODE_STD ? sqrt(covariance) : covariance;
    }
    centred_sum(w, aa, sum_of(w, t, group, n->terms.aa), a, a, rows);
    centred_sum(w, bb, sum_of(w, t, group, n->terms.bb), b, b, rows);
    return far_correlation(wide_round(w, ab), wide_round(w, aa), wide_round(w, bb));
}

static double operand_of(const formula *f, uint32_t number, const double *found)
{
    return f->nodes[number].kind == NODE_NUMBER ? f->nodes[number].number : found[number];
}

static double evaluate(const totals *t, size_t group)
{
    const formula *f = formula_of(t->set);
    double found[MAX_NODES], value = 0;
    for (const uint32_t *step = f->steps; step < f->steps + f->step_count; step++) {
        const node *n = &f->nodes[*step];
        const size_t own = n->group == ANY_GROUP ? group : n->group;
        found[*step] =
            n->kind < NODE_SUM         ? apply(n->kind, operand_of(f, n->left, found), operand_of(f, n->right, found))
            : n->kind == NODE_QUANTILE ? isorand_bracket_value(t->brackets[n->terms.a * frame_of(t->set)->groups + own])
                                       : BY_WIDTH(t->encoding->width, reduce_sums, t, n, own);
        value = *step == f->root ? found[*step] : value;
    }
    return value;
}

/* Swapped columns are stacked as a second group, which holds only what the first does not. */
static bool compares_groups(const column_set *set)
{
    return frame_of(set)->groups == 2 && frame_of(set)->copies == 1 && !formula_of(set)->names_groups;
}

static dual contrast(const column_set *set, dual first, dual second)
{
    const unsigned how = set->draws->settings->contrast;
    return how == CONTRAST_DIFFERENCE ? dual_subtract(first, second)
           : how == CONTRAST_RATIO    ? dual_divide(first, second)
                                      : dual_subtract(dual_divide(first, second), dual_constant(1));
}

static void values(const totals *t, const fraction *exact, double *value)
{
    (void)exact;
    *value = evaluate(t, 0);
    if (compares_groups(t->set))
        *value = contrast(t->set, dual_constant(*value), dual_constant(evaluate(t, 1))).value;
}

/* A group of one row has no pairs of rows, and so its variance comes out as NaN. */
static void estimate_reduction(const estimated_totals *t, const node *n, size_t group, double *found)
{
    if (n->kind == NODE_SUM || n->kind == NODE_MEAN)
        isorand_estimate_quotients(t, group, n->terms.a, n->kind == NODE_SUM ? 1 : group_size(t, group), found);
    else if (n->kind == NODE_CORR)
        isorand_estimate_correlations(t, group, n->terms, found);
    else
        isorand_estimate_centred(t, group, n->terms, pairs_in_group(t, group), found);
    for (size_t i = 0; n->kind == NODE_STD && i < t->count; i++)
        found[i] = sqrt(found[i]);
}

/* A reduction that is left as NaN makes NaN of all that depends on it. A long formula is left whole. */
static void estimate_group(const estimated_totals *t, size_t group, double *results)
{
    enum { MOST_NODES = 64 };
    const formula *f = formula_of(t->set);
    double found[MOST_NODES][ISORAND_ESTIMATED];
    for (size_t i = 0; f->root >= MOST_NODES && i < t->count; i++)
        results[i] = (double)NAN;
    for (size_t j = 0; f->root < MOST_NODES && j <= f->root; j++) {
        const node *n = &f->nodes[j];
        double *own = j == f->root ? results : found[j];
        for (size_t i = 0; n->kind == NODE_NUMBER && i < t->count; i++)
            own[i] = n->number;
        if (n->scope == SCOPE_REPLICATE && n->kind < NODE_SUM)
            isorand_apply_to_run(n->kind, found[n->left], found[n->right], t->count, own);
        else if (n->scope == SCOPE_REPLICATE)
            estimate_reduction(t, n, n->group == ANY_GROUP ? group : n->group, own);
    }
}

static void estimate(const estimated_totals *t, double *results)
{
    double second[ISORAND_ESTIMATED];
    estimate_group(t, 0, results);
    if (!compares_groups(t->set))
        return;
    estimate_group(t, 1, second);
    for (size_t i = 0; i < t->count; i++)
        results[i] = contrast(t->set, dual_constant(results[i]), dual_constant(second[i])).value;
}

static dual apply_smoothly(node_kind kind, dual a, dual b)
{
    const double value = apply(kind, a.value, b.value);
    if (a.slope == 0 && b.slope == 0)
        return dual_constant(value);
    switch (kind) {
    case NODE_NEGATE: return (dual){value, -a.slope};
    case NODE_ABS: return (dual){value, a.value < 0 ? -a.slope : a.slope};
    case NODE_SQRT: return dual_sqrt(a);
    case NODE_LOG: return (dual){value, a.slope / a.value};
    case NODE_EXP: return (dual){value, a.slope * value};
    case NODE_ADD: return dual_add(a, b);
    case NODE_SUBTRACT: return dual_subtract(a, b);
    case NODE_MULTIPLY: return dual_multiply(a, b);
    case NODE_DIVIDE: return dual_divide(a, b);
    case NODE_POWER:
        return (dual){value, a.slope * b.value * isorand_pow(a.value, b.value - 1) +
                                 (b.slope == 0 ? 0 : b.slope * value * isorand_log(a.value))};
    default: return dual_constant(value);
    }
}

static dual reduce_smoothly(const smooth_totals *t, const node *n, size_t group)
{
    const node *nodes = formula_of(t->set)->nodes;
    const uint32_t a = nodes[n->left].variable - 1, b = nodes[n->right].variable - 1;
    switch (n->kind) {
    case NODE_SUM: return dual_multiply(t->rows[group], isorand_smooth_mean(t, group, a));
    case NODE_MEAN: return isorand_smooth_mean(t, group, a);
    case NODE_STD: return dual_sqrt(isorand_smooth_covariance(t, group, a, a));
    case NODE_CORR: return isorand_smooth_correlation(t, group, a, b);
    default: return isorand_smooth_covariance(t, group, a, b);
    }
}

static dual evaluate_smoothly(const smooth_totals *t, size_t group)
{
    const formula *f = formula_of(t->set);
    dual found[MAX_NODES];
    for (size_t j = 0; j <= f->root; j++) {
        const node *n = &f->nodes[j];
        found[j] = n->scope != SCOPE_REPLICATE ? dual_constant(n->number)
                   : n->kind < NODE_SUM        ? apply_smoothly(n->kind, found[n->left], found[n->right])
                                               : reduce_smoothly(t, n, n->group == ANY_GROUP ? group : n->group);
    }
    return found[f->root];
}

static dual smooth(const smooth_totals *t)
{
    const dual first = evaluate_smoothly(t, 0);
    return compares_groups(t->set) ? contrast(t->set, first, evaluate_smoothly(t, 1)) : first;
}

static bool divides(const settings *s)
{
    const formula *f = s->formula;
    for (const node *n = f->nodes; n < f->nodes + f->node_count; n++)
        if (n->kind == NODE_DIVIDE && f->nodes[n->right].scope == SCOPE_REPLICATE)
            return true;
    return s->contrast != CONTRAST_DIFFERENCE;
}

const statistic_def isorand_statistic_formula = {
    .name = "a formula",
    .about = "such as sum(clicks) / sum(views)",
    .roles = FOR_BOOTSTRAP | FOR_INDEPENDENT | FOR_SAMPLES | FOR_PAIRINGS,
    .tables = ISORAND_ONE_SAMPLE | ISORAND_TWO_GROUPS | ISORAND_MANY_GROUPS | ISORAND_PAIRED,
    .most_paired = MAX_NODES,
    .takes_whole_rows = true,
    .declare = declare,
    .values = values,
    .smooth = smooth,
    .divides = divides,
    .estimate = estimate,
};
