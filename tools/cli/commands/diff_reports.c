#include "diff_reports.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report_scope.h"

/* A device takes some 1.3 MB of a full report. */
enum { MAX_REPORT_BYTES = 1 << 26, CASES_SHOWN = 20, DIGEST_DIGITS = 64 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *after_mark(const char *text)
{
    return strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? text + 3 : text;
}

bool is_report(const array_file *f)
{
    char start[32] = "", key[2];
    const char *dot = strrchr(f->path, '.');
    return (dot && strcasecmp(dot, ".json") == 0) || (peek_input(f, start, sizeof start - 1) == strlen(start) &&
                                                      sscanf(after_mark(start), " { \"%*[a-z_]\" %1[:]", key) == 1);
}

static bool is_digest(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && strlen(text) == DIGEST_DIGITS && strspn(text, "0123456789abcdef") == DIGEST_DIGITS;
}

static void check_report(const char *path, json_t *report)
{
    const char *format = json_string_value(json_object_get(report, "format")), *name, *library;
    json_t *devices, *device, *cases, *digest;
    json_int_t version;
    size_t d, count = 0;
    if (!format || strcmp(format, REPORT_FORMAT) != 0)
        die(EXIT_USAGE, "%s is not an audit report; 'isorand audit -o FILE' writes one", path);
    if (json_unpack(report, "{sI}", "version", &version) == 0 && version > REPORT_VERSION)
        die(EXIT_USAGE, "%s is a report of version %lld, and this isorand reads up to %d; use a later one", path,
            version, REPORT_VERSION);
    if (json_unpack(report, "{sI ss so}", "version", &version, "library", &library, "devices", &devices) != 0 ||
        version < 1)
        die(EXIT_USAGE, "%s is damaged: it lacks its version, its library or its devices", path);
    json_array_foreach (devices, d, device) {
        if (json_unpack(device, "{ss so}", "name", &name, "cases", &cases) != 0 || !json_is_object(cases))
            die(EXIT_USAGE, "%s is damaged: device %zu lacks its name or its cases", path, d);
        json_object_foreach (cases, name, digest)
            if (!is_digest(digest))
                die(EXIT_USAGE, "%s is damaged: the case '%.200s' has no SHA-256", path, name);
        count += json_object_size(cases);
    }
    if (count == 0)
        die(EXIT_USAGE, "%s has no case that ran", path);
}

static json_t *load_report(const array_file *f)
{
    json_error_t error;
    if (f->size_bytes > MAX_REPORT_BYTES)
        die(EXIT_USAGE, "%s has %" PRIu64 " bytes; a report has at most %d", f->path, f->size_bytes, MAX_REPORT_BYTES);
    char *text = must_have(calloc(f->size_bytes + 1, 1));
    const size_t size_bytes = peek_input(f, text, f->size_bytes), skipped = (size_t)(after_mark(text) - text);
    json_t *report = json_loadb(text + skipped, size_bytes - skipped, JSON_REJECT_DUPLICATES, &error);
    if (!report)
        die(EXIT_USAGE, "%s is not whole JSON in UTF-8: %s, on line %d", f->path, error.text, error.line);
    free(text);
    check_report(f->path, report);
    return report;
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "?";
}

/* Adds a report to `cases`, where each case has for each side an object of digests by device. Returns the devices. */
static json_t *gather(json_t *report, size_t side, json_t *cases)
{
    json_t *names = must_have(json_array()), *device, *digest;
    const char *name;
    size_t d;
    json_array_foreach (json_object_get(report, "devices"), d, device) {
        json_put(names, NULL, json_incref(json_object_get(device, "name")));
        json_object_foreach (json_object_get(device, "cases"), name, digest) {
            if (!json_object_get(cases, name))
                json_put(cases, name, json_pack("[{}{}]"));
            json_put(json_array_get(json_object_get(cases, name), side), text_of(device, "name"), json_incref(digest));
        }
    }
    return names;
}

static bool all_equal(json_t *sides)
{
    const json_t *first = NULL;
    json_t *digests, *digest;
    const char *device;
    size_t side;
    json_array_foreach (sides, side, digests)
        json_object_foreach (digests, device, digest)
            if (!json_equal(digest, first = first ? first : digest))
                return false;
    return true;
}

/* A side lacks a case if none of its devices ran it, or if one did not whose namesake on the other side did. */
static void find_missing(const char *name, json_t *sides, json_t *const *devices, json_t *missing)
{
    for (size_t side = 0; side < 2; side++) {
        const json_t *ours = json_array_get(sides, side), *theirs = json_array_get(sides, !side);
        json_t *lacking = must_have(json_array()), *device;
        size_t d;
        json_array_foreach (devices[side], d, device)
            if (!json_object_get(ours, json_string_value(device)) &&
                (json_object_size(ours) == 0 || json_object_get(theirs, json_string_value(device))))
                json_put(lacking, NULL, json_incref(device));
        if (json_array_size(lacking) > 0)
            json_put(missing, NULL,
                     json_pack("{ss ss sO}", "case", name, "from", side ? "b" : "a", "devices", lacking));
        json_decref(lacking);
    }
}

/* The side whose release lacks the case, if that is why none of its devices ran it; or -1. */
static int side_without(const char *name, const json_t *sides, json_t *const *reports, const report_scope *scopes)
{
    for (int side = 0; side < 2; side++)
        if (json_object_size(json_array_get(sides, (size_t)side)) == 0 &&
            release_lacks_case(&scopes[side], name, reports[!side]))
            return side;
    return -1;
}

/* A device that could not run, or that wrote past a buffer, may have no digest to show for it. */
static json_t *find_failed(json_t *const *reports)
{
    json_t *failed = must_have(json_array()), *device;
    size_t d;
    for (size_t side = 0; side < 2; side++) {
        json_array_foreach (json_object_get(reports[side], "devices"), d, device) {
            const char *result = text_of(device, "result");
            if (strcmp(result, "FAILED") == 0 || strcmp(result, "MISMATCH") == 0)
                json_put(failed, NULL,
                         json_pack("{ss ss ss}", "from", side ? "b" : "a", "device", text_of(device, "name"), "result",
                                   result));
        }
    }
    return failed;
}

/* docs/auditing.md describes the fields. */
static json_t *compare_reports(json_t *const *reports)
{
    json_t *cases = must_have(json_object()), *differing = must_have(json_array()), *missing = must_have(json_array());
    json_t *devices[] = {gather(reports[0], 0, cases), gather(reports[1], 1, cases)}, *sides;
    const char *name;
    json_int_t common = 0;
    json_t *added = must_have(json_array()), *retired = must_have(json_array());
    const int order = compare_releases(reports[0], reports[1]), older = order > 0;
    const report_scope scopes[] = {scope_of(reports[0]), scope_of(reports[1])};
    json_object_foreach (cases, name, sides) {
        json_t *a = json_array_get(sides, 0), *b = json_array_get(sides, 1);
        common += json_object_size(a) > 0 && json_object_size(b) > 0;
        if (!all_equal(sides))
            json_put(differing, NULL, json_pack("{ss sO sO}", "case", name, "a", a, "b", b));
        const int without = order != 0 ? side_without(name, sides, reports, scopes) : -1;
        if (without < 0)
            find_missing(name, sides, devices, missing);
        else
            json_put(without == older ? added : retired, NULL,
                     json_pack("{ss ss}", "case", name, "in", without ? "a" : "b"));
    }
    json_decref(cases);
    json_decref(devices[0]);
    json_decref(devices[1]);
    return must_have(json_pack("{sI sI sn so so so so so}", "common_cases", common, "mismatches",
                               (json_int_t)json_array_size(differing), "first_index", "differing", differing, "missing",
                               missing, "new", added, "retired", retired, "failed", find_failed(reports)));
}

static void print_origin(const char *side, const char *path, json_t *report)
{
    json_t *device;
    size_t d;
    say("%s: %s, from isorand %s built by %s%s", side, path, text_of(report, "library"), text_of(report, "compiler"),
        json_is_true(json_object_get(report, "full")) ? ", with --full" : "");
    json_array_foreach (json_object_get(report, "devices"), d, device)
        say("  %-13s %-11s %5zu cases  %s (%s)", text_of(device, "name"), text_of(device, "result"),
            json_object_size(json_object_get(device, "cases")), text_of(device, "description"),
            text_of(device, "driver"));
}

static void print_cases(const char *heading, json_t *list)
{
    json_t *entry, *value;
    const char *device;
    size_t j, d;
    json_array_foreach (list, j, entry) {
        if (j == CASES_SHOWN) {
            say("\n... and %zu more; --json lists them all.", json_array_size(list) - j);
            break;
        }
        say(j ? "%s: %s" : "\n%s: %s", heading, text_of(entry, "case"));
        for (const char *const *side = (const char *const[]){"a", "b", NULL}; *side; side++)
            json_object_foreach (json_object_get(entry, *side), device, value)
                say("  %s %-13s %.16s", *side, device, json_string_value(value));
        json_array_foreach (json_object_get(entry, "devices"), d, value)
            say("  from %s %s", text_of(entry, "from"), json_string_value(value));
    }
}

int diff_reports(const array_file files[2], bool as_json)
{
    json_t *reports[] = {load_report(&files[0]), load_report(&files[1])}, *result = compare_reports(reports);
    json_t *differing = json_object_get(result, "differing"), *missing = json_object_get(result, "missing");
    const size_t failed = json_array_size(json_object_get(result, "failed"));
    const bool none_in_common = json_integer_value(json_object_get(result, "common_cases")) == 0;
    const int exit_status =
        json_array_size(differing) + json_array_size(missing) + failed > 0 || none_in_common ? EXIT_MISMATCH : 0;
    if (as_json) {
        json_print(json_incref(result), stdout);
    } else {
        print_origin("a", files[0].path, reports[0]);
        print_origin("b", files[1].path, reports[1]);
        print_cases("DIFFERS", differing);
        print_cases("MISSING", missing);
        print_cases("new", json_object_get(result, "new"));
        print_cases("retired", json_object_get(result, "retired"));
        const size_t added = json_array_size(json_object_get(result, "new")),
                     retired = json_array_size(json_object_get(result, "retired"));
        if (added + retired > 0)
            say("\nThe later release has %s and has retired %zu; those could not be compared.",
                counted(added, "new case"), retired);
        say("\n%lld cases are in both; %zu differ, and %zu are missing.%s",
            json_integer_value(json_object_get(result, "common_cases")), json_array_size(differing),
            json_array_size(missing),
            failed        ? " Not every device passed its own audit."
            : exit_status ? ""
                          : " The two made the same bits.");
    }
    json_decref(result);
    json_decref(reports[0]);
    json_decref(reports[1]);
    return exit_status;
}
