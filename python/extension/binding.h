/* What the files of the extension share. A function that returns bool or a pointer has set a Python exception when it
 * returns false or NULL, and needs the GIL unless its comment says otherwise. */
#ifndef ISORAND_PYTHON_BINDING_H
#define ISORAND_PYTHON_BINDING_H

/* A free-threaded Python refuses the stable ABI. It turns its GIL on for a module, like this one, that needs it. */
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030b0000
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <isorand/isorand.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "platform/system.h"
#include "platform/threads.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define REFUSE(kind, ...) (PyErr_Format(PyExc_##kind, __VA_ARGS__), false)
#define VECTORCALL(name, function, help)                                                                               \
    {                                                                                                                  \
        name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS, help                             \
    }

/* Runs a statement while other Python threads may. */
#define WITHOUT_GIL(statement)                                                                                         \
    do {                                                                                                               \
        PyThreadState *const paused = PyEval_SaveThread();                                                             \
        statement;                                                                                                     \
        PyEval_RestoreThread(paused);                                                                                  \
    } while (0)

enum { MAX_AXES = 64 };

typedef struct {
    int axes;
    int64_t lengths[MAX_AXES];
} shape;

/* module.c */

/* Raises the library's sentence for a failure. */
bool succeeded(isorand_status status);
/* A function of isorand._interop, borrowed. That module knows the frameworks and NumPy's types. */
PyObject *interop(const char *name);

/* values.c: arguments. `name` is for the message. */

bool read_unsigned(PyObject *value, const char *name, uint64_t *result);
bool read_signed(PyObject *value, const char *name, int64_t *result);
bool read_real(PyObject *value, const char *name, double *result);
bool read_seed(PyObject *value, uint64_t *seed);
const char *read_text(PyObject *value, const char *name);
bool read_profile(PyObject *value, isorand_profile *profile);
bool read_lengths(PyObject *value, const char *name, shape *result);
bool read_shape(PyObject *value, shape *result);
bool count_elements(const shape *s, uint64_t *count);
PyObject *tuple_of(const int64_t *numbers, int count);

typedef struct {
    isorand_dtype code;
    bool is_bool;    /* stored as u8 */
    PyObject *numpy; /* borrowed; NULL or None if NumPy has no such type */
} element_type;

bool read_type(PyObject *value, element_type *type);
bool type_of_code(isorand_dtype code, element_type *type);

/* draws.c */
bool add_drawer(PyObject *module);

/* devices.c */

/* Statistics have handles of their own, so that they never meet a stream that a fill has set. */
typedef enum { FOR_FILLS, FOR_STUDIES, FOR_SHARDS /* one thread */, PURPOSES } purpose;

/* It stays open for the life of the process, since a CUDA graph may have captured its work. */
typedef struct handle {
    isorand_device *dev;
    bool is_cuda, is_auto, is_host;
    isorand_lock stream_lock;
    struct handle *older;
} handle;

/* A NULL name is the cpu. */
handle *handle_for(PyObject *name, purpose use);
unsigned thread_limit(void);
/* The fields of isorand.Device. */
PyObject *facts_of(const isorand_device_info *info);
/* Without the GIL: work between these two goes to `stream`, if it is CUDA's. */
void enter_stream(handle *h, bool cuda_memory, void *stream);
void leave_stream(handle *h, bool cuda_memory);

/* statistics.c: makes the module isorand._stats.library. */
bool add_statistics(void);

extern PyMethodDef array_methods[], audit_methods[], device_methods[], generator_methods[], memory_methods[];

#endif
