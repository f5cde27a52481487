#include "summary_rows.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { DATA, OTHER_SUMMARY, TOTAL, MEAN, MEDIAN, DEVIATION, VARIANCE } summary_kind;

static const char *const kind_names[] = {[TOTAL] = "total",
                                         [MEAN] = "mean",
                                         [MEDIAN] = "median",
                                         [DEVIATION] = "standard deviation",
                                         [VARIANCE] = "variance"};
static const char *const words_of_kind[] = {
    [OTHER_SUMMARY] = " n count min max minimum maximum range mode se sem error ci iqr ",
    [TOTAL] = " total totals subtotal sum overall all summe gesamt gesamtergebnis somme totale totaal suma soma ",
    [MEAN] = " mean average avg mittelwert durchschnitt moyenne media média promedio gemiddelde ",
    [MEDIAN] = " median ",
    [DEVIATION] = " sd std stdev stddev deviation ",
    [VARIANCE] = " var variance "};

enum { MOST_SUMMARY_ROWS = 16 };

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

static summary_kind kind_of(const char *text)
{
    char *folded = fold_case(text), *rest = folded, spaced[2 * CAPTION_BYTES + 3];
    summary_kind kind = DATA;
    for (const char *word; kind <= OTHER_SUMMARY && (word = strsep(&rest, " .:()[]*=/"));) {
        snprintf(spaced, sizeof spaced, " %s ", word);
        for (summary_kind k = OTHER_SUMMARY; k <= VARIANCE; k++)
            kind = strstr(words_of_kind[k], spaced) ? k : kind;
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

/* The summary of those values that are there, which it reorders. */
static double summarise(summary_kind kind, double *values, uint64_t count)
{
    double sum = 0, squares = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += values[i];
    const double mean = sum / (double)count;
    if (kind == TOTAL || kind == MEAN)
        return kind == TOTAL ? sum : mean;
    if (kind == MEDIAN) {
        qsort(values, count, sizeof *values, compare_doubles);
        return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
    }
    for (uint64_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return kind == VARIANCE ? squares / (double)(count - 1) : sqrt(squares / (double)(count - 1));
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

/* Whether a row is that summary of the data among rows [first, end), in at least half of the columns. */
static bool sums_up(const search *s, uint64_t row, summary_kind kind, uint64_t first, uint64_t end)
{
    const bool captioned = *caption_of(s, row)->text;
    double *values = must_have(malloc((end - first + 1) * sizeof *values));
    size_t agreeing = 0, present = 0;
    for (double *const *column = s->t->values; column < s->t->values + s->t->columns; column++) {
        const double shown = (*column)[row];
        uint64_t count = 0;
        for (uint64_t i = first; i < end; i++)
            if (kind_at(s, i) == DATA && !isnan((*column)[i]))
                values[count++] = (*column)[i];
        present += isnan(shown) ? 0 : 1;
        const double tolerance = captioned ? tolerance_of(shown) : 1e-9 * fabs(shown);
        if (count > 1 && tolerance > 0 && fabs(shown - summarise(kind, values, count)) <= tolerance)
            agreeing++;
    }
    free(values);
    return agreeing > 0 && 2 * agreeing >= present;
}

/* Of all the data above, or of the block just above, as a subtotal does. */
static bool sums_up_above(const search *s, uint64_t row, summary_kind kind)
{
    uint64_t first = row;
    while (first > 0 && kind_at(s, first - 1) != DATA)
        first--;
    while (first > s->first_recent && kind_at(s, first - 1) == DATA)
        first--;
    return (first > s->first_recent && sums_up(s, row, kind, first, row)) || sums_up(s, row, kind, 0, row);
}

/* Whether no other recent row with the same caption shows it to be a label like any other. */
static bool only_captions_summaries(const search *s, uint64_t row, summary_kind kind)
{
    for (uint64_t other = s->first_recent; other < s->t->rows; other++)
        if (other != row && strcmp(caption_of(s, other)->text, caption_of(s, row)->text) == 0 &&
            (!*caption_of(s, row)->text || !sums_up_above(s, other, kind)))
            return false;
    return true;
}

static void refuse(const search *s, uint64_t row, summary_kind kind)
{
    const caption *c = caption_of(s, row);
    if (only_captions_summaries(s, row, kind))
        die(EXIT_USAGE,
            "row %" PRIu64 " (line %" PRIu64 ") of %s, labelled '%s', looks like the %s of the rows %s; delete it and "
            "any other summary rows, or rename it if it is data",
            c->row_number, c->line, s->t->name, c->text, kind_names[kind], row ? "above" : "below");
}

void refuse_summary_rows(const captions *c, const table *t)
{
    if (t->rows < 3 || c->field_count == 0)
        return;
    search s = {t, c, t->rows > RECENT_ROWS ? t->rows - RECENT_ROWS : 0, {DATA}};
    for (uint64_t row = s.first_recent; row < t->rows; row++)
        s.recent_kinds[row % RECENT_ROWS] = kind_of(caption_of(&s, row)->text);
    const uint64_t last = t->rows - 1;
    for (uint64_t row = last - min_u64(last - 1, MOST_SUMMARY_ROWS); row <= last; row++) {
        bool is_in_footer = true;
        for (uint64_t below = row; below <= last; below++)
            is_in_footer &= kind_at(&s, below) != DATA;
        const summary_kind kind = kind_at(&s, row);
        if (kind <= OTHER_SUMMARY || !(is_in_footer || kind == TOTAL))
            continue;
        if ((is_in_footer && says_only_total(caption_of(&s, row)->text)) || sums_up_above(&s, row, kind))
            refuse(&s, row, kind);
        else if (is_in_footer && kind == TOTAL && sums_up_above(&s, row, MEAN)) /* as "Overall" may */
            refuse(&s, row, MEAN);
    }
    for (summary_kind kind = TOTAL; kind <= MEAN && !*caption_of(&s, last)->text; kind++)
        if (sums_up(&s, last, kind, 0, last))
            refuse(&s, last, kind);
    if (kind_of(c->first.text) == TOTAL && sums_up(&s, 0, TOTAL, 1, t->rows))
        refuse(&s, 0, TOTAL);
}
