/* One call for an array: its arguments, the request that they make, and the memory that it goes to. */
#ifndef ISORAND_PYTHON_REQUEST_H
#define ISORAND_PYTHON_REQUEST_H

#include "binding.h"

// clang-format off
#define KEYWORDS(X) \
    X(seed) X(substream) X(dtype) X(out) X(device) X(profile) X(low) X(high) X(mean) X(std) X(p) X(shape) X(n) \
    X(replicates) X(offset) X(total) X(position) X(card) X(state) X(via_f32) X(p_f64) X(start) X(end) \
    X(whole) X(corner) X(_generator)
// clang-format on
#define KEYWORD_INDEX(name) KEY_##name,
enum { KEYWORDS(KEYWORD_INDEX) KEYWORD_COUNT };

/* Borrowed; NULL for one that is left out or None. */
typedef PyObject *keyword_values[KEYWORD_COUNT];

typedef struct {
    isorand_array array;
    isorand_row row;
    isorand_generator *generator; /* or NULL */
    element_type type;
    shape shape;
    uint64_t first, count;
    isorand_region region; /* if the array points to it */
} request;

typedef struct {
    char *address;
    shape shape;
    int64_t strides[MAX_AXES]; /* in bytes */
    element_type type;
    PyObject *device; /* borrowed: the name of the device that owns CUDA memory, or NULL for host memory */
    void *stream;
    PyObject *finish;      /* borrowed: NULL, or what to call once the work is queued */
    PyObject *description; /* what keeps the borrowed ones alive, or NULL */
    Py_buffer view;        /* held if view.obj is not NULL */
} target;

/* request.c */

/* A KEY_ constant, or KEYWORD_COUNT for an unknown name. */
int find_keyword(PyObject *name);
bool takes_keyword(isorand_op op, int key);
/* The operation that a vectorcall's first argument names. */
bool read_op(PyObject *const *arguments, Py_ssize_t positional, isorand_op *op);
/* Reads a vectorcall's arguments, which may start with the shape, or for indices with n. */
bool read_keywords(isorand_op op, PyObject *const *arguments, Py_ssize_t positional, PyObject *names,
                   keyword_values given);
/* The fields that say which stream it is, and where a generator starts. */
bool read_start(const keyword_values given, isorand_array *array);
/* `existing` is NULL, or the memory whose type and shape the request must have, and takes by default. */
bool read_request(isorand_op op, const keyword_values given, const target *existing, request *r);

/* target.c. A target is closed even if opening it failed. */

bool open_target(PyObject *object, bool for_writing, target *t);
void close_target(target *t);
/* Drops axes of one element, and joins each axis with the next where they are one run. It leaves at least one. */
void simplify(target *t);
/* Without the GIL: copies elements [first, first + count) of a simplified target from or to `packed`. */
isorand_status transfer(isorand_device *dev, const target *t, bool writes, uint64_t first, uint64_t count,
                        char *packed);
/* Fills the target in logical order. A long fill answers signals. */
bool fill_target(request *r, handle *h, target *t);

/* arrays.c: fills `out`, or a new array. */
PyObject *make_array(isorand_op op, const keyword_values given);

/* generator.c */
isorand_generator *generator_in(PyObject *capsule);

#endif
