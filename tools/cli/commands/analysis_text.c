/* An analysis's result for people: its design, its main figures, a histogram and how to repeat it. */
#include <math.h>
#include <string.h>

#include "analysis.h"

enum { LABEL_BYTES = 96, NAMES_SHOWN = 8 };

/* NULL if the result has no such field. */
static const isorand_field *field_named(const analysis_result *r, const char *name)
{
    for (const isorand_field *field = r->fields; field < r->fields + r->field_count; field++)
        if (strcmp(field->name, name) == 0)
            return field;
    return NULL;
}

static double real_of(const analysis_result *r, const char *name, uint64_t j)
{
    const isorand_field *field = field_named(r, name);
    return field ? *(const double *)field_data(field, j) : (double)NAN;
}

static uint64_t whole_of(const analysis_result *r, const char *name, uint64_t j)
{
    const isorand_field *field = field_named(r, name);
    return field ? *(const uint64_t *)field_data(field, j) : 0;
}

static const char *text_of(const analysis_result *r, const char *name)
{
    const isorand_field *field = field_named(r, name);
    return field ? *(const char *const *)field->data : "";
}

static bool has_flag(const analysis_result *r, uint64_t j, const char *name)
{
    const uint64_t flags = whole_of(r, "flags", j);
    for (unsigned bit = 0; isorand_flag_name(bit); bit++)
        if (flags >> bit & 1 && strcmp(isorand_flag_name(bit), name) == 0)
            return true;
    return false;
}

/* Writes the label and the text of a field's value for result j, and says whether it is one of the main figures. */
static bool describe_figure(const analysis_result *r, const isorand_field *field, uint64_t j, char label[LABEL_BYTES],
                            char text[LABEL_BYTES])
{
    const char *name = field->name;
    if (field->type != ISORAND_FIELD_REAL)
        return false;
    const double value = *(const double *)field_data(field, j);
    snprintf(label, LABEL_BYTES, "%s", name);
    for (char *c = label; (c = strchr(c, '_'));)
        *c = ' ';
    if (strcmp(name, "low") == 0) {
        snprintf(label, LABEL_BYTES, "%g%% %s interval", 100 * real_of(r, "confidence_level", j), text_of(r, "method"));
        return snprintf(text, LABEL_BYTES, "[%.10g, %.10g]", value, real_of(r, "high", j));
    }
    if (strcmp(name, "pvalue") == 0) {
        snprintf(label, LABEL_BYTES, "p-value, %s", text_of(r, "alternative"));
        return snprintf(text, LABEL_BYTES, "%s%.6g", has_flag(r, j, "pvalue_is_bound") ? "at most " : "", value);
    }
    if (strcmp(name, "statistic") == 0 || strcmp(name, "estimate") == 0 || strcmp(name, "null") == 0)
        return snprintf(text, LABEL_BYTES, "%.10g", value);
    return (strcmp(name, "standard_error") == 0 || strcmp(name, "bias") == 0 || strstr(name, "pvalue")) &&
           snprintf(text, LABEL_BYTES, "%.6g", value);
}

static void print_heading(const analysis_result *r)
{
    const table *t = r->table;
    printf("%s of %s", r->request->command->title, printable(text_of(r, "name")));
    if (field_named(r, "q"))
        printf(" %g", real_of(r, "q", 0));
    if (field_named(r, "trim"))
        printf(" %g", real_of(r, "trim", 0));
    for (size_t c = 0; c < t->columns && c < NAMES_SHOWN; c++)
        printf("%s%s", c ? ", " : ": ", printable(t->names[c]));
    if (t->columns > NAMES_SHOWN)
        printf(" and %zu more", t->columns - NAMES_SHOWN);
    say("\nDesign: %s", text_of(r, "design"));
    const char *side = text_of(r, "alternative");
    if (!field_named(r, "pvalue") && strcmp(side, "two-sided") != 0)
        say("Alternative: %s", side);
    if (field_named(r, "contrast"))
        say("Contrast: %s", text_of(r, "contrast"));
    if (field_named(r, "adjust"))
        say("Adjustment: %s", text_of(r, "adjust"));
    putchar('\n');
}

static void print_one_result(const analysis_result *r)
{
    const int width = field_named(r, "low") ? 26 : 20;
    char label[LABEL_BYTES], text[LABEL_BYTES];
    for (const isorand_field *field = r->fields; field < r->fields + r->field_count; field++)
        if (describe_figure(r, field, 0, label, text))
            printf("  %-*s %s\n", width, label, text);
    if (field_named(r, "count_less"))
        printf("  %-*s %" PRIu64 " and %" PRIu64 " of %" PRIu64 "\n", width, "at most, at least",
               whole_of(r, "count_less", 0), whole_of(r, "count_greater", 0), whole_of(r, "n_total", 0));
}

/* A line of the table: result j's, or the labels. */
static void print_table_line(const analysis_result *r, uint64_t j, bool as_labels)
{
    const isorand_field *rows = field_named(r, "n_rows");
    char label[LABEL_BYTES], text[LABEL_BYTES];
    printf("%-20s", as_labels ? "" : r->has_coefficients && j == 0 ? "(intercept)" : printable(r->table->names[j]));
    if (rows && rows->step_bytes > 0) {
        snprintf(text, sizeof text, "%" PRIu64, whole_of(r, "n_rows", j));
        printf(" %8s", as_labels ? "rows" : text);
    }
    for (const isorand_field *field = r->fields; field < r->fields + r->field_count; field++)
        if (describe_figure(r, field, j, label, text))
            printf("  %*s", field->parent ? 0 : strlen(label) > 16 ? (int)strlen(label) : 16, as_labels ? label : text);
    const uint64_t flags = as_labels ? 0 : whole_of(r, "flags", j);
    for (unsigned bit = 0; isorand_flag_name(bit); bit++)
        if (flags >> bit & 1)
            printf("  %s", isorand_flag_name(bit));
    putchar('\n');
}

static void print_footer(const analysis_result *r)
{
    const bool each = r->request->file.each;
    const isorand_field *count = field_named(r, "n_resamples");
    if (count && count->step_bytes > 0)
        printf("\nReplicates differ by column, as --json shows");
    else
        printf(whole_of(r, "exact", 0) ? "\nExact: all %" PRIu64 " arrangements" : "\n%" PRIu64 " replicates",
               whole_of(r, "n_resamples", 0));
    if (!each && whole_of(r, "n_invalid", 0) > 0)
        printf(", %" PRIu64 " of them invalid", whole_of(r, "n_invalid", 0));
    printf("; seed %" PRIu64, whole_of(r, "seed", 0));
    if (whole_of(r, "substream", 0) > 0)
        printf(", substream %" PRIu64, whole_of(r, "substream", 0));
    printf(", profile %s, device %s", text_of(r, "profile"), r->device);
    printf(each ? "\n" : ", %s ties\n", text_of(r, "tie_rule"));
}

static void print_histogram(const analysis_result *r)
{
    enum { BINS = 12, WIDTH = 40 };
    const double *values = r->replicates, observed = real_of(r, "statistic", 0);
    const uint64_t count = r->replicate_count;
    double low = observed, high = observed;
    uint64_t bins[BINS] = {0}, tallest = 0;
    for (uint64_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            low = fmin(low, values[i]), high = fmax(high, values[i]);
    const double step = high / BINS - low / BINS;
    if (!(step > 0) || !isfinite(high - low) || !isfinite(observed))
        return;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t height =
            isfinite(values[i]) ? ++bins[min_u64((uint64_t)((values[i] - low) / step), BINS - 1)] : 0;
        tallest = height > tallest ? height : tallest;
    }
    const int digits = (int)fmin(17, 3 + log10(fmax(fabs(low), fabs(high)) / step));
    printf(r->replicates_are_apart ? "\n%s, from %" PRIu64 " random replicates\n" : "\n%s\n",
           r->request->command->replicates_title, count);
    for (uint64_t bin = 0; bin < BINS && tallest > 0; bin++)
        printf("  %*.*g  %.*s%s\n", digits + 7, digits, low + ((double)bin + 0.5) * step,
               (int)((bins[bin] * WIDTH + tallest - 1) / tallest), "########################################",
               bin == min_u64((uint64_t)((observed - low) / step), BINS - 1) ? "  < observed" : "");
}

void print_text_result(const analysis_result *r)
{
    print_heading(r);
    if (r->count == 1) {
        print_one_result(r);
        print_histogram(r);
    } else {
        print_table_line(r, 0, true);
        for (uint64_t j = 0; j < r->count; j++)
            print_table_line(r, j, false);
    }
    print_footer(r);
}

void warn_of_flags(const analysis_result *r)
{
    const isorand_field *field = field_named(r, "flags");
    uint64_t flags = 0;
    for (uint64_t j = 0; field && j < r->count; j++)
        flags |= *(const uint64_t *)field_data(field, j);
    fflush(stdout);
    for (unsigned bit = 0; isorand_flag_name(bit); bit++)
        if (flags >> bit & 1)
            note("warning, %s: %s", isorand_flag_name(bit), isorand_flag_warning(bit));
}
