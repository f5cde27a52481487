/* A recursive-descent parser, with Python's precedence:
 *
 *   comparison = sum [("<" | "<=" | ">" | ">=" | "==" | "!=") sum]
 *   sum        = product {("+" | "-") product}
 *   product    = signed {("*" | "/") signed}
 *   signed     = ("+" | "-") signed | atom ["**" signed]
 *   atom       = number | name | "`" any text "`" | function "(" comparison {"," comparison} ")" | "(" comparison ")"
 */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/profile.h"
#include "formula.h"

typedef struct {
    formula *f;
    arena *memory;
    uint32_t at, depth, reductions;
} parser;

typedef struct {
    const char *spelling;
    node_kind kind;
} operator_def;

static const struct function {
    const char *name;
    node_kind kind;
    unsigned operands;
    double level;
} functions[] = {
    {"sum", NODE_SUM, 1, 0},           {"mean", NODE_MEAN, 1, 0},         {"var", NODE_VAR, 1, 0},
    {"std", NODE_STD, 1, 0},           {"cov", NODE_COV, 2, 0},           {"corr", NODE_CORR, 2, 0},
    {"median", NODE_QUANTILE, 1, 0.5}, {"quantile", NODE_QUANTILE, 2, 0}, {"min", NODE_QUANTILE, 1, 0},
    {"max", NODE_QUANTILE, 1, 1},      {"abs", NODE_ABS, 1, 0},           {"sqrt", NODE_SQRT, 1, 0},
    {"log", NODE_LOG, 1, 0},           {"exp", NODE_EXP, 1, 0},
};

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

void isorand_set_formula_error(const formula *f, uint32_t at, const char *format, ...)
{
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(arguments);
    uint32_t position = 1;
    for (uint32_t j = 0; j < at; j++)
        position += !continues_character(f->text[j]);
    if (!f->text[at])
        isorand_set_error("at the end of the formula, position %u: %s", position, problem);
    else
        isorand_set_error("at position %u of the formula, '%.*s': %s", position, shown_length(f->text + at, 24),
                          f->text + at, problem);
}

static const char *rest_of(parser *p)
{
    p->at += (uint32_t)strspn(p->f->text + p->at, " \t\r\n");
    return p->f->text + p->at;
}

static bool take(parser *p, const char *spelling)
{
    const bool found = strncmp(rest_of(p), spelling, strlen(spelling)) == 0;
    p->at += found ? (uint32_t)strlen(spelling) : 0;
    return found;
}

/* The list ends with a NULL spelling, and has each operator before any that it starts with. */
static bool take_one_of(parser *p, const operator_def *list, node_kind *kind)
{
    while (list->spelling && !take(p, list->spelling))
        list++;
    *kind = list->kind;
    return list->spelling != NULL;
}

static bool is_same(const node *a, const node *b)
{
    return a->kind == b->kind && a->left == b->left && a->right == b->right &&
           isorand_f64_bits(a->number) == isorand_f64_bits(b->number) && (!a->name || strcmp(a->name, b->name) == 0);
}

static isorand_status add_node(parser *p, node n, uint32_t *number)
{
    formula *f = p->f;
    for (*number = 0; *number < f->node_count; ++*number)
        if (is_same(&f->nodes[*number], &n))
            return ISORAND_OK;
    if (f->node_count == MAX_NODES || (n.kind >= NODE_SUM && ++p->reductions > MAX_REDUCTIONS))
        return formula_error(f, n.start, "a formula has at most %d different parts, %d of them reductions", MAX_NODES,
                             MAX_REDUCTIONS);
    n.end = p->at;
    f->nodes[f->node_count++] = n;
    return ISORAND_OK;
}

static isorand_status add_arithmetic(parser *p, node_kind kind, uint32_t start, uint32_t left, uint32_t right,
                                     uint32_t *number)
{
    const node *a = &p->f->nodes[left], *b = &p->f->nodes[right];
    const node_scope scope = a->scope > b->scope ? a->scope : b->scope;
    if (scope == SCOPE_CONSTANT)
        return add_node(p, (node){NODE_NUMBER, .number = apply(kind, a->number, b->number), .start = start}, number);
    if (scope == SCOPE_REPLICATE && (a->scope == SCOPE_ROW || b->scope == SCOPE_ROW))
        return formula_error(p->f, start,
                             "this mixes a column with a reduction; every column must be inside a reduction "
                             "such as mean(), and no reduction inside another");
    return add_node(p, (node){kind, scope, left, right, .start = start}, number);
}

static isorand_status parse_comparison(parser *p, uint32_t *number);

static isorand_status add_reduction(parser *p, const struct function *function, uint32_t start,
                                    const uint32_t *operands, uint32_t *number)
{
    const uint32_t right = function->operands == 2 ? operands[1] : operands[0];
    const node *last = &p->f->nodes[right];
    node n = {function->kind, SCOPE_REPLICATE, operands[0], right, function->level, .start = start};
    if (p->f->nodes[n.left].scope == SCOPE_REPLICATE || last->scope == SCOPE_REPLICATE)
        return formula_error(p->f, start, "a reduction cannot be inside another");
    if (n.kind == NODE_QUANTILE && function->operands == 2) {
        if (last->scope != SCOPE_CONSTANT || !(last->number >= 0 && last->number <= 1))
            return formula_error(p->f, start, "a quantile's level must be a number from 0 to 1");
        n.right = n.left;
        n.number = last->number;
    }
    return add_node(p, n, number);
}

static isorand_status parse_call(parser *p, uint32_t start, size_t length, uint32_t *number)
{
    char known[128] = "";
    const struct function *function = functions;
    while (strlen(function->name) != length || strncasecmp(function->name, p->f->text + start, length) != 0) {
        isorand_list_name(known, sizeof known, function->name);
        if (++function == functions + COUNT_OF(functions))
            return formula_error(p->f, start, "there is no such function; use one of %s", known);
    }
    uint32_t operands[2] = {0, 0};
    for (unsigned j = 0; j < function->operands; j++) {
        TRY(parse_comparison(p, &operands[j]));
        if (!take(p, j + 1 < function->operands ? "," : ")"))
            return formula_error(p->f, p->at, "'%s' is expected; %s takes %s", j + 1 < function->operands ? "," : ")",
                                 function->name, function->operands == 1 ? "one argument" : "two arguments");
    }
    return function->kind < NODE_SUM ? add_arithmetic(p, function->kind, start, operands[0], operands[0], number)
                                     : add_reduction(p, function, start, operands, number);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c & 0x80;
}

/* Between backquotes, two of them stand for one. */
static isorand_status parse_name(parser *p, uint32_t *number)
{
    const uint32_t start = p->at;
    const char *text = p->f->text + start;
    const bool is_quoted = *text == '`';
    size_t length = is_quoted, kept = 0;
    while (is_quoted ? text[length] && (text[length] != '`' || text[length + 1] == '`')
                     : is_letter(text[length]) || is_digit(text[length]) || text[length] == '.')
        length += text[length] == '`' ? 2 : 1;
    if (is_quoted && !text[length])
        return formula_error(p->f, start, "this backquote is never closed");
    p->at += (uint32_t)length + is_quoted;
    if (!is_quoted && take(p, "("))
        return parse_call(p, start, length, number);
    char *name;
    ARENA_ALLOC(p->memory, name, length + 1);
    for (size_t j = is_quoted; j < length; j += text[j] == '`' ? 2 : 1)
        name[kept++] = text[j];
    return add_node(p, (node){NODE_NAME, SCOPE_ROW, .name = name, .start = start}, number);
}

static isorand_status parse_atom(parser *p, uint32_t *number)
{
    const char *text = rest_of(p);
    const uint32_t start = p->at;
    if (is_letter(*text) || *text == '`')
        return parse_name(p, number);
    if (is_digit(*text) || (*text == '.' && is_digit(text[1]))) {
        char *end;
        const double value = isorand_read_real(text, &end);
        p->at += (uint32_t)(end - text);
        if (is_letter(*end) || !isfinite(value))
            return formula_error(p->f, start, "this is no finite number; a name like it goes in `backquotes`");
        return add_node(p, (node){NODE_NUMBER, .number = value, .start = start}, number);
    }
    if (*text == '"' || *text == '\'')
        return formula_error(p->f, start, "a formula holds numbers and no text; a column's name goes in `backquotes`");
    if (!take(p, "("))
        return formula_error(p->f, start, "a number, a column, a function or '(' is expected");
    TRY(parse_comparison(p, number));
    return take(p, ")") ? ISORAND_OK : formula_error(p->f, p->at, "an operator or ')' is expected");
}

static isorand_status parse_signed(parser *p, uint32_t *number)
{
    rest_of(p);
    const uint32_t start = p->at;
    uint32_t exponent;
    if (++p->depth > MAX_NESTING)
        return formula_error(p->f, start, "a formula nests at most %d deep", MAX_NESTING);
    if (take(p, "+")) {
        TRY(parse_signed(p, number));
    } else if (take(p, "-")) {
        TRY(parse_signed(p, number));
        TRY(add_arithmetic(p, NODE_NEGATE, start, *number, *number, number));
    } else {
        TRY(parse_atom(p, number));
        if (*rest_of(p) == '^')
            return formula_error(p->f, p->at, "a power is written **");
        if (take(p, "**")) {
            TRY(parse_signed(p, &exponent));
            TRY(add_arithmetic(p, NODE_POWER, start, *number, exponent, number));
        }
    }
    p->depth--;
    return ISORAND_OK;
}

/* Operands joined from left to right by any of some operators, at most `most` times. */
static isorand_status parse_chain(parser *p, isorand_status (*parse_operand)(parser *, uint32_t *),
                                  const operator_def *operators, uint32_t most, uint32_t *number)
{
    rest_of(p);
    const uint32_t start = p->at;
    TRY(parse_operand(p, number));
    node_kind kind;
    for (uint32_t right, count = 0; take_one_of(p, operators, &kind); count++) {
        if (count == most)
            return formula_error(p->f, start, "comparisons do not chain; multiply them, as in (0 < x) * (x < 1)");
        TRY(parse_operand(p, &right));
        TRY(add_arithmetic(p, kind, start, *number, right, number));
    }
    return ISORAND_OK;
}

static isorand_status parse_product(parser *p, uint32_t *number)
{
    static const operator_def operators[] = {{"*", NODE_MULTIPLY}, {"/", NODE_DIVIDE}, {NULL, NODE_NUMBER}};
    return parse_chain(p, parse_signed, operators, UINT32_MAX, number);
}

static isorand_status parse_sum(parser *p, uint32_t *number)
{
    static const operator_def operators[] = {{"+", NODE_ADD}, {"-", NODE_SUBTRACT}, {NULL, NODE_NUMBER}};
    return parse_chain(p, parse_product, operators, UINT32_MAX, number);
}

static isorand_status parse_comparison(parser *p, uint32_t *number)
{
    static const operator_def operators[] = {{"<=", NODE_AT_MOST}, {"<", NODE_LESS},   {">=", NODE_AT_LEAST},
                                             {">", NODE_GREATER},  {"==", NODE_EQUAL}, {"!=", NODE_UNEQUAL},
                                             {NULL, NODE_NUMBER}};
    TRY(parse_chain(p, parse_sum, operators, 1, number));
    const char *rest = rest_of(p);
    if (*rest == '&' || *rest == '|' || strncmp(rest, "and ", 4) == 0 || strncmp(rest, "or ", 3) == 0)
        return formula_error(
            p->f, p->at,
            "a condition is 0 or 1, so write (a > 0) * (b > 0) for both, and (a > 0) + (b > 0) > 0 for either");
    return *rest == '=' ? formula_error(p->f, p->at, "equality is written ==") : ISORAND_OK;
}

isorand_status isorand_parse_formula(formula *f, arena *memory, const char *text)
{
    const size_t length = strnlen(text, MAX_FORMULA_BYTES + 1);
    parser p = {f, memory, 0, 0, 0};
    *f = (formula){.text = text};
    if (length > MAX_FORMULA_BYTES)
        return fail(ISORAND_EINVAL, "a formula has at most %d bytes", MAX_FORMULA_BYTES);
    ARENA_ALLOC(memory, f->nodes, isorand_min(length + 1, MAX_NODES));
    TRY(parse_comparison(&p, &f->root));
    if (*rest_of(&p))
        return formula_error(f, p.at, "an operator is expected; a name with spaces or signs goes in `backquotes`");
    bool has_name = false;
    for (size_t j = 0; j < f->node_count; j++)
        has_name |= f->nodes[j].kind == NODE_NAME;
    if (!has_name || f->nodes[f->root].scope != SCOPE_REPLICATE)
        return formula_error(f, 0, "a formula reduces columns to one number, as mean(x) does");
    return ISORAND_OK;
}
