/* An analysis's receipt, as JSON. docs/receipts.md describes the format. */
#include <stdio.h>
#include <stdlib.h>

#include "analysis.h"
#include "core/stats/formula/formula.h"
#include "platform/float_mode.h"

enum { SPELLING_BYTES = 32 };

/* ---- JSON ---- */

typedef struct {
    char *text; /* NULL once memory has run out */
    size_t length, room;
} writer;

static void put_bytes(writer *w, const char *bytes, size_t count)
{
    if (w->text && w->length + count >= w->room) {
        char *grown = realloc(w->text, w->room = 2 * (w->length + count));
        if (!grown)
            free(w->text);
        w->text = grown;
    }
    if (w->text) {
        memcpy(w->text + w->length, bytes, count);
        w->text[w->length += count] = '\0';
    }
}

static void put(writer *w, const char *json)
{
    put_bytes(w, json, strlen(json));
}

static void put_string(writer *w, const char *text)
{
    put(w, text ? "\"" : "null");
    for (const char *end = text; end; text = end + 1, end = *end ? text : NULL) {
        char escape[8] = "\"";
        while ((unsigned char)*end >= ' ' && *end != '"' && *end != '\\')
            end++;
        put_bytes(w, text, (size_t)(end - text));
        if (*end)
            snprintf(escape, sizeof escape, *end < ' ' ? "\\u%04x" : "\\%c", *end);
        put(w, escape);
    }
}

static void put_key(writer *w, const char *key)
{
    put(w, w->text && w->text[w->length - 1] == '{' ? "\"" : ", \"");
    put(w, key);
    put(w, "\": ");
}

static void put_member(writer *w, const char *key, const char *text)
{
    put_key(w, key);
    put_string(w, text);
}

static void put_count(writer *w, const char *key, uint64_t count)
{
    char text[SPELLING_BYTES];
    snprintf(text, sizeof text, "%" PRIu64, count);
    put_key(w, key);
    put(w, text);
}

static void put_truth(writer *w, const char *key, bool truth)
{
    put_key(w, key);
    put(w, truth ? "true" : "false");
}

static void put_names(writer *w, const char *key, const char *const *names, size_t count)
{
    put_key(w, key);
    put(w, names ? "[" : "null");
    for (size_t j = 0; names && j < count; j++) {
        put(w, j > 0 ? ", " : "");
        put_string(w, names[j]);
    }
    put(w, names ? "]" : "");
}

/* ---- The options ---- */

/* Each gives the one spelling of a value of its type in parameters.def, and may write it in `room`. */
typedef const char *speller(const void *field, const char *const *choices, char *room);

static const char *spell_TEXT(const void *field, const char *const *choices, char *room)
{
    (void)choices, (void)room;
    return *(const char *const *)field;
}

static const char *spell_CHOICE(const void *field, const char *const *choices, char *room)
{
    (void)room;
    return choices[*(const unsigned *)field];
}

static const char *spell_SWITCH(const void *field, const char *const *choices, char *room)
{
    (void)choices, (void)room;
    return *(const bool *)field ? "true" : "false";
}

static const char *spell_WHOLE(const void *field, const char *const *choices, char *room)
{
    (void)choices;
    snprintf(room, SPELLING_BYTES, "%" PRIu64, *(const uint64_t *)field);
    return room;
}

static const char *spell_COUNT(const void *field, const char *const *choices, char *room)
{
    return *(const uint64_t *)field == UINT64_MAX ? "inf" : spell_WHOLE(field, choices, room);
}

/* The fewest digits, from 15 up, that read back as the same double; with a point, whatever the locale's mark. */
static const char *spell_REAL(const void *field, const char *const *choices, char *room)
{
    const double value = *(const double *)field;
    (void)choices;
    for (int digits = 15; digits == 15 || isorand_read_real(room, NULL) != value; digits++) {
        snprintf(room, SPELLING_BYTES, "%.*g", digits, value);
        char *mark = room + strspn(room, "-0123456789");
        if (*mark && *mark != 'e') {
            const char *fraction = mark + strcspn(mark, "0123456789");
            memmove(mark + 1, fraction, strlen(fraction) + 1);
            *mark = '.';
        }
    }
    return room;
}

#define spell_SEED spell_WHOLE
#define spell_SHARE spell_REAL
#define spell_OPEN_SHARE spell_REAL

static const struct spelling {
    const char *name;
    speller *spell;
    size_t field_offset, given_offset;
} spellings[] = {
#define PARAMETER(name, type, ...)                                                                                     \
    {#name, spell_##type, offsetof(settings, name),                                                                    \
     offsetof(settings, given.name)}, /* NOLINT(bugprone-macro-parentheses) */
#include "core/stats/parameters.def"
#undef PARAMETER
};

static uint32_t groups_of(const isorand_table *t)
{
    uint32_t last = 0;
    for (uint64_t row = 0; t->group && row < t->rows; row++)
        last = t->group[row] > last ? t->group[row] : last;
    return t->group ? last + 1 : 0;
}

/* Whether an option that was not given has a default in this design. Where it has none, giving it is refused. */
static bool has_default(const settings *s, const struct spelling *option, const isorand_parameter *about,
                        uint32_t groups)
{
    if (option->field_offset == offsetof(settings, block_type))
        return s->block;
    if (option->field_offset == offsetof(settings, contrast))
        return s->formula && !s->formula->names_groups && groups == 2;
    return about->fallback || about->choices || option->spell == spell_SWITCH ||
           option->field_offset == offsetof(settings, seed);
}

/* The first predictor. A name is taken before a position, so the position is spelled as no name is. */
static const char *default_test(const isorand_table *t, char *room)
{
    size_t zeros = 1;
    for (uint32_t c = 1; t->column_names && c < t->column_count; c++)
        if (t->column_names[c][strspn(t->column_names[c], "0")] == '\0')
            zeros = isorand_max(zeros, strlen(t->column_names[c]) + 1);
    memset(room, '0', SPELLING_BYTES);
    room[isorand_min(zeros, SPELLING_BYTES - 1)] = '\0';
    return zeros < SPELLING_BYTES ? room : NULL;
}

static void put_options(writer *w, const isorand_analysis *a, uint32_t groups)
{
    const settings *s = &a->settings;
    const struct spelling *option = spellings;
    isorand_parameter about;
    put_key(w, "options");
    put(w, "{");
    for (size_t j = 0; isorand_parameter_at(s->kind, j, &about); j++) {
        char room[SPELLING_BYTES];
        while (strcmp(option->name, about.name) != 0)
            option++;
        const bool is_given = *(const char *const *)(const void *)((const char *)s + option->given_offset);
        put_member(w, about.name,
                   is_given || has_default(s, option, &about, groups)
                       ? option->spell((const char *)s + option->field_offset, about.choices, room)
                   : option->field_offset == offsetof(settings, test) ? default_test(&a->table, room)
                                                                      : NULL);
    }
    put(w, "}");
}

/* ---- The whole ---- */

static void put_data(writer *w, const isorand_analysis *a, const isorand_table *t, isorand_digest digest,
                     uint32_t groups)
{
    const bool uses_names = a->settings.formula || a->wild;
    char text[2 * SPELLING_BYTES];
    put_key(w, "data");
    put(w, "{");
    put_count(w, "rows", digest.rows);
    put_count(w, "columns", t->column_count);
    put_truth(w, "each", t->flags & ISORAND_EACH && t->column_count > 1);
    put_truth(w, "float32", t->flags & ISORAND_FROM_F32);
    put_count(w, "groups", groups);
    put_truth(w, "cluster", t->cluster);
    put_truth(w, "strata", t->strata);
    put_truth(w, "absorb", t->absorb);
    put_names(w, "column_names", uses_names ? t->column_names : NULL, t->column_count);
    put_names(w, "group_names", uses_names && t->group && !t->column_names ? t->group_names : NULL, groups);
    snprintf(text, sizeof text, "%016" PRIx64 "%016" PRIx64, digest.values, digest.labels);
    put_member(w, "digest", text);
    put(w, "}");
}

/* A summary in steps may hold any number of replicates. */
static bool has_every_replicate(const isorand_analysis *a)
{
    const isorand_field *field = a->fields, *end = field + a->field_count;
    while (field < end && strcmp(field->name, "n_resamples") != 0)
        field++;
    uint64_t most = 0;
    for (uint64_t j = 0; field < end && j < (field->step_bytes ? a->result_count : 1); j++)
        most = isorand_max(most, *(const uint64_t *)(const void *)((const char *)field->data + j * field->step_bytes));
    return field == end || most == a->size.replicates;
}

static const char *obstacle_to_replay(const isorand_analysis *a)
{
    if (!a->settings.definition && !a->wild)
        return "its statistic is a function, and a receipt holds no code";
    return has_every_replicate(a) ? NULL : "its summary holds another number of replicates than its options give";
}

static ISORAND_NOINLINE isorand_status write_receipt(isorand_analysis *a, const isorand_table *t)
{
    static const char *const kinds[] = {[ISORAND_BOOTSTRAP_ANALYSIS] = "bootstrap",
                                        [ISORAND_PERMUTATION_ANALYSIS] = "permutation-test",
                                        [ISORAND_WILD_ANALYSIS] = "wild-bootstrap"};
    if (!a->has_digest || t != &a->table) {
        a->digest = (isorand_digest){0, 0, 0};
        TRY(isorand_digest_table(&a->settings, t, &a->digest));
        a->has_digest = t == &a->table;
    }
    const uint32_t groups = a->whole && t->group ? a->longest->frame.groups : groups_of(t);
    char result_digest[SPELLING_BYTES];
    snprintf(result_digest, sizeof result_digest, "%016" PRIx64, isorand_digest_result(a));
    writer w = {malloc(1024), 0, 1024};
    put(&w, "{");
    put_member(&w, "format", ISORAND_RECEIPT_FORMAT);
    put_count(&w, "version", ISORAND_RECEIPT_VERSION);
    put_member(&w, "library", ISORAND_VERSION);
    put_member(&w, "analysis", kinds[a->settings.kind]);
    put_options(&w, a, groups);
    put_data(&w, a, t, a->digest, groups);
    put_member(&w, "result_digest", a->field_count > 0 ? result_digest : NULL);
    if (obstacle_to_replay(a))
        put_member(&w, "command_cannot_replay", obstacle_to_replay(a));
    put(&w, "}");
    free(a->receipt);
    a->receipt = w.text;
    return w.text ? ISORAND_OK : fail(ISORAND_ENOMEM, "out of memory for a receipt");
}

isorand_status isorand_analysis_receipt(isorand_analysis *analysis, const isorand_table *own_data, const char **json)
{
    if (!analysis || !json)
        return fail(ISORAND_EINVAL, "isorand_analysis_receipt was given NULL");
    const isorand_table *t = own_data ? own_data : &analysis->table;
    for (uint32_t c = 0; (own_data || !analysis->has_digest) && c < isorand_max(t->column_count, 1); c++)
        if (!t->columns || t->column_count == 0 || !t->columns[c])
            return fail(ISORAND_EINVAL, "the receipt of a statistic of your own needs a table with its columns");
    const isorand_float_mode mode = isorand_enter_default_mode();
    const isorand_status status = write_receipt(analysis, t);
    isorand_restore_mode(mode);
    *json = analysis->receipt;
    return status;
}
