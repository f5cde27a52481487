/* isorand._core: the module, its exceptions, and the calls that need no device. */
#include "binding.h"

static PyObject *device_error, *unsupported_error;

bool succeeded(isorand_status status)
{
    if (status == ISORAND_OK)
        return true;
    if (status == ISORAND_ECANCELLED && PyErr_Occurred())
        return false;
    PyErr_Format(status == ISORAND_EINVAL         ? PyExc_ValueError
                 : status == ISORAND_ENOMEM       ? PyExc_MemoryError
                 : status == ISORAND_EUNSUPPORTED ? unsupported_error
                                                  : device_error,
                 "%s", isorand_last_error());
    return false;
}

PyObject *interop(const char *name)
{
    static PyObject *module;
    if (!module && !(module = PyImport_ImportModule("isorand._interop")))
        return NULL;
    PyObject *function = PyDict_GetItemString(PyModule_GetDict(module), name);
    return function ? function : PyErr_Format(PyExc_ImportError, "isorand._interop has no %s", name);
}

static PyObject *row_at(PyObject *module, PyObject *argument)
{
    uint64_t index;
    isorand_row row;
    if (!read_unsigned(argument, "index", &index))
        return NULL;
    if (!isorand_row_at(index, &row))
        return Py_NewRef(Py_None);
    return Py_BuildValue("sssiiIs", isorand_profile_name(row.profile), isorand_op_name(row.op),
                         isorand_dtype_name(row.dtype), row.access, row.fidelity, row.options, row.reproduces);
}

static PyObject *split(PyObject *module, PyObject *arguments)
{
    PyObject *name, *seed;
    isorand_profile profile;
    uint64_t key;
    Py_buffer keys;
    if (!PyArg_ParseTuple(arguments, "OOw*", &name, &seed, &keys))
        return NULL;
    const bool ok = read_profile(name, &profile) && read_seed(seed, &key) &&
                    succeeded(isorand_split(profile, key, (uint64_t)keys.len / sizeof key, keys.buf));
    PyBuffer_Release(&keys);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *fold_in(PyObject *module, PyObject *arguments)
{
    PyObject *seed, *number;
    uint64_t key, data;
    if (!PyArg_ParseTuple(arguments, "OO:fold_in", &seed, &number) || !read_seed(seed, &key) ||
        !read_unsigned(number, "data", &data))
        return NULL;
    if (data > UINT32_MAX)
        return PyErr_Format(PyExc_ValueError, "data %R must be below 2**32, as in JAX", number);
    return PyLong_FromUnsignedLongLong(isorand_jax_fold_in(key, (uint32_t)data));
}

static PyObject *seed_bits(PyObject *module, PyObject *argument)
{
    uint64_t seed;
    return read_seed(argument, &seed) ? PyLong_FromUnsignedLongLong(seed) : NULL;
}

static PyMethodDef methods[] = {
    {"row_at", row_at, METH_O, NULL},
    {"split", split, METH_VARARGS, NULL},
    {"fold_in", fold_in, METH_VARARGS, "fold_in(key, data, /)\n--\n\nThe key that jax.random.fold_in gives."},
    {"seed_bits", seed_bits, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static bool populate(PyObject *module)
{
    PyMethodDef *const tables[] = {array_methods,     audit_methods,  device_methods,
                                   generator_methods, memory_methods, NULL};
    for (size_t j = 0; tables[j]; j++)
        if (PyModule_AddFunctions(module, tables[j]) < 0)
            return false;
    device_error = PyErr_NewExceptionWithDoc("isorand.DeviceError", "The device is missing, or its driver failed.",
                                             PyExc_RuntimeError, NULL);
    if (PyModule_AddObjectRef(module, "DeviceError", device_error) < 0)
        return false;
    unsupported_error = PyErr_NewExceptionWithDoc(
        "isorand.UnsupportedError", "This device cannot serve the request; the cpu device can.", device_error, NULL);
    return PyModule_AddObjectRef(module, "UnsupportedError", unsupported_error) == 0 && add_drawer(module) &&
           PyModule_AddStringConstant(module, "__version__", isorand_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "isorand._core", .m_size = -1,
                                     .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);
    if (module && !(populate(module) && add_statistics()))
        Py_CLEAR(module);
    return module;
}
