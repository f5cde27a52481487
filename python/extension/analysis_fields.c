/* The fields of a summary, whichever the library lists. */
#include "analysis.h"

_Static_assert(sizeof(double) == sizeof(uint64_t), "all of a field's numbers have one size");

static PyObject *item_of(isorand_field_type type, const void *data, size_t index, PyObject *real_type)
{
    if (type == ISORAND_FIELD_TEXT)
        return Py_BuildValue("z", ((const char *const *)data)[index]);
    if (type == ISORAND_FIELD_REAL)
        return PyObject_CallFunction(real_type, "d", ((const double *)data)[index]);
    const uint64_t number = ((const uint64_t *)data)[index];
    return type == ISORAND_FIELD_TRUTH ? PyBool_FromLong(number != 0) : PyLong_FromUnsignedLongLong(number);
}

/* One result's value, or its tuple of values. */
static PyObject *value_of(const isorand_field *field, const void *data, PyObject *real_type)
{
    if (field->list_length == 0)
        return item_of(field->type, data, 0, real_type);
    PyObject *items = PyTuple_New(field->list_length);
    for (uint32_t j = 0; items && j < field->list_length; j++) {
        PyObject *item = item_of(field->type, data, j, real_type);
        if (!item || PyTuple_SetItem(items, j, item) < 0)
            Py_CLEAR(items);
    }
    return items;
}

static PyObject *packed_numbers(const isorand_field *field, uint64_t results)
{
    const size_t length = field->list_length ? field->list_length : 1;
    PyObject *packed = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(results * length * sizeof(uint64_t)));
    char *next = packed ? PyByteArray_AsString(packed) : NULL;
    for (uint64_t j = 0; next && j < results; j++)
        for (size_t item = 0; item < length; item++, next += sizeof(uint64_t))
            memcpy(next, (const char *)field->data + j * field->step_bytes + item * sizeof(uint64_t), sizeof(uint64_t));
    return packed;
}

/* Neighbours that point to the same words share one object. */
static PyObject *listed_texts(const isorand_field *field, uint64_t results)
{
    const size_t size_bytes = (field->list_length ? field->list_length : 1) * sizeof(const char *);
    PyObject *texts = PyList_New((Py_ssize_t)results), *text = NULL;
    for (uint64_t j = 0; texts && j < results; j++) {
        const char *data = (const char *)field->data + j * field->step_bytes;
        const bool repeats = text && memcmp(data, data - field->step_bytes, size_bytes) == 0;
        text = repeats ? Py_NewRef(text) : value_of(field, data, NULL);
        if (!text || PyList_SetItem(texts, (Py_ssize_t)j, text) < 0)
            Py_CLEAR(texts);
    }
    return texts;
}

PyObject *list_fields(const isorand_analysis *analysis, uint64_t results, PyObject *real_type)
{
    PyObject *fields = PyList_New(0);
    isorand_field field;
    for (size_t index = 0; fields && isorand_analysis_field_at(analysis, index, &field); index++) {
        PyObject *value = results == 0 || field.step_bytes == 0 ? value_of(&field, field.data, real_type)
                          : field.type == ISORAND_FIELD_TEXT    ? listed_texts(&field, results)
                                                                : packed_numbers(&field, results);
        PyObject *entry = Py_BuildValue("sziIN", field.name, field.parent, field.type, field.list_length, value);
        if (!entry || PyList_Append(fields, entry) < 0)
            Py_CLEAR(fields);
        Py_XDECREF(entry);
    }
    return fields;
}
