/* Fits a formula to a table. */
#include <string.h>
#include <strings.h>

#include "formula.h"
#include "platform/float_mode.h"

/* The fewest letters to add, drop or change, whatever their case, among the first 64 of each. */
static size_t distance_between(const char *a, const char *b)
{
    const size_t length = strnlen(b, 64);
    size_t row[65];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < 64 && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < length; j++) {
            const size_t changed = diagonal + (strncasecmp(a + i, b + j, 1) != 0);
            diagonal = row[j + 1];
            row[j + 1] = isorand_min(changed, isorand_min(row[j], row[j + 1]) + 1);
        }
    }
    return row[length];
}

/* The name itself, or else the only one that differs in letter case alone. */
static isorand_status find_name(const formula *f, const node *n, const char *const *names, uint32_t count,
                                uint32_t *place)
{
    uint32_t same = 0, alike = 0, nearest = 0;
    for (uint32_t j = 0; j < count; j++) {
        const bool is_same = strcmp(n->name, names[j]) == 0, is_alike = strcasecmp(n->name, names[j]) == 0;
        *place = is_same || (is_alike && same == 0) ? j : *place;
        same += is_same;
        alike += is_alike;
    }
    if (same == 1 || alike == 1)
        return ISORAND_OK;
    if (alike > 1 || count == 0)
        return formula_error(f, n->start, count ? "several columns have this name" : "there are no columns");
    for (uint32_t j = 1; j < count; j++)
        nearest = distance_between(n->name, names[j]) < distance_between(n->name, names[nearest]) ? j : nearest;
    return formula_error(f, n->start, "there is no column '%.*s'; the nearest is '%.*s'", shown_length(n->name, 64),
                         n->name, shown_length(names[nearest], 64), names[nearest]);
}

static isorand_status mark_columns(const char *text, arena *memory, const char *const *names, uint32_t count,
                                   uint8_t *is_used)
{
    formula f;
    TRY(isorand_parse_formula(&f, memory, text));
    memset(is_used, 0, count);
    for (node *n = f.nodes; n < f.nodes + f.node_count; n++) {
        if (n->kind == NODE_NAME) {
            TRY(find_name(&f, n, names, count, &n->column));
            is_used[n->column] = 1;
        }
    }
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status formula_columns(const char *text, const char *const *names, uint32_t count,
                                                       uint8_t *is_used)
{
    arena memory = {NULL, NULL, 0};
    const isorand_status status = text && names && is_used
                                      ? mark_columns(text, &memory, names, count, is_used)
                                      : fail(ISORAND_EINVAL, "isorand_formula_columns was given NULL");
    isorand_arena_release(&memory);
    return status;
}

isorand_status isorand_formula_columns(const char *formula_text, const char *const *names, uint32_t count,
                                       uint8_t *is_used)
{
    RETURN_IN_DEFAULT_MODE(formula_columns(formula_text, names, count, is_used));
}

static uint32_t groups_of(const isorand_table *t)
{
    uint32_t groups = 1;
    for (uint64_t row = 0; t->group && row < t->rows; row++)
        groups = (uint32_t)isorand_max(groups, isorand_min(t->group[row], MAX_GROUPS - 1) + 1);
    return groups;
}

static isorand_status bind_names(formula *f, const isorand_table *t, uint32_t groups)
{
    static const char *const samples[] = {"x", "y", "z"};
    const node *first = NULL;
    for (node *n = f->nodes; n < f->nodes + f->node_count; n++) {
        n->group = ANY_GROUP;
        if (n->kind != NODE_NAME)
            continue;
        if (f->names_groups)
            TRY(find_name(f, n, t->group_names, groups, &n->group));
        else if (!(t->flags & ISORAND_EACH))
            TRY(find_name(f, n, t->column_names ? t->column_names : samples,
                          t->column_names ? t->column_count : (uint32_t)isorand_min(t->column_count, 3), &n->column));
        else if (first)
            return formula_error(f, n->start,
                                 "for a result for each column, a formula has one name, which stands for each in turn");
        first = n;
    }
    return ISORAND_OK;
}

/* Where names are of groups, each reduction is of the one group that its rows are from. */
static isorand_status bind_groups(formula *f)
{
    for (node *n = f->nodes; n < f->nodes + f->node_count; n++) {
        if (n->kind <= NODE_NAME || (n->scope == SCOPE_REPLICATE && n->kind < NODE_SUM))
            continue;
        const uint32_t left = f->nodes[n->left].group, right = f->nodes[n->right].group;
        n->group = left < right ? left : right;
        if (left != right && left != ANY_GROUP && right != ANY_GROUP)
            return formula_error(f, n->start,
                                 "this needs the samples' rows in pairs, and they are independent; pair them");
        if (n->group == ANY_GROUP)
            return formula_error(f, n->start, "with several samples, a reduction must name the one that it is of");
    }
    return ISORAND_OK;
}

static uint32_t variable_of(formula *f, uint32_t number)
{
    node *n = &f->nodes[number];
    if (!n->variable) {
        f->variables[f->variable_count++] = number;
        n->variable = f->variable_count;
    }
    return n->variable - 1;
}

static uint32_t term_of(formula *f, uint32_t a, uint32_t b)
{
    const term wanted = {a < b ? a : b, a < b ? b : a};
    uint32_t j = 0;
    while (j < f->term_count && (f->terms[j].a != wanted.a || f->terms[j].b != wanted.b))
        j++;
    f->terms[j] = wanted;
    f->term_count += j == f->term_count;
    return j;
}

static void list_terms(formula *f)
{
    uint32_t quantiles = 0;
    for (node *n = f->nodes; n < f->nodes + f->node_count; n++) {
        if (n->scope == SCOPE_REPLICATE)
            f->steps[f->step_count++] = (uint32_t)(n - f->nodes);
        if (n->kind < NODE_SUM)
            continue;
        const uint32_t a = variable_of(f, n->left), b = variable_of(f, n->right);
        n->terms.a = n->kind == NODE_QUANTILE ? quantiles++ : term_of(f, a, NO_VARIABLE);
        if (n->kind < NODE_VAR || n->kind == NODE_QUANTILE)
            continue;
        n->terms.b = term_of(f, b, NO_VARIABLE);
        n->terms.ab = term_of(f, a, b);
        n->terms.aa = n->kind == NODE_CORR ? term_of(f, a, a) : 0;
        n->terms.bb = n->kind == NODE_CORR ? term_of(f, b, b) : 0;
    }
}

/* Bit c is set if the node's rows depend on column c, of two. */
static unsigned columns_behind(const formula *f, uint32_t number)
{
    uint8_t behind[MAX_NODES] = {0};
    for (size_t j = 0; j <= number; j++) {
        const node *n = &f->nodes[j];
        behind[j] = n->kind == NODE_NUMBER ? 0
                    : n->kind == NODE_NAME ? (n->column ? 2 : 1)
                                           : behind[n->left] | behind[n->right];
    }
    return behind[number];
}

/* Pairings multiply two variables on the device, so the terms must be just the moments of one from each column. */
static isorand_status list_paired_terms(formula *f)
{
    uint32_t sides[2] = {MAX_NODES, MAX_NODES};
    for (const node *n = f->nodes; n < f->nodes + f->node_count; n++) {
        for (int j = 0; n->kind >= NODE_SUM && j < 2; j++) {
            const uint32_t operand = j ? n->right : n->left, side = columns_behind(f, operand) - 1;
            if (n->kind == NODE_QUANTILE || side > 1 || (sides[side] != MAX_NODES && sides[side] != operand))
                return formula_error(f, n->start,
                                     "a test of pairings takes the moments of one expression of each column, "
                                     "as in corr(log(x), y) or cov(x, y) / var(x)");
            sides[side] = operand;
        }
    }
    if (sides[0] == MAX_NODES || sides[1] == MAX_NODES)
        return formula_error(f, 0, "a test of pairings needs both columns");
    for (uint32_t side = 0; side < 2; side++)
        term_of(f, variable_of(f, sides[side]), NO_VARIABLE);
    for (uint32_t product = 0; product < 3; product++)
        term_of(f, product / 2, (product + 1) / 2);
    return ISORAND_OK;
}

isorand_status isorand_bind_formula(formula *f, arena *memory, const isorand_table *table, const settings *s)
{
    const uint32_t groups = s->groups_of_whole ? s->groups_of_whole : groups_of(table);
    f->names_groups = table->group && table->group_names && !table->column_names;
    if (!f->names_groups && groups > 2)
        return fail(ISORAND_EINVAL, "a formula compares two groups, and the data has %u; select the groups wanted",
                    groups);
    if (s->given.contrast && (f->names_groups || groups != 2))
        return fail(ISORAND_EINVAL, "%s compares a formula's values in two groups, so it needs a column of groups",
                    s->given.contrast);
    TRY(bind_names(f, table, groups));
    if (f->names_groups)
        TRY(bind_groups(f));
    ARENA_ALLOC(memory, f->variables, f->node_count);
    ARENA_ALLOC(memory, f->steps, f->node_count);
    ARENA_ALLOC(memory, f->terms, 5 * (size_t)f->node_count);
    if (s->scheme->fixes_first_column)
        TRY(list_paired_terms(f));
    list_terms(f);
    return ISORAND_OK;
}
