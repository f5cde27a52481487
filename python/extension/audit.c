/* audit.h: running the audit's cases, and comparing an array with its request. */
#include "request.h"

#include <isorand/audit.h>

static const char device_name[] = "isorand.device";

static void close_device(PyObject *capsule)
{
    isorand_close(PyCapsule_GetPointer(capsule, device_name));
}

/* The audit changes a device's settings, so it opens its own. This gives the capsule and the device's facts. */
static PyObject *open_for_audit(PyObject *module, PyObject *argument)
{
    const char *name = read_text(argument, "device");
    isorand_device *dev;
    isorand_status status;
    if (!name)
        return NULL;
    WITHOUT_GIL(status = isorand_open(&dev, name));
    if (!succeeded(status))
        return NULL;
    PyObject *capsule = PyCapsule_New(dev, device_name, close_device);
    if (!capsule) {
        isorand_close(dev);
        return NULL;
    }
    isorand_set_threads(dev, thread_limit());
    return Py_BuildValue("NN", capsule, facts_of(isorand_info(dev)));
}

static PyObject *statistic_names(PyObject *module, PyObject *unused)
{
    PyObject *names = PyList_New(0);
    for (isorand_statistic s = ISORAND_MEAN; names && isorand_statistic_name(s); s++) {
        PyObject *name = PyUnicode_FromString(isorand_statistic_name(s));
        if (!name || PyList_Append(names, name) < 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

typedef struct {
    PyThreadState *paused;
    PyObject *record;
    isorand_device **devices;
} recorder;

static int on_trial(void *context, const isorand_trial *t)
{
    recorder *r = context;
    if (t->outcome == ISORAND_FAILED)
        r->devices[t->device] = NULL;
    PyEval_RestoreThread(r->paused);
    if (PyErr_CheckSignals() == 0)
        Py_DecRef(PyObject_CallFunction(r->record, "nisssy#(KKKK)", (Py_ssize_t)t->device, t->outcome, t->name,
                                        t->repeat, t->problem, t->bytes, (Py_ssize_t)t->size_bytes, t->diff.mismatches,
                                        t->diff.first_index, t->diff.expected_bits, t->diff.actual_bits));
    const bool cancels = PyErr_Occurred();
    r->paused = PyEval_SaveThread();
    return cancels;
}

static bool audit_subject(const isorand_audit *job, recorder *r, PyObject *subject)
{
    isorand_statistic statistic = ISORAND_MEAN;
    isorand_row row;
    const bool is_row = PyLong_Check(subject);
    const char *name = is_row ? NULL : read_text(subject, "statistic");
    if (is_row ? !isorand_row_at(PyLong_AsSize_t(subject), &row) && !REFUSE(ValueError, "there is no row %R", subject)
               : !name || !succeeded(isorand_parse_statistic(name, &statistic)))
        return false;
    r->paused = PyEval_SaveThread();
    const isorand_status status = is_row ? isorand_audit_row(job, &row) : isorand_audit_statistic(job, statistic);
    PyEval_RestoreThread(r->paused);
    return succeeded(status);
}

/* audit(devices, subject, full, record): a device may be None, and the subject is a row's number or a statistic. */
static PyObject *audit(PyObject *module, PyObject *arguments)
{
    PyObject *devices, *subject;
    recorder r;
    isorand_audit job = {.report = on_trial, .context = &r};
    if (!PyArg_ParseTuple(arguments, "O!OpO", &PyTuple_Type, &devices, &subject, &job.full, &r.record))
        return NULL;
    job.device_count = (size_t)PyTuple_Size(devices);
    if (!(job.devices = r.devices = calloc(job.device_count + 1, sizeof(isorand_device *))))
        return PyErr_NoMemory();
    for (size_t d = 0; d < job.device_count; d++) {
        PyObject *capsule = PyTuple_GetItem(devices, (Py_ssize_t)d);
        r.devices[d] = PyCapsule_IsValid(capsule, device_name) ? PyCapsule_GetPointer(capsule, device_name) : NULL;
    }
    const bool ok = audit_subject(&job, &r, subject);
    free(r.devices);
    return ok ? Py_NewRef(Py_None) : NULL;
}

typedef struct {
    PyThreadState *paused;
    const target *t;
    handle *owner;
} reader;

/* A failure is raised here, since the comparison's own message would say only that its source stopped. */
static isorand_status read_elements(void *context, uint64_t first, uint64_t count, void *to)
{
    reader *r = context;
    enter_stream(r->owner, r->t->device, r->t->stream);
    const isorand_status status = transfer(r->owner->dev, r->t, false, first, count, to);
    leave_stream(r->owner, r->t->device);
    PyEval_RestoreThread(r->paused);
    const bool goes_on = !PyErr_Occurred() && succeeded(status) && PyErr_CheckSignals() == 0;
    r->paused = PyEval_SaveThread();
    return goes_on ? ISORAND_OK : ISORAND_ECANCELLED;
}

static PyObject *fields_of(const request *r, const isorand_diff *d)
{
    char described[ISORAND_DESCRIPTION_BYTES];
    isorand_describe(&r->array, r->first, r->count, described);
    return Py_BuildValue(
        "{ss sK ss sK sK sK sK sK sK sN sz ss sL sK sz sz}", "request", described, "elements", r->count, "dtype",
        isorand_dtype_name(d->dtype), "mismatches", d->mismatches, "first_index", d->first_index, "last_index",
        d->last_index, "expected_bits", d->expected_bits, "actual_bits", d->actual_bits, "max_ulps", d->max_ulps,
        "ulps", tuple_of((const int64_t *)d->ulps, LENGTH(d->ulps)), "cause", isorand_cause_name(d->cause),
        "explanation", d->explanation, "shift", d->shift, "card", d->card, "profile",
        d->cause == ISORAND_CAUSE_PROFILE || d->cause == ISORAND_CAUSE_SEED ? isorand_profile_name(d->profile) : NULL,
        "narrowed_to", isorand_dtype_name(d->narrowed_to));
}

static PyObject *verify_target(isorand_op op, const keyword_values given, target *t)
{
    target as_requested = *t;
    request r;
    if (!read_type(given[KEY_dtype], &as_requested.type) || !read_request(op, given, &as_requested, &r))
        return NULL;
    const handle *maker = handle_for(given[KEY_device], FOR_STUDIES);
    reader source = {NULL, t, maker ? handle_for(t->device, FOR_FILLS) : NULL};
    isorand_diff diff;
    if (!maker || !source.owner)
        return NULL;
    if (r.count > 0)
        simplify(t);
    source.paused = PyEval_SaveThread();
    const isorand_status status =
        isorand_verify(maker->dev, &r.array, r.first,
                       &(isorand_source){t->type.code, r.count, read_elements, .context = &source}, &diff);
    PyEval_RestoreThread(source.paused);
    return !PyErr_Occurred() && succeeded(status) ? fields_of(&r, &diff) : NULL;
}

/* verify(op, out=array, dtype=..., ...): the request's type may differ from the array's. */
static PyObject *verify(PyObject *module, PyObject *const *arguments, Py_ssize_t positional, PyObject *names)
{
    keyword_values given;
    isorand_op op;
    target t;
    if (!read_op(arguments, positional, &op) || !read_keywords(op, arguments + 1, positional - 1, names, given))
        return NULL;
    if (!given[KEY_out] || !given[KEY_dtype] || given[KEY__generator])
        return PyErr_Format(PyExc_TypeError, "a comparison needs an array and a type, and takes no generator");
    PyObject *result = open_target(given[KEY_out], false, &t) ? verify_target(op, given, &t) : NULL;
    close_target(&t);
    return result;
}

PyMethodDef audit_methods[] = {
    {"open_for_audit", open_for_audit, METH_O, NULL},
    {"statistic_names", statistic_names, METH_NOARGS, NULL},
    {"audit", audit, METH_VARARGS, NULL},
    VECTORCALL("verify", verify, NULL),
    {NULL, NULL, 0, NULL},
};
