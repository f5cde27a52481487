/* Least squares by Householder's reflections, a block of rows at a time, and then each cluster's scores. */
#include "fit.h"

/* The triangular factor R of the centred variables, and what it says of each. */
typedef struct {
    const wild_sample *s;
    double *r;                     /* row by row */
    double *lengths, *raw_lengths; /* of each variable, with and without its means taken out */
    double *coefficients;          /* row v: of variable v's fit on those before it */
    double epsilon;                /* of the data */
} triangle;

static double *entry(const triangle *t, size_t row, size_t column)
{
    return t->r + row * t->s->variables + column;
}

/* Makes R that of its own rows and the block's, from variable `first` on. The block is used up. */
static void take_in_block(const triangle *t, size_t first, size_t count)
{
    const wild_sample *s = t->s;
    for (size_t v = first; v < s->variables; v++) {
        const double *x = block_column(s, v), squares = s->loops->dot(x, x, count), before = *entry(t, v, v);
        if (squares < 0x1p-900)
            continue;
        const double after = -copysign(sqrt(before * before + squares), before), head = before - after;
        *entry(t, v, v) = after;
        for (size_t later = v + 1; later < s->variables; later++) {
            double *y = block_column(s, later);
            const double step = (head * *entry(t, v, later) + s->loops->dot(x, y, count)) / (after * head);
            *entry(t, v, later) += step * head;
            s->loops->add_multiple(y, step, x, count);
        }
    }
}

static isorand_status triangulate(triangle *t, arena *memory)
{
    const wild_sample *s = t->s;
    const size_t variables = s->variables;
    ARENA_ALLOC(memory, t->r, variables * variables);
    ARENA_ALLOC(memory, t->coefficients, variables * variables);
    ARENA_ALLOC(memory, t->lengths, variables);
    ARENA_ALLOC(memory, t->raw_lengths, variables);
    for (size_t first = 0; first < s->rows; first += BLOCK_ROWS)
        take_in_block(t, 0, isorand_load_block(s, first));
    for (size_t v = 0; v < variables; v++) {
        double squares = 0;
        for (size_t row = 0; row <= v; row++)
            squares += *entry(t, row, v) * *entry(t, row, v);
        t->lengths[v] = sqrt(squares);
        for (size_t level = 0; level < s->levels; level++) {
            const double mean = s->origins[level * variables + v] + s->means[level * variables + v];
            squares += s->level_rows[level] * mean * mean;
        }
        t->raw_lengths[v] = sqrt(squares);
    }
    return ISORAND_OK;
}

/* Fits a variable on those before it. It returns the share of what is left that rounding could make up: that of the
 * values, each by its own size, and that of the reflections. From 1 up, the variable is collinear with them. */
static double fit_variable(const triangle *t, size_t v)
{
    double *c = t->coefficients + v * t->s->variables, raw = t->raw_lengths[v], centred = t->lengths[v];
    for (size_t j = v; j-- > 0;) {
        c[j] = (*entry(t, j, v) - t->s->loops->dot(entry(t, j, j + 1), c + j + 1, v - j - 1)) / *entry(t, j, j);
        raw += fabs(c[j]) * t->raw_lengths[j];
        centred += fabs(c[j]) * t->lengths[j];
    }
    const double rounding = t->epsilon * raw + 0x1p-46 * centred, left = fabs(*entry(t, v, v));
    return rounding < left ? rounding / left : 1;
}

/* Its row of R moves into the later ones, and a row of the identity takes its place. */
static void drop_variable(const triangle *t, size_t v)
{
    for (size_t j = 0; j < t->s->variables; j++) {
        *block_column(t->s, j) = *entry(t, v, j);
        *entry(t, v, j) = *entry(t, j, v) = 0;
    }
    take_in_block(t, v + 1, 1);
    *entry(t, v, v) = 1;
    t->lengths[v] = 0;
}

static isorand_status refuse_tested(const triangle *t, const isorand_table *table, uint32_t column)
{
    const size_t v = t->s->variables - 2;
    const predictor_name name = isorand_predictor_name(table, column);
    if (t->lengths[v] > t->epsilon * t->raw_lengths[v])
        return fail(
            ISORAND_EINVAL,
            "the tested column, %s, is collinear with the other predictors and the %s, so it has no coefficient "
            "of its own; leave out a column that it depends on",
            name.text, table->absorb ? "absorbed factor" : "intercept");
    if (table->absorb)
        return fail(ISORAND_EINVAL,
                    "the tested column, %s, is constant within each level of the absorbed factor, which absorbs it "
                    "too; test a column that varies within the levels, or do not absorb that factor",
                    name.text);
    return fail(ISORAND_EINVAL, "the tested column, %s, is constant, like the intercept; test another", name.text);
}

static isorand_status fit_variables(const triangle *t, wild_fit *fit, wild_model *m, const isorand_table *table)
{
    const wild_sample *s = t->s;
    const size_t tested = s->variables - 2;
    for (size_t v = 0; v < tested; v++) {
        const double blur = fit_variable(t, v);
        if (blur < 1) {
            fit->blur = fmax(fit->blur, blur);
        } else {
            drop_variable(t, v);
            m->dropped++;
        }
    }
    const double tested_blur = fit_variable(t, tested);
    const uint64_t coefficients = s->levels + tested + 1 - m->dropped;
    if (s->rows <= coefficients && (tested_blur < 1 || s->rows > s->levels))
        return fail(
            ISORAND_EINVAL, "%u rows are too few for %u predictor%s and %s; nothing is left to estimate the error from",
            s->rows, s->variables - 1, tested > 0 ? "s" : "", table->absorb ? "the absorbed levels" : "an intercept");
    if (tested_blur >= 1)
        return refuse_tested(t, table, m->tested);
    const double response_blur = fit_variable(t, tested + 1);
    if (response_blur >= 1)
        return fail(ISORAND_EINVAL, "the regression fits the response exactly, so there are no residuals to resample");
    fit->blur = fmax(fit->blur, fmax(tested_blur, response_blur));
    m->correction = sqrt((s->clusters - 1.0) / s->clusters * (double)(s->rows - coefficients) / (s->rows - 1.0));
    return ISORAND_OK;
}

/* Replaces the block's last two variables by what their fits leave: the residual, and q. */
static void leave_residuals(const triangle *t, size_t count)
{
    const wild_sample *s = t->s;
    const size_t tested = s->variables - 2;
    for (size_t v = tested + 2; v-- > tested;)
        for (size_t j = 0; j < v; j++)
            s->loops->add_multiple(block_column(s, v), -t->coefficients[v * s->variables + j], block_column(s, j),
                                   count);
    s->loops->centre(block_column(s, tested), block_column(s, tested), count, 1 / fabs(*entry(t, tested, tested)), 0,
                     0);
}

static void add_row_scores(const wild_sample *s, const wild_fit *fit, size_t first, size_t count)
{
    const size_t directions = fit->directions;
    const double *q = block_column(s, directions - 1), *e = block_column(s, directions);
    for (size_t i = 0; i < count; i++) {
        const score row = {e[i], q[i]};
        score *restrict sums = fit->scores + s->cluster[first + i] * directions;
        for (size_t j = 0; j < directions; j++) {
            const double x = block_column(s, j)[i];
            sums[j] = (score){sums[j].e + x * row.e, sums[j].q + x * row.q};
        }
        fit->of_cluster[s->cluster[first + i]].e += row.e;
        fit->of_cluster[s->cluster[first + i]].q += row.q;
        if (fit->of_row)
            fit->of_row[first + i] = row;
    }
}

/* From products with the other predictors to products with their orthonormal basis. */
static void change_basis(const triangle *t, score *scores)
{
    for (size_t v = 0, others = t->s->variables - 2; v < others; v++) {
        const double inverse = t->lengths[v] > 0 ? 1 / *entry(t, v, v) : 0, *row = entry(t, v, 0);
        const score own = scores[v] = (score){scores[v].e * inverse, scores[v].q * inverse};
        for (size_t j = v + 1; j < others; j++)
            scores[j] = (score){scores[j].e - own.e * row[j], scores[j].q - own.q * row[j]};
    }
}

static isorand_status sum_scores(const triangle *t, wild_fit *fit, arena *memory)
{
    const wild_sample *s = t->s;
    ARENA_ALLOC(memory, fit->scores, (uint64_t)s->clusters * fit->directions);
    ARENA_ALLOC(memory, fit->of_cluster, s->clusters);
    if (s->level)
        ARENA_ALLOC(memory, fit->of_row, s->rows);
    for (size_t first = 0; first < s->rows; first += BLOCK_ROWS) {
        const size_t count = isorand_load_block(s, first);
        leave_residuals(t, count);
        add_row_scores(s, fit, first, count);
    }
    for (size_t cluster = 0; cluster < s->clusters; cluster++)
        change_basis(t, fit->scores + cluster * fit->directions);
    return ISORAND_OK;
}

static void divide_residual(score *scores, size_t count, double divisor)
{
    for (size_t j = 0; scores && j < count; j++)
        scores[j].e /= divisor;
}

isorand_status isorand_fit_wild(wild_fit *fit, wild_model *m, arena *memory, const wild_sample *s,
                                const isorand_table *table)
{
    const size_t tested = s->variables - 2, response = tested + 1;
    triangle t = {s, .epsilon = table->flags & ISORAND_FROM_F32 ? 0x1p-23 : 0x1p-52};
    *fit = (wild_fit){.directions = s->variables - 1};
    TRY(triangulate(&t, memory));
    TRY(fit_variables(&t, fit, m, table));
    TRY(sum_scores(&t, fit, memory));

    double squares = 0;
    for (size_t cluster = 0; cluster < s->clusters; cluster++) {
        const score own = fit->scores[cluster * fit->directions + tested];
        squares += own.e * own.e;
        m->concentration += own.q * own.q;
    }
    const double error = sqrt(squares), residual = fabs(*entry(&t, response, response));
    if (error <= residual * fmin(fmax(fit->blur, 0x1p-40), 0x1p-16 / sqrt(s->rows)))
        return fail(ISORAND_EINVAL,
                    "the cluster-robust standard error of %s is 0, so it has no t. That happens if the column varies "
                    "in only one cluster, or if the predictors fit each cluster's mean exactly; it takes more clusters",
                    isorand_predictor_name(table, m->tested).text);
    divide_residual(fit->scores, (size_t)s->clusters * fit->directions, error);
    divide_residual(fit->of_cluster, s->clusters, error);
    divide_residual(fit->of_row, s->rows, error);
    const int exponent = s->exponents[response] - s->exponents[tested];
    m->estimate = ldexp(t.coefficients[response * s->variables + tested], exponent);
    m->error = ldexp(error / fabs(*entry(&t, tested, tested)), exponent);
    if (!isfinite(m->estimate) || !isnormal(m->error))
        return fail(ISORAND_EINVAL, "the coefficient of %s is beyond the range of a double; rescale that column",
                    isorand_predictor_name(table, m->tested).text);
    return ISORAND_OK;
}
