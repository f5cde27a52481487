/* The base of isorand.Generator: the methods that programs call in loops, where a wrapper in Python would take longer
 * than the draw. They have the names and the order of arguments of numpy.random.Generator. */
#include "request.h"

#include <structmember.h>

typedef struct {
    PyObject base;
    PyObject *handle, *lock, *device;
} drawer;

enum { MAX_PARAMETERS = 5 };

typedef struct {
    const char *name;
    isorand_op op;
    struct {
        const char *name; /* NULL past the last */
        int key;
    } parameters[MAX_PARAMETERS + 1];
} method;

static bool take_named(const method *m, Py_ssize_t positional, PyObject *name, PyObject *value, keyword_values given)
{
    int key = find_keyword(name);
    for (Py_ssize_t j = 0; m->parameters[j].name; j++) {
        if (PyUnicode_CompareWithASCIIString(name, m->parameters[j].name) == 0) {
            given[m->parameters[j].key] = value == Py_None ? NULL : value;
            return j >= positional || REFUSE(TypeError, "%s() got multiple values for argument %R", m->name, name);
        }
        key = key == m->parameters[j].key ? KEYWORD_COUNT : key; /* here it has another name */
    }
    if (!takes_keyword(m->op, key))
        return REFUSE(TypeError, "%s() got an unexpected keyword argument %R", m->name, name);
    given[key] = value == Py_None ? NULL : value;
    return true;
}

static bool take_arguments(const method *m, PyObject *const *arguments, Py_ssize_t positional, PyObject *names,
                           keyword_values given)
{
    for (Py_ssize_t j = 0; j < positional; j++) {
        if (!m->parameters[j].name)
            return REFUSE(TypeError, "%s() takes at most %zd arguments by position", m->name, j);
        given[m->parameters[j].key] = arguments[j] == Py_None ? NULL : arguments[j];
    }
    for (Py_ssize_t j = 0, count = names ? PyTuple_Size(names) : 0; j < count; j++)
        if (!take_named(m, positional, PyTuple_GetItem(names, j), arguments[positional + j], given))
            return false;
    return true;
}

static PyObject *acquire_name, *release_name, *no_axes;

/* The lock and the handle are held on to, since a signal's handler or another thread may replace them meanwhile. */
static PyObject *make_in_turn(drawer *self, isorand_op op, keyword_values given)
{
    if (!self->handle || !self->lock || !self->device)
        return PyErr_Format(PyExc_ValueError, "this generator was never initialised");
    PyObject *lock = Py_NewRef(self->lock), *made = NULL, *error[3];
    PyObject *acquired = PyObject_CallMethodObjArgs(lock, acquire_name, NULL);
    if (acquired) {
        PyObject *device = Py_NewRef(self->device);
        given[KEY__generator] = Py_NewRef(self->handle);
        given[KEY_device] = given[KEY_device] || device == Py_None ? given[KEY_device] : device;
        made = make_array(op, given);
        PyErr_Fetch(&error[0], &error[1], &error[2]);
        Py_XDECREF(PyObject_CallMethodObjArgs(lock, release_name, NULL));
        PyErr_Restore(error[0], error[1], error[2]);
        Py_DECREF(given[KEY__generator]);
        Py_DECREF(device);
        Py_DECREF(acquired);
    }
    Py_DECREF(lock);
    return made;
}

/* Takes over an array with no axes: NumPy's, which has items, or an isorand.Array. */
static PyObject *scalar_of(PyObject *array)
{
    PyObject *on_host = PyMapping_Check(array) ? Py_NewRef(array) : PyObject_CallMethod(array, "numpy", NULL);
    PyObject *scalar = on_host ? PyObject_GetItem(on_host, no_axes) : NULL;
    Py_XDECREF(on_host);
    Py_DECREF(array);
    return scalar;
}

static PyObject *draw(const method *m, PyObject *self, PyObject *const *arguments, Py_ssize_t positional,
                      PyObject *names)
{
    keyword_values given = {NULL};
    if (!take_arguments(m, arguments, positional, names, given))
        return NULL;
    const bool is_scalar = !given[KEY_shape] && !given[KEY_out];
    given[KEY_shape] = is_scalar ? no_axes : given[KEY_shape];
    PyObject *made = make_in_turn((drawer *)self, m->op, given);
    return made && is_scalar ? scalar_of(made) : made;
}

// clang-format off
#define SIZE {"size", KEY_shape}, {"dtype", KEY_dtype}, {"out", KEY_out}
#define METHODS(X) \
    X(bits, BITS, "", "Random words.", SIZE) \
    X(random, UNIFORM, "", "Uniform values from 0 to below 1.", SIZE) \
    X(uniform, UNIFORM, "low=0.0, high=1.0, ", "Uniform values from low to below high.", \
      {"low", KEY_low}, {"high", KEY_high}, SIZE) \
    X(dense, DENSE, "", "Uniform values in which every float from 0 to below 1 can occur.", SIZE) \
    X(standard_normal, NORMAL, "", "Normal values with mean 0 and standard deviation 1.", SIZE) \
    X(normal, NORMAL, "loc=0.0, scale=1.0, ", "Normal values with mean loc and standard deviation scale.", \
      {"loc", KEY_mean}, {"scale", KEY_std}, SIZE) \
    X(bernoulli, BERNOULLI, "p=0.5, ", "1 with probability p, and otherwise 0.", {"p", KEY_p}, SIZE)
// clang-format on

#define DEFINE(name, op, own, help, ...)                                                                               \
    static PyObject *draw_##name(PyObject *self, PyObject *const *arguments, Py_ssize_t positional, PyObject *names)   \
    {                                                                                                                  \
        static const method m = {#name, ISORAND_##op, {__VA_ARGS__}};                                                  \
        return draw(&m, self, arguments, positional, names);                                                           \
    }
#define LIST(name, op, own, help, ...)                                                                                 \
    VECTORCALL(#name, draw_##name, #name "($self, /, " own "size=None, dtype=None, out=None, **options)\n--\n\n" help),

METHODS(DEFINE)

static void destroy(PyObject *object)
{
    drawer *self = (drawer *)object;
    PyTypeObject *type = Py_TYPE(object);
    Py_XDECREF(self->handle);
    Py_XDECREF(self->lock);
    Py_XDECREF(self->device);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

bool add_drawer(PyObject *module)
{
    static PyMethodDef methods[] = {METHODS(LIST){NULL, NULL, 0, NULL}};
    static PyMemberDef members[] = {{"_handle", T_OBJECT_EX, offsetof(drawer, handle), 0, NULL},
                                    {"_lock", T_OBJECT_EX, offsetof(drawer, lock), 0, NULL},
                                    {"device", T_OBJECT_EX, offsetof(drawer, device), 0, NULL},
                                    {NULL, 0, 0, 0, NULL}};
    static PyType_Slot slots[] = {
        {Py_tp_methods, methods}, {Py_tp_members, members}, {Py_tp_dealloc, destroy}, {0, NULL}};
    static PyType_Spec spec = {"isorand._core.Drawer", sizeof(drawer), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                               slots};
    if (!(acquire_name = PyUnicode_InternFromString("acquire")) ||
        !(release_name = PyUnicode_InternFromString("release")) || !(no_axes = PyTuple_New(0)))
        return false;
    PyObject *type = PyType_FromSpec(&spec);
    const bool added = PyModule_AddObjectRef(module, "Drawer", type) == 0;
    Py_XDECREF(type);
    return added;
}
