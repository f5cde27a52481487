#include "receipt.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "platform/command/files.h"

enum { MAX_RECEIPT_BYTES = 1 << 28, KEY_BYTES = 32 };

size_t list_source_options(analysis_request *r, cli_option *options)
{
    table_options *file = &r->file;
    const cli_option own[] = {
        {"columns", "A,B,...", "the columns of values, in the study's order", &file->columns, 0},
        {"group", "COLUMN", "the column of groups", &file->labels[LABEL_GROUP], 0},
        {"groups", "X,Y,...", "the groups, in the study's order", &file->groups, 0},
        {"cluster", "COLUMN", "the column of clusters", &file->labels[LABEL_CLUSTER], 0},
        {"strata", "COLUMN", "the column of strata", &file->labels[LABEL_STRATA], 0},
        {"absorb", "COLUMN", "the factor that a wild bootstrap absorbs", &r->absorb, 0},
        {"pos-label", "CLASS", "the positive class", &file->pos_label, 0},
        FILE_OPTIONS(*file),
    };
    _Static_assert(LENGTH(own) <= MAX_SOURCE_OPTIONS, "a caller has room for them");
    memcpy(options, own, sizeof own);
    return LENGTH(own);
}

static const char *key_of(const cli_option *option, char key[KEY_BYTES])
{
    snprintf(key, KEY_BYTES, "%s", option->name);
    for (char *c = key; (c = strchr(c, '-'));)
        *c = '_';
    return key;
}

/* ---- Writing ---- */

json_t *json_of_receipt(isorand_analysis *analysis)
{
    const char *text;
    require(isorand_analysis_receipt(analysis, NULL, &text));
    json_t *object = json_loads(text, 0, NULL);
    if (!object)
        die(EXIT_USAGE, "cannot write the receipt: an option is not UTF-8, or memory ran out");
    return object;
}

static json_t *json_of_texts(const char *const *texts, size_t count)
{
    json_t *list = must_have(json_array());
    for (size_t j = 0; j < count; j++)
        json_put(list, NULL, json_string(texts[j]));
    return list;
}

json_t *json_of_source(const analysis_request *r, const table *t)
{
    analysis_request given = *r;
    cli_option options[MAX_SOURCE_OPTIONS];
    char key[KEY_BYTES];
    json_t *source = must_have(json_object());
    if (r->absorb)
        given.file.labels[LABEL_ABSORB] = NULL;
    if (strcmp(r->file.path, "-") != 0 && is_utf8(r->file.path))
        json_put(source, "file", json_string(r->file.path));
    if (!r->file.each || r->file.columns) /* otherwise they are all the numeric ones, whose names may repeat */
        json_put(source, "columns", json_of_texts(t->names, t->columns));
    if (r->file.groups)
        json_put(source, "groups", json_of_texts((const char *const *)t->groups.items, t->groups.count));
    for (const cli_option *o = options, *end = o + list_source_options(&given, options); o < end; o++)
        if (*o->value && is_utf8(*o->value) && !json_object_get(source, key_of(o, key)))
            json_put(source, key, o->argument ? json_string(*o->value) : json_true());
    return source;
}

/* ---- Reading ---- */

static _Noreturn void refuse(const receipt *r, const char *member, const char *problem)
{
    die(EXIT_USAGE, "%s holds a damaged receipt: in '%.60s', %s", r->path, member, problem);
}

typedef struct {
    const char *path;
    int descriptor;
    size_t bytes_read;
} bounded_file;

static size_t read_more(void *buffer, size_t size_bytes, void *context)
{
    bounded_file *in = context;
    const int64_t got = read_some(in->descriptor, buffer, size_bytes);
    if (got < 0)
        die(EXIT_USAGE, "cannot read %s: %s", in->path, strerror(errno));
    if ((in->bytes_read += (size_t)got) > MAX_RECEIPT_BYTES)
        die(EXIT_USAGE, "%s is past the limit of %d MiB; save its member 'receipt' alone, and replay that", in->path,
            MAX_RECEIPT_BYTES >> 20);
    return (size_t)got;
}

static json_t *load(const char *path, int descriptor)
{
    json_error_t error;
    if (descriptor < 0)
        die(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    json_t *document =
        json_load_callback(read_more, &(bounded_file){path, descriptor, 0}, JSON_REJECT_DUPLICATES, &error);
    close_file(descriptor);
    if (!document)
        die(EXIT_USAGE, "%s is not JSON in UTF-8 (line %d: %s); replay takes a result of --json, or its receipt", path,
            error.line, error.text);
    return document;
}

static bool is_digest(const char *text, size_t digits)
{
    return strlen(text) == digits && strspn(text, "0123456789abcdef") == digits;
}

/* The list, or NULL for null. */
static json_t *checked_names(const receipt *r, const char *member, json_t *names, json_int_t count)
{
    if (json_is_null(names))
        return NULL;
    bool fits = json_is_array(names) && json_array_size(names) == (size_t)count;
    for (size_t j = 0; fits && j < json_array_size(names); j++)
        fits = json_is_string(json_array_get(names, j));
    if (!fits)
        refuse(r, member, "there must be a name for each");
    return names;
}

receipt_data unpack_data(const receipt *r, json_t *data)
{
    receipt_data d;
    json_error_t error;
    if (json_unpack_ex(data, &error, 0, "{sI sI sI sb sb sb sb sb so so ss}", "rows", &d.rows, "columns", &d.columns,
                       "groups", &d.groups, "each", &d.each, "float32", &d.float32, "cluster", &d.cluster, "strata",
                       &d.strata, "absorb", &d.absorb, "column_names", &d.column_names, "group_names", &d.group_names,
                       "digest", &d.digest) != 0)
        refuse(r, "data", error.text);
    if (d.rows < 0 || d.columns < 1 || d.columns > UINT32_MAX || d.groups < 0 || d.groups > MAX_GROUPS)
        refuse(r, "data", "the number of rows, columns or groups is out of range");
    if (!is_digest(d.digest, 32))
        refuse(r, "data", "the digest must be 32 hexadecimal digits");
    d.column_names = checked_names(r, "column_names", d.column_names, d.columns);
    d.group_names = checked_names(r, "group_names", d.group_names, d.groups);
    return d;
}

static void check_options(const receipt *r, json_t *options)
{
    if (json_object_size(options) > MAX_PARAMETERS || !json_is_string(json_object_get(options, "seed")))
        refuse(r, "options", "there must be a seed, as text, and no more options than an analysis takes");
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at))
        if (!json_is_string(json_object_iter_value(at)) && !json_is_null(json_object_iter_value(at)))
            refuse(r, json_object_iter_key(at), "an option must be text or null");
}

static receipt_part unpack_part(const receipt *r, json_t *object, bool has_places)
{
    receipt_part part = {.places = has_places ? json_object_get(object, "places") : NULL};
    json_t *data;
    json_error_t error;
    if (json_unpack_ex(object, &error, 0, "{so so ss}", "options", &part.options, "data", &data, "result_digest",
                       &part.result_digest) != 0)
        refuse(r, has_places ? "parts" : "receipt", error.text);
    if (!is_digest(part.result_digest, 16))
        refuse(r, "result_digest", "there must be 16 hexadecimal digits");
    check_options(r, part.options);
    part.data = unpack_data(r, data);
    bool fits = !has_places || json_array_size(part.places) == (size_t)part.data.columns;
    for (size_t j = 0; fits && j < json_array_size(part.places); j++) {
        const json_t *place = json_array_get(part.places, j);
        fits = json_is_integer(place) && json_integer_value(place) >= 0 && json_integer_value(place) < r->columns;
    }
    if (!fits)
        refuse(r, "places", "each column of a part must have its place among all the columns");
    return part;
}

static void unpack_parts(receipt *r, json_t *object)
{
    json_t *parts = json_object_get(object, "parts");
    r->part_count = parts ? json_array_size(parts) : 1;
    r->columns = json_integer_value(json_object_get(object, "columns"));
    if (r->part_count == 0)
        refuse(r, "parts", "there must be a list of one or more");
    r->parts = must_have(calloc(r->part_count, sizeof *r->parts));
    for (size_t j = 0; j < r->part_count; j++)
        r->parts[j] = unpack_part(r, parts ? json_array_get(parts, j) : object, parts);
    r->columns = parts ? r->columns : r->parts->data.columns;
}

/* A result holds its receipt, and the first of many columns holds that of them all. */
static json_t *find_receipt(receipt *r)
{
    json_t *first = json_is_array(r->document) ? json_array_get(r->document, 0) : r->document;
    json_t *inner = json_object_get(first, "receipt"), *object = inner ? inner : r->document;
    const char *format = json_string_value(json_object_get(object, "format"));
    if (!format || strcmp(format, ISORAND_RECEIPT_FORMAT) != 0)
        die(EXIT_USAGE,
            "%s holds no receipt; bootstrap, permutation-test and wild-bootstrap give one with --json, from release "
            "0.2.0 on, and Python gives result.receipt",
            r->path);
    r->results = inner ? r->document : NULL;
    return object;
}

receipt read_receipt(const char *path)
{
    static const char *const kinds[] = {[ISORAND_BOOTSTRAP_ANALYSIS] = "bootstrap",
                                        [ISORAND_PERMUTATION_ANALYSIS] = "permutation-test",
                                        [ISORAND_WILD_ANALYSIS] = "wild-bootstrap",
                                        NULL};
    const bool piped = strcmp(path, "-") == 0;
    receipt r = {.path = piped ? "standard input" : path};
    r.document = load(r.path, open_to_read(piped ? NULL : path));
    json_t *object = find_receipt(&r);
    const json_int_t version = json_integer_value(json_object_get(object, "version"));
    if (version > ISORAND_RECEIPT_VERSION)
        die(EXIT_USAGE, "%s holds a receipt of version %" PRId64 ", and isorand %s reads version %d; upgrade isorand",
            r.path, (int64_t)version, isorand_version(), ISORAND_RECEIPT_VERSION);
    if (version < 1)
        refuse(&r, "version", "there must be a whole number, 1 or more");
    const char *kind, *obstacle = NULL;
    json_error_t error;
    if (json_unpack_ex(object, &error, 0, "{ss ss s?s s?b s?o}", "library", &r.library, "analysis", &kind,
                       "command_cannot_replay", &obstacle, "rescaled", &r.is_rescaled, "source", &r.source) != 0)
        refuse(&r, "receipt", error.text);
    if (obstacle)
        die(EXIT_USAGE, "the command cannot replay %s: %.300s", r.path, obstacle);
    if (r.source && !json_is_object(r.source))
        refuse(&r, "source", "there must be an object");
    r.kind = (isorand_analysis_kind)choose_word("analysis", kind, kinds);
    unpack_parts(&r, object);
    return r;
}

/* A new JSON string: the texts as a line of CSV, which is how an option gives a list. */
static json_t *line_of(const receipt *r, const char *key, json_t *list)
{
    size_t size_bytes = 1;
    checked_names(r, key, list, (json_int_t)json_array_size(list));
    for (size_t j = 0; j < json_array_size(list); j++)
        size_bytes += 2 * json_string_length(json_array_get(list, j)) + 3;
    char *line = must_have(malloc(size_bytes)), *end = line;
    for (size_t j = 0; j < json_array_size(list); j++) {
        if (j > 0)
            *end++ = ',';
        *end++ = '"';
        for (const char *c = json_string_value(json_array_get(list, j)); *c; *end++ = *c++)
            if (*c == '"')
                *end++ = '"';
        *end++ = '"';
    }
    json_t *text = json_stringn(line, (size_t)(end - line));
    free(line);
    return text;
}

void apply_source(receipt *r, analysis_request *request)
{
    cli_option options[MAX_SOURCE_OPTIONS];
    char key[KEY_BYTES];
    for (const cli_option *o = options, *end = o + list_source_options(request, options); o < end; o++) {
        json_t *value = json_object_get(r->source, key_of(o, key));
        if (*o->value || !value || json_is_null(value) || (!o->argument && json_is_false(value)))
            continue;
        if (json_is_array(value))
            json_put(r->source, key, value = line_of(r, key, value));
        if (o->argument ? !json_is_string(value) : !json_is_true(value))
            refuse(r, key, o->argument ? "there must be text" : "there must be true or false");
        *o->value = o->argument ? json_string_value(value) : "";
    }
}

void free_receipt(receipt *r)
{
    free(r->parts);
    json_decref(r->document);
}
