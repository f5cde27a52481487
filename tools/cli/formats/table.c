#include "table.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "array_header.h"
#include "formats.h"

enum { MAX_LISTED = 30, MAX_GROUPS = 4096 };

const char *listed(const json_t *list)
{
    static char text[2048];
    int length = 0;
    text[0] = '\0';
    for (size_t j = 0; j < json_array_size(list) && j < MAX_LISTED; j++)
        length += sprintf(text + length, "%s'%.60s'", j ? ", " : "", name_at(list, j));
    if (json_array_size(list) > MAX_LISTED)
        sprintf(text + length, " and %zu more", json_array_size(list) - MAX_LISTED);
    return text;
}

long find_field(const json_t *header, const char *name)
{
    long found = -1;
    for (int exact = 1; exact >= 0 && found == -1; exact--)
        for (size_t j = 0; j < json_array_size(header); j++)
            if ((exact ? strcmp : strcasecmp)(name_at(header, j), name) == 0)
                found = found == -1 ? (long)j : -2;
    return found;
}

static size_t require_field(const table *t, const json_t *header, const char *name)
{
    const long field = find_field(header, name);
    if (field < 0)
        die(EXIT_USAGE, "%s has %s column '%s'; its columns are %s", t->path, field == -1 ? "no" : "more than one",
            name, listed(header));
    return (size_t)field;
}

void start_table(table *t, const json_t *header, const bool *numeric)
{
    const size_t width = json_array_size(header), wanted = json_array_size(t->wanted);
    json_t *left_out = must_have(json_array());
    t->names = must_have(json_array());
    t->fields = must_have(calloc(width + wanted, sizeof *t->fields));
    t->values = must_have(calloc(width + wanted, sizeof *t->values));
    for (label_column *l = t->labels; l < t->labels + LABEL_KINDS; l++) {
        l->field = l->wanted ? require_field(t, header, l->wanted) : SIZE_MAX;
        l->numbers = must_have(json_object());
        l->names = must_have(json_array());
    }
    for (size_t j = 0; j < (wanted ? wanted : width); j++) {
        const size_t field = wanted ? require_field(t, header, name_at(t->wanted, j)) : j;
        if (!wanted && (field == t->labels[0].field || field == t->labels[1].field || field == t->labels[2].field))
            continue;
        const bool taken = wanted || (numeric[field] && *name_at(header, field));
        json_put(taken ? t->names : left_out, NULL, json_incref(json_array_get(header, field)));
        if (taken)
            t->fields[t->columns++] = field;
    }
    if (t->columns == 0)
        die(EXIT_USAGE, "%s has no numeric column; its columns are %s", t->path, listed(header));
    if (json_array_size(left_out) > 0)
        fprintf(stderr, "isorand: left out the columns that are unnamed or not numeric: %s\n", listed(left_out));
    json_decref(left_out);
}

static void make_room(table *t)
{
    if (t->rows == MAX_ROWS)
        die(EXIT_USAGE, "%s has more than %d rows, which is the limit", t->path, MAX_ROWS);
    t->capacity = t->capacity ? t->capacity + t->capacity / 2 : 32;
    for (size_t c = 0; c < t->columns; c++)
        t->values[c] = must_have(realloc(t->values[c], t->capacity * sizeof **t->values));
    for (label_column *l = t->labels; l < t->labels + LABEL_KINDS; l++)
        if (l->wanted)
            l->of_row = must_have(realloc(l->of_row, t->capacity * sizeof *l->of_row));
}

static void note_mark(table *t, size_t column, const char *text, cell c)
{
    if (t->decimal_mark && c.mark != t->decimal_mark)
        die(EXIT_USAGE,
            "column '%s', row %" PRIu64
            ": '%.40s' has a '%c', and the decimal mark is '%c'; save numbers without thousands separators",
            name_at(t->names, column), t->row_number, text, c.mark, t->decimal_mark);
    if (!t->marks[c.mark == ','].place[0])
        snprintf(t->marks[c.mark == ','].place, sizeof t->marks[0].place, "'%.40s' in column '%.100s', row %" PRIu64,
                 text, name_at(t->names, column), t->row_number);
    t->marks[c.mark == ','].sure |= !c.might_group_thousands;
}

static double number_in(table *t, size_t column, raw_cell raw)
{
    const cell c = raw.text ? read_cell(raw.text)
                            : (cell){isnan(raw.number)   ? CELL_MISSING
                                     : isinf(raw.number) ? CELL_INFINITE
                                                         : CELL_NUMBER,
                                     raw.number, 0, 0};
    if (c.kind == CELL_NUMBER && c.mark)
        note_mark(t, column, raw.text, c);
    if (c.kind == CELL_NUMBER || (c.kind == CELL_MISSING && t->nan_policy != ISORAND_NAN_RAISE))
        return c.value;
    if (c.kind == CELL_MISSING)
        die(EXIT_USAGE, "column '%s', row %" PRIu64 " is missing; --nan-policy omit drops such rows",
            name_at(t->names, column), t->row_number);
    die(EXIT_USAGE, "column '%s', row %" PRIu64 ": '%.60s' is %s", name_at(t->names, column), t->row_number,
        raw.text ? raw.text : "inf",
        c.kind == CELL_INFINITE
            ? "infinite; values must be finite"
            : "not a number; write it without units or thousands separators, and a missing one as NA or nothing");
}

/* A group's label that differs from another only in letter case is more likely a slip than a group. */
static json_int_t new_label(table *t, label_column *l, const char *text)
{
    const bool is_group = l == &t->labels[LABEL_GROUP];
    if (is_group && json_array_size(t->groups) > 0) {
        const long chosen = find_field(t->groups, text);
        if (chosen >= 0)
            json_put(l->names, NULL, json_string_nocheck(text));
        return chosen;
    }
    if (is_group && find_field(l->names, text) != -1)
        die(EXIT_USAGE,
            "column '%s', row %" PRIu64
            ": group '%s' differs from '%s' only in letter case; spell them alike, or name the groups with --groups",
            l->wanted, t->row_number, text, name_at(l->names, (size_t)find_field(l->names, text)));
    if (is_group && json_array_size(l->names) == MAX_GROUPS)
        die(EXIT_USAGE, "column '%s' has more than %d groups, which is the limit", l->wanted, MAX_GROUPS);
    if (is_group)
        json_put(l->names, NULL, json_string_nocheck(text));
    return (json_int_t)json_object_size(l->numbers);
}

/* A cell's label as text; NULL if it is missing. */
static const char *label_in(const table *t, const label_column *l, raw_cell raw, char number[ELEMENT_TEXT_BYTES])
{
    if (!raw.text)
        *format_element(number, ISORAND_F64, (const unsigned char *)&raw.number) = '\0';
    const char *text = raw.text ? raw.text : number;
    if (read_cell(text).kind != CELL_MISSING)
        return text;
    if (t->nan_policy != ISORAND_NAN_OMIT)
        die(EXIT_USAGE, "column '%s', row %" PRIu64 " is missing; --nan-policy omit drops such rows", l->wanted,
            t->row_number);
    return NULL;
}

static json_int_t number_of_label(table *t, label_column *l, const char *text)
{
    json_t *number = json_object_get(l->numbers, text);
    if (!number && json_object_set_new_nocheck(l->numbers, text, number = json_integer(new_label(t, l, text))) != 0)
        must_have(NULL);
    return json_integer_value(number);
}

static bool names_a_summary(const char *text)
{
    static const char *const words[] = {"total", "totals", "grand total", "sum", "mean", "average"};
    for (size_t j = 0; text && isalpha((unsigned char)*text) && j < LENGTH(words); j++)
        if (strncasecmp(text, words[j], strlen(words[j])) == 0 && !isalpha((unsigned char)text[strlen(words[j])]))
            return true;
    return false;
}

void add_row(table *t, const raw_cell *cells)
{
    char numbers[LABEL_KINDS][ELEMENT_TEXT_BYTES];
    const char *texts[LABEL_KINDS] = {NULL};
    bool complete = true;
    json_int_t group = 0;
    t->row_number++;
    if (t->rows == t->capacity)
        make_room(t);
    for (int k = 0; k < LABEL_KINDS; k++) {
        label_column *l = &t->labels[k];
        if (l->wanted && !(texts[k] = label_in(t, l, cells[l->field], numbers[k])))
            complete = false;
        if (k == LABEL_GROUP && texts[k] && (group = number_of_label(t, l, texts[k])) < 0)
            return;
    }
    for (size_t c = 0; c < t->columns; c++) {
        t->values[c][t->rows] = number_in(t, c, cells[t->fields[c]]);
        complete &= !isnan(t->values[c][t->rows]) || t->nan_policy != ISORAND_NAN_OMIT || t->keep_partial_rows;
    }
    for (int k = 0; k < LABEL_KINDS && complete; k++)
        if (texts[k])
            t->labels[k].of_row[t->rows] =
                (uint32_t)(k == LABEL_GROUP ? group : number_of_label(t, &t->labels[k], texts[k]));
    t->ends_in_label = complete ? names_a_summary(cells[0].text) : t->ends_in_label;
    t->rows += complete;
    t->omitted += !complete;
}

static void check_groups(table *t)
{
    label_column *l = &t->labels[LABEL_GROUP];
    const size_t count = json_array_size(json_array_size(t->groups) > 0 ? t->groups : l->names);
    bool seen[MAX_GROUPS] = {false};
    for (uint64_t row = 0; l->wanted && row < t->rows; row++)
        seen[l->of_row[row] % MAX_GROUPS] = true;
    if (json_array_size(t->groups) > 0) {
        json_decref(l->names);
        l->names = json_incref(t->groups);
    }
    for (size_t g = 0; g < count; g++) {
        if (seen[g % MAX_GROUPS])
            continue;
        json_t *known = must_have(json_array()), *number;
        const char *name;
        json_object_foreach (l->numbers, name, number)
            json_put(known, NULL, json_string_nocheck(name));
        die(EXIT_USAGE, "column '%s' has no usable row in group '%s'; its groups are %s", l->wanted,
            name_at(l->names, g), listed(known));
    }
}

/* A spreadsheet's last row may sum up the others, to as many digits as it shows. */
static void check_last_row(const table *t)
{
    for (size_t c = 0; t->ends_in_label && t->rows > 2 && c < t->columns; c++) {
        const double last = t->values[c][t->rows - 1];
        double sum = 0;
        for (uint64_t row = 0; row + 1 < t->rows; row++)
            sum += t->values[c][row];
        const bool is_sum = fabs(last - sum) <= 0.01 * fabs(sum);
        if (is_sum || fabs(last * (double)(t->rows - 1) - sum) <= 0.01 * fabs(sum))
            die(EXIT_USAGE,
                "the last row of %s is, by its first cell and by column '%s', the %s of the rows above; delete it, or "
                "rename it if it is data",
                t->path, name_at(t->names, c), is_sum ? "total" : "mean");
    }
}

void read_table(table *t)
{
    const bool piped = strcmp(t->path, "-") == 0;
    FILE *file = piped ? stdin : fopen(t->path, "rb");
    char start[sizeof NPY_MAGIC - 1];
    const size_t start_bytes = file ? fread(start, 1, sizeof start, file) : 0;
    t->path = piped ? "standard input" : t->path;
    if (!file || ferror(file))
        die(EXIT_USAGE, "cannot read %s: %s", t->path, strerror(errno));
    if (start_bytes == sizeof start && memcmp(start, NPY_MAGIC, sizeof start) == 0)
        read_npy(t, file);
    else
        read_csv(t, file, start, start_bytes);
    if (ferror(file))
        die(EXIT_USAGE, "cannot read %s: %s", t->path, strerror(errno));
    fclose(file);
    if (t->row_number == 0)
        die(EXIT_USAGE, "%s has no data rows", t->path);
    check_groups(t);
    check_last_row(t);
    if (t->rows == 0)
        die(EXIT_USAGE, "every row of %s has a missing value", t->path);
}

void free_table(table *t)
{
    for (size_t c = 0; c < t->columns; c++)
        free(t->values[c]);
    for (label_column *l = t->labels; l < t->labels + LABEL_KINDS; l++) {
        json_decref(l->numbers);
        json_decref(l->names);
        free(l->of_row);
    }
    json_decref(t->wanted);
    json_decref(t->groups);
    json_decref(t->names);
    free(t->values);
    free(t->fields);
}
