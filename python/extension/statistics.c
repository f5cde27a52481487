/* statistics.h, call for call. isorand._study lays out the buffers; their sizes are checked here all the same. */
#include "binding.h"

#include <isorand/statistics.h>

static const char draws_name[] = "isorand.draws";

/* The buffers that one call holds. */
typedef struct {
    Py_buffer views[8];
    size_t count;
    const double **columns;
} held;

static PyObject *release(held *h, PyObject *result)
{
    while (h->count > 0)
        PyBuffer_Release(&h->views[--h->count]);
    free((void *)h->columns);
    return result;
}

/* A contiguous buffer of `count` items, whose address goes to `*pointer`. None gives NULL. */
static bool hold(held *h, PyObject *object, int flags, uint64_t count, uint64_t item_bytes, void *pointer)
{
    Py_buffer *view = &h->views[h->count];
    uint64_t size_bytes;
    memset(pointer, 0, sizeof view->buf);
    if (object == Py_None)
        return true;
    if (PyObject_GetBuffer(object, view, flags) < 0)
        return false;
    h->count++;
    memcpy(pointer, &view->buf, sizeof view->buf);
    return (!__builtin_mul_overflow(count, item_bytes, &size_bytes) && size_bytes == (uint64_t)view->len) ||
           REFUSE(ValueError, "a buffer of %zd bytes does not suit the study", view->len);
}

/* The fields are those of _study.Study. One with no statistic has no values either.
 * Missing values that get this far are to be propagated. */
static bool read_study(held *h, PyObject *fields, isorand_study *s)
{
    PyObject *profile, *substream, *values, *group, *cluster, *strata;
    const char *statistic;
    unsigned long long seed, rows;
    const double *first;
    *s = (isorand_study){.nan_policy = ISORAND_NAN_PROPAGATE};
    if (!PyArg_ParseTuple(fields, "IOKOIIKOOOzOd", &s->scheme, &profile, &seed, &substream, &s->flags, &s->column_count,
                          &rows, &group, &cluster, &strata, &statistic, &values, &s->q) ||
        !read_profile(profile, &s->profile) || !read_unsigned(substream, "substream", &s->substream) ||
        (statistic && !succeeded(isorand_parse_statistic(statistic, &s->statistic))) ||
        !hold(h, values, PyBUF_SIMPLE, rows, s->column_count * sizeof(double), &first) ||
        !hold(h, group, PyBUF_SIMPLE, rows, sizeof(uint32_t), &s->group) ||
        !hold(h, cluster, PyBUF_SIMPLE, rows, sizeof(uint32_t), &s->cluster) ||
        !hold(h, strata, PyBUF_SIMPLE, rows, sizeof(uint32_t), &s->strata))
        return false;
    s->seed = seed;
    s->rows = rows;
    if (!first)
        return true;
    if (!(s->columns = h->columns = calloc((size_t)s->column_count + 1, sizeof *h->columns)))
        return REFUSE(MemoryError, "out of memory for %u columns", s->column_count);
    for (size_t c = 0; c < s->column_count; c++)
        h->columns[c] = first + c * rows;
    return true;
}

static uint64_t results_of(const isorand_study *s)
{
    return s->flags & ISORAND_EACH || s->statistic == ISORAND_OLS ? s->column_count : 1;
}

static PyObject *none_if(bool ok)
{
    return ok ? Py_NewRef(Py_None) : NULL;
}

/* describe(study) checks it, and gives its arrangements. */
static PyObject *describe(PyObject *module, PyObject *fields)
{
    held h = {.count = 0};
    isorand_study s;
    isorand_study_size size;
    isorand_status status;
    if (!read_study(&h, fields, &s))
        return release(&h, NULL);
    WITHOUT_GIL(status = isorand_study_describe(&s, &size));
    return release(&h, succeeded(status) ? PyLong_FromUnsignedLongLong(size.arrangements) : NULL);
}

typedef struct {
    PyThreadState *paused;
    PyObject *report;
} watcher;

static int on_progress(void *context, uint64_t done, uint64_t count)
{
    watcher *w = context;
    if (w->report == Py_None && (done == 0 || done == count))
        return 0;
    PyEval_RestoreThread(w->paused);
    if (PyErr_CheckSignals() == 0 && w->report != Py_None)
        Py_DecRef(PyObject_CallFunction(w->report, "K", done));
    const bool cancels = PyErr_Occurred();
    w->paused = PyEval_SaveThread();
    return cancels;
}

/* run(study, device, is_shard, first, count, values, tallies, report) gives the name of the device that ran. */
static PyObject *run(PyObject *module, PyObject *arguments)
{
    PyObject *fields, *device, *value_buffer, *tally_buffer;
    int is_shard;
    unsigned long long first, count;
    held h = {.count = 0};
    watcher w;
    isorand_study s;
    double *values;
    isorand_tally *tallies;
    const handle *on = NULL;
    if (!PyArg_ParseTuple(arguments, "OOpKKOOO", &fields, &device, &is_shard, &first, &count, &value_buffer,
                          &tally_buffer, &w.report) ||
        !read_study(&h, fields, &s) ||
        !hold(&h, value_buffer, PyBUF_WRITABLE, count, results_of(&s) * sizeof *values, &values) ||
        !hold(&h, tally_buffer, PyBUF_WRITABLE, results_of(&s), sizeof *tallies, &tallies) ||
        !(on = handle_for(device, is_shard ? FOR_SHARDS : FOR_STUDIES)))
        return release(&h, NULL);
    s.progress = on_progress;
    s.context = &w;
    w.paused = PyEval_SaveThread();
    const isorand_status status = (s.scheme == ISORAND_RESAMPLE ? isorand_bootstrap : isorand_permutation_test)(
        on->dev, &s, first, count, values, tallies);
    PyEval_RestoreThread(w.paused);
    return release(&h, succeeded(status) ? PyUnicode_FromString(isorand_study_device(on->dev, &s)) : NULL);
}

/* intervals(study, values, count, tallies, (method, level, alternative), results) */
static PyObject *intervals(PyObject *module, PyObject *arguments)
{
    PyObject *fields, *value_buffer, *tally_buffer, *result_buffer;
    unsigned long long count;
    isorand_interval_method method;
    isorand_alternative alternative;
    double level, *values;
    held h = {.count = 0};
    isorand_study s;
    isorand_tally *tallies;
    isorand_interval *results;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "OOKO(IdI)O", &fields, &value_buffer, &count, &tally_buffer, &method, &level,
                          &alternative, &result_buffer) ||
        !read_study(&h, fields, &s) ||
        !hold(&h, value_buffer, PyBUF_SIMPLE, count, results_of(&s) * sizeof *values, &values) ||
        !hold(&h, tally_buffer, PyBUF_SIMPLE, results_of(&s), sizeof *tallies, &tallies) ||
        !hold(&h, result_buffer, PyBUF_WRITABLE, results_of(&s), sizeof *results, &results))
        return release(&h, NULL);
    WITHOUT_GIL(status = isorand_bootstrap_result(&s, values, count, tallies, method, level, alternative, results));
    return release(&h, none_if(succeeded(status)));
}

/* p_values(study, tallies, alternative, results) */
static PyObject *p_values(PyObject *module, PyObject *arguments)
{
    PyObject *fields, *tally_buffer, *result_buffer;
    isorand_alternative alternative;
    held h = {.count = 0};
    isorand_study s;
    isorand_tally *tallies;
    isorand_test *results;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "OOIO", &fields, &tally_buffer, &alternative, &result_buffer) ||
        !read_study(&h, fields, &s) ||
        !hold(&h, tally_buffer, PyBUF_SIMPLE, results_of(&s), sizeof *tallies, &tallies) ||
        !hold(&h, result_buffer, PyBUF_WRITABLE, results_of(&s), sizeof *results, &results))
        return release(&h, NULL);
    WITHOUT_GIL(status = isorand_permutation_result(&s, tallies, alternative, results));
    return release(&h, none_if(succeeded(status)));
}

typedef struct {
    isorand_draws *draws;
    isorand_units units;
} opened_draws;

static void destroy_draws(PyObject *capsule)
{
    opened_draws *d = PyCapsule_GetPointer(capsule, draws_name);
    isorand_draws_close(d->draws);
    free(d);
}

/* For "O&". */
static int read_draws(PyObject *capsule, void *draws)
{
    return (*(opened_draws **)draws = PyCapsule_GetPointer(capsule, draws_name)) != NULL;
}

/* Gives the capsule, the width, the arrangements, and the bytes of rows, unit_starts and group_ends or None. */
static PyObject *open_draws(PyObject *module, PyObject *fields)
{
    const Py_ssize_t size = sizeof(uint32_t);
    held h = {.count = 0};
    isorand_study s;
    opened_draws *d = calloc(1, sizeof *d);
    PyObject *capsule = d ? PyCapsule_New(d, draws_name, destroy_draws) : PyErr_NoMemory();
    if (!capsule || !d) {
        free(d);
        return NULL;
    }
    const isorand_units *u = &d->units;
    if (!read_study(&h, fields, &s) || !succeeded(isorand_draws_open(&d->draws, &s, &d->units))) {
        Py_DECREF(capsule);
        return release(&h, NULL);
    }
    return release(&h,
                   Py_BuildValue("NKKy#y#y#", capsule, u->width, u->arrangements, u->rows, (Py_ssize_t)s.rows * size,
                                 u->unit_starts, (u->units + 1) * size, u->group_ends, u->groups * size));
}

/* fill_draws(draws, device, is_shard, first, count, entries) gives the name of the device that ran. */
static PyObject *fill_draws(PyObject *module, PyObject *arguments)
{
    PyObject *device, *buffer;
    opened_draws *d;
    int is_shard;
    unsigned long long first, count;
    held h = {.count = 0};
    int64_t *entries;
    const handle *on = NULL;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "O&OpKKO", read_draws, &d, &device, &is_shard, &first, &count, &buffer) ||
        !hold(&h, buffer, PyBUF_WRITABLE, count, d->units.width * sizeof *entries, &entries) ||
        !(on = handle_for(device, is_shard ? FOR_SHARDS : FOR_STUDIES)))
        return release(&h, NULL);
    WITHOUT_GIL(status = isorand_draws_fill(on->dev, d->draws, first, count, entries));
    return release(&h,
                   succeeded(status) ? PyUnicode_FromString(on->is_auto ? "cpu" : isorand_info(on->dev)->name) : NULL);
}

/* The fields are (results, epsilon, observed). */
static bool read_own(held *h, PyObject *fields, isorand_own_statistic *own)
{
    PyObject *observed;
    unsigned long long results;
    *own = (isorand_own_statistic){.results = 0};
    if (!PyArg_ParseTuple(fields, "KdO", &results, &own->epsilon, &observed))
        return false;
    own->results = results;
    return hold(h, observed, PyBUF_SIMPLE, results, sizeof(double), &own->observed);
}

/* own_tally(own, values, count, tallies) */
static PyObject *own_tally(PyObject *module, PyObject *arguments)
{
    PyObject *fields, *value_buffer, *tally_buffer;
    unsigned long long count;
    held h = {.count = 0};
    isorand_own_statistic own;
    double *values;
    isorand_tally *tallies;
    const bool ok = PyArg_ParseTuple(arguments, "OOKO", &fields, &value_buffer, &count, &tally_buffer) &&
                    read_own(&h, fields, &own) &&
                    hold(&h, value_buffer, PyBUF_SIMPLE, count, own.results * sizeof *values, &values) &&
                    hold(&h, tally_buffer, PyBUF_WRITABLE, own.results, sizeof *tallies, &tallies) &&
                    succeeded(isorand_own_tally(&own, values, count, tallies));
    return release(&h, none_if(ok));
}

/* own_intervals(draws, own, values, count, jackknife, (method, level, alternative), results) */
static PyObject *own_intervals(PyObject *module, PyObject *arguments)
{
    PyObject *fields, *value_buffer, *jackknife_buffer, *result_buffer;
    opened_draws *d;
    unsigned long long count;
    isorand_interval_method method;
    isorand_alternative alternative;
    double level, *values, *jackknife;
    held h = {.count = 0};
    isorand_own_statistic own;
    isorand_interval *results;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "O&OOKO(IdI)O", read_draws, &d, &fields, &value_buffer, &count, &jackknife_buffer,
                          &method, &level, &alternative, &result_buffer) ||
        !read_own(&h, fields, &own) ||
        !hold(&h, value_buffer, PyBUF_SIMPLE, count, own.results * sizeof *values, &values) ||
        !hold(&h, jackknife_buffer, PyBUF_SIMPLE, d->units.units, own.results * sizeof *jackknife, &jackknife) ||
        !hold(&h, result_buffer, PyBUF_WRITABLE, own.results, sizeof *results, &results))
        return release(&h, NULL);
    WITHOUT_GIL(status = isorand_own_bootstrap_result(d->draws, &own, values, count, jackknife, method, level,
                                                      alternative, results));
    return release(&h, none_if(succeeded(status)));
}

/* own_p_values(draws, own, tallies, alternative, results) */
static PyObject *own_p_values(PyObject *module, PyObject *arguments)
{
    PyObject *fields, *tally_buffer, *result_buffer;
    opened_draws *d;
    isorand_alternative alternative;
    held h = {.count = 0};
    isorand_own_statistic own;
    isorand_tally *tallies;
    isorand_test *results;
    const bool ok =
        PyArg_ParseTuple(arguments, "O&OOIO", read_draws, &d, &fields, &tally_buffer, &alternative, &result_buffer) &&
        read_own(&h, fields, &own) && hold(&h, tally_buffer, PyBUF_SIMPLE, own.results, sizeof *tallies, &tallies) &&
        hold(&h, result_buffer, PyBUF_WRITABLE, own.results, sizeof *results, &results) &&
        succeeded(isorand_own_permutation_result(d->draws, &own, tallies, alternative, results));
    return release(&h, none_if(ok));
}

PyMethodDef statistics_methods[] = {
    {"describe", describe, METH_O, NULL},
    {"run", run, METH_VARARGS, NULL},
    {"intervals", intervals, METH_VARARGS, NULL},
    {"p_values", p_values, METH_VARARGS, NULL},
    {"open_draws", open_draws, METH_O, NULL},
    {"fill_draws", fill_draws, METH_VARARGS, NULL},
    {"own_tally", own_tally, METH_VARARGS, NULL},
    {"own_intervals", own_intervals, METH_VARARGS, NULL},
    {"own_p_values", own_p_values, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
