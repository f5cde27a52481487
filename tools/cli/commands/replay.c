/* `replay` runs the study of a receipt again. A receipt gives options, names and one path, from which only a table is
 * read; nothing is written. */
#include <stdlib.h>
#include <string.h>

#include "platform/command/files.h"
#include "receipt.h"

enum { REASON_BYTES = 512 };

typedef struct {
    receipt stored;
    analysis_request request;
    analysis_data data;
    isorand_device *dev;
    const char *quiet;
    bool has_own_names; /* the user has named the columns or the groups */
    char *path_beside;
    const char **piece_names; /* the receipt's, for rows that are streamed */

    const char *changed; /* "data" or "result"; NULL while all agrees */
    char reason[REASON_BYTES];
} replay;

#define CHANGED(p, what, ...) ((p)->changed = (what), snprintf((p)->reason, REASON_BYTES, __VA_ARGS__) >= 0)

/* ---- The data ---- */

static bool is_ordinary_file(const char *path)
{
    return strcmp(path, "-") != 0 && is_regular_file(path);
}

/* On Windows, even asking about such a path would contact the machine that it names. */
static bool may_name_a_host(const char *path)
{
    return path[0] == '\\' || (path[0] == '/' && path[1] && strchr("/\\?", path[1]));
}

static const char *last_name_in(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

/* A receipt cannot make the command wait on a pipe, a terminal or a device. */
static const char *find_data(replay *p, const char *receipt_path)
{
    const char *path = json_string_value(json_object_get(p->stored.source, "file"));
    if (!path)
        die(EXIT_USAGE, "%s names no file, since its study was not read from one; give the table with --data FILE",
            p->stored.path);
    if (!may_name_a_host(path) && is_ordinary_file(path))
        return path;
    const int folder_length = (int)(last_name_in(receipt_path) - receipt_path);
    const size_t size_bytes = (size_t)folder_length + strlen(path) + 1;
    p->path_beside = must_have(malloc(size_bytes));
    snprintf(p->path_beside, size_bytes, "%.*s%s", folder_length, receipt_path, last_name_in(path));
    if (!is_ordinary_file(p->path_beside))
        die(EXIT_USAGE,
            "the data was in '%.300s', and no ordinary file is there or beside the receipt; give --data FILE", path);
    return p->path_beside;
}

static void take_options(replay *p, const receipt_part *part, isorand_statistic_info *statistic)
{
    analysis_request *r = &p->request;
    r->option_count = 0;
    for (void *at = json_object_iter(part->options); at; at = json_object_iter_next(part->options, at)) {
        char *spelling = r->spellings[r->option_count];
        snprintf(spelling, SPELLING_BYTES, "--%s", json_object_iter_key(at));
        for (char *c = spelling; (c = strchr(c, '_'));)
            *c = '-';
        if (json_is_string(json_object_iter_value(at)))
            r->options[r->option_count++] = (isorand_option){spelling, json_string_value(json_object_iter_value(at))};
    }
    const isorand_status status = isorand_check_options(p->stored.kind, r->options, r->option_count, statistic);
    if (status == ISORAND_EINVAL)
        die(EXIT_USAGE, "%s holds a receipt that is damaged, or needs a later release than %s: %s", p->stored.path,
            isorand_version(), isorand_last_error());
    require(status);
    if (p->stored.kind != ISORAND_WILD_ANALYSIS && !*value_of(r, "--statistic"))
        die(EXIT_USAGE, "%s holds a damaged receipt: its options have no statistic", p->stored.path);
}

static void match_labels(const char *option, const char *column, bool is_needed)
{
    if (is_needed && !column)
        die(EXIT_USAGE, "the study has labels that the receipt gives no column for; give %s COLUMN", option);
    if (column && !is_needed)
        die(EXIT_USAGE, "the study has no use for %s %.60s; leave it out", option, column);
}

static const char **texts_of(const json_t *list, size_t room)
{
    const char **texts = list ? (const char **)must_have(calloc(room + json_array_size(list), sizeof *texts)) : NULL;
    for (size_t j = 0; texts && j < room + json_array_size(list); j++)
        texts[j] = j < json_array_size(list) ? json_string_value(json_array_get(list, j)) : "";
    return texts;
}

/* Text shows a float32 with only the digits that tell it from its neighbours. */
static void round_to_float32(const isorand_table *view)
{
    for (uint32_t c = 0; c < view->column_count; c++)
        for (double *x = (double *)view->columns[c], *end = x + view->rows; x < end; x++)
            *x = (double)(float)*x;
}

static void adapt_piece(void *context, isorand_table *piece)
{
    replay *p = context;
    const receipt_data *d = &p->stored.parts->data;
    if (piece->column_count != (uint64_t)d->columns)
        die(EXIT_USAGE, "the study has %s of values, and %u of %s would be read; name them in order with --columns",
            counted((uint64_t)d->columns, "column"), piece->column_count, p->data.file.name);
    p->piece_names = p->piece_names ? p->piece_names : texts_of(d->column_names, 0);
    piece->column_names = p->piece_names;
    piece->flags = d->float32 ? ISORAND_FROM_F32 : 0;
    if (d->float32)
        round_to_float32(piece);
}

static void read_source(replay *p)
{
    analysis_request *r = &p->request;
    const receipt_data *first = &p->stored.parts->data;
    const char **labels = r->file.labels;
    isorand_statistic_info statistic;
    take_options(p, p->stored.parts, &statistic);
    const bool may_be_separate = first->groups > 1 && p->stored.columns == 1 && !p->stored.parts->places &&
                                 !first->cluster && !first->strata && !r->file.groups;
    const bool separate = may_be_separate && !labels[LABEL_GROUP];
    match_labels("--group", labels[LABEL_GROUP], first->groups > 0 && !separate);
    match_labels("--cluster", labels[LABEL_CLUSTER], first->cluster);
    match_labels("--strata", labels[LABEL_STRATA], first->strata);
    match_labels("--absorb", r->absorb, first->absorb && first->cluster);
    if (r->absorb)
        labels[LABEL_ABSORB] = strcmp(r->absorb, labels[LABEL_CLUSTER]) != 0 ? r->absorb : NULL;
    r->file.each = r->file.columns ? NULL : ""; /* which takes every numeric column */
    statistic.is_formula = false;               /* its columns go by their order, and get the receipt's names */
    if (can_stream(r, &statistic) && !separate && !first->each && !first->group_names && !p->stored.parts->places) {
        p->data.stream = (row_stream){.adapt = adapt_piece, .context = p};
        stream_rows(&p->data, r, p->dev);
    }
    read_data(&p->data, r, &statistic, separate);
    const size_t columns = p->data.file.columns, needed = (size_t)(separate ? first->groups : p->stored.columns);
    if (columns != needed && (r->file.columns || !json_object_get(p->stored.source, "file")))
        die(EXIT_USAGE, "the study has %s of values, and %zu of %s would be read; name them in order with --columns%s",
            counted(needed, "column"), columns, p->data.file.name,
            separate ? ", or give one column and its --group" : "");
    if (columns != needed)
        (void)CHANGED(p, "data", "%.300s has %s of numbers, and had %zu", p->data.file.name, counted(columns, "column"),
                      needed);
    if (first->float32)
        round_to_float32(&p->data.view);
}

/* ---- One part ---- */

/* The library's view of a part's columns, and the file's as it is printed. */
typedef struct {
    isorand_table view;
    table file;
    const double **columns;
    const char **names, **column_names, **group_names;
} part_table;

static part_table table_of_part(const replay *p, const receipt_part *part)
{
    const receipt_data *d = &part->data;
    part_table t = {p->data.view, p->data.file, .column_names = texts_of(d->column_names, 0),
                    .group_names = texts_of(d->group_names, p->data.file.groups.count + p->data.file.columns)};
    if (part->places) {
        t.file.columns = t.view.column_count = (uint32_t)d->columns;
        t.view.columns = t.columns = (const double **)must_have(calloc(t.file.columns, sizeof *t.columns));
        t.file.names = t.names = (const char **)must_have(calloc(t.file.columns, sizeof *t.names));
        for (size_t c = 0; c < t.file.columns; c++) {
            const json_int_t place = json_integer_value(json_array_get(part->places, c));
            t.columns[c] = p->data.view.columns[place];
            t.names[c] = p->data.file.names[place];
        }
    }
    t.view.flags = (d->each ? ISORAND_EACH : 0u) | (d->float32 ? ISORAND_FROM_F32 : 0u);
    t.view.column_names = t.column_names;
    t.view.group_names = t.group_names ? t.group_names : t.view.group_names;
    return t;
}

static bool data_differs(replay *p, const receipt_part *part, isorand_analysis *analysis)
{
    json_t *fresh = json_of_receipt(analysis);
    const receipt_data now = unpack_data(&p->stored, json_object_get(fresh, "data")), *then = &part->data;
    const char *name = p->data.file.name;
    if (now.rows != then->rows)
        (void)CHANGED(p, "data", "the study uses %s of %.300s, and used %" PRId64, counted((uint64_t)now.rows, "row"),
                      name, (int64_t)then->rows);
    else if (now.groups != then->groups)
        (void)CHANGED(p, "data", "%.300s has %s, and had %" PRId64, name, counted((uint64_t)now.groups, "group"),
                      (int64_t)then->groups);
    else if (strncmp(now.digest, then->digest, 16) != 0)
        (void)CHANGED(p, "data", "the values of %.300s differ, or their order%s", name,
                      now.groups > 0 ? ", or their groups" : "");
    else if (strcmp(now.digest, then->digest) != 0)
        (void)CHANGED(p, "data", "%.300s has the same values, but its labels divide the rows differently", name);
    json_decref(fresh);
    return p->changed;
}

/* A tool that rewrites JSON may turn 2.0 into 2. */
static bool is_same(const json_t *then, const json_t *now)
{
    if (json_is_number(then) && json_is_number(now))
        return json_number_value(then) == json_number_value(now);
    bool same = json_is_array(then) && json_is_array(now) && json_array_size(then) == json_array_size(now);
    for (size_t j = 0; same && j < json_array_size(now); j++)
        same = is_same(json_array_get(then, j), json_array_get(now, j));
    return same || json_equal(then, now);
}

/* Compares the fields that both have, apart from those that a faithful replay may word differently. */
static void compare_fields(replay *p, json_t *then, json_t *now, const char *column)
{
    for (void *at = json_object_iter(now); at && !p->changed; at = json_object_iter_next(now, at)) {
        const char *key = json_object_iter_key(at);
        json_t *fresh = json_object_iter_value(at), *stored = json_object_get(then, key);
        const bool is_name = strcmp(key, "column") == 0 || strcmp(key, "columns") == 0 || strcmp(key, "groups") == 0;
        if (!stored || strcmp(key, "device") == 0 || strcmp(key, "design") == 0 || (is_name && p->has_own_names))
            continue;
        if (strcmp(key, "flags") == 0 && strcmp(p->stored.library, isorand_version()) != 0)
            continue; /* another release may warn of other things */
        if (json_is_object(fresh) && json_is_object(stored)) {
            compare_fields(p, stored, fresh, column);
            continue;
        }
        if (is_same(stored, fresh))
            continue;
        char *was = must_have(json_dumps(stored, JSON_ENCODE_ANY | JSON_ENSURE_ASCII));
        char *is = must_have(json_dumps(fresh, JSON_ENCODE_ANY | JSON_ENSURE_ASCII));
        (void)CHANGED(p, is_name ? "data" : "result", "%s%s%.60s is %.160s, and was stored as %.160s", key,
                      *column ? " of " : "", column, is, was);
        free(was);
        free(is);
    }
}

static void compare_results(replay *p, const receipt_part *part, const analysis_result *result)
{
    json_t *stored = p->stored.results, *object = must_have(json_object());
    const bool each = json_is_array(stored);
    if (each && json_array_size(stored) != result->count)
        (void)CHANGED(p, "result", "there are results for %s, and %zu were stored", counted(result->count, "column"),
                      json_array_size(stored));
    for (uint64_t j = 0; stored && !p->changed && j < (each ? result->count : 1); j++) {
        fill_json_result(object, result, j);
        compare_fields(p, each ? json_array_get(stored, j) : stored, object, each ? result->table->names[j] : "");
    }
    json_decref(object);
    json_t *fresh = json_of_receipt(result->analysis);
    if (!p->changed && strcmp(json_string_value(json_object_get(fresh, "result_digest")), part->result_digest) != 0)
        (void)CHANGED(p, "result", "the figures do not have the receipt's digest");
    json_decref(fresh);
}

static void run_part(replay *p, const receipt_part *part, const part_table *t, isorand_analysis *analysis,
                     const isorand_statistic_info *statistic)
{
    const uint64_t count = isorand_analysis_size_of(analysis)->results;
    const bool each = part->data.each || (count == 1 && json_is_array(p->stored.results));
    p->request.file.each = each ? "" : NULL;
    analysis_result result = {.request = &p->request,
                              .table = &t->file,
                              .analysis = analysis,
                              .device = device_of(&p->data, analysis, p->dev),
                              .count = count,
                              .has_coefficients = statistic->has_coefficients && !each};
    complete_analysis(analysis, p->dev, false);
    list_fields(&result);
    compare_results(p, part, &result);
    if (p->request.as_json || p->quiet)
        return;
    print_text_result(&result);
    warn_of_flags(&result);
    putchar('\n');
}

static void replay_part(replay *p, const receipt_part *part, bool runs)
{
    analysis_request *r = &p->request;
    isorand_statistic_info statistic;
    isorand_analysis *analysis;
    take_options(p, part, &statistic);
    part_table t = table_of_part(p, part);
    const isorand_status status = open_or_summarise(&analysis, r, &p->data, &t.view);
    if (status != ISORAND_EINVAL)
        require(status);
    if (status == ISORAND_EINVAL)
        (void)CHANGED(p, "data", "the receipt's study cannot be run on %.100s: %.360s", p->data.file.name,
                      isorand_last_error());
    else if (!data_differs(p, part, analysis) && runs)
        run_part(p, part, &t, analysis, &statistic);
    isorand_analysis_close(analysis);
    free((void *)t.columns);
    free((void *)t.names);
    free((void *)t.column_names);
    free((void *)t.group_names);
}

/* ---- The command ---- */

static void print_verdict(replay *p)
{
    make_printable(p->reason);
    if (p->request.as_json) {
        json_print(json_pack("{sb ss? ss? ss ss}", "agrees", !p->changed, "changed", p->changed, "reason",
                             p->changed ? p->reason : NULL, "made_by", p->stored.library, "replayed_by",
                             isorand_version()),
                   stdout);
        return;
    }
    if (p->stored.is_rescaled && !p->quiet && !p->changed)
        say("The Python function divides by n, not n - 1, so Python multiplied these figures by (n - 1) / n or its "
            "root.");
    if (!p->changed)
        say("Replayed: the data is the same, and every bit of the result agrees.");
    else if (strcmp(p->changed, "data") == 0)
        say("The data changed: %s.", p->reason);
    else
        say("The result changed, though the data is the same: %s.", p->reason);
    if (p->changed && strcmp(p->changed, "result") == 0)
        say("Either %s was edited, or its run (by isorand %.20s) and this one (%s) disagree; 'isorand audit' checks "
            "this machine.",
            p->stored.path, p->stored.library, isorand_version());
}

int run_replay(int argc, char **argv)
{
    static const analysis_command titles[] = {
        [ISORAND_BOOTSTRAP_ANALYSIS] = {ISORAND_BOOTSTRAP_ANALYSIS, .title = "Bootstrap"},
        [ISORAND_PERMUTATION_ANALYSIS] = {ISORAND_PERMUTATION_ANALYSIS, .title = "Permutation test"},
        [ISORAND_WILD_ANALYSIS] = {ISORAND_WILD_ANALYSIS, .title = "Wild cluster bootstrap"}};
    static replay p;
    analysis_request *r = &p.request;
    cli_option options[5 + MAX_SOURCE_OPTIONS] = {
        {"data", "FILE", "the table (default: the file that the receipt names, or its namesake beside it)",
         &r->file.path, 0},
        {"device", "D", "auto (default), or a name from 'isorand devices'", &r->device, 0},
        {"threads", "K", "the most CPU threads (default all)", &r->threads, 0},
        {"quiet", NULL, "print the verdict without the result", &p.quiet, 'q'},
        {"json", NULL, "print the verdict as JSON", &r->as_json, 0},
    };
    const char *path = parse_options(
        &(cli_command){"replay RECEIPT [--data FILE] [OPTIONS]",
                       "Runs a study again, and exits with 0 if every bit agrees, or 1 if the data or the result "
                       "changed.\nRECEIPT is a result of --json, or Python's result.receipt saved as JSON. The options "
                       "from --columns on\nsay how to read the table, where the receipt does not or the table is laid "
                       "out differently.\n\n  isorand replay result.json",
                       options, 5 + list_source_options(r, options + 5), "a receipt", NULL},
        argc, argv);
    p.stored = read_receipt(path);
    r->command = &titles[p.stored.kind];
    p.has_own_names = r->file.columns || r->file.groups || r->file.labels[LABEL_GROUP];
    apply_source(&p.stored, r);
    r->file.path = r->file.path ? r->file.path : find_data(&p, path);
    require(isorand_open(&p.dev, r->device ? r->device : "auto"));
    set_threads(p.dev, r->threads);
    read_source(&p);
    /* No part runs until the data of all is known to be the same. */
    for (int runs = p.stored.part_count == 1; runs <= 1; runs++)
        for (size_t j = 0; j < p.stored.part_count && !p.changed; j++)
            replay_part(&p, &p.stored.parts[j], runs);
    print_verdict(&p);

    isorand_close(p.dev);
    free_data(&p.data);
    free(p.path_beside);
    free((void *)p.piece_names);
    free_receipt(&p.stored);
    return p.changed ? EXIT_MISMATCH : 0;
}
