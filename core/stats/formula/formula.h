/* A statistic written as text, such as sum(clicks) / sum(views). docs/formulas.md gives the language. */
#ifndef ISORAND_CORE_STATS_FORMULA_H
#define ISORAND_CORE_STATS_FORMULA_H

#include "core/stats/elementary.h"
#include "core/stats/statistic.h"

enum { MAX_FORMULA_BYTES = 4096, MAX_NESTING = 64, MAX_NODES = 512, MAX_REDUCTIONS = 64 };

// clang-format off
#define FORMULA_ARITHMETIC(OP)                                \
    OP(NEGATE) OP(ABS) OP(SQRT) OP(LOG) OP(EXP)               \
    OP(ADD) OP(SUBTRACT) OP(MULTIPLY) OP(DIVIDE) OP(POWER)    \
    OP(LESS) OP(AT_MOST) OP(GREATER) OP(AT_LEAST) OP(EQUAL) OP(UNEQUAL)
// clang-format on

typedef enum {
    NODE_NUMBER,
    NODE_NAME,
#define AS_KIND(name) NODE_##name,
    FORMULA_ARITHMETIC(AS_KIND)
#undef AS_KIND
    /* The reductions. The median, the least and the greatest are quantiles. */
    NODE_SUM,
    NODE_MEAN,
    NODE_VAR,
    NODE_STD,
    NODE_COV,
    NODE_CORR,
    NODE_QUANTILE
} node_kind;

/* A node has one value, or one for each row, or one for each replicate. */
typedef enum { SCOPE_CONSTANT, SCOPE_ROW, SCOPE_REPLICATE } node_scope;

enum { ANY_GROUP = UINT32_MAX };

typedef struct {
    node_kind kind;
    node_scope scope;
    uint32_t left, right; /* earlier nodes; the same one twice where there is one operand */
    double number;        /* a number's value, or a quantile's level */
    const char *name;     /* a name's */
    uint32_t start, end;  /* its first appearance in the text */
    /* Found when the formula meets a table. */
    uint32_t column, group; /* a name's column; and the group that a node's rows are from, if names are of groups */
    uint32_t variable;      /* 1 + the variable that it is, if it is reduced */
    moment_terms terms;     /* a reduction's; for a quantile, `a` is its number among the quantiles */
} node;

/* Operands come before their uses, equal subexpressions are one node, and constants are folded. */
typedef struct formula {
    const char *text;
    node *nodes;
    uint32_t node_count, root;
    /* Found when it meets a table. */
    bool names_groups;
    uint32_t *variables, variable_count; /* the nodes that are reduced */
    term *terms;
    uint32_t term_count;
    uint32_t *steps, step_count; /* the nodes that a replicate evaluates */
} formula;

extern const statistic_def isorand_statistic_formula;

/* parse.c */
isorand_status isorand_parse_formula(formula *f, arena *memory, const char *text);
/* Fails with the place in the text, and what stands there. */
#define formula_error(...) (isorand_set_formula_error(__VA_ARGS__), ISORAND_EINVAL)
void isorand_set_formula_error(const formula *f, uint32_t at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* bind.c: finds the names among the table's, and lists the variables and terms. */
isorand_status isorand_bind_formula(formula *f, arena *memory, const isorand_table *table, const settings *s);

/* rows.c: makes the set's variables the formula's. */
isorand_status isorand_evaluate_rows(const formula *f, column_set *set, arena *memory);
/* `apply`, to `count` pairs of operands. */
void isorand_apply_to_run(node_kind kind, const double *a, const double *b, size_t count, double *restrict out);

ISORAND_INLINE double apply(node_kind kind, double a, double b)
{
    const double one = isnan(a) || isnan(b) ? (double)NAN : 1; /* a comparison with NaN is undefined */
    switch (kind) {
    case NODE_NEGATE: return -a;
    case NODE_ABS: return fabs(a);
    case NODE_SQRT: return sqrt(a);
    case NODE_LOG: return isorand_log(a);
    case NODE_EXP: return isorand_exp(a);
    case NODE_ADD: return a + b;
    case NODE_SUBTRACT: return a - b;
    case NODE_MULTIPLY: return a * b;
    case NODE_DIVIDE: return a / b;
    case NODE_POWER: return isorand_pow(a, b);
    case NODE_LESS: return one * (a < b);
    case NODE_AT_MOST: return one * (a <= b);
    case NODE_GREATER: return one * (a > b);
    case NODE_AT_LEAST: return one * (a >= b);
    case NODE_EQUAL: return one * (a == b);
    default: return one * (a != b);
    }
}

#endif
