/* Numbers the labels of groups, clusters, strata and classes. They are compared as text, so a long id keeps every
 * digit. */
#include <isorand/partial.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "table_reading.h"

enum { LABEL_MISSING = -1, OTHER_GROUP = -2 };

/* What is the same for labels that look alike: S1 and s1, or 1, 01 and 1.0. A new string. */
static char *likeness(const char *text)
{
    const cell c = read_cell(text);
    const bool is_number = c.kind == CELL_NUMBER || c.kind == CELL_ROUNDED;
    char *key;
    if (is_number && strpbrk(text, "eE") && strpbrk(text + 1, "+-")) /* 1.0e+00 is a number, and 12e3 may be an id */
        return must_have(asprintf(&key, "%.17g", c.value) < 0 ? NULL : key);
    key = fold_case(text + (is_number && *text == '+'));
    if (!is_number || strchr(key, 'e'))
        return key;
    char *mark = strpbrk(key, ".,"), *end = key + strlen(key), *digits = key + (*key == '-');
    if (mark) {
        *mark = '.';
        while (end[-1] == '0')
            end--;
        end[-(end - 1 == mark)] = '\0';
    }
    const char *significant = digits + strspn(digits, "0");
    memmove(digits, significant, strlen(significant) + 1);
    return key;
}

static bool is_listed(const text_list *list, const char *text)
{
    for (size_t j = 0; j < list->count; j++)
        if (strcmp(list->items[j], text) == 0)
            return true;
    return false;
}

/* NA may be North America, and NULL a null model. These spellings name nothing. */
static bool names_nothing(const char *text)
{
    static const char *const words[] = {"NaN", "nan", "#N/A", "<NA>", "\\N"};
    for (size_t j = 0; j < LENGTH(words); j++)
        if (strcmp(text, words[j]) == 0)
            return true;
    return false;
}

static bool is_missing(table *t, label_column *l, const char *text, bool among_chosen_groups)
{
    if (!*text || (t->options->missing ? is_listed(&t->missing_words, text) : names_nothing(text)))
        return true;
    if (t->options->missing || among_chosen_groups || read_cell(text).kind != CELL_MISSING ||
        strcasecmp(text, "None") == 0)
        return false;
    if (!l->doubtful && asprintf(&l->doubtful,
                                 "column '%s', %s: '%s' may be missing, or a label; give --missing '%s' and "
                                 "--nan-policy omit if it is missing, and --missing '' if it is a label",
                                 l->column, this_row(t), text, text) < 0)
        must_have(NULL);
    if (t->policy != ALSO_OMIT_UNLABELLED)
        die(EXIT_USAGE, "%s", l->doubtful);
    return true;
}

/* The earlier label that a new one looks like, or NULL. */
static const char *earlier_spelling(label_column *l, const char *text)
{
    char *key = likeness(text);
    const char *earlier = json_string_value(json_object_get(l->spellings, key));
    void *plain = earlier ? NULL : json_object_iter_at(l->numbers, key); /* a label that is its own key is kept once */
    if (plain && json_integer_value(json_object_iter_value(plain)) >= 0)
        earlier = json_object_iter_key(plain);
    if (!earlier && strcmp(key, text) != 0 && json_object_set_new_nocheck(l->spellings, key, json_string_nocheck(text)))
        must_have(NULL);
    free(key);
    return earlier;
}

static _Noreturn void refuse_likeness(const table *t, const label_column *l, const char *text, const char *earlier)
{
    die(EXIT_USAGE,
        "column '%s', %s: '%.60s' differs from '%.60s' only in letter case, spacing or how a number is written; spell "
        "them alike, or give --exact-labels if they do differ",
        l->column, this_row(t), text, earlier);
}

/* The one group of --groups that a label looks like. As with a column's name, letter case does not matter. */
static json_int_t chosen_group_like(const table *t, const char *text)
{
    char *key = likeness(text);
    json_int_t group = OTHER_GROUP, matches = 0;
    for (size_t g = 0; g < t->groups.count && !t->options->exact_labels; g++) {
        char *other = likeness(t->groups.items[g]);
        if (strcmp(key, other) == 0)
            group = ++matches == 1 ? (json_int_t)g : OTHER_GROUP;
        free(other);
    }
    free(key);
    return group;
}

static json_int_t choose_group(table *t, label_column *l, const char *text)
{
    const json_int_t group = is_listed(&t->groups, text) ? find_name(&t->groups, text) : chosen_group_like(t, text);
    if (group < 0 && is_listed(&t->groups, text))
        die(EXIT_USAGE, "--groups names '%s' twice", text);
    require_utf8(t, text);
    if (group < 0) {
        append_text(&t->other_groups, text);
        return OTHER_GROUP;
    }
    const char *earlier = earlier_spelling(l, text);
    if (earlier && json_integer_value(json_object_get(l->numbers, earlier)) == group) {
        if (read_cell(text).kind == CELL_NUMBER)
            refuse_likeness(t, l, text, earlier);
        note("took '%.60s' and '%.60s' as one group; --exact-labels keeps them apart", earlier, text);
    }
    return group;
}

static uint64_t key_of(const char *text)
{
    return isorand_key_of_text(text, strlen(text));
}

static void add_key(label_column *l, const char *text)
{
    if (l->count == l->key_room)
        l->keys = must_have(realloc(l->keys, (l->key_room = 2 * l->key_room + 64) * sizeof *l->keys));
    l->keys[l->count] = key_of(text);
}

static json_int_t number_new_label(table *t, label_column *l, const char *text)
{
    const bool is_group = l == &t->labels[LABEL_GROUP], chosen = is_group && t->options->groups;
    if (!(chosen && is_listed(&t->groups, text)) && is_missing(t, l, text, chosen))
        return LABEL_MISSING;
    if (chosen)
        return choose_group(t, l, text);
    const char *earlier = t->options->exact_labels ? NULL : earlier_spelling(l, text);
    const bool is_keyed = t->is_keyed && l == &t->labels[LABEL_CLUSTER];
    if (earlier && !(is_keyed && key_of(earlier) == key_of(text)))
        refuse_likeness(t, l, text, earlier);
    if (is_keyed)
        add_key(l, text);
    l->has_words = l->has_words || read_cell(text).kind == CELL_TEXT;
    if (is_group && l->count == MAX_GROUPS)
        die(EXIT_USAGE, "column '%s' has more than %d groups, which is the limit", l->column, MAX_GROUPS);
    if (is_group) {
        require_utf8(t, text);
        append_text(&t->groups, text);
    }
    return l->count++;
}

static json_int_t remember(label_column *l, const char *text, json_int_t number)
{
    if (json_object_set_new_nocheck(l->numbers, text, json_integer(number)) != 0)
        must_have(NULL);
    return number;
}

static json_int_t number_label(table *t, label_column *l, const char *text)
{
    const json_t *known = json_object_get(l->numbers, text);
    if (known)
        return json_integer_value(known);
    char *composed = compose_accents(text);
    const bool differs = strcmp(composed, text) != 0;
    known = differs ? json_object_get(l->numbers, composed) : NULL;
    const json_int_t number =
        known ? json_integer_value(known) : remember(l, composed, number_new_label(t, l, composed));
    free(composed);
    return differs ? remember(l, text, number) : number;
}

bool take_labels(table *t, const char *const texts[LABEL_KINDS])
{
    for (int k = 0; k < LABEL_KINDS; k++) {
        label_column *l = &t->labels[k];
        const bool is_keyed = k == LABEL_CLUSTER && has_keyed_clusters(t);
        reserve_keys(t, t->rows + 1);
        if (!l->column || (is_keyed && take_plain_key(t, texts[k], t->rows)))
            continue;
        const json_int_t number = number_label(t, l, texts[k]);
        if (number == LABEL_MISSING && t->policy != ALSO_OMIT_UNLABELLED)
            refuse_cell(t, l->column, texts[k], CELL_MISSING);
        t->omitted += number == LABEL_MISSING;
        t->other_group_rows += number == OTHER_GROUP;
        if (number < 0) {
            note_dropped_row(t);
            return false;
        }
        l->of_row[t->rows] = (uint32_t)number;
        if (is_keyed)
            t->keys[t->rows] = l->keys[number];
    }
    return true;
}

double number_class(table *t, size_t column, const char *text)
{
    t->classes.column = t->names[column];
    const json_int_t number = number_label(t, &t->classes, text);
    if (number == LABEL_MISSING && t->policy == REFUSE_MISSING)
        refuse_cell(t, t->names[column], text, CELL_MISSING);
    t->class_words += number != LABEL_MISSING;
    return number == LABEL_MISSING ? (double)NAN : (double)number;
}

/* Never freed, since it is for a last message. */
static const char *listed_labels(const label_column *l)
{
    static text_list known;
    for (void *label = json_object_iter(l->numbers); label; label = json_object_iter_next(l->numbers, label))
        append_text(&known, json_object_iter_key(label));
    return listed(&known);
}

/* The value of the class that --pos-label names; NaN if there is none. */
static double positive_class(table *t)
{
    const char *name = t->options->pos_label;
    if (t->class_words == 0)
        return read_cell(name).value;
    const char *spelling = json_object_get(t->classes.numbers, name) ? name : earlier_spelling(&t->classes, name);
    return spelling ? (double)json_integer_value(json_object_get(t->classes.numbers, spelling)) : (double)NAN;
}

static void finish_classes(table *t)
{
    const char *name = t->options->pos_label;
    const double positive = name ? positive_class(t) : (double)NAN;
    uint64_t present = 0, positives = 0;
    for (size_t c = 0; c < t->columns; c++) {
        for (double *value = t->values[c]; holds_classes(t, c) && value < t->values[c] + t->rows; value++) {
            if (isnan(*value))
                continue;
            present++;
            positives += *value == positive;
            *value = name ? *value == positive : *value;
        }
    }
    if (t->class_words > 0 && t->class_words < present)
        die(EXIT_USAGE, "the classes of %s mix numbers with words (%s); write them all in one way", t->name,
            listed_labels(&t->classes));
    if (t->class_words > 0 && t->needs_positive_class && !name)
        die(EXIT_USAGE, "say with --pos-label which of %s is the positive class", listed_labels(&t->classes));
    if (name && positives == 0)
        die(EXIT_USAGE, "no row has the class '%s' of --pos-label%s%s", name,
            t->class_words ? "; the classes are " : "", listed_labels(&t->classes));
}

/* Closes the gaps that omitted rows have left among the numbers. */
static void renumber(label_column *l, uint64_t rows)
{
    uint32_t *number_plus_one = must_have(calloc((size_t)l->count + 1, sizeof *number_plus_one));
    l->count = 0;
    for (uint32_t *label = l->of_row; label < l->of_row + rows; label++) {
        if (!number_plus_one[*label])
            number_plus_one[*label] = ++l->count;
        *label = number_plus_one[*label] - 1;
    }
    free(number_plus_one);
}

void note_groups_with_rows(table *t)
{
    for (uint64_t row = t->passed_rows; t->labels[LABEL_GROUP].column && row < t->rows; row++)
        t->group_has_rows[t->labels[LABEL_GROUP].of_row[row]] = true;
}

void forget_clusters(table *t)
{
    label_column *l = &t->labels[LABEL_CLUSTER];
    json_object_clear(l->numbers);
    json_object_clear(l->spellings);
    l->count = 0;
}

static void check_groups(table *t, const label_column *l)
{
    note_groups_with_rows(t);
    for (size_t g = 0; g < t->groups.count; g++) {
        if (!t->group_has_rows[g])
            die(EXIT_USAGE, "column '%s' has no usable row in group '%s'; its groups are %s", l->column,
                t->groups.items[g], listed_labels(l));
    }
    if (t->other_group_rows > 0)
        note("left out %s of the groups that --groups does not name: %s", counted(t->other_group_rows, "row"),
             listed(&t->other_groups));
}

static void settle_doubt(const label_column *l)
{
    if (l->doubtful && l->has_words)
        die(EXIT_USAGE, "%s", l->doubtful);
}

void finish_labels(table *t)
{
    settle_doubt(&t->classes);
    if (t->class_columns)
        finish_classes(t);
    for (label_column *l = t->labels; l < t->labels + LABEL_KINDS; l++) {
        settle_doubt(l);
        if (l->column && l == &t->labels[LABEL_GROUP])
            check_groups(t, l);
        else if (l->column && t->omitted > 0 && !t->is_keyed)
            renumber(l, t->rows);
    }
}
