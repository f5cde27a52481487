/* partial.h for Python. A partial result is passed as its bytes, so that a task can be run again or elsewhere. */
#include "analysis.h"

#include <isorand/partial.h>

/* Closes it. */
static PyObject *bytes_of(isorand_partial *partial)
{
    const size_t size_bytes = isorand_partial_size_bytes(partial);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size_bytes);
    if (bytes && !succeeded(isorand_partial_save(partial, PyBytes_AsString(bytes), size_bytes)))
        Py_CLEAR(bytes);
    isorand_partial_close(partial);
    return bytes;
}

static isorand_partial *load(PyObject *bytes)
{
    char *start;
    Py_ssize_t size_bytes;
    isorand_partial *partial;
    isorand_status status;
    if (PyBytes_AsStringAndSize(bytes, &start, &size_bytes) < 0)
        return NULL;
    WITHOUT_GIL(status = isorand_partial_load(&partial, start, (size_t)size_bytes));
    return succeeded(status) ? partial : NULL;
}

static PyObject *sum_piece(PyObject *module, PyObject *arguments)
{
    PyObject *fields, *dictionary, *device, *result = NULL;
    int is_shard;
    size_t count;
    isorand_table table = {.rows = 0};
    isorand_partial *partial = NULL;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "O!OOp", &PyTuple_Type, &fields, &dictionary, &device, &is_shard))
        return NULL;
    const handle *on = handle_for(device, is_shard ? FOR_SHARDS : FOR_STUDIES);
    PyObject *held = on ? PyList_New(0) : NULL;
    isorand_option *options = held && read_table(held, fields, &table) ? read_options(dictionary, &count) : NULL;
    if (options && succeeded(isorand_partial_open(&partial, options, count))) {
        WITHOUT_GIL(status = isorand_partial_add(partial, on->dev, &table));
        PyObject *name = succeeded(status) ? Py_BuildValue("z", isorand_partial_device(partial)) : NULL;
        if (name)
            result = Py_BuildValue("NN", bytes_of(partial), name);
        else
            isorand_partial_close(partial);
    }
    free(options);
    Py_XDECREF(held);
    return result;
}

static PyObject *merge_partials(PyObject *module, PyObject *list)
{
    PyObject *first = PyList_GetItem(list, 0);
    isorand_partial *merged = first ? load(first) : NULL;
    for (Py_ssize_t j = 1; merged && j < PyList_Size(list); j++) {
        isorand_partial *other = load(PyList_GetItem(list, j));
        if (!other || !succeeded(isorand_partial_merge(merged, other))) {
            isorand_partial_close(merged);
            merged = NULL;
        }
        isorand_partial_close(other);
    }
    return merged ? bytes_of(merged) : NULL;
}

static PyObject *summarise_partial(PyObject *module, PyObject *bytes)
{
    isorand_analysis *summary;
    isorand_status status;
    isorand_partial *partial = load(bytes);
    if (!partial)
        return NULL;
    WITHOUT_GIL(status = isorand_partial_summarise(partial, &summary));
    isorand_partial_close(partial);
    if (!succeeded(status))
        return NULL;
    const isorand_analysis_size *size = isorand_analysis_size_of(summary);
    PyObject *values = PyByteArray_FromStringAndSize((const char *)isorand_partial_values(summary),
                                                     (Py_ssize_t)(size->replicates * size->results * sizeof(double)));
    return Py_BuildValue("NN", adopt_analysis(module, summary), values);
}

/* Returns 1 with the key, 0 for a label that Python must spell, or -1 with an exception. */
static int read_key(PyObject *label, uint64_t *key)
{
    char *bytes;
    Py_ssize_t size_bytes;
    if (PyLong_Check(label)) {
        int overflow;
        *key = (uint64_t)PyLong_AsLongLongAndOverflow(label, &overflow);
        return overflow == 0;
    }
    if (PyFloat_Check(label)) {
        *key = isorand_key_of_number(PyFloat_AsDouble(label));
    } else if (PyUnicode_Check(label)) {
        const char *text = PyUnicode_AsUTF8AndSize(label, &size_bytes);
        if (!text)
            return -1;
        *key = isorand_key_of_text(text, (size_t)size_bytes);
    } else if (PyBytes_Check(label) && PyBytes_AsStringAndSize(label, &bytes, &size_bytes) == 0) {
        *key = isorand_key_of_text(bytes, (size_t)size_bytes);
    } else {
        return 0;
    }
    return 1;
}

static PyObject *label_keys(PyObject *module, PyObject *arguments)
{
    PyObject *labels, *spell;
    if (!PyArg_ParseTuple(arguments, "O!O", &PyTuple_Type, &labels, &spell))
        return NULL;
    const Py_ssize_t count = PyTuple_Size(labels), key_bytes = sizeof(uint64_t);
    PyObject *keys = PyByteArray_FromStringAndSize(NULL, count * key_bytes);
    for (Py_ssize_t j = 0; keys && j < count; j++) {
        uint64_t key = 0;
        int found = read_key(PyTuple_GetItem(labels, j), &key);
        if (found == 0) {
            PyObject *spelled = PyObject_CallFunctionObjArgs(spell, PyTuple_GetItem(labels, j), NULL);
            found = spelled ? read_key(spelled, &key) : -1;
            Py_XDECREF(spelled);
        }
        if (found == 0)
            PyErr_SetString(PyExc_TypeError, "a label must be spelled as a float or as text");
        if (found > 0)
            memcpy(PyByteArray_AsString(keys) + j * key_bytes, &key, sizeof key);
        else
            Py_CLEAR(keys);
    }
    return keys;
}

PyMethodDef partial_methods[] = {
    {"sum_piece", sum_piece, METH_VARARGS, NULL},
    {"merge_partials", merge_partials, METH_O, NULL},
    {"summarise_partial", summarise_partial, METH_O, NULL},
    {"label_keys", label_keys, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
