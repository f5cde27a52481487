/* Python values as C values. */
#include "binding.h"

static PyObject *whole_number(PyObject *value, const char *name)
{
    if (PyLong_CheckExact(value))
        return Py_NewRef(value);
    if (!PyIndex_Check(value))
        return PyErr_Format(PyExc_TypeError, "%s must be a whole number, not %.80R", name, value);
    return PyNumber_Index(value);
}

/* The low 64 bits of a number that lies from `least` to 2^63 - 1, or with `may_be_large` to 2^64 - 1. */
static bool read_bits(PyObject *value, const char *name, int64_t least, bool may_be_large, uint64_t *bits)
{
    PyObject *number = whole_number(value, name);
    int overflow;
    if (!number)
        return false;
    const int64_t small = PyLong_AsLongLongAndOverflow(number, &overflow);
    *bits = overflow > 0 ? PyLong_AsUnsignedLongLong(number) : (uint64_t)small;
    Py_DECREF(number);
    if (overflow == 0 ? small >= least : overflow > 0 && may_be_large && !PyErr_Occurred())
        return true;
    PyErr_Clear();
    return REFUSE(ValueError, "%s %.80R must lie from %s to 2**%d - 1", name, value, least ? "-2**63" : "0",
                  may_be_large ? 64 : 63);
}

bool read_unsigned(PyObject *value, const char *name, uint64_t *result)
{
    return read_bits(value, name, 0, true, result);
}

bool read_signed(PyObject *value, const char *name, int64_t *result)
{
    return read_bits(value, name, INT64_MIN, false, (uint64_t *)result);
}

bool read_seed(PyObject *value, uint64_t *seed)
{
    return read_bits(value, "seed", INT64_MIN, true, seed);
}

bool read_real(PyObject *value, const char *name, double *result)
{
    *result = PyFloat_AsDouble(value);
    if (*result != -1 || !PyErr_Occurred())
        return true;
    PyErr_Clear();
    return REFUSE(TypeError, "%s must be one real number that fits a float, not %.80R", name, value);
}

const char *read_text(PyObject *value, const char *name)
{
    Py_ssize_t length;
    if (!PyUnicode_Check(value))
        return (const char *)PyErr_Format(PyExc_TypeError, "%s must be a name, not %.80R", name, value);
    const char *text = PyUnicode_AsUTF8AndSize(value, &length);
    if (text && strlen(text) != (size_t)length)
        return (const char *)PyErr_Format(PyExc_ValueError, "%s %.80R has a null character", name, value);
    return text;
}

bool read_profile(PyObject *value, isorand_profile *profile)
{
    const char *name = read_text(value, "profile");
    return name && succeeded(isorand_parse_profile(name, profile));
}

static bool read_axis(PyObject *value, const char *name, shape *s)
{
    if (s->axes == MAX_AXES)
        return REFUSE(ValueError, "a shape has at most %d axes", MAX_AXES);
    return read_bits(value, name, 0, false, (uint64_t *)&s->lengths[s->axes++]);
}

bool read_lengths(PyObject *value, const char *name, shape *result)
{
    result->axes = 0;
    if (PyLong_CheckExact(value) || !PySequence_Check(value) || PyUnicode_Check(value))
        return read_axis(value, name, result);
    PyObject *axes = PyTuple_Check(value) ? Py_NewRef(value) : PySequence_Tuple(value);
    bool ok = axes != NULL;
    for (Py_ssize_t j = 0; ok && j < PyTuple_Size(axes); j++)
        ok = read_axis(PyTuple_GetItem(axes, j), name, result);
    Py_XDECREF(axes);
    return ok;
}

bool read_shape(PyObject *value, shape *result)
{
    return read_lengths(value, "the length", result);
}

bool count_elements(const shape *s, uint64_t *count)
{
    bool overflows = false, is_empty = false;
    *count = 1;
    for (int axis = 0; axis < s->axes; axis++) {
        overflows |= __builtin_mul_overflow(*count, (uint64_t)s->lengths[axis], count);
        is_empty |= s->lengths[axis] == 0;
    }
    return !overflows || is_empty ||
           REFUSE(ValueError, "the shape has 2**64 elements or more; make it in smaller windows, with offset=");
}

PyObject *tuple_of(const int64_t *numbers, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int j = 0; tuple && j < count; j++) {
        PyObject *number = PyLong_FromLongLong(numbers[j]);
        if (!number || PyTuple_SetItem(tuple, j, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* _interop.describe_type is asked once for each way of naming a type. */
bool read_type(PyObject *value, element_type *type)
{
    static PyObject *known;
    if (!known && !(known = PyDict_New()))
        return false;
    PyObject *facts = PyDict_GetItem(known, value);
    if (!facts) {
        PyObject *describe = interop("describe_type");
        PyObject *fresh = describe ? PyObject_CallFunctionObjArgs(describe, value, NULL) : NULL;
        const bool kept = fresh && (PyDict_GetItem(known, value) || PyDict_SetItem(known, value, fresh) == 0);
        Py_XDECREF(fresh);
        if (!kept || !(facts = PyDict_GetItem(known, value)))
            return PyErr_Occurred() ? false : REFUSE(TypeError, "%.80R is no type", value);
    }
    *type = (element_type){(isorand_dtype)PyLong_AsLong(PyTuple_GetItem(facts, 0)),
                           PyTuple_GetItem(facts, 1) == Py_True, PyTuple_GetItem(facts, 2)};
    return true;
}

bool type_of_code(isorand_dtype code, element_type *type)
{
    static element_type types[ISORAND_F64 + 1];
    if (!types[code].numpy) {
        PyObject *name = PyUnicode_FromString(isorand_dtype_name(code));
        const bool ok = name && read_type(name, &types[code]);
        Py_XDECREF(name);
        if (!ok)
            return false;
    }
    *type = types[code];
    return true;
}
