#include <isorand/analysis.h>
#include <stdlib.h>
#include <string.h>

#include "array_header.h"
#include "plain_rows.h"
#include "records.h"
#include "table_reading.h"

const char *this_row(const table *t)
{
    static char text[64];
    snprintf(text, sizeof text, t->line ? "row %" PRIu64 " (line %" PRIu64 ")" : "row %" PRIu64, t->row_number,
             t->line);
    return text;
}

void require_utf8(const table *t, const char *text)
{
    if (!is_utf8(text))
        die(EXIT_USAGE, "%s has '%.60s', which is not UTF-8; give its --encoding, such as windows-1252", t->name, text);
}

cell read_value(const table *t, const char *text)
{
    const cell c = read_cell(text);
    for (size_t j = 0; j < t->missing_words.count; j++) {
        const char *word = t->missing_words.items[j];
        if (strcmp(text, word) == 0 || (c.kind == CELL_NUMBER && c.value == read_cell(word).value))
            return read_cell("");
    }
    return c;
}

void refuse_cell(const table *t, const char *column, const char *text, cell_kind kind)
{
    static const char *const complaints[] = {
        [CELL_INFINITE] = "is infinite; values must be finite",
        [CELL_ROUNDED] = "is a whole number above 2^53, whose last digits would be lost; subtract a common offset",
        [CELL_TEXT] = "is not a number; write it without units, or name it in --missing if it means that"};
    if (kind == CELL_MISSING)
        die(EXIT_USAGE, "column '%s', %s is missing%s%.60s%s; --nan-policy omit drops such rows", column, this_row(t),
            *text ? " ('" : "", text, *text ? "')" : "");
    require_utf8(t, text);
    const char *hint =
        kind != CELL_TEXT           ? ""
        : strcmp(text, column) == 0 ? ". If the header is repeated here, delete that line"
        : t->row_number == 1
            ? ". If the header is further down, give its line with --header; if it takes two lines, delete one"
            : "";
    die(EXIT_USAGE, "column '%s', %s: '%.60s' %s%s", column, this_row(t), text, complaints[kind], hint);
}

static size_t require_field(const table *t, const char *name)
{
    const long field = find_name(&t->header, name);
    for (size_t j = 0; field == NAME_ABSENT && j < t->header.count; j++)
        require_utf8(t, t->header.items[j]);
    const char *first = t->header.count > 0 ? t->header.items[0] : "";
    const bool is_json = strncmp(first, "{\"", 2) == 0 || strncmp(first, "[{", 2) == 0;
    if (field == NAME_ABSENT && (is_json || (*first == '<' && t->header.count == 1)))
        die(EXIT_USAGE, "%s looks like %s, which is not read; save the table as CSV", t->name,
            is_json ? "JSON" : "HTML or XML");
    if (field < 0)
        die(EXIT_USAGE, "%s has %s column '%s'; its columns are %s", t->name,
            field == NAME_ABSENT ? "no" : "more than one", name, listed(&t->header));
    return (size_t)field;
}

/* A receipt may name thousands, so those that are spelled exactly are found by hashing. */
static void take_wanted_columns(table *t)
{
    enum { FEW = 16 };
    json_t *places = must_have(json_object());
    for (size_t field = 0; t->wanted.count > FEW && field < t->header.count; field++) {
        const char *name = t->header.items[field];
        if (json_object_set_new_nocheck(places, name,
                                        json_object_get(places, name) ? json_null() : json_integer((json_int_t)field)))
            must_have(NULL);
    }
    for (; t->columns < t->wanted.count; t->columns++) {
        const char *name = t->wanted.items[t->columns];
        const json_t *place = json_object_get(places, name);
        t->fields[t->columns] = json_is_integer(place) ? (size_t)json_integer_value(place) : require_field(t, name);
    }
    json_decref(places);
}

static bool holds_labels(const table *t, size_t field)
{
    for (const label_column *l = t->labels; l < t->labels + LABEL_KINDS; l++)
        if (l->column && l->field == field)
            return true;
    return false;
}

/* Takes the named columns that hold at least `least`, and lists the others. */
static text_list take_columns(table *t, const column_content *contents, column_content least)
{
    text_list left_out = {NULL, 0};
    for (size_t field = 0; field < t->header.count; field++) {
        if (holds_labels(t, field))
            continue;
        if (!contents || (contents[field] >= least && *t->header.items[field]))
            t->fields[t->columns++] = field;
        else
            append_text(&left_out, t->header.items[field]);
    }
    return left_out;
}

/* A column with a slip in it still counts, so that the slip is reported and another column is not taken instead. */
static void take_numeric_columns(table *t, const column_content *contents)
{
    text_list left_out = take_columns(t, contents, t->options->each ? HOLDS_NUMBERS : HOLDS_SOME_NUMBERS);
    if (t->columns == 0) {
        free_texts(&left_out);
        left_out = take_columns(t, contents, HOLDS_BOOLEANS);
    }
    if (t->columns == 0 && left_out.count == 1) { /* its first cell will show what is wrong */
        free_texts(&left_out);
        left_out = take_columns(t, contents, HOLDS_TEXT);
    }
    if (t->columns == 0)
        die(EXIT_USAGE, "%s has no numeric column, from row 1 on; its columns are %s", t->name, listed(&t->header));
    if (t->columns > 1 && !t->options->each)
        die(EXIT_USAGE, "%s has %zu numeric columns, such as '%s'; name some with --columns, or take all with --each",
            t->name, t->columns, t->header.items[t->fields[0]]);
    if (left_out.count > 0)
        note("left out the columns that are unnamed or not numeric: %s", listed(&left_out));
    free_texts(&left_out);
}

size_t formula_fields(const table *t, const text_list *names, size_t *fields)
{
    uint8_t *is_used = must_have(calloc(names->count + 1, 1));
    size_t count = 0;
    if (isorand_formula_columns(t->formula, (const char *const *)names->items, (uint32_t)names->count, is_used) ==
        ISORAND_OK)
        for (size_t field = 0; field < names->count; count += is_used[field++])
            if (is_used[field] && fields)
                fields[count] = field;
    free(is_used);
    return count;
}

static void take_formula_columns(table *t)
{
    if ((t->columns = formula_fields(t, &t->header, t->fields)) > 0)
        return;
    for (size_t j = 0; j < t->header.count; j++)
        require_utf8(t, t->header.items[j]);
    die(EXIT_USAGE, "%s. The columns of %s are %s",
        *isorand_last_error() ? isorand_last_error() : "the formula names no column", t->name, listed(&t->header));
}

static label_column new_labels(const char *column, size_t field)
{
    return (label_column){column, field, .numbers = must_have(json_object()), .spellings = must_have(json_object())};
}

static void free_labels(label_column *l)
{
    json_decref(l->numbers);
    json_decref(l->spellings);
    free(l->of_row);
    free(l->keys);
    free(l->doubtful);
}

void choose_columns(table *t, const column_content *contents)
{
    t->classes = new_labels(NULL, 0);
    for (int k = 0; k < LABEL_KINDS; k++)
        if (t->options->labels[k])
            t->labels[k] = new_labels(t->options->labels[k], require_field(t, t->options->labels[k]));
    t->fields = must_have(calloc(t->wanted.count ? t->wanted.count : t->header.count + 1, sizeof *t->fields));
    take_wanted_columns(t);
    if (t->formula)
        take_formula_columns(t);
    else if (t->columns == 0)
        take_numeric_columns(t, contents);
    t->names = (const char **)must_have(calloc(t->columns, sizeof *t->names));
    t->values = (double **)must_have(calloc(t->columns, sizeof *t->values));
    for (size_t c = 0; c < t->columns; c++)
        require_utf8(t, t->names[c] = t->header.items[t->fields[c]]);
}

static void refuse_other_formats(const input *in)
{
    static const char *const formats[][2] = {{"PK\3\4", "a zip archive, such as an Excel workbook or .npz"},
                                             {"\xd0\xcf\x11\xe0", "an Excel workbook"},
                                             {"\xfd\x37zXZ", "compressed with xz"},
                                             {"\x28\xb5\x2f\xfd", "compressed with zstd"},
                                             {"BZh91AY", "compressed with bzip2"},
                                             {"<stata_d", "a file of Stata's"},
                                             {"$FL2@(#)", "a file of SPSS's"},
                                             {"$FL3@(#)", "a file of SPSS's"},
                                             {"RDX3\nX\n", "a workspace of R's"},
                                             {"\x80\x04\x95", "a Python pickle"},
                                             {"\x80\x05\x95", "a Python pickle"},
                                             {"\x89HDF\r\n", "an HDF5 file"}};
    for (size_t j = 0; j < LENGTH(formats); j++)
        if (stream_starts_with(in, formats[j][0]))
            die(EXIT_USAGE, "%s is %s; save the table as CSV or .npy, which gzip may compress", in->name,
                formats[j][1]);
}

void read_table(table *t)
{
    const table_options *o = t->options;
    t->wanted = read_list(o->columns);
    t->groups = read_list(o->groups);
    t->missing_words = read_list(o->missing);
    if (o->groups && !o->labels[LABEL_GROUP])
        die(EXIT_USAGE, "--groups %s needs --group, the column that holds them", o->groups);
    if (o->pos_label && !t->class_columns)
        die(EXIT_USAGE, "--pos-label is for a statistic of classes");
    if (t->groups.count > MAX_GROUPS)
        die(EXIT_USAGE, "--groups names more than %d groups, which is the limit", MAX_GROUPS);
    if (t->threads == 0)
        t->threads = isorand_processor_count();
    t->threads = (unsigned)min_u64(t->threads, MAX_READING_THREADS);
    input in;
    open_stream(&in, o->path, o->encoding, (size_t)t->threads << 20);
    t->name = in.name;
    refuse_other_formats(&in);
    (stream_starts_with(&in, NPY_MAGIC) ? read_npy : starts_as_arrow(&in) ? read_arrow : read_csv)(t, &in);
    close_stream(&in);
    if (t->row_number == 0)
        die(EXIT_USAGE, "%s has no data rows", t->name);
    finish_labels(t);
    (t->is_in_pieces ? pass_on_rows : number_units)(t);
    if (t->rows == 0 && !t->has_passed_rows)
        die(EXIT_USAGE, "every row of %s has a missing label", t->name);
}

void free_table(table *t)
{
    for (size_t c = 0; c < t->columns && !t->block; c++)
        free(t->values[c]);
    for (int k = 0; k < LABEL_KINDS; k++)
        free_labels(&t->labels[k]);
    free_labels(&t->classes);
    free_texts(&t->groups);
    free_texts(&t->header);
    free_texts(&t->wanted);
    free_texts(&t->missing_words);
    free_texts(&t->other_groups);
    free(t->block);
    free(t->keys);
    free(t->gaps);
    free(t->row_numbers);
    free((void *)t->values);
    free((void *)t->names);
    free(t->fields);
}
