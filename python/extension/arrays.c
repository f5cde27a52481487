/* The functions that make arrays. */
#include "request.h"

/* A longer request is checked whole before its memory is taken or any of it is written. */
enum { CHECKED_BY_ITS_FILL = 1 << 12 };

static bool check_whole(const request *r)
{
    return r->count <= CHECKED_BY_ITS_FILL || r->generator ||
           succeeded(isorand_validate(&r->array, r->first, r->count));
}

static bool fill_and_finish(request *r, handle *h, target *t)
{
    if (!h || !fill_target(r, h, t))
        return false;
    PyObject *result = t->finish ? PyObject_CallNoArgs(t->finish) : Py_NewRef(Py_None);
    Py_XDECREF(result);
    return result != NULL;
}

static PyObject *fill_existing(isorand_op op, const keyword_values given)
{
    request r;
    target t;
    const bool ok = open_target(given[KEY_out], true, &t) && read_request(op, given, &t, &r) && check_whole(&r) &&
                    fill_and_finish(&r, handle_for(given[KEY_device] ? given[KEY_device] : t.device, FOR_FILLS), &t);
    close_target(&t);
    return ok ? Py_NewRef(given[KEY_out]) : NULL;
}

static PyObject *allocate(const request *r, const handle *h, bool in_numpy)
{
    static PyObject *numpy_empty;
    if (!numpy_empty && !(numpy_empty = interop("numpy_empty")))
        return NULL;
    PyObject *lengths = tuple_of(r->shape.lengths, r->shape.axes), *result = NULL;
    if (lengths && in_numpy)
        result = PyObject_CallFunctionObjArgs(numpy_empty, lengths, r->type.numpy, NULL);
    else if (lengths && interop("Array"))
        result = PyObject_CallFunction(interop("Array"), "Oss", lengths,
                                       r->type.is_bool ? "bool" : isorand_dtype_name(r->type.code),
                                       h->is_cuda ? isorand_info(h->dev)->name : "cpu");
    Py_XDECREF(lengths);
    return result;
}

/* A new NumPy array is one run, and asking it for no format saves a good part of a small call. */
static bool open_fresh(PyObject *array, const request *r, target *t)
{
    t->device = t->finish = t->description = t->view.obj = NULL;
    t->stream = NULL;
    if (PyObject_GetBuffer(array, &t->view, PyBUF_WRITABLE) < 0)
        return false;
    t->address = t->view.buf;
    t->type = r->type;
    t->shape.axes = 1;
    t->shape.lengths[0] = (int64_t)r->count;
    t->strides[0] = (int64_t)isorand_dtype_size(r->type.code);
    return true;
}

static PyObject *fill_new(isorand_op op, const keyword_values given)
{
    request r;
    target t;
    handle *h = read_request(op, given, NULL, &r) && check_whole(&r) ? handle_for(given[KEY_device], FOR_FILLS) : NULL;
    if (!h)
        return NULL;
    const bool in_numpy = !h->is_cuda && r.type.numpy != Py_None;
    PyObject *result = allocate(&r, h, in_numpy);
    if (!result)
        return NULL;
    const bool ok =
        (in_numpy ? open_fresh(result, &r, &t) : open_target(result, true, &t)) && fill_and_finish(&r, h, &t);
    close_target(&t);
    if (!ok)
        Py_CLEAR(result);
    return result;
}

PyObject *make_array(isorand_op op, const keyword_values given)
{
    return given[KEY_out] ? fill_existing(op, given) : fill_new(op, given);
}

static PyObject *make(isorand_op op, PyObject *const *arguments, Py_ssize_t positional, PyObject *names)
{
    keyword_values given;
    return read_keywords(op, arguments, positional, names, given) ? make_array(op, given) : NULL;
}

/* resolve(op, shape, ...) checks a request without making it, and gives its shape and NumPy type. */
static PyObject *resolve(PyObject *module, PyObject *const *arguments, Py_ssize_t positional, PyObject *names)
{
    keyword_values given;
    isorand_op op;
    request r;
    if (!read_op(arguments, positional, &op) || !read_keywords(op, arguments + 1, positional - 1, names, given) ||
        !read_request(op, given, NULL, &r) || !succeeded(isorand_validate(&r.array, r.first, r.count)))
        return NULL;
    return Py_BuildValue("NO", tuple_of(r.shape.lengths, r.shape.axes), r.type.numpy);
}

#define COMMON "substream=0, dtype=None, profile='v1', device=None, out=None, position=0, card=None, state=None"
#define ELEMENTS(own)                                                                                                  \
    "(shape=None, *, seed=None, " own COMMON ", offset=None, total=None, whole=None, corner=None)\n--\n\n"
#define INDICES "(n=None, *, seed=None, replicates=None, " COMMON ")\n--\n\n"
#define MORE                                                                                                           \
    "\n\nAn element depends on the request and its own index alone. The result is a NumPy array, or on a CUDA\n"       \
    "device an isorand.Array. `out` is a NumPy, PyTorch, CuPy or DLPack array to fill in place instead."

// clang-format off
#define FUNCTIONS(X) \
    X(bits, BITS, ELEMENTS("") "Random words.") \
    X(uniform, UNIFORM, ELEMENTS("low=0.0, high=1.0, ") "Uniform values from low to below high.") \
    X(dense, DENSE, ELEMENTS("") "Uniform values in which every float from 0 to below 1 can occur.") \
    X(normal, NORMAL, ELEMENTS("mean=0.0, std=1.0, via_f32=False, ") "Normal values.") \
    X(integer, INTEGER, ELEMENTS("low=0, high, ") "Whole numbers from low to below high.") \
    X(bernoulli, BERNOULLI, ELEMENTS("p=0.5, p_f64=False, ") "1 with probability p, and otherwise 0; u8 or bool.") \
    X(brownian, BROWNIAN, ELEMENTS("start, end, ") "W(end) - W(start), for a Brownian path W of each element's own.") \
    X(bootstrap_indices, BOOTSTRAP, INDICES "n indices below n, or a row of them for each of a count or range of replicates.") \
    X(permutation, PERMUTATION, INDICES "An order of range(n), or a row for each of a count or range of replicates.")
// clang-format on

#define DEFINE(name, op, help)                                                                                         \
    static PyObject *name(PyObject *module, PyObject *const *arguments, Py_ssize_t positional, PyObject *names)        \
    {                                                                                                                  \
        return make(ISORAND_##op, arguments, positional, names);                                                       \
    }
#define LIST(name, op, help) VECTORCALL(#name, name, #name help MORE),

FUNCTIONS(DEFINE)

PyMethodDef array_methods[] = {FUNCTIONS(LIST) VECTORCALL("resolve", resolve, NULL), {NULL, NULL, 0, NULL}};
