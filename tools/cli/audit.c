#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "audit_studies.h"
#include "output.h"

enum { MAX_DEVICES = 160, SHOWN_MISMATCHES = 5, REPORT_VERSION = 1 };
enum { BECAUSE_SERIAL, BECAUSE_F64, BECAUSE_SUBNORMALS, REASONS };
static const char *const reasons[REASONS] = {"of serial rows", "that need f64", "that may reach subnormals"};

/* A device, and what the audit has found on it. */
typedef struct {
    isorand_device_info info;
    isorand_device *dev; /* NULL once it has failed */
    char failure[1024];
    uint64_t rows, cases, elements, unsupported[REASONS];
    json_t *digests, *mismatches;
} subject;

typedef struct {
    subject subjects[MAX_DEVICES];
    size_t count;
    isorand_device *oracle;
    bool full;
    const char *only_case;
} audit;

static void give_up_on(subject *s, const char *arguments)
{
    snprintf(s->failure, sizeof s->failure, "%s%s%s", isorand_last_error(), arguments ? ", in: " : "",
             arguments ? arguments : "");
    isorand_close(s->dev);
    s->dev = NULL;
}

/* A device that was named must open. One that was merely found is reported as failed if it does not. */
static void enlist(audit *a, const char *name, const char *threads)
{
    if (name) {
        require(isorand_open(&a->subjects[0].dev, name));
        a->subjects[a->count++].info = *isorand_info(a->subjects[0].dev);
    }
    for (size_t j = 1;
         !name && a->count < MAX_DEVICES && isorand_device_at(j, &a->subjects[a->count].info) == ISORAND_OK; j++) {
        subject *s = &a->subjects[a->count++];
        if (isorand_open(&s->dev, s->info.name) != ISORAND_OK)
            give_up_on(s, NULL);
    }
    for (subject *s = a->subjects; s < a->subjects + a->count; s++) {
        if (s->dev)
            set_threads(s->dev, threads);
        s->digests = must_have(json_object());
        s->mismatches = must_have(json_array());
    }
}

/* `selection` is the options that choose the case's row. */
static json_t *json_of_mismatch(const audit *a, const subject *s, const char *selection, size_t number,
                                const char *arguments, const trial_result *result)
{
    json_t *repeat = json_sprintf("isorand audit --device %s %s%s --case %zu", s->info.name, selection,
                                  a->full ? " --full" : "", number);
    json_t *mismatch =
        must_have(json_pack("{ss ss so}", "case", arguments, "problem", result->problem, "repeat", repeat));
    if (result->diff.mismatches) {
        json_put(mismatch, "first_index", json_sprintf("%" PRIu64, result->diff.first_index));
        json_put(mismatch, "expected_bits", json_sprintf("0x%" PRIx64, result->diff.expected_bits));
        json_put(mismatch, "actual_bits", json_sprintf("0x%" PRIx64, result->diff.actual_bits));
    }
    return mismatch;
}

static void record(const audit *a, subject *s, const char *selection, size_t number, const char *name,
                   const trial_result *result)
{
    s->cases++;
    json_put(s->digests, name, json_string(result->sha256));
    if (result->problem[0])
        json_put(s->mismatches, NULL, json_of_mismatch(a, s, selection, number, name, result));
}

/* Returns whether the case ran. */
static bool try_case(const audit *a, subject *s, const isorand_row *row, const audit_case *c, size_t number,
                     const unsigned char *expected)
{
    char arguments[COMMAND_BYTES], selection[128];
    trial_result result;
    if (isorand_supports(s->dev, &c->array) == ISORAND_EUNSUPPORTED) {
        s->unsupported[row->access == ISORAND_SERIAL ? BECAUSE_SERIAL
                       : row->dtype == ISORAND_F64   ? BECAUSE_F64
                                                     : BECAUSE_SUBNORMALS]++;
        return false;
    }
    window_arguments(&c->array, c->first, c->count, arguments);
    if (run_trial(s->dev, c, expected, &result) != ISORAND_OK) {
        give_up_on(s, arguments);
        return false;
    }
    snprintf(selection, sizeof selection, "--profile %s --op %s --dtype %s", isorand_profile_name(row->profile),
             isorand_op_name(row->op), isorand_dtype_name(row->dtype));
    s->elements += c->count;
    record(a, s, selection, number, arguments, &result);
    return true;
}

static void audit_row(audit *a, const isorand_row *row)
{
    audit_case cases[MAX_CASES];
    bool ran[MAX_DEVICES] = {false};
    const size_t count = list_cases(row, a->full, cases),
                 only = a->only_case ? parse_unsigned("--case", a->only_case) : 0;
    if (only >= count)
        die(EXIT_USAGE, "--case %zu is past this row's last, %zu", only, count - 1);
    for (size_t number = only; number < (a->only_case ? only + 1 : count); number++) {
        const audit_case *c = &cases[number];
        isorand_mem expected;
        require(isorand_alloc(a->oracle, c->count * isorand_dtype_size(row->dtype), &expected));
        require(isorand_fill(a->oracle, &c->array, c->first, c->count, expected));
        for (size_t d = 0; d < a->count; d++)
            ran[d] |= a->subjects[d].dev && try_case(a, &a->subjects[d], row, c, number, expected.handle);
        isorand_free(a->oracle, expected);
    }
    for (size_t d = 0; d < a->count; d++)
        a->subjects[d].rows += ran[d];
}

static void audit_statistic(audit *a, isorand_statistic statistic)
{
    char selection[64];
    audit_study study;
    study_state state;
    snprintf(selection, sizeof selection, "--statistic %s", isorand_statistic_name(statistic));
    const size_t only = a->only_case ? parse_unsigned("--case", a->only_case) : 0;
    for (size_t number = only;
         (!a->only_case || number == only) &&
         (state = make_study(&study, a->oracle, statistic, number, a->full)) != STUDY_PAST_THE_LAST;
         number++) {
        if (state != STUDY_MADE)
            continue;
        unsigned char *expected = must_have(malloc(study.size_bytes));
        require(run_study(a->oracle, &study, expected));
        for (subject *s = a->subjects; s < a->subjects + a->count; s++) {
            trial_result result;
            if (!s->dev)
                continue;
            if (run_study_trial(s->dev, &study, expected, &result) == ISORAND_OK)
                record(a, s, selection, number, study.name, &result);
            else
                give_up_on(s, study.name);
        }
        free(expected);
        free_study(&study);
    }
    for (size_t d = 0; d < a->count; d++)
        a->subjects[d].rows += a->subjects[d].dev != NULL;
}

static const char *verdict(const subject *s)
{
    return json_array_size(s->mismatches) ? "MISMATCH" : s->failure[0] ? "FAILED" : s->cases ? "ok" : "unsupported";
}

static void print_findings(const subject *s)
{
    const size_t count = json_array_size(s->mismatches);
    for (size_t j = 0; j < count && j < SHOWN_MISMATCHES; j++) {
        const char *arguments, *problem, *repeat;
        json_unpack(json_array_get(s->mismatches, j), "{ss ss ss}", "case", &arguments, "problem", &problem, "repeat",
                    &repeat);
        printf("\nMISMATCH on %s: %s\n  repeat: %s\n", s->info.name, problem, repeat);
        printf(strstr(repeat, "--statistic") ? "  in the %s\n" : "  values: isorand gen %s --device=%s\n", arguments,
               s->info.name);
    }
    if (count > SHOWN_MISMATCHES)
        printf("\n%zu more cases differ on %s; --json lists them all.\n", count - SHOWN_MISMATCHES, s->info.name);
    if (s->failure[0])
        printf("\nFAILED on %s: %s\n", s->info.name, s->failure);
}

static void print_table(const audit *a, json_t *absent, size_t mismatches)
{
    const char *api;
    json_t *reason;
    printf("%-13s %-11s %5s %6s %11s  %s\n", "device", "result", "rows", "cases", "elements", "hardware");
    for (const subject *s = a->subjects; s < a->subjects + a->count; s++) {
        printf("%-13s %-11s %5" PRIu64 " %6" PRIu64 " %11" PRIu64 "  %s (%s)\n", s->info.name, verdict(s), s->rows,
               s->cases, s->elements, s->info.description, s->info.driver);
        for (int r = 0; r < REASONS; r++)
            if (s->unsupported[r])
                printf("%-13s %-11s %5s %6" PRIu64 " %11s  cases %s\n", "", "unsupported", "", s->unsupported[r], "",
                       reasons[r]);
    }
    json_object_foreach (absent, api, reason)
        printf("%-13s %-11s %s\n", api, "absent", json_string_value(reason));
    for (size_t d = 0; d < a->count; d++)
        print_findings(&a->subjects[d]);
    if (mismatches)
        printf("\n%zu %s from the oracle.\n", mismatches, mismatches == 1 ? "case differs" : "cases differ");
    else
        printf("\nNo mismatch in what ran.\n");
}

/* docs/command-line.md describes the format. */
static json_t *report(const audit *a, json_t *absent, size_t mismatches)
{
    json_t *devices = must_have(json_array());
    for (const subject *s = a->subjects; s < a->subjects + a->count; s++) {
        json_t *device = json_of_device(&s->info);
        json_t *findings = json_pack(
            "{ss ss? sI s{sI sI sI} sO sO}", "result", verdict(s), "failure", s->failure[0] ? s->failure : NULL, "rows",
            (json_int_t)s->rows, "unsupported_cases", "serial", (json_int_t)s->unsupported[BECAUSE_SERIAL], "f64",
            (json_int_t)s->unsupported[BECAUSE_F64], "subnormals", (json_int_t)s->unsupported[BECAUSE_SUBNORMALS],
            "mismatches", s->mismatches, "cases", s->digests);
        json_object_update_new(device, must_have(findings));
        json_put(devices, NULL, device);
    }
    return json_pack("{ss si ss ss sb sI sO so}", "format", "isorand-audit", "version", REPORT_VERSION, "library",
                     isorand_version(), "compiler", isorand_info(a->oracle)->driver, "full", a->full, "mismatches",
                     (json_int_t)mismatches, "absent", absent, "devices", devices);
}

int run_audit(int argc, char **argv)
{
    static audit a;
    const char *device = NULL, *threads = NULL, *full = NULL, *as_json = NULL, *path = NULL, *statistic = NULL;
    row_filter filter = {.op = NULL};
    const cli_option options[] = {
        {"device", "D", "one device, or all that are found (default)", &device, 0},
        {"full", NULL, "add cases of millions of elements", &full, 0},
        ROW_FILTER_OPTIONS(filter),
        {"statistic", "NAME", "only this statistic, or all of them", &statistic, 0},
        {"case", "N", "only this case of each row, as a mismatch names it", &a.only_case, 0},
        {"threads", "K", "the most CPU threads (default all)", &threads, 0},
        {"json", NULL, "print the report, with a SHA-256 for each case, in place of the table", &as_json, 0},
        {"output", "FILE", "also write the report to a file", &path, 'o'},
    };
    const cli_command command = {
        "audit [OPTIONS]",
        "Runs every row and statistic on every device, and compares with the oracle, bit for bit. The cases lie "
        "around\n"
        "vector, work-group and chunk boundaries, at unaligned windows and where counters carry; the buffers are\n"
        "poisoned and guarded. OpenCL compiles its kernels on the first run, which can take a minute or two.\n"
        "Exit status: 0 no mismatch, 1 mismatch, 3 a device failed or nothing could run.",
        options, LENGTH(options), NULL};
    parse_options(&command, argc, argv);

    size_t index = 0, mismatches = 0;
    isorand_row row;
    const bool some_rows = filter.profile || filter.op || filter.dtype,
               one_statistic = statistic && strcasecmp(statistic, "all") != 0;
    isorand_statistic chosen = ISORAND_MEAN;
    if (one_statistic)
        require(isorand_parse_statistic(statistic, &chosen));
    bool more = (some_rows || !statistic) && next_row(&filter, &index, &row), failed = false, ran = false;
    const bool all = !device || strcasecmp(device, "all") == 0;
    FILE *file = path ? open_output(path, 0) : NULL;
    a.full = full != NULL;
    require(isorand_open(&a.oracle, "oracle"));
    enlist(&a, all ? NULL : device, threads);
    for (; more; more = next_row(&filter, &index, &row)) {
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\r\033[K%s %s %s", isorand_profile_name(row.profile), isorand_op_name(row.op),
                    isorand_dtype_name(row.dtype));
        audit_row(&a, &row);
    }
    for (unsigned j = chosen;
         (statistic || !some_rows) && isorand_statistic_name((isorand_statistic)j) && (!one_statistic || j == chosen);
         j++)
        audit_statistic(&a, (isorand_statistic)j);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);

    json_t *absent = all ? absent_devices() : must_have(json_object());
    for (const subject *s = a.subjects; s < a.subjects + a.count; s++) {
        mismatches += json_array_size(s->mismatches);
        failed |= s->failure[0] != '\0';
        ran |= s->cases > 0;
    }
    if (as_json && file != stdout)
        json_print(report(&a, absent, mismatches), stdout);
    else if (file != stdout)
        print_table(&a, absent, mismatches);
    if (file) {
        json_print(report(&a, absent, mismatches), file);
        finish_output();
    }
    for (size_t d = 0; d < a.count; d++)
        isorand_close(a.subjects[d].dev);
    isorand_close(a.oracle);
    json_decref(absent);
    return mismatches ? EXIT_MISMATCH : failed || !ran ? EXIT_DEVICE : 0;
}
