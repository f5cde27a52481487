/* Devices, each opened on first use and kept. */
#include "binding.h"

static PyObject *opened[PURPOSES]; /* from each spelling of a name to a capsule */
static unsigned threads;
static handle *newest;

/* A forked child has none of the threads that held them. */
static void renew_locks(void)
{
    for (handle *h = newest; h; h = h->older)
        h->stream_lock = (isorand_lock)ISORAND_LOCK_INIT;
}

static handle *handle_in(PyObject *capsule)
{
    return capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
}

/* Takes over `dev`. Another thread, or another spelling, may have opened the same device already. */
static PyObject *keep(isorand_device *dev, purpose use)
{
    const isorand_device_info *info = isorand_info(dev);
    PyObject *capsule = PyDict_GetItemString(opened[use], info->name);
    if (capsule) {
        isorand_close(dev);
        return capsule;
    }
    handle *h = malloc(sizeof *h);
    capsule = h ? PyCapsule_New(h, NULL, NULL) : PyErr_NoMemory();
    const bool kept = capsule && PyDict_SetItemString(opened[use], info->name, capsule) == 0;
    Py_XDECREF(capsule);
    if (!kept || !h) {
        isorand_close(dev);
        free(h);
        return NULL;
    }
    *h = (handle){dev,
                  strncmp(info->name, "cuda", 4) == 0,
                  strcmp(info->name, "auto") == 0,
                  info->memory_bytes == 0,
                  ISORAND_LOCK_INIT,
                  newest};
    if (!newest)
        isorand_on_fork(renew_locks);
    newest = h;
    isorand_set_threads(dev, use == FOR_SHARDS ? 1 : threads);
    return capsule;
}

static handle *open_named(PyObject *name, purpose use)
{
    const char *text = read_text(name, "device");
    isorand_device *dev;
    isorand_status status;
    if (!text)
        return NULL;
    WITHOUT_GIL(status = isorand_open(&dev, text));
    PyObject *capsule = succeeded(status) ? keep(dev, use) : NULL;
    return capsule && PyDict_SetItem(opened[use], name, capsule) == 0 ? handle_in(capsule) : NULL;
}

handle *handle_for(PyObject *name, purpose use)
{
    static handle *cpu;
    if (!name && use == FOR_FILLS && cpu)
        return cpu;
    if (!opened[use] && !(opened[use] = PyDict_New()))
        return NULL;
    PyObject *text = name ? PyObject_Str(name) : PyUnicode_FromString("cpu"); /* it may be a torch.device */
    if (text && PyUnicode_CompareWithASCIIString(text, "cuda") == 0) {
        PyObject *current = interop("current_cuda_device");
        Py_DECREF(text);
        text = current ? PyObject_CallNoArgs(current) : NULL;
    }
    if (!text)
        return NULL;
    handle *h = handle_in(PyDict_GetItem(opened[use], text));
    h = h ? h : open_named(text, use);
    Py_DECREF(text);
    if (!name && use == FOR_FILLS)
        cpu = h;
    return h;
}

static bool uses_stream(const handle *h, bool cuda_memory)
{
    return h->is_cuda || (h->is_auto && cuda_memory);
}

void enter_stream(handle *h, bool cuda_memory, void *stream)
{
    if (uses_stream(h, cuda_memory)) {
        isorand_take_lock(&h->stream_lock);
        isorand_set_cuda_stream(h->dev, stream);
    }
}

/* The caller may destroy its stream afterwards, so the handle does not keep it. */
void leave_stream(handle *h, bool cuda_memory)
{
    if (uses_stream(h, cuda_memory)) {
        isorand_set_cuda_stream(h->dev, NULL);
        isorand_drop_lock(&h->stream_lock);
    }
}

static PyObject *set_num_threads(PyObject *module, PyObject *argument)
{
    uint64_t count;
    handle *cpu = handle_for(NULL, FOR_FILLS);
    if (!cpu || !read_unsigned(argument, "the number of threads", &count) ||
        !succeeded(isorand_set_threads(cpu->dev, count > UINT32_MAX ? UINT32_MAX : (unsigned)count)))
        return NULL;
    threads = (unsigned)count;
    for (purpose use = FOR_FILLS; use < FOR_SHARDS; use++) {
        PyObject *capsule;
        for (Py_ssize_t place = 0; opened[use] && PyDict_Next(opened[use], &place, NULL, &capsule);)
            isorand_set_threads(handle_in(capsule)->dev, threads);
    }
    return Py_NewRef(Py_None);
}

unsigned thread_limit(void)
{
    return threads;
}

PyObject *facts_of(const isorand_device_info *info)
{
    return Py_BuildValue("sssNNNK", info->name, info->description, info->driver, PyBool_FromLong(info->is_gpu),
                         PyBool_FromLong(info->has_f64), PyBool_FromLong(info->has_subnormals), info->memory_bytes);
}

static PyObject *device_at(PyObject *module, PyObject *argument)
{
    uint64_t index;
    isorand_device_info info;
    isorand_status status;
    if (!read_unsigned(argument, "index", &index))
        return NULL;
    WITHOUT_GIL(status = isorand_device_at(index, &info));
    if (status == ISORAND_ENODEV)
        return Py_NewRef(Py_None);
    return succeeded(status) ? facts_of(&info) : NULL;
}

static PyObject *open_device(PyObject *module, PyObject *name)
{
    const handle *h = handle_for(name, FOR_FILLS);
    return h ? PyUnicode_FromString(isorand_info(h->dev)->name) : NULL;
}

static PyObject *wait_for(PyObject *module, PyObject *arguments)
{
    PyObject *name, *stream;
    isorand_status status;
    if (!PyArg_ParseTuple(arguments, "OO!", &name, &PyLong_Type, &stream))
        return NULL;
    void *pointer = PyLong_AsVoidPtr(stream);
    handle *h = PyErr_Occurred() ? NULL : handle_for(name, FOR_FILLS);
    if (!h)
        return NULL;
    WITHOUT_GIL(enter_stream(h, true, pointer); status = isorand_wait(h->dev); leave_stream(h, true));
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef device_methods[] = {
    {"set_num_threads", set_num_threads, METH_O,
     "set_num_threads(threads, /)\n--\n\nSets the most CPU threads that a call may use; 0, the default, is all. It "
     "changes no value."},
    {"device_at", device_at, METH_O, NULL},
    {"open_device", open_device, METH_O, NULL},
    {"wait", wait_for, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
