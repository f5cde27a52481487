/* An analysis's fields as JSON, whatever they are. */
#include <math.h>

#include "receipt.h"

static json_t *json_of_flags(uint64_t flags)
{
    json_t *names = must_have(json_array());
    for (unsigned bit = 0; isorand_flag_name(bit); bit++)
        if (flags >> bit & 1)
            json_put(names, NULL, json_string(isorand_flag_name(bit)));
    return names;
}

/* JSON has no numbers that are not finite, and its readers round long integers; so those are strings. */
static json_t *json_of_item(isorand_field_type type, const void *data, size_t item)
{
    if (type == ISORAND_FIELD_TEXT)
        return json_string(((const char *const *)data)[item]);
    if (type == ISORAND_FIELD_REAL) {
        const double x = ((const double *)data)[item];
        return isfinite(x) ? json_real(x) : json_string(isnan(x) ? "nan" : x > 0 ? "inf" : "-inf");
    }
    const uint64_t whole = ((const uint64_t *)data)[item];
    return type == ISORAND_FIELD_FLAGS   ? json_of_flags(whole)
           : type == ISORAND_FIELD_TRUTH ? json_boolean(whole)
           : type == ISORAND_FIELD_WIDE  ? json_sprintf("%" PRIu64, whole)
                                         : json_integer((json_int_t)whole);
}

static json_t *json_of_value(const isorand_field *field, uint64_t result)
{
    if (field->list_length == 0)
        return json_of_item(field->type, field_data(field, result), 0);
    json_t *list = must_have(json_array());
    for (size_t item = 0; item < field->list_length; item++)
        json_put(list, NULL, json_of_item(field->type, field_data(field, result), item));
    return list;
}

/* A regression is one object, with an array for each real that its coefficients have, and the flags of them all. */
static json_t *json_of_coefficients(const analysis_result *r, const isorand_field *field)
{
    if (field->type == ISORAND_FIELD_FLAGS) {
        uint64_t flags = 0;
        for (uint64_t j = 0; j < r->count; j++)
            flags |= *(const uint64_t *)field_data(field, j);
        return json_of_flags(flags);
    }
    if (field->type != ISORAND_FIELD_REAL || field->step_bytes == 0)
        return json_of_value(field, 0);
    json_t *list = must_have(json_array());
    for (uint64_t j = 0; j < r->count; j++)
        json_put(list, NULL, json_of_value(field, j));
    return list;
}

void fill_json_result(json_t *object, const analysis_result *r, uint64_t j)
{
    const bool is_first = json_object_size(object) == 0;
    if (r->request->file.each) {
        json_put(object, "column", json_string(r->table->names[j]));
    } else {
        json_put(object, "columns", json_array());
        for (size_t c = 0; c < r->table->columns; c++)
            json_put(json_object_get(object, "columns"), NULL, json_string(r->table->names[c]));
    }
    for (const isorand_field *field = r->fields; field < r->fields + r->field_count; field++) {
        if (field->parent && !json_object_get(object, field->parent))
            json_put(object, field->parent, json_object());
        if (is_first || field->step_bytes > 0)
            json_put(field->parent ? json_object_get(object, field->parent) : object, field->name,
                     r->has_coefficients ? json_of_coefficients(r, field) : json_of_value(field, j));
    }
    if (is_first)
        json_put(object, "device", json_string(r->device));
}

/* Many columns are written one at a time, so that they take no memory. The first holds the receipt of them all. */
void print_json_result(const analysis_result *r)
{
    json_t *object = must_have(json_object());
    const bool each = r->request->file.each;
    for (uint64_t j = 0; j < (each ? r->count : 1); j++) {
        fputs(!each ? "" : j == 0 ? "[\n" : ",\n", stdout);
        fill_json_result(object, r, j);
        if (j == 0) {
            json_put(object, "receipt", json_of_receipt(r->analysis));
            json_put(json_object_get(object, "receipt"), "source", json_of_source(r->request, r->table));
        }
        json_write(object, stdout);
        json_object_del(object, "receipt");
    }
    fputs(each ? "\n]\n" : "\n", stdout);
    json_decref(object);
}
