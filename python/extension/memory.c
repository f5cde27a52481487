/* The memory behind isorand.Array, and DLPack capsules in both directions. */
#include "binding.h"

#include <stdatomic.h>

#include "dlpack.h"

static const char memory_name[] = "isorand.memory", plain_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

#define DEFAULT_STREAM ((void *)1) /* CUDA's legacy one, on which arrays are filled */

/* It counts its own users, because a consumer may let go without the GIL, or after Python has ended. */
typedef struct {
    atomic_size_t users;
    handle *h;
    isorand_mem mem;
} memory;

static void let_go(memory *m)
{
    if (--m->users == 0) {
        enter_stream(m->h, false, DEFAULT_STREAM);
        isorand_free(m->h->dev, m->mem);
        leave_stream(m->h, false);
        free(m);
    }
}

static void destroy_memory(PyObject *capsule)
{
    memory *m = PyCapsule_GetPointer(capsule, memory_name);
    WITHOUT_GIL(let_go(m));
}

/* advise(address, size_bytes) asks for huge pages, as NumPy does for its own arrays. Faulting in a large new array a
 * small page at a time takes longer than filling it. */
static PyObject *advise(PyObject *module, PyObject *arguments)
{
    PyObject *address;
    Py_ssize_t size_bytes;
    if (!PyArg_ParseTuple(arguments, "O!n", &PyLong_Type, &address, &size_bytes))
        return NULL;
    isorand_advise_huge(PyLong_AsVoidPtr(address), (size_t)size_bytes);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *allocate(PyObject *module, PyObject *arguments)
{
    PyObject *device;
    Py_ssize_t size_bytes;
    isorand_mem mem;
    isorand_status status;
    handle *h = PyArg_ParseTuple(arguments, "On", &device, &size_bytes) ? handle_for(device, FOR_FILLS) : NULL;
    if (!h)
        return NULL;
    WITHOUT_GIL(status = isorand_alloc(h->dev, (size_t)size_bytes, &mem));
    if (!succeeded(status))
        return NULL;
    memory *m = malloc(sizeof *m);
    PyObject *capsule = m ? PyCapsule_New(m, memory_name, destroy_memory) : PyErr_NoMemory();
    if (!capsule || !m) {
        isorand_free(h->dev, mem);
        free(m);
        return NULL;
    }
    *m = (memory){1, h, mem};
    return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(mem.handle));
}

/* read(memory, address) copies all of it to the host, after the default stream's work. */
static PyObject *read_memory(PyObject *module, PyObject *arguments)
{
    PyObject *capsule, *address;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &address))
        return NULL;
    void *to = PyLong_AsVoidPtr(address);
    const memory *m = PyErr_Occurred() ? NULL : PyCapsule_GetPointer(capsule, memory_name);
    if (!m)
        return NULL;
    WITHOUT_GIL(enter_stream(m->h, false, NULL); status = isorand_read(m->h->dev, m->mem, to);
                leave_stream(m->h, false));
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

typedef struct {
    dlpack_plain plain;
    dlpack_versioned versioned;
    memory *m;
    shape shape;
    int64_t strides[MAX_AXES];
} loan;

static void end_loan(loan *l)
{
    let_go(l->m);
    free(l);
}

static void release_plain(dlpack_plain *managed)
{
    end_loan(managed->owner);
}

static void release_versioned(dlpack_versioned *managed)
{
    end_loan(managed->owner);
}

/* A consumer renames the capsule, and from then on releases the tensor itself. */
static void destroy_unused(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, plain_name))
        release_plain(PyCapsule_GetPointer(capsule, plain_name));
    else if (PyCapsule_IsValid(capsule, versioned_name))
        release_versioned(PyCapsule_GetPointer(capsule, versioned_name));
}

/* to_dlpack(memory, shape, (type kind, bits), (device kind, number), versioned, flags) */
static PyObject *to_dlpack(PyObject *module, PyObject *arguments)
{
    PyObject *capsule, *lengths;
    dlpack_tensor tensor = {.lanes = 1};
    int versioned;
    unsigned long long flags;
    shape s;
    if (!PyArg_ParseTuple(arguments, "OO(bb)(ii)pK", &capsule, &lengths, &tensor.type_kind, &tensor.type_bits,
                          &tensor.device_kind, &tensor.device_number, &versioned, &flags) ||
        !read_shape(lengths, &s))
        return NULL;
    memory *m = PyCapsule_GetPointer(capsule, memory_name);
    if (!m)
        return NULL;
    loan *l = malloc(sizeof *l);
    if (!l)
        return PyErr_NoMemory();
    tensor.data = m->mem.handle;
    tensor.axes = s.axes;
    tensor.lengths = l->shape.lengths;
    tensor.strides = l->strides;
    *l = (loan){{tensor, l, release_plain}, {DLPACK_MAJOR, 0, l, release_versioned, flags, tensor}, m, s, {0}};
    uint64_t stride = 1;
    for (int axis = s.axes; axis-- > 0; stride *= (uint64_t)s.lengths[axis])
        l->strides[axis] = (int64_t)stride;
    m->users++;
    capsule = versioned ? PyCapsule_New(&l->versioned, versioned_name, destroy_unused)
                        : PyCapsule_New(&l->plain, plain_name, destroy_unused);
    if (!capsule)
        end_loan(l);
    return capsule;
}

/* Describes a capsule's tensor without consuming it, so the memory lasts as long as the capsule. */
static PyObject *inspect_dlpack(PyObject *module, PyObject *capsule)
{
    const dlpack_versioned *versioned =
        PyCapsule_IsValid(capsule, versioned_name) ? PyCapsule_GetPointer(capsule, versioned_name) : NULL;
    if (versioned && versioned->major != DLPACK_MAJOR)
        return PyErr_Format(PyExc_BufferError, "the array has DLPack version %u, and isorand reads version %d",
                            versioned->major, DLPACK_MAJOR);
    const dlpack_tensor *t = versioned ? &versioned->tensor : PyCapsule_GetPointer(capsule, plain_name);
    if (!t)
        return NULL;
    return Py_BuildValue("KNN(ii)K", (uint64_t)(uintptr_t)t->data + t->offset_bytes, tuple_of(t->lengths, t->axes),
                         t->strides ? tuple_of(t->strides, t->axes) : Py_NewRef(Py_None),
                         t->lanes == 1 ? t->type_kind : -1, t->type_bits, versioned ? versioned->flags : 0);
}

PyMethodDef memory_methods[] = {
    {"advise", advise, METH_VARARGS, NULL},           {"allocate", allocate, METH_VARARGS, NULL},
    {"read", read_memory, METH_VARARGS, NULL},        {"to_dlpack", to_dlpack, METH_VARARGS, NULL},
    {"inspect_dlpack", inspect_dlpack, METH_O, NULL}, {NULL, NULL, 0, NULL},
};
