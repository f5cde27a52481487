/* isorand_analysis as a Python type. The package lays out the buffers; their sizes are checked here all the same. */
#include "analysis.h"

#include <math.h>

/* ---- Buffers ---- */

/* A contiguous buffer of `count` items, whose address goes to `*pointer`; None gives NULL. The address is good for as
 * long as the list `held`, which gains a view of the buffer. */
static bool hold(PyObject *held, PyObject *object, int flags, uint64_t count, uint64_t item_bytes, void *pointer)
{
    Py_buffer buffer;
    uint64_t size_bytes;
    memset(pointer, 0, sizeof buffer.buf);
    if (object == Py_None)
        return true;
    PyObject *view = PyMemoryView_FromObject(object);
    const bool is_held = view && PyList_Append(held, view) == 0 && PyObject_GetBuffer(view, &buffer, flags) == 0;
    Py_XDECREF(view);
    if (!is_held)
        return false;
    const Py_ssize_t length = buffer.len;
    memcpy(pointer, &buffer.buf, sizeof buffer.buf);
    PyBuffer_Release(&buffer);
    return (!__builtin_mul_overflow(count, item_bytes, &size_bytes) && size_bytes == (uint64_t)length) ||
           REFUSE(ValueError, "a buffer of %zd bytes does not suit the analysis", length);
}

/* Room for `count` pointers, which lasts as long as `held`. */
static void *hold_pointers(PyObject *held, size_t count)
{
    PyObject *room = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)((count + 1) * sizeof(void *)));
    const bool is_held = room && PyList_Append(held, room) == 0;
    Py_XDECREF(room);
    return is_held ? memset(PyByteArray_AsString(room), 0, (count + 1) * sizeof(void *)) : NULL;
}

/* A tuple of at least `least` strings, or None. */
static bool hold_names(PyObject *held, PyObject *tuple, size_t least, const char *const **names)
{
    if (tuple == Py_None)
        return true;
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0 || PyList_Append(held, tuple) < 0)
        return false;
    const char **texts = (const char **)hold_pointers(held, (size_t)count);
    for (Py_ssize_t j = 0; texts && j < count; j++)
        if (!(texts[j] = read_text(PyTuple_GetItem(tuple, j), "a column or group")))
            return false;
    *names = texts;
    return texts && ((size_t)count >= least || REFUSE(ValueError, "%zd names do not suit the analysis", count));
}

/* A tuple of buffers that hold the same number of columns each, or None. */
static bool hold_columns(PyObject *held, PyObject *blocks, isorand_table *table)
{
    if (blocks == Py_None)
        return true;
    const Py_ssize_t count = PyTuple_Size(blocks);
    if (count <= 0 || table->column_count % count)
        return REFUSE(ValueError, "the blocks of columns do not suit the analysis");
    const size_t width = table->column_count / (size_t)count;
    const double **columns = (const double **)hold_pointers(held, table->column_count);
    table->columns = columns;
    for (Py_ssize_t block = 0; columns && block < count; block++) {
        const double *first;
        if (!hold(held, PyTuple_GetItem(blocks, block), PyBUF_SIMPLE, table->rows, width * sizeof *first, &first))
            return false;
        for (size_t j = 0; first && j < width; j++)
            *columns++ = first + j * table->rows;
    }
    return columns != NULL;
}

/* The arguments are (values, extras, tallies). */
static bool hold_replicates(PyObject *held, PyObject *buffers, uint64_t results, uint64_t extras,
                            isorand_replicates *range)
{
    PyObject *value_buffer, *extra_buffer, *tally_buffer;
    return PyArg_ParseTuple(buffers, "OOO", &value_buffer, &extra_buffer, &tally_buffer) &&
           hold(held, value_buffer, PyBUF_WRITABLE, range->count, results * sizeof(double), &range->values) &&
           hold(held, extra_buffer, PyBUF_WRITABLE, range->count, extras * sizeof(double), &range->extras) &&
           hold(held, tally_buffer, PyBUF_WRITABLE, results, sizeof(isorand_tally), &range->tallies);
}

/* The fields are (results, epsilon, observed, conditions, spreads). */
static bool hold_own(PyObject *held, PyObject *fields, isorand_own_statistic *own)
{
    PyObject *observed, *conditions, *spreads;
    unsigned long long results;
    *own = (isorand_own_statistic){.results = 0};
    if (!PyArg_ParseTuple(fields, "KdOOO", &results, &own->epsilon, &observed, &conditions, &spreads))
        return false;
    own->results = results;
    return hold(held, observed, PyBUF_SIMPLE, results, sizeof(double), &own->observed) &&
           hold(held, conditions, PyBUF_SIMPLE, results, sizeof(double), &own->conditions) &&
           hold(held, spreads, PyBUF_SIMPLE, results, sizeof(double), &own->spreads);
}

/* Ends a call that held buffers. */
static PyObject *release(PyObject *held, PyObject *result)
{
    Py_XDECREF(held);
    return result;
}

static PyObject *none_if(bool ok)
{
    return ok ? Py_NewRef(Py_None) : NULL;
}

/* ---- Opening ---- */

typedef struct {
    PyObject base;
    isorand_analysis *analysis;
    isorand_table table;
    PyObject *held; /* all that the table points to */
} analysis_object;

static isorand_analysis *analysis_in(PyObject *self)
{
    return ((analysis_object *)self)->analysis;
}

bool read_table(PyObject *held, PyObject *fields, isorand_table *table)
{
    PyObject *blocks, *column_names, *group, *group_names, *cluster, *strata, *absorb = Py_None;
    PyObject *cluster_keys = Py_None, *row_numbers = Py_None;
    unsigned long long rows, omitted, first_row = 0;
    if (!PyArg_ParseTuple(fields, "KIIOOOOOOK|OOOK", &rows, &table->column_count, &table->flags, &blocks, &column_names,
                          &group, &group_names, &cluster, &strata, &omitted, &absorb, &cluster_keys, &row_numbers,
                          &first_row))
        return false;
    table->rows = rows;
    table->omitted = omitted;
    if (!hold_columns(held, blocks, table) || !hold(held, group, PyBUF_SIMPLE, rows, sizeof(uint32_t), &table->group) ||
        !hold(held, cluster, PyBUF_SIMPLE, rows, sizeof(uint32_t), &table->cluster) ||
        !hold(held, strata, PyBUF_SIMPLE, rows, sizeof(uint32_t), &table->strata) ||
        !hold(held, absorb, PyBUF_SIMPLE, rows, sizeof(uint32_t), &table->absorb))
        return false;
    table->first_row = first_row;
    uint64_t key_count = 0;
    for (uint64_t row = 0; cluster_keys != Py_None && table->cluster && row < rows; row++)
        key_count = table->cluster[row] >= key_count ? (uint64_t)table->cluster[row] + 1 : key_count;
    if (!hold(held, cluster_keys, PyBUF_SIMPLE, key_count, sizeof(uint64_t), &table->cluster_keys) ||
        !hold(held, row_numbers, PyBUF_SIMPLE, rows, sizeof(uint64_t), &table->row_numbers))
        return false;
    uint32_t last_group = 0;
    for (uint64_t row = 0; group_names != Py_None && table->group && row < rows; row++)
        last_group = table->group[row] > last_group ? table->group[row] : last_group;
    return hold_names(held, column_names, table->column_count, &table->column_names) &&
           hold_names(held, group_names, (size_t)last_group + (rows > 0), &table->group_names);
}

static PyObject *open_analysis(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    isorand_analysis_kind kind;
    PyObject *fields, *dictionary;
    if (!PyArg_ParseTuple(arguments, "IO!O", &kind, &PyTuple_Type, &fields, &dictionary))
        return NULL;
    analysis_object *self = (analysis_object *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    size_t count;
    isorand_status status = ISORAND_OK;
    self->held = PyList_New(0);
    isorand_option *options =
        self->held && read_table(self->held, fields, &self->table) ? read_options(dictionary, &count) : NULL;
    if (options)
        WITHOUT_GIL(status = isorand_analysis_open(&self->analysis, kind, &self->table, options, count));
    if (!options || !succeeded(status))
        Py_CLEAR(self);
    free(options);
    return (PyObject *)self;
}

PyObject *adopt_analysis(PyObject *module, isorand_analysis *analysis)
{
    PyObject *type = PyObject_GetAttrString(module, "Analysis");
    analysis_object *self = type ? (analysis_object *)PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;
    Py_XDECREF(type);
    if (self)
        self->analysis = analysis;
    else
        isorand_analysis_close(analysis);
    return (PyObject *)self;
}

static void close_analysis(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    if (analysis_in(self))
        isorand_analysis_close(analysis_in(self));
    Py_XDECREF(((analysis_object *)self)->held);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *size_of(PyObject *self, PyObject *unused)
{
    const isorand_analysis_size *size = isorand_analysis_size_of(analysis_in(self));
    return Py_BuildValue("KKN", size->replicates, size->extras, PyBool_FromLong(size->needs_jackknife != 0));
}

static PyObject *observed(PyObject *self, PyObject *unused)
{
    const double *results = isorand_analysis_size_of(analysis_in(self))->observed;
    return PyFloat_FromDouble(results ? *results : (double)NAN);
}

/* ---- Running ---- */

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

/* Runs a range, or with `completes` the whole analysis, and gives the name of the device that did. */
static PyObject *run_on(const handle *on, isorand_analysis *analysis, isorand_replicates range, bool completes,
                        PyObject *buffers, PyObject *report)
{
    const isorand_analysis_size *size = isorand_analysis_size_of(analysis);
    PyObject *held = on ? PyList_New(0) : NULL;
    if (!held || !hold_replicates(held, buffers, size->results, size->extras, &range))
        return release(held, NULL);
    watcher w = {PyEval_SaveThread(), report};
    range.progress = on_progress;
    range.context = &w;
    const isorand_status status = completes ? isorand_analysis_complete(analysis, on->dev, &range)
                                            : isorand_analysis_run(analysis, on->dev, &range);
    PyEval_RestoreThread(w.paused);
    return release(held, succeeded(status) ? PyUnicode_FromString(isorand_analysis_device(analysis, on->dev)) : NULL);
}

static PyObject *complete(PyObject *self, PyObject *arguments)
{
    PyObject *device, *buffers, *report;
    if (!PyArg_ParseTuple(arguments, "OOO", &device, &buffers, &report))
        return NULL;
    const isorand_replicates all = {.count = isorand_analysis_size_of(analysis_in(self))->replicates};
    return run_on(handle_for(device, FOR_STUDIES), analysis_in(self), all, true, buffers, report);
}

static PyObject *run(PyObject *self, PyObject *arguments)
{
    PyObject *device, *buffers, *report;
    int is_shard;
    unsigned long long first, count;
    if (!PyArg_ParseTuple(arguments, "OpKKOO", &device, &is_shard, &first, &count, &buffers, &report))
        return NULL;
    const isorand_replicates range = {.first = first, .count = count};
    const handle *on = handle_for(device, is_shard ? FOR_SHARDS : FOR_STUDIES);
    return run_on(on, analysis_in(self), range, false, buffers, report);
}

static PyObject *summarise(PyObject *self, PyObject *arguments)
{
    PyObject *buffers;
    unsigned long long count;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "KO", &count, &buffers))
        return NULL;
    const isorand_analysis_size *size = isorand_analysis_size_of(analysis_in(self));
    isorand_replicates joined = {.count = count};
    PyObject *held = PyList_New(0);
    if (!held || !hold_replicates(held, buffers, size->results, size->extras, &joined))
        return release(held, NULL);
    WITHOUT_GIL(status = isorand_analysis_summarise(analysis_in(self), &joined));
    return release(held, none_if(succeeded(status)));
}

static PyObject *fields(PyObject *self, PyObject *arguments)
{
    unsigned long long results;
    PyObject *real_type;
    return PyArg_ParseTuple(arguments, "KO", &results, &real_type) ? list_fields(analysis_in(self), results, real_type)
                                                                   : NULL;
}

static PyObject *receipt(PyObject *self, PyObject *own_fields)
{
    isorand_table own = {.rows = 0};
    const char *json;
    isorand_status status;
    PyObject *held = PyList_New(0);
    if (!held || (own_fields != Py_None && !read_table(held, own_fields, &own)))
        return release(held, NULL);
    WITHOUT_GIL(status = isorand_analysis_receipt(analysis_in(self), own_fields == Py_None ? NULL : &own, &json));
    return release(held, succeeded(status) ? PyUnicode_FromString(json) : NULL);
}

/* ---- A statistic that is a Python function ---- */

static PyObject *units_of(PyObject *self, PyObject *unused)
{
    const Py_ssize_t size = sizeof(uint32_t);
    const isorand_draws *draws;
    isorand_units u;
    if (!succeeded(isorand_analysis_draws(analysis_in(self), &draws, &u)))
        return NULL;
    const Py_ssize_t rows = (Py_ssize_t)((analysis_object *)self)->table.rows;
    return Py_BuildValue("Ky#y#y#", u.width, u.rows, rows * size, u.unit_starts, (u.units + 1) * size, u.group_ends,
                         u.groups * size);
}

static PyObject *fill_draws(PyObject *self, PyObject *arguments)
{
    PyObject *device, *buffer;
    int is_shard;
    unsigned long long first, count;
    const isorand_draws *draws;
    isorand_units units;
    int64_t *entries;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "OpKKO", &device, &is_shard, &first, &count, &buffer) ||
        !succeeded(isorand_analysis_draws(analysis_in(self), &draws, &units)))
        return NULL;
    const handle *on = handle_for(device, is_shard ? FOR_SHARDS : FOR_STUDIES);
    PyObject *held = on ? PyList_New(0) : NULL;
    if (!held || !hold(held, buffer, PyBUF_WRITABLE, count, units.width * sizeof *entries, &entries))
        return release(held, NULL);
    WITHOUT_GIL(status = isorand_draws_fill(on->dev, draws, first, count, entries));
    const char *name = isorand_analysis_device(analysis_in(self), on->dev);
    return release(held, succeeded(status) ? PyUnicode_FromString(name) : NULL);
}

PyObject *own_tally(PyObject *module, PyObject *arguments)
{
    PyObject *own_fields, *buffers;
    unsigned long long count;
    isorand_own_statistic own;
    if (!PyArg_ParseTuple(arguments, "OKO", &own_fields, &count, &buffers))
        return NULL;
    isorand_replicates range = {.count = count};
    PyObject *held = PyList_New(0);
    const bool ok = held && hold_own(held, own_fields, &own) &&
                    hold_replicates(held, buffers, own.results, 0, &range) &&
                    succeeded(isorand_own_tally(&own, range.values, count, range.tallies));
    return release(held, none_if(ok));
}

static PyObject *summarise_own(PyObject *self, PyObject *arguments)
{
    PyObject *own_fields, *buffers, *jackknife_buffer;
    unsigned long long count;
    const isorand_draws *draws;
    isorand_units units;
    isorand_own_statistic own;
    double *jackknife;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "OKOO", &own_fields, &count, &buffers, &jackknife_buffer) ||
        !succeeded(isorand_analysis_draws(analysis_in(self), &draws, &units)))
        return NULL;
    isorand_replicates joined = {.count = count};
    PyObject *held = PyList_New(0);
    if (!held || !hold_own(held, own_fields, &own) || !hold_replicates(held, buffers, own.results, 0, &joined) ||
        !hold(held, jackknife_buffer, PyBUF_SIMPLE, units.units, own.results * sizeof *jackknife, &jackknife))
        return release(held, NULL);
    WITHOUT_GIL(status = isorand_analysis_summarise_own(analysis_in(self), &own, &joined, jackknife));
    return release(held, none_if(succeeded(status)));
}

static PyMethodDef methods[] = {
    {"size", size_of, METH_NOARGS, NULL},
    {"observed", observed, METH_NOARGS, NULL},
    {"complete", complete, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {"summarise", summarise, METH_VARARGS, NULL},
    {"fields", fields, METH_VARARGS, NULL},
    {"receipt", receipt, METH_O, NULL},
    {"units", units_of, METH_NOARGS, NULL},
    {"fill_draws", fill_draws, METH_VARARGS, NULL},
    {"summarise_own", summarise_own, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

/* Python's slots hold functions as data pointers, which ISO C does not provide for and POSIX does. */
static PyType_Slot slots[] = {
    {Py_tp_new, __extension__(void *) open_analysis},
    {Py_tp_dealloc, __extension__(void *) close_analysis},
    {Py_tp_methods, methods},
    {0, NULL},
};

PyType_Spec analysis_spec = {"isorand._stats.library.Analysis", sizeof(analysis_object), 0, Py_TPFLAGS_DEFAULT, slots};
