/* Evaluates what stands inside a formula's reductions, once for each row. */
#include <string.h>

#include "formula.h"

enum { RUN = 128 };
typedef double run_values[RUN];

void isorand_apply_to_run(node_kind kind, const double *a, const double *b, size_t count, double *restrict out)
{
    switch (kind) { /* so that each loop has one operation, and vectorises */
#define AS_LOOP(name)                                                                                                  \
    case NODE_##name:                                                                                                  \
        for (size_t i = 0; i < count; i++)                                                                             \
            out[i] = apply(NODE_##name, a[i], b[i]);                                                                   \
        break;
        FORMULA_ARITHMETIC(AS_LOOP)
    default: break;
    }
}

typedef struct {
    const formula *f;
    const column_set *set;
    const double *const *columns;
    run_values *space; /* for each node */
    double **derived;  /* for each variable; NULL if it is a column as it stands */
} evaluation;

static isorand_status check_finite(const evaluation *e, const node *n, size_t first, size_t count, const double *values)
{
    const frame *f = frame_of(e->set);
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i]))
            continue;
        const size_t place = (first + i) % (f->rows / f->copies);
        return formula_error(
            e->f, n->start,
            "%.*s is %s in row %zu%s, as after a division by zero or the log of a value that is not positive",
            shown_length(e->f->text + n->start, isorand_min(n->end - n->start, 64)), e->f->text + n->start,
            isnan(values[i]) ? "undefined" : "infinite", (f->order ? f->order[place] : place) + 1,
            first + i > place ? " once its values are swapped" : "");
    }
    return ISORAND_OK;
}

/* A column of f32 holds 0.1 as the nearest f32, and a comparison with the number 0.1 means that one. */
static void compare_singles(const node *n, const node *nodes, const double *a, const double *b, size_t count,
                            double *out)
{
    const node *left = &nodes[n->left], *right = &nodes[n->right];
    if (left->kind > NODE_NAME || right->kind > NODE_NAME || left->kind == right->kind)
        return;
    for (size_t i = 0; i < count; i++)
        if (left->kind == NODE_NAME ? a[i] == (double)(float)b[i] : (double)(float)a[i] == b[i])
            out[i] = apply(n->kind, 0, 0);
}

/* In a bootstrap, a group's rows never reach a reduction of another group, so they stay 0 there. */
static isorand_status evaluate_run(const evaluation *e, uint32_t group, size_t first, size_t count)
{
    const double *values[MAX_NODES];
    for (size_t j = 0; j < e->f->node_count; j++) {
        const node *n = &e->f->nodes[j];
        values[j] = n->kind == NODE_NAME ? e->columns[n->column] + first : e->space[j];
        if (n->scope == SCOPE_REPLICATE || (n->group != ANY_GROUP && n->group != group && !scheme_of(e->set)->is_test))
            continue;
        if (n->kind > NODE_NAME)
            isorand_apply_to_run(n->kind, values[n->left], values[n->right], count, e->space[j]);
        if (n->kind >= NODE_LESS && e->set->draws->settings->is_from_f32)
            compare_singles(n, e->f->nodes, values[n->left], values[n->right], count, e->space[j]);
        if (n->variable && e->derived[n->variable - 1]) {
            TRY(check_finite(e, n, first, count, values[j]));
            memcpy(e->derived[n->variable - 1] + first, values[j], count * sizeof **values);
        }
    }
    return ISORAND_OK;
}

static isorand_status evaluate_all(evaluation *e, arena *scratch)
{
    const frame *f = frame_of(e->set);
    ARENA_ALLOC(scratch, e->space, e->f->node_count);
    for (size_t j = 0; j < e->f->node_count; j++)
        for (size_t i = 0; e->f->nodes[j].kind == NODE_NUMBER && i < RUN; i++)
            e->space[j][i] = e->f->nodes[j].number;
    for (uint32_t group = 0, row = 0; group < f->groups; group++)
        for (uint32_t count, end = first_row_of(f, f->group_ends[group]); row < end; row += count)
            TRY(evaluate_run(e, group, row, count = (uint32_t)isorand_min(end - row, RUN)));
    return ISORAND_OK;
}

isorand_status isorand_evaluate_rows(const formula *f, column_set *set, arena *memory)
{
    evaluation e = {f, set, set->x, NULL, NULL};
    bool derives = false;
    ARENA_ALLOC(memory, e.derived, f->variable_count);
    ARENA_ALLOC(memory, set->x, f->variable_count);
    set->variable_count = f->variable_count;
    for (size_t v = 0; v < f->variable_count; v++) {
        const node *n = &f->nodes[f->variables[v]];
        if (n->kind != NODE_NAME)
            ARENA_ALLOC(memory, e.derived[v], frame_of(set)->rows);
        set->x[v] = e.derived[v] ? e.derived[v] : e.columns[n->column];
        derives |= e.derived[v] != NULL;
    }
    arena scratch = {NULL, NULL, 0};
    const isorand_status status = derives ? evaluate_all(&e, &scratch) : ISORAND_OK;
    isorand_arena_release(&scratch);
    return status;
}
