/* A statistic's result, for people and as JSON. */
#include <math.h>

#include "analysis.h"

static const struct {
    const char *name, *meaning;
} flag_words[] = {
    {"degenerate", "every replicate equals the statistic, so the interval is a point"},
    {"zero_jackknife_variance",
     "leaving out any one unit gives the same statistic, so BCa's acceleration is taken as 0"},
    {"bca_undefined", "BCa has no interval for these replicates; try --method percentile"},
    {"extreme_quantile", "an end of the interval lies beyond what this many replicates can show; raise --n-resamples"},
    {"invalid_replicates", "the statistic is undefined or infinite for some replicates, which were left out"},
    {"undefined_statistic", "the statistic is undefined for the data itself, through a missing value or no variation"},
};

static const char *const tie_rules[] = {"decimal", "binary", "tolerance"};

json_t *json_of_real(double x)
{
    return isfinite(x) ? json_real(x) : json_string(isnan(x) ? "nan" : x > 0 ? "inf" : "-inf");
}

json_t *json_of_result(const analysis *a, size_t column, uint32_t flags, isorand_tie_rule rule)
{
    json_t *names = must_have(json_array()), *result = must_have(json_object());
    for (size_t j = 0; j < LENGTH(flag_words); j++)
        if (flags >> j & 1)
            json_put(names, NULL, json_string(flag_words[j].name));
    if (a->study.flags & ISORAND_EACH) {
        json_t *name = json_string(a->table.names[column]);
        if (!name)
            die(EXIT_USAGE, "the name of column %zu is not UTF-8, which JSON needs; save the file as UTF-8",
                a->table.fields[column] + 1);
        json_put(result, "column", name);
    }
    json_object_update_new(
        result, must_have(json_pack("{so ss so ss sI}", "flags", names, "tie_rule", tie_rules[rule], "seed",
                                    json_sprintf("%" PRIu64, a->study.seed), "device",
                                    isorand_study_device(a->dev, &a->study), "n_rows", (json_int_t)a->size.rows)));
    return result;
}

void print_results(const analysis *a, json_t *list)
{
    json_print(json_incref(a->study.flags & ISORAND_EACH ? list : json_array_get(list, 0)), stdout);
    json_decref(list);
}

const char *result_name(const analysis *a, size_t j)
{
    return a->study.statistic == ISORAND_OLS && j == 0 ? "(intercept)" : printable(a->table.names[j]);
}

static void print_names(text_list names)
{
    for (size_t j = 0; j < names.count && j < 8; j++)
        printf("%s%s", j ? ", " : "", printable(names.items[j]));
    if (names.count > 8)
        printf(" and %zu more", names.count - 8);
}

void print_design(const analysis *a, const char *title)
{
    static const char *const moves[] = {"", "rows move between the groups", "values swap within rows",
                                        "the second column is reordered"};
    const isorand_study *s = &a->study;
    printf("%s of %s", title, isorand_statistic_name(s->statistic));
    if (s->statistic == ISORAND_QUANTILE)
        printf(" %g", s->q);
    fputs(": ", stdout);
    print_names((text_list){(char **)a->table.names, a->table.columns});
    printf("\nDesign: %" PRIu64 " %srows", a->size.rows,
           s->column_count > 1 && !(s->flags & ISORAND_EACH) ? "paired " : "");
    if (s->group) {
        fputs(a->groups.count == 1 ? " of group " : " in independent groups ", stdout);
        print_names(a->groups);
    }
    if (s->cluster)
        printf(", drawn as %" PRIu64 " clusters by %s", a->size.units, a->table.labels[LABEL_CLUSTER].column);
    if (s->strata)
        printf(", within strata by %s", a->table.labels[LABEL_STRATA].column);
    if (s->scheme != ISORAND_RESAMPLE)
        printf("; %s", s->statistic == ISORAND_MEAN ? "signs change" : moves[s->scheme]);
    const uint64_t omitted = a->table.omitted + s->rows - a->size.rows;
    if (omitted > 0)
        printf(" (%" PRIu64 " omitted as missing)", omitted);
    fputs("\n\n", stdout);
}

void print_footer(const analysis *a, const char *replicates, isorand_tie_rule rule)
{
    printf("\n%s; seed %" PRIu64 ", profile %s, device %s", replicates, a->study.seed,
           isorand_profile_name(a->study.profile), isorand_study_device(a->dev, &a->study));
    printf(a->study.flags & ISORAND_EACH ? "\n" : ", %s ties\n", tie_rules[rule]);
}

void print_flags(uint32_t flags)
{
    for (size_t j = 0; j < LENGTH(flag_words); j++)
        if (flags >> j & 1)
            printf("  %s", flag_words[j].name);
    putchar('\n');
}

void warn_of_flags(uint32_t flags)
{
    fflush(stdout);
    for (size_t j = 0; j < LENGTH(flag_words); j++)
        if (flags >> j & 1)
            fprintf(stderr, "isorand: warning, %s: %s\n", flag_words[j].name, flag_words[j].meaning);
}

void print_histogram(const char *title, const double *values, uint64_t count, double observed)
{
    enum { BINS = 12, WIDTH = 40 };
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
    printf("\n%s\n", title);
    for (uint64_t bin = 0; bin < BINS && tallest > 0; bin++)
        printf("  %*.*g  %.*s%s\n", digits + 7, digits, low + ((double)bin + 0.5) * step,
               (int)((bins[bin] * WIDTH + tallest - 1) / tallest), "########################################",
               bin == min_u64((uint64_t)((observed - low) / step), BINS - 1) ? "  < observed" : "");
}
