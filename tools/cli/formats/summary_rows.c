#include "summary_rows.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    DATA,
    OTHER_SUMMARY,
    MINIMUM,
    MAXIMUM,
    COUNT,
    TOTAL,
    MEAN,
    MEDIAN,
    DEVIATION,
    VARIANCE,
    ERROR
} summary_kind;

static const struct {
    const char *name, *words;
} kinds[] = {
    [OTHER_SUMMARY] = {"summary", " range mode ci iqr "},
    [MINIMUM] = {"minimum", " min minimum "},
    [MAXIMUM] = {"maximum", " max maximum "},
    [COUNT] = {"count", " n count anzahl "},
    [TOTAL] = {"total", " total totals subtotal sum overall all summe gesamt gesamtergebnis somme totale totaal suma "
                        "soma итого всего 合計 合计 总计 "},
    [MEAN] = {"mean",
              " mean average avg mittelwert durchschnitt moyenne media média promedio gemiddelde среднее 平均 "},
    [MEDIAN] = {"median", " median "},
    [DEVIATION] = {"standard deviation", " sd std stdev stddev deviation "},
    [VARIANCE] = {"variance", " var variance "},
    [ERROR] = {"standard error", " se sem stderr error "}};

enum { MOST_FOOTER_ROWS = 16, LEAST_ROWS_OF_A_BARE_TOTAL = 6 };

void start_captions(captions *c, const table *t)
{
    for (size_t field = 0; field < t->header.count && c->field_count < CAPTION_FIELDS; field++) {
        size_t column = 0;
        while (column < t->columns && t->fields[(field + column) % t->columns] != field)
            column++;
        if (column == t->columns)
            c->fields[c->field_count++] = field;
    }
}

void keep_caption(captions *c, const table *t, char *const *cells)
{
    caption *kept = &c->recent[t->rows % RECENT_ROWS];
    const char *text = "";
    for (size_t j = 0; j < c->field_count && (!*text || isdigit((unsigned char)*text)); j++)
        text = *cells[c->fields[j]] ? cells[c->fields[j]] : text;
    const size_t most = isdigit((unsigned char)*text) ? 1 : CAPTION_BYTES - 1; /* an id need only be told from none */
    size_t length = 0;
    for (; length < most && text[length]; length++)
        kept->text[length] = text[length];
    kept->text[length] = '\0';
    kept->row = t->rows;
    kept->row_number = t->row_number;
    kept->line = t->line;
    if (t->rows == 0)
        c->first = *kept;
}

void keep_ends(captions *c, table *t, uint64_t count)
{
    const uint64_t gone = (count / RECENT_ROWS - 2) * RECENT_ROWS; /* which leaves each caption in its place */
    c->forgotten = c->forgotten ? c->forgotten : must_have(calloc(t->columns, sizeof *c->forgotten));
    t->rows = t->passed_rows = count - gone;
    for (size_t column = 0; column < t->columns; column++) {
        double *values = t->values[column];
        forgotten_values f = c->forgotten[column];
        for (uint64_t row = 1; row <= gone; row++)
            f = isnan(values[row]) ? f : (forgotten_values){f.count + 1, f.sum + values[row]};
        c->forgotten[column] = f;
        memmove(values + 1, values + 1 + gone, (t->rows - 1) * sizeof *values);
    }
    for (caption *kept = c->recent; kept < c->recent + RECENT_ROWS; kept++)
        kept->row = kept->row > gone ? kept->row - gone : 0;
}

static summary_kind kind_of(const char *text)
{
    char *folded = fold_case(text), *rest = folded, spaced[2 * CAPTION_BYTES + 3];
    summary_kind kind = DATA;
    for (const char *word; (word = strsep(&rest, " .:()[]*=/_-+"));) {
        snprintf(spaced, sizeof spaced, " %s ", word);
        for (summary_kind k = OTHER_SUMMARY; k <= ERROR; k++)
            if (strstr(kinds[k].words, spaced) && (kind < TOTAL ? k > kind : k == ERROR)) /* as in "std. error" */
                kind = k;
    }
    free(folded);
    return kind;
}

static bool says_only_total(const char *text)
{
    char *folded = fold_case(text);
    folded[strcspn(folded, ":")] = '\0';
    const bool total =
        strcmp(folded, "total") == 0 || strcmp(folded, "totals") == 0 || strcmp(folded, "grand total") == 0;
    free(folded);
    return total;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The summary of two or more values, which it reorders. A spread divides by count - `lost`. */
static double summarise(summary_kind kind, double *values, uint64_t count, uint64_t lost)
{
    double sum = 0, squares = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += values[i];
    const double mean = sum / (double)count;
    for (uint64_t i = 0; i < count && kind >= DEVIATION; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    const double variance = squares / (double)(count - lost);
    if (kind == MINIMUM || kind == MAXIMUM || kind == MEDIAN)
        qsort(values, count, sizeof *values, compare_doubles);
    switch (kind) {
    case MINIMUM: return values[0];
    case MAXIMUM: return values[count - 1];
    case COUNT: return (double)count;
    case TOTAL: return sum;
    case MEAN: return mean;
    case MEDIAN: return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
    case VARIANCE: return variance;
    default: return sqrt(kind == ERROR ? variance / (double)count : variance);
    }
}

/* The same where some values are known only by their count and sum. */
static double summarise_with(forgotten_values f, summary_kind kind, double *values, uint64_t count)
{
    const double sum = f.sum + summarise(TOTAL, values, count, 0), all = f.count + (double)count;
    return kind == COUNT ? all : kind == TOTAL ? sum : kind == MEAN ? sum / all : (double)NAN;
}

/* Half of the last place that a value shows; or 1%, since a sheet sums its values before it rounds them. */
static double tolerance_of(double shown)
{
    double scale = 1;
    while (scale < 1e15 && round(shown * scale) / scale != shown)
        scale *= 10;
    return fmax(0.5001 / scale, 0.01 * fabs(shown));
}

typedef struct {
    const table *t;
    const captions *captions;
    uint64_t first_recent;
    summary_kind recent_kinds[RECENT_ROWS];
} search;

static const caption *caption_of(const search *s, uint64_t row)
{
    static const caption not_kept = {.text = "?"};
    const caption *c = row == 0 ? &s->captions->first : &s->captions->recent[row % RECENT_ROWS];
    return c->row == row ? c : &not_kept;
}

static summary_kind kind_at(const search *s, uint64_t row)
{
    return row >= s->first_recent ? s->recent_kinds[row % RECENT_ROWS] : DATA;
}

/* Whether a row is that summary of the data among rows [first, end), in at least half of the columns. A row whose
 * caption does not say so must match in full. */
static bool sums_up(const search *s, uint64_t row, summary_kind kind, uint64_t first, uint64_t end)
{
    const bool says_so = kind_of(caption_of(s, row)->text) != DATA;
    double *values = must_have(malloc((end - first + 1) * sizeof *values));
    const forgotten_values *forgotten = first <= 1 ? s->captions->forgotten : NULL;
    size_t agreeing = 0, present = 0;
    for (double *const *column = s->t->values; column < s->t->values + s->t->columns; column++) {
        const double shown = (*column)[row], tolerance = says_so ? tolerance_of(shown) : 1e-9 * fabs(shown);
        uint64_t count = 0;
        for (uint64_t i = first; i < end; i++)
            if (kind_at(s, i) == DATA && !isnan((*column)[i]))
                values[count++] = (*column)[i];
        bool agrees = false;
        for (uint64_t lost = 0; lost <= (kind >= DEVIATION) && count > 1 && tolerance > 0; lost++)
            agrees |= fabs(shown - (forgotten ? summarise_with(forgotten[column - s->t->values], kind, values, count)
                                              : summarise(kind, values, count, lost))) <= tolerance;
        agreeing += agrees;
        present += isnan(shown) ? 0 : 1;
    }
    free(values);
    return agreeing > 0 && 2 * agreeing >= present;
}

/* Of the block of data just above, as a subtotal does. */
static bool sums_up_its_block(const search *s, uint64_t row, summary_kind kind)
{
    uint64_t first = row;
    while (first > 0 && kind_at(s, first - 1) != DATA)
        first--;
    while (first > s->first_recent && kind_at(s, first - 1) == DATA)
        first--;
    return (first > s->first_recent || first == 0) && sums_up(s, row, kind, first, row);
}

static bool share_caption(const search *s, uint64_t row, uint64_t other)
{
    return strcmp(caption_of(s, row)->text, caption_of(s, other)->text) == 0;
}

static bool has_own_caption(const search *s, uint64_t row)
{
    for (uint64_t other = s->first_recent; other < s->t->rows; other++)
        if (other != row && share_caption(s, row, other))
            return false;
    return true;
}

/* A caption that several rows have is a label like any other, unless every one of them sums up its block. */
static bool is_summary(const search *s, uint64_t row, summary_kind kind)
{
    if (has_own_caption(s, row))
        return sums_up_its_block(s, row, kind) || sums_up(s, row, kind, 0, row);
    size_t matches = 0;
    for (uint64_t other = s->first_recent; other < s->t->rows; other++) {
        const bool starts_the_window = s->first_recent > 0 && matches == 0; /* so its block may be out of sight */
        if (!share_caption(s, row, other))
            continue;
        if (!sums_up_its_block(s, other, kind) && !starts_the_window)
            return false;
        matches++;
    }
    return true;
}

static _Noreturn void refuse(const search *s, uint64_t row, summary_kind kind)
{
    const caption *c = caption_of(s, row);
    const bool says_so = kind_of(c->text) != DATA;
    die(EXIT_USAGE,
        "row %" PRIu64 " (line %" PRIu64 ") of %s%s%s%s looks like the %s of the rows %s; delete it and any other "
        "summary rows, or if it is data, %s",
        c->row_number, c->line, s->t->name, says_so ? ", labelled '" : "", says_so ? c->text : "", says_so ? "'," : "",
        kinds[kind].name, row ? "above" : "below", says_so ? "rename it" : "move it up");
}

static bool has_no_values(const table *t, uint64_t row)
{
    for (size_t c = 0; c < t->columns; c++)
        if (!isnan(t->values[c][row]))
            return false;
    return true;
}

static uint64_t first_suspect(const table *t)
{
    return t->rows - min_u64(t->rows - 2, MOST_FOOTER_ROWS);
}

/* The footer is the run of summaries and remarks at the end. */
static uint64_t start_of_footer(const search *s)
{
    uint64_t footer = s->t->rows;
    while (footer > first_suspect(s->t) && (kind_at(s, footer - 1) != DATA || has_no_values(s->t, footer - 1)))
        footer--;
    return footer;
}

/* Totals are also looked for a little above it. */
static void check_footer(const search *s, uint64_t footer)
{
    const uint64_t rows = s->t->rows;
    for (uint64_t row = first_suspect(s->t); row < rows; row++) {
        const summary_kind kind = kind_at(s, row), least = footer + 1 < rows ? MINIMUM : COUNT; /* Max is a name */
        if (kind < least || (row < footer && kind != TOTAL) || has_no_values(s->t, row))
            continue;
        const bool is_bare_total =
            row >= footer && says_only_total(caption_of(s, row)->text) && has_own_caption(s, row);
        if (is_bare_total || is_summary(s, row, kind))
            refuse(s, row, kind);
        if (row >= footer && kind == TOTAL && is_summary(s, row, MEAN)) /* as "Overall" may be */
            refuse(s, row, MEAN);
    }
}

/* A last row that no word gives away: it alone has no label, or it is the sum of too many positive values for chance.
 */
static void check_last_row(const search *s)
{
    const uint64_t last = s->t->rows - 1;
    const bool alone_unlabelled = !*caption_of(s, last)->text && has_own_caption(s, last);
    bool all_positive = last >= LEAST_ROWS_OF_A_BARE_TOTAL && kind_at(s, last) == DATA;
    for (uint64_t row = 0; row < last && all_positive; row++)
        all_positive = s->t->values[0][row] > 0 && s->t->values[0][row] < s->t->values[0][last];
    if ((alone_unlabelled || all_positive) && sums_up(s, last, TOTAL, 0, last))
        refuse(s, last, TOTAL);
    if (alone_unlabelled && sums_up(s, last, MEAN, 0, last))
        refuse(s, last, MEAN);
}

void refuse_summary_rows(const captions *c, const table *t)
{
    if (t->rows < 3)
        return;
    search s = {t, c, t->rows > RECENT_ROWS ? t->rows - RECENT_ROWS : 0, {DATA}};
    for (uint64_t row = s.first_recent; row < t->rows; row++)
        s.recent_kinds[row % RECENT_ROWS] = kind_of(caption_of(&s, row)->text);
    const uint64_t footer = start_of_footer(&s);
    check_footer(&s, footer);
    /* Once more, in case labels above it, such as N for north, only sound like summaries. */
    for (uint64_t row = s.first_recent; row < footer; row++)
        s.recent_kinds[row % RECENT_ROWS] = DATA;
    check_footer(&s, footer);
    check_last_row(&s);
    if (kind_of(c->first.text) == TOTAL && has_own_caption(&s, 0) && sums_up(&s, 0, TOTAL, 1, t->rows))
        refuse(&s, 0, TOTAL);
}
