/* A generator in a capsule. isorand.Generator wraps it, and holds a lock around each use. */
#include "request.h"

static const char capsule_name[] = "isorand.generator";

isorand_generator *generator_in(PyObject *capsule)
{
    return PyCapsule_GetPointer(capsule, capsule_name);
}

static void destroy(PyObject *capsule)
{
    isorand_generator_close(generator_in(capsule));
}

static PyObject *wrap(isorand_generator *gen)
{
    PyObject *capsule = PyCapsule_New(gen, capsule_name, destroy);
    if (!capsule)
        isorand_generator_close(gen);
    return capsule;
}

static PyObject *open_generator(PyObject *module, PyObject *const *arguments, Py_ssize_t positional, PyObject *names)
{
    keyword_values given;
    isorand_array start = {.op = ISORAND_BITS};
    isorand_generator *gen;
    return read_keywords(ISORAND_BITS, arguments, positional, names, given) && read_start(given, &start) &&
                   succeeded(isorand_generator_open(&gen, &start))
               ? wrap(gen)
               : NULL;
}

static PyObject *save(PyObject *module, PyObject *capsule)
{
    const isorand_generator *gen = generator_in(capsule);
    isorand_generator_state state;
    if (!gen)
        return NULL;
    isorand_generator_save(gen, &state);
    return PyBytes_FromStringAndSize((const char *)&state, sizeof state);
}

static PyObject *restore(PyObject *module, PyObject *saved)
{
    isorand_generator_state state;
    isorand_generator *gen;
    if (!PyBytes_Check(saved) || PyBytes_Size(saved) != sizeof state)
        return PyErr_Format(PyExc_ValueError, "a generator's state is %zu bytes, and this is not", sizeof state);
    memcpy(&state, PyBytes_AsString(saved), sizeof state);
    return succeeded(isorand_generator_restore(&gen, &state)) ? wrap(gen) : NULL;
}

static PyObject *tell_place(PyObject *module, PyObject *capsule)
{
    const isorand_generator *gen = generator_in(capsule);
    isorand_array now;
    if (!gen)
        return NULL;
    isorand_generator_tell(gen, &now);
    return Py_BuildValue("sK", isorand_profile_name(now.profile), now.position);
}

static PyObject *skip(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    unsigned long long words[4];
    if (!PyArg_ParseTuple(arguments, "OKKKK", &capsule, &words[0], &words[1], &words[2], &words[3]))
        return NULL;
    isorand_generator *gen = generator_in(capsule);
    return gen && succeeded(isorand_generator_skip(gen, (const uint64_t[]){words[0], words[1], words[2], words[3]}))
               ? Py_NewRef(Py_None)
               : NULL;
}

PyMethodDef generator_methods[] = {
    VECTORCALL("generator_open", open_generator, NULL), {"generator_save", save, METH_O, NULL},
    {"generator_restore", restore, METH_O, NULL},       {"generator_tell", tell_place, METH_O, NULL},
    {"generator_skip", skip, METH_VARARGS, NULL},       {NULL, NULL, 0, NULL},
};
