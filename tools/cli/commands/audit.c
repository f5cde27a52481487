#include <sha2.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "output.h"

enum { MAX_DEVICES = 160, SHOWN_MISMATCHES = 5 };
enum { BECAUSE_SERIAL, BECAUSE_F64, BECAUSE_SUBNORMALS, REASONS };
static const char *const reasons[REASONS] = {"of serial rows", "that need f64", "that may reach subnormals"};

/* A device, and what the audit has found on it. */
typedef struct {
    isorand_device_info info;
    char failure[2048];
    uint64_t rows, cases, elements, unsupported[REASONS];
    size_t last_row;
    json_t *digests, *mismatches;
} subject;

typedef struct {
    subject subjects[MAX_DEVICES];
    isorand_device *devices[MAX_DEVICES]; /* NULL once one has failed */
    size_t count, row;                    /* rows and statistics begun */
    bool full;
} audit;

/* A device that was named must open. One that was merely found is reported as failed if it does not. */
static void enlist(audit *a, const char *name, const char *threads)
{
    if (name) {
        require(isorand_open(&a->devices[0], name));
        a->subjects[a->count++].info = *isorand_info(a->devices[0]);
    }
    for (;
         !name && a->count < MAX_DEVICES && isorand_device_at(a->count + 1, &a->subjects[a->count].info) == ISORAND_OK;
         a->count++) {
        subject *s = &a->subjects[a->count];
        if (isorand_open(&a->devices[a->count], s->info.name) != ISORAND_OK)
            snprintf(s->failure, sizeof s->failure, "%s", isorand_last_error());
    }
    for (size_t d = 0; d < a->count; d++) {
        if (a->devices[d])
            set_threads(a->devices[d], threads);
        a->subjects[d].digests = must_have(json_object());
        a->subjects[d].mismatches = must_have(json_array());
    }
}

static json_t *json_of_mismatch(const isorand_trial *trial)
{
    json_t *mismatch =
        must_have(json_pack("{ss ss ss}", "case", trial->name, "problem", trial->problem, "repeat", trial->repeat));
    if (trial->diff.mismatches) {
        json_put(mismatch, "first_index", json_sprintf("%" PRIu64, trial->diff.first_index));
        json_put(mismatch, "expected_bits", json_sprintf("0x%" PRIx64, trial->diff.expected_bits));
        json_put(mismatch, "actual_bits", json_sprintf("0x%" PRIx64, trial->diff.actual_bits));
    }
    return mismatch;
}

static json_t *json_of_digest(const isorand_trial *trial)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char hex[2 * sizeof digest + 1];
    SHA2_CTX hash;
    SHA256Init(&hash);
    SHA256Update(&hash, trial->bytes, trial->size_bytes);
    SHA256Final(digest, &hash);
    for (size_t j = 0; j < sizeof digest; j++)
        sprintf(hex + 2 * j, "%02x", digest[j]);
    return json_string(hex);
}

static int record(void *context, const isorand_trial *trial)
{
    audit *a = context;
    subject *s = &a->subjects[trial->device];
    if (trial->outcome >= ISORAND_REFUSED_SERIAL) {
        s->unsupported[trial->outcome - ISORAND_REFUSED_SERIAL]++;
    } else if (trial->outcome == ISORAND_FAILED) {
        snprintf(s->failure, sizeof s->failure, "%s, in: %s", trial->problem, trial->name);
        isorand_close(a->devices[trial->device]);
        a->devices[trial->device] = NULL;
    } else {
        s->rows += s->last_row != a->row;
        s->last_row = a->row;
        s->cases++;
        s->elements += trial->elements;
        json_put(s->digests, trial->name, json_of_digest(trial));
        if (trial->outcome == ISORAND_DIFFERED)
            json_put(s->mismatches, NULL, json_of_mismatch(trial));
    }
    return 0;
}

static void begin_row(audit *a, const char *profile, const char *op, const char *dtype)
{
    a->row++;
    if (is_terminal(stderr))
        fprintf(stderr, "\r\033[K%s %s %s", profile, op, dtype);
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
        printf(!strstr(arguments, " --profile=") ? "  in the %s\n" : "  values: isorand gen %s --device=%s\n",
               arguments, s->info.name);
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

/* docs/auditing.md describes the format. */
static json_t *report(const audit *a, json_t *absent, size_t mismatches)
{
    json_t *devices = must_have(json_array());
    isorand_device_info oracle;
    require(isorand_device_at(0, &oracle));
    for (const subject *s = a->subjects; s < a->subjects + a->count; s++) {
        json_t *device = json_of_device(&s->info);
        json_t *findings =
            json_pack("{ss ss? sI s{sI sI sI} sO sI sO}", "result", verdict(s), "failure",
                      s->failure[0] ? s->failure : NULL, "rows", (json_int_t)s->rows, "unsupported_cases", "serial",
                      (json_int_t)s->unsupported[BECAUSE_SERIAL], "f64", (json_int_t)s->unsupported[BECAUSE_F64],
                      "subnormals", (json_int_t)s->unsupported[BECAUSE_SUBNORMALS], "mismatches", s->mismatches,
                      "case_count", (json_int_t)json_object_size(s->digests), "cases", s->digests);
        json_object_update_new(device, must_have(findings));
        json_put(devices, NULL, device);
    }
    return json_pack("{ss si ss ss sb sI sO so}", "format", REPORT_FORMAT, "version", REPORT_VERSION, "library",
                     isorand_version(), "compiler", oracle.driver, "full", a->full, "mismatches",
                     (json_int_t)mismatches, "absent", absent, "devices", devices);
}

static bool starts_as_report(const char *start, size_t size_bytes)
{
    (void)size_bytes;
    return start[strspn(start, "\ufeff \t\r\n")] == '{' && strstr(start, "\"" REPORT_FORMAT "\"");
}

int run_audit(int argc, char **argv)
{
    static audit a;
    const char *device = NULL, *threads = NULL, *full = NULL, *as_json = NULL, *path = NULL, *statistic = NULL,
               *only_case = NULL;
    row_filter filter = {.op = NULL};
    const cli_option options[] = {
        {"device", "D", "one device, or all that are found (default)", &device, 0},
        {"full", NULL, "add cases of millions of elements, and sweep every input of each f32 normal", &full, 0},
        ROW_FILTER_OPTIONS(filter),
        {"statistic", "NAME", "only this statistic, or all of them", &statistic, 0},
        {"case", "N", "only this case of each row, as a mismatch names it", &only_case, 0},
        {"threads", "K", "the most CPU threads (default all)", &threads, 0},
        {"json", NULL, "print the report, with a SHA-256 for each case, in place of the table", &as_json, 0},
        {"output", "FILE", "also write the report to a file", &path, 'o'},
    };
    const cli_command command = {
        "audit [OPTIONS]",
        "Runs every row and statistic on every device, and compares with the oracle, bit for bit. The cases lie\n"
        "around vector, work-group and chunk boundaries, at unaligned windows and where counters carry; the\n"
        "buffers are poisoned and guarded. OpenCL compiles its kernels on the first run, which can take minutes.\n"
        "Exit status: 0 no mismatch, 1 mismatch, 3 a device failed or nothing could run.",
        options,
        LENGTH(options),
        NULL,
        NULL};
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
    protect_other_kinds(path, "an audit report", starts_as_report);
    FILE *file = path ? open_output(path, 0) : NULL;
    a.full = full != NULL;
    enlist(&a, all ? NULL : device, threads);
    const uint64_t number = only_case ? parse_unsigned("--case", only_case) : 0;
    const isorand_audit job = {a.devices, a.count, a.full, only_case ? &number : NULL, record, &a, {0}};
    for (; more; more = next_row(&filter, &index, &row)) {
        begin_row(&a, isorand_profile_name(row.profile), isorand_op_name(row.op), isorand_dtype_name(row.dtype));
        require(isorand_audit_row(&job, &row));
    }
    for (unsigned j = chosen;
         (statistic || !some_rows) && isorand_statistic_name((isorand_statistic)j) && (!one_statistic || j == chosen);
         j++) {
        begin_row(&a, "statistic", isorand_statistic_name((isorand_statistic)j), "");
        require(isorand_audit_statistic(&job, (isorand_statistic)j));
    }
    if (is_terminal(stderr))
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
        isorand_close(a.devices[d]);
    json_decref(absent);
    return mismatches ? EXIT_MISMATCH : failed || !ran ? EXIT_DEVICE : 0;
}
