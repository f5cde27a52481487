/* From options given as text to settings. */
#include "core/stats/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/profile.h"
#include "core/stats/formula/formula.h"
#include "platform/float_mode.h"

enum {
    BOOTSTRAPS = 1 << ISORAND_BOOTSTRAP_ANALYSIS,
    TESTS = 1 << ISORAND_PERMUTATION_ANALYSIS,
    WILDS = 1 << ISORAND_WILD_ANALYSIS,
    STATISTICS = BOOTSTRAPS | TESTS, /* the kinds that take one */
    ANY_KIND = STATISTICS | WILDS
};
enum { MAX_BOOTSTRAP_RESAMPLES = 100000000 };

/* Each reader returns NULL, or what the text should have been. */
typedef const char *reader(const char *text, const char *const *choices, void *field);

static double real_or_nan(const char *text)
{
    char *end;
    const double value = isorand_read_real(text, &end);
    return end > text && *end == '\0' ? value : (double)NAN;
}

/* Digits, or a real such as 1e6 that is whole. */
static bool read_whole(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end == '\0')
        return isdigit((unsigned char)*text) && errno == 0;
    const double real = real_or_nan(text);
    *value = real <= 0x1p53 ? (uint64_t)real : 0;
    return (double)*value == real;
}

static const char *read_WHOLE(const char *text, const char *const *choices, void *field)
{
    (void)choices;
    return read_whole(text, field) ? NULL : "a whole number, 0 or more";
}

static const char *read_COUNT(const char *text, const char *const *choices, void *field)
{
    uint64_t *count = field;
    (void)choices;
    *count = UINT64_MAX;
    return real_or_nan(text) >= 0x1p64 || (read_whole(text, count) && *count > 0) ? NULL : "a whole number, 1 or more";
}

static const char *read_SEED(const char *text, const char *const *choices, void *field)
{
    uint64_t *seed = field;
    const bool negative = *text == '-';
    (void)choices;
    if (!read_whole(text + (negative || *text == '+'), seed) || (negative && *seed > UINT64_C(1) << 63))
        return "a whole number from -2^63 to 2^64 - 1";
    *seed = negative ? 0 - *seed : *seed;
    return NULL;
}

static const char *read_REAL(const char *text, const char *const *choices, void *field)
{
    const double real = *(double *)field = real_or_nan(text);
    (void)choices;
    return isfinite(real) ? NULL : "a finite number";
}

static const char *read_SHARE(const char *text, const char *const *choices, void *field)
{
    const double share = *(double *)field = real_or_nan(text);
    (void)choices;
    return share >= 0 && share <= 1 ? NULL : "a number from 0 to 1";
}

static const char *read_OPEN_SHARE(const char *text, const char *const *choices, void *field)
{
    const double share = *(double *)field = real_or_nan(text);
    (void)choices;
    return share > 0 && share < 1 ? NULL : "between 0 and 1, such as 0.95";
}

static const char *read_CHOICE(const char *text, const char *const *choices, void *field)
{
    for (unsigned *place = memset(field, 0, sizeof *place); choices[*place]; ++*place)
        if (strcasecmp(text, choices[*place]) == 0)
            return NULL;
    return "one of";
}

static const char *read_SWITCH(const char *text, const char *const *choices, void *field)
{
    (void)choices;
    *(bool *)field = strcasecmp(text, "true") == 0;
    return *(bool *)field || strcasecmp(text, "false") == 0 ? NULL : "true or false";
}

static const char *read_TEXT(const char *text, const char *const *choices, void *field)
{
    (void)choices;
    *(const char **)field = text;
    return NULL;
}

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
static const struct parameter {
    isorand_parameter about;
    unsigned kinds;
    reader *read;
    size_t field_offset, given_offset;
} parameters[] = {
#define PARAMETER(name, type, kinds, argument, fallback, choices, help)                                                \
    {{#name, argument, fallback, help, choices, {0}},                                                                  \
     kinds,                                                                                                            \
     read_##type,                                                                                                      \
     offsetof(settings, name),                                                                                         \
     offsetof(settings, given.name)}, /* NOLINT(bugprone-macro-parentheses) */
#include "core/stats/parameters.def"
#undef PARAMETER
};
#define EACH_PARAMETER(p)                                                                                              \
    for (const struct parameter *p = parameters; p < parameters + COUNT_OF(parameters); p++) // NOLINT

int isorand_parameter_at(isorand_analysis_kind kind, size_t index, isorand_parameter *parameter)
{
    EACH_PARAMETER (p) {
        if (parameter && (unsigned)kind < 32 && p->kinds >> kind & 1 && index-- == 0) {
            *parameter = p->about;
            return 1;
        }
    }
    return 0;
}

static const struct parameter *parameter_named(const char *name)
{
    const struct parameter *p = parameters;
    while (strcmp(p->about.name, name) != 0)
        p++;
    return p;
}

const char *isorand_choice_name(const char *parameter_name, unsigned choice)
{
    return parameter_named(parameter_name)->about.choices[choice];
}

static const char *given_spelling(const settings *s, const struct parameter *p)
{
    return *(const char *const *)(const void *)((const char *)s + p->given_offset);
}

static bool is_spelling_of(const char *spelling, const char *name)
{
    spelling += strspn(spelling, "-");
    while (*name && (*spelling == *name || (*spelling == '-' && *name == '_')))
        spelling++, name++;
    return *spelling == *name;
}

isorand_status isorand_copy_text(arena *memory, const char *text, const char **copy)
{
    char *bytes;
    ARENA_ALLOC(memory, bytes, strlen(text) + 1);
    *copy = memcpy(bytes, text, strlen(text) + 1);
    return ISORAND_OK;
}

static isorand_status read_option(settings *s, arena *memory, isorand_option option)
{
    char known[512] = "";
    EACH_PARAMETER (p) {
        if (!(p->kinds >> s->kind & 1))
            continue;
        if (!is_spelling_of(option.name, p->about.name)) {
            isorand_list_name(known, sizeof known, p->about.name);
            continue;
        }
        const char **given = (const char **)(void *)((char *)s + p->given_offset), *text;
        if (!option.value)
            return ISORAND_OK;
        if (*given)
            return fail(ISORAND_EINVAL, "%.64s is given twice; keep one", option.name);
        TRY(isorand_copy_text(memory, option.name, given));
        TRY(isorand_copy_text(memory, option.value, &text));
        const char *wanted = p->read(text, p->about.choices, (char *)s + p->field_offset);
        if (wanted && !p->about.choices)
            return fail(ISORAND_EINVAL, "%.64s '%.64s' must be %s", option.name, text, wanted);
        known[0] = '\0';
        for (size_t j = 0; wanted && p->about.choices[j]; j++)
            isorand_list_name(known, sizeof known, p->about.choices[j]);
        return wanted ? fail(ISORAND_EINVAL, "unknown %.64s '%.64s'; use %s %s", option.name, text, wanted, known)
                      : ISORAND_OK;
    }
    return fail(ISORAND_EINVAL, "unknown option '%.64s'; this analysis takes %s", option.name, known);
}

isorand_status isorand_check_settings(const settings *s)
{
    TRY(isorand_check_start(&(isorand_array){.profile = s->profile, .substream = s->substream}, false));
    const statistic_def *statistic = s->definition;
    if (statistic && !(statistic->roles & s->scheme->role)) {
        char known[512] = "";
        for (size_t j = 0; isorand_statistic_def(j); j++)
            if (isorand_statistic_def(j)->roles & s->scheme->role)
                isorand_list_name(known, sizeof known, isorand_statistic_def(j)->name);
        return fail(ISORAND_EINVAL, "%s does not take %s; it takes %s", s->scheme->title, statistic->name, known);
    }
    if (s->method == METHOD_STUDENTIZED && !statistic)
        return fail(ISORAND_EINVAL,
                    "a studentized interval needs a named statistic or a formula, for its standard errors");
    if (s->block ? s->resampling == RESAMPLING_POISSON : s->block_type == BLOCKS_CIRCULAR)
        return fail(ISORAND_EINVAL, s->block ? "blocks cannot have Poisson weights; choose one"
                                             : "circular blocks need a block length");
    if (s->adjust == ADJUST_MAX_T && s->alternative == ISORAND_TWO_SIDED && s->contrast != CONTRAST_DIFFERENCE)
        return fail(ISORAND_EINVAL,
                    "a two-sided max-T compares magnitudes, and a ratio or a lift is not symmetric about 0; take the "
                    "difference of the formula's logarithms, test one side, or adjust by bh");
    if (s->given.contrast && !s->formula)
        return fail(ISORAND_EINVAL, "%s goes with a formula, such as mean(x), and two groups", s->given.contrast);
    for (size_t j = 0; isorand_statistic_def(j); j++) {
        const statistic_def *owner = isorand_statistic_def(j);
        const char *given = owner->parameter ? given_spelling(s, parameter_named(owner->parameter)) : NULL;
        if (owner->parameter && !given != (owner != statistic))
            return fail(ISORAND_EINVAL, "%s and %s go together; only %s takes it", owner->name,
                        given ? given : owner->parameter, owner->name);
    }
    return ISORAND_OK;
}

static isorand_status fill_in(settings *s, arena *memory)
{
    isorand_statistic number;
    if (s->statistic && strpbrk(s->statistic, "(+*/")) {
        ARENA_ALLOC(memory, s->formula, 1);
        TRY(isorand_parse_formula(s->formula, memory, s->statistic));
        s->definition = &isorand_statistic_formula;
    } else if (s->statistic) {
        TRY(isorand_parse_statistic(s->statistic, &number));
        s->definition = isorand_statistic_def(number);
        s->statistic = s->definition->name;
    }
    s->scheme = s->kind == ISORAND_WILD_ANALYSIS ? &isorand_scheme_wild : isorand_choose_scheme(s);
    if (!s->given.alternative && s->scheme->is_test && s->definition)
        s->alternative = s->definition->usual_alternative;
    if (!s->given.seed && !isorand_read_entropy(&s->seed))
        return fail(ISORAND_EDEVICE, "the system gave no seed; give one");
    if (!s->scheme->is_test && s->n_resamples > MAX_BOOTSTRAP_RESAMPLES)
        return fail(ISORAND_EINVAL, "%s is past the bootstrap's limit of %d; it keeps every replicate",
                    s->given.n_resamples, MAX_BOOTSTRAP_RESAMPLES);
    return isorand_check_settings(s);
}

isorand_status isorand_read_settings(settings *s, arena *memory, isorand_analysis_kind kind,
                                     const isorand_option *options, size_t option_count)
{
    if ((unsigned)kind >= 32 || !(ANY_KIND >> kind & 1) || (!options && option_count > 0))
        return fail(ISORAND_EINVAL, "an analysis needs a known kind, and the options that it is told of");
    *s = (settings){.kind = kind};
    EACH_PARAMETER (p)
        if (p->about.fallback)
            p->read(p->about.fallback, p->about.choices, (char *)s + p->field_offset);
    for (size_t j = 0; j < option_count; j++)
        TRY(options[j].name ? read_option(s, memory, options[j]) : fail(ISORAND_EINVAL, "option %zu has no name", j));
    return fill_in(s, memory);
}

static ISORAND_NOINLINE isorand_status check_options(isorand_analysis_kind kind, const isorand_option *options,
                                                     size_t option_count, isorand_statistic_info *chosen)
{
    arena memory = {NULL, NULL, 0};
    settings s;
    const isorand_status status = isorand_read_settings(&s, &memory, kind, options, option_count);
    if (status == ISORAND_OK && chosen) {
        *chosen = s.definition ? isorand_statistic_info_of(s.definition) : (isorand_statistic_info){.tables = ~0u};
        chosen->tables &= s.scheme->tables;
    }
    isorand_arena_release(&memory);
    return status;
}

isorand_status isorand_check_options(isorand_analysis_kind kind, const isorand_option *options, size_t option_count,
                                     isorand_statistic_info *chosen)
{
    RETURN_IN_DEFAULT_MODE(check_options(kind, options, option_count, chosen));
}
