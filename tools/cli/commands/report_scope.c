#include "report_scope.h"

#include <stdlib.h>
#include <string.h>

static const json_t *case_count_of(const json_t *device)
{
    return json_object_get(device, "case_count");
}

/* Versions such as 0.10.2, number by number. */
static int compare_versions(const char *a, const char *b)
{
    for (char *a_end, *b_end;; a = a_end + 1, b = b_end + 1) {
        const uint64_t x = strtoull(a, &a_end, 10), y = strtoull(b, &b_end, 10);
        if (x != y)
            return x < y ? -1 : 1;
        if (*a_end != '.' || *b_end != '.')
            return strcmp(a_end, b_end);
    }
}

int compare_releases(json_t *a, json_t *b)
{
    const int order = compare_versions(json_string_value(json_object_get(a, "library")),
                                       json_string_value(json_object_get(b, "library")));
    /* The first release wrote no count. */
    return order ? order
                 : !!case_count_of(json_array_get(json_object_get(a, "devices"), 0)) -
                       !!case_count_of(json_array_get(json_object_get(b, "devices"), 0));
}

static void copy_word_after(const char *name, const char *lead, char word[TRAIT_BYTES])
{
    const char *found = strstr(name, lead), *start = found ? found + strlen(lead) : "";
    snprintf(word, TRAIT_BYTES, "%.*s", (int)strcspn(start, " :"), start);
}

/* A case is named "OP --profile=P --dtype=T ...", "sweep of the P f32 normal: ..." or "study of STATISTIC: ...". */
static void read_traits(const char *name, char traits[CASE_TRAITS][TRAIT_BYTES])
{
    copy_word_after(name, " --profile=", traits[CASE_PROFILE]);
    copy_word_after(*traits[CASE_PROFILE] ? name : "", "", traits[CASE_OP]);
    copy_word_after(name, " --dtype=", traits[CASE_DTYPE]);
    copy_word_after(name, "study of ", traits[CASE_STATISTIC]);
    sscanf(name, "sweep of the %63s %63s %63[a-z]", traits[CASE_PROFILE], traits[CASE_DTYPE], traits[CASE_OP]);
}

report_scope scope_of(json_t *report)
{
    report_scope scope = {.report = report};
    json_t *device, *digest;
    const char *name;
    size_t d;
    json_array_foreach (json_object_get(report, "devices"), d, device) {
        json_object_foreach (json_object_get(device, "cases"), name, digest) {
            char traits[CASE_TRAITS][TRAIT_BYTES];
            read_traits(name, traits);
            for (int k = 0; k < CASE_TRAITS; k++) {
                if (!*scope.first[k])
                    memcpy(scope.first[k], traits[k], TRAIT_BYTES);
                scope.varies[k] |= *traits[k] && strcmp(scope.first[k], traits[k]) != 0;
            }
        }
    }
    return scope;
}

/* Where all of a report's cases share a trait, an option such as --profile may have chosen them. */
static bool was_asked_for(const report_scope *scope, const char *name)
{
    char traits[CASE_TRAITS][TRAIT_BYTES];
    read_traits(name, traits);
    for (int k = 0; k < CASE_TRAITS; k++)
        if (*traits[k] && !scope->varies[k] && strcmp(scope->first[k], traits[k]) != 0)
            return false;
    return true;
}

/* It passed, it was not held to one --case of each row, and no case has been lost from its list. */
static bool ran_to_the_end(const json_t *device)
{
    const char *result = json_string_value(json_object_get(device, "result"));
    const json_int_t cases = (json_int_t)json_object_size(json_object_get(device, "cases"));
    return result && strcmp(result, "ok") == 0 && cases > json_integer_value(json_object_get(device, "rows")) &&
           (!case_count_of(device) || json_integer_value(case_count_of(device)) == cases);
}

/* Whether `device` refused cases only for reasons for which `runner` did too. */
static bool is_as_able(json_t *device, const json_t *runner)
{
    const char *reason;
    json_t *count;
    json_object_foreach (json_object_get(device, "unsupported_cases"), reason, count)
        if (json_integer_value(count) > 0 &&
            json_integer_value(json_object_get(json_object_get(runner, "unsupported_cases"), reason)) == 0)
            return false;
    return true;
}

bool release_lacks_case(const report_scope *scope, const char *name, json_t *other)
{
    json_t *device, *runner;
    size_t d, r;
    const bool may_need_full =
        json_is_true(json_object_get(other, "full")) && !json_is_true(json_object_get(scope->report, "full"));
    if (may_need_full || !was_asked_for(scope, name))
        return false;
    json_array_foreach (json_object_get(scope->report, "devices"), d, device)
        json_array_foreach (json_object_get(other, "devices"), r, runner)
            if (json_object_get(json_object_get(runner, "cases"), name) && ran_to_the_end(device) &&
                is_as_able(device, runner))
                return true;
    return false;
}
