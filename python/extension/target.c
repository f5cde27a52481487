/* Memory that a Python object owns, and filling it. */
#include "dlpack.h"
#include "request.h"

enum {
    PIECE = 1 << 23,        /* elements between looks at the clock */
    STAGED_PIECE = 1 << 15, /* elements on their way to a strided array, which stay in the cache */
    BRIEF = 1 << 12,        /* this many take less time than getting the GIL back may */
    SIGNAL_NANOSECONDS = 50000000
};

static bool read_format(const Py_buffer *view, element_type *type)
{
    static const struct {
        const char *letters;
        isorand_dtype code;
    } formats[] = {{"f", ISORAND_F32},  {"d", ISORAND_F64},  {"e", ISORAND_F16},
                   {"lq", ISORAND_I64}, {"il", ISORAND_I32}, {"IL", ISORAND_U32},
                   {"LQ", ISORAND_U64}, {"B?", ISORAND_U8},  {"H", ISORAND_U16}};
    const char *format = view->format ? view->format : "B";
    format += *format == '@' || *format == '=' || *format == '<';
    for (size_t j = 0; j < LENGTH(formats) && format[0] && !format[1]; j++) {
        if (strchr(formats[j].letters, *format) && isorand_dtype_size(formats[j].code) == (size_t)view->itemsize) {
            *type = (element_type){formats[j].code, *format == '?', NULL};
            return true;
        }
    }
    return false;
}

static void set_dense_strides(target *t)
{
    uint64_t stride = isorand_dtype_size(t->type.code);
    for (int axis = t->shape.axes; axis-- > 0; stride *= (uint64_t)t->shape.lengths[axis])
        t->strides[axis] = (int64_t)stride;
}

static void take_view(target *t)
{
    t->address = t->view.buf;
    t->shape.axes = t->view.ndim;
    for (int axis = 0; axis < t->view.ndim; axis++) {
        t->shape.lengths[axis] = t->view.shape[axis];
        t->strides[axis] = t->view.strides ? t->view.strides[axis] : 0;
    }
    if (!t->view.strides)
        set_dense_strides(t);
}

/* The fields are those of _interop.Memory. */
static bool take_description(target *t)
{
    PyObject *address, *lengths, *strides, *dtype, *stream, *owner;
    if (!PyArg_ParseTuple(t->description, "OOOOOOOO", &address, &lengths, &strides, &dtype, &t->device, &stream,
                          &t->finish, &owner) ||
        !read_shape(lengths, &t->shape) || !read_type(dtype, &t->type))
        return false;
    t->address = PyLong_AsVoidPtr(address);
    t->stream = PyLong_AsVoidPtr(stream);
    t->device = t->device == Py_None ? NULL : t->device;
    t->finish = t->finish == Py_None ? NULL : t->finish;
    set_dense_strides(t);
    for (int axis = 0; strides != Py_None && axis < t->shape.axes; axis++) {
        PyObject *stride = PyTuple_GetItem(strides, axis);
        if (!stride || !read_signed(stride, "a stride", &t->strides[axis]))
            return false;
    }
    return !PyErr_Occurred();
}

static bool read_dlpack_type(const dlpack_tensor *tensor, element_type *type)
{
    static const struct {
        uint8_t kind;
        isorand_dtype code;
    } types[] = {{DLPACK_FLOAT, ISORAND_F32}, {DLPACK_BFLOAT, ISORAND_BF16}, {DLPACK_FLOAT, ISORAND_F16},
                 {DLPACK_FLOAT, ISORAND_F64}, {DLPACK_INT, ISORAND_I64},     {DLPACK_INT, ISORAND_I32},
                 {DLPACK_UINT, ISORAND_U8},   {DLPACK_BOOL, ISORAND_U8}};
    for (size_t j = 0; j < LENGTH(types) && tensor->lanes == 1; j++) {
        if (types[j].kind == tensor->type_kind && 8 * isorand_dtype_size(types[j].code) == tensor->type_bits) {
            *type = (element_type){types[j].code, tensor->type_kind == DLPACK_BOOL, NULL};
            return true;
        }
    }
    return false;
}

/* The short way to an ordinary PyTorch tensor on the CPU, in a third of the time that describe_memory takes.
 * False, perhaps with an exception, means that the long way must serve or refuse it. */
static bool borrow_tensor(PyObject *object, bool for_writing, target *t)
{
    static PyObject *exchange_of;
    if (!exchange_of && !(exchange_of = interop("exchange_of_plain_tensor")))
        return false;
    PyObject *capsule = PyObject_CallFunctionObjArgs(exchange_of, object, for_writing ? Py_True : Py_False, NULL);
    const dlpack_exchange *exchange =
        capsule && capsule != Py_None ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule); /* the table lasts as long as the process */
    dlpack_tensor tensor;
    if (!exchange || exchange->major != DLPACK_MAJOR || !exchange->borrow || exchange->borrow(object, &tensor) != 0 ||
        !tensor.data || !tensor.strides || tensor.axes > MAX_AXES || !read_dlpack_type(&tensor, &t->type))
        return false;
    t->address = (char *)tensor.data + tensor.offset_bytes;
    t->shape.axes = tensor.axes;
    for (int axis = 0; axis < tensor.axes; axis++) {
        t->shape.lengths[axis] = tensor.lengths[axis];
        t->strides[axis] = tensor.strides[axis] * (tensor.type_bits / 8);
    }
    return true;
}

bool open_target(PyObject *object, bool for_writing, target *t)
{
    t->device = t->finish = t->description = t->view.obj = NULL;
    t->stream = NULL;
    if (PyObject_CheckBuffer(object) && PyObject_GetBuffer(object, &t->view, PyBUF_RECORDS_RO) == 0) {
        if (t->view.readonly && for_writing)
            return REFUSE(ValueError, "out is read-only");
        if (t->view.ndim <= MAX_AXES && read_format(&t->view, &t->type)) {
            take_view(t);
            return true;
        }
    }
    PyErr_Clear();
    static PyObject *describe, *described;
    if (!described && (!(describe = interop("describe_memory")) || !(described = interop("Memory"))))
        return false;
    const bool is_described = (PyObject *)Py_TYPE(object) == described;
    if (!is_described && borrow_tensor(object, for_writing, t))
        return true;
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyErr_Clear();
    t->description = is_described
                         ? Py_NewRef(object)
                         : PyObject_CallFunctionObjArgs(describe, object, for_writing ? Py_True : Py_False, NULL);
    return t->description && take_description(t);
}

void close_target(target *t)
{
    if (t->view.obj)
        PyBuffer_Release(&t->view);
    Py_XDECREF(t->description);
}

void simplify(target *t)
{
    const int64_t size = (int64_t)isorand_dtype_size(t->type.code);
    int64_t *lengths = t->shape.lengths;
    int kept = 0;
    for (int axis = 0; axis < t->shape.axes; axis++) {
        if (lengths[axis] == 1)
            continue;
        if (kept > 0 && t->strides[kept - 1] == t->strides[axis] * lengths[axis])
            lengths[kept - 1] *= lengths[axis];
        else
            lengths[kept++] = lengths[axis];
        t->strides[kept - 1] = t->strides[axis];
    }
    if (kept == 0)
        lengths[kept] = 1, t->strides[kept++] = size;
    t->shape.axes = kept;
}

/* Each axis must step over all those with shorter strides. */
static bool may_overlap(const target *t, int64_t size)
{
    for (int axis = 0; axis < t->shape.axes; axis++) {
        int64_t span = size;
        for (int other = 0; other < t->shape.axes; other++)
            if (other != axis && llabs(t->strides[other]) <= llabs(t->strides[axis]))
                span += llabs(t->strides[other]) * (t->shape.lengths[other] - 1);
        if (llabs(t->strides[axis]) < span)
            return true;
    }
    return false;
}

static inline void copy_each(size_t size, char *to, int64_t to_step, const char *from, int64_t from_step,
                             uint64_t count)
{
    for (; count > 0; count--, to += to_step, from += from_step)
        memcpy(to, from, size);
}

static void copy_run(int64_t size, char *to, int64_t to_step, const char *from, int64_t from_step, uint64_t count)
{
    if (to_step == from_step)
        memcpy(to, from, count * (size_t)size);
    else if (size == 4)
        copy_each(4, to, to_step, from, from_step, count);
    else if (size == 8)
        copy_each(8, to, to_step, from, from_step, count);
    else
        copy_each((size_t)size, to, to_step, from, from_step, count);
}

isorand_status transfer(isorand_device *dev, const target *t, bool writes, uint64_t first, uint64_t count, char *packed)
{
    const size_t size = isorand_dtype_size(t->type.code);
    const uint64_t length = (uint64_t)t->shape.lengths[t->shape.axes - 1];
    const int64_t stride = t->strides[t->shape.axes - 1], step = (int64_t)size;
    isorand_status status = ISORAND_OK;
    for (uint64_t run; count > 0 && status == ISORAND_OK; first += run, count -= run, packed += run * size) {
        char *place = t->address;
        uint64_t rest = first;
        for (int axis = t->shape.axes; axis-- > 0; rest /= (uint64_t)t->shape.lengths[axis])
            place += (int64_t)(rest % (uint64_t)t->shape.lengths[axis]) * t->strides[axis];
        run = t->device && stride != step ? 1 : Py_MIN(count, length - first % length);
        const isorand_mem view = isorand_cuda_mem(place, run * size);
        if (t->device)
            status = writes ? isorand_write(dev, packed, view) : isorand_read(dev, view, packed);
        else if (writes)
            copy_run(step, place, stride, packed, step, run);
        else
            copy_run(step, packed, step, place, stride, run);
    }
    return status;
}

typedef struct {
    const request *r;
    const target *t;
    isorand_device *dev;
    char *stage; /* NULL if the library can write to the target itself */
    uint64_t piece, done;
} filling;

static isorand_status fill_piece(filling *f)
{
    const request *r = f->r;
    const size_t size = isorand_dtype_size(r->array.dtype);
    const uint64_t first = f->done, count = Py_MIN(f->piece, r->count - first);
    const isorand_mem mem =
        f->stage ? isorand_host_mem(f->stage, count * size)
                 : (isorand_mem){f->t->device ? ISORAND_CUDA : ISORAND_HOST, f->t->address, first * size, count * size};
    const isorand_status status = r->generator
                                      ? isorand_generator_window(r->generator, f->dev, &r->array, first, count, mem)
                                      : isorand_fill(f->dev, &r->array, r->first + first, count, mem);
    f->done += count;
    return f->stage && status == ISORAND_OK ? transfer(f->dev, f->t, true, first, count, f->stage) : status;
}

/* Without the GIL. */
static isorand_status fill_awhile(filling *f, handle *h)
{
    const int64_t start = isorand_nanoseconds();
    isorand_status status;
    enter_stream(h, f->t->device, f->t->stream);
    do
        status = fill_piece(f);
    while (status == ISORAND_OK && f->done < f->r->count && isorand_nanoseconds() - start < SIGNAL_NANOSECONDS);
    leave_stream(h, f->t->device);
    return status;
}

static bool fill_in_pieces(filling *f, handle *h)
{
    const request *r = f->r;
    isorand_status status = ISORAND_OK;
    /* A serial row goes on from its handle's last window, which another thread's call would displace. */
    if (r->row.access == ISORAND_SERIAL && r->count > f->piece && h->is_host && !r->generator && !f->t->device &&
        !succeeded(isorand_open(&f->dev, isorand_info(h->dev)->name)))
        return false;
    do
        WITHOUT_GIL(status = fill_awhile(f, h));
    while (succeeded(status) && f->done < r->count && PyErr_CheckSignals() == 0);
    if (f->dev != h->dev)
        isorand_close(f->dev);
    return status == ISORAND_OK && f->done == r->count;
}

bool fill_target(request *r, handle *h, target *t)
{
    const size_t size = isorand_dtype_size(r->array.dtype);
    filling f = {r, t, h->dev, NULL, r->count, 0};
    if (t->device && !h->is_cuda && !h->is_auto)
        return REFUSE(ValueError, "out is in CUDA memory, which device %s cannot reach; leave device out",
                      isorand_info(h->dev)->name);
    simplify(t);
    const bool is_staged =
        r->count > 0 && (t->shape.axes > 1 || t->strides[0] != (int64_t)size || (uintptr_t)t->address & (size - 1));
    const bool replays = r->row.access == ISORAND_SERIAL || r->array.profile == ISORAND_MLX_GLOBAL;
    if (!is_staged && r->count <= BRIEF && h->is_host && !t->device &&
        !(replays && (r->first || r->array.position || r->array.region)))
        return succeeded(fill_piece(&f));
    if (is_staged && may_overlap(t, (int64_t)size))
        return REFUSE(ValueError, "the elements of out may share memory, as in a broadcast array; fill a copy");
    if (r->count > 0 && (is_staged || !t->device)) {
        const uint64_t unit = r->array.op == ISORAND_PERMUTATION ? Py_MAX(r->array.sample_size, 1) : 1;
        f.piece = Py_MIN(r->count, Py_MAX((uint64_t)(is_staged && h->is_host ? STAGED_PIECE : PIECE) / unit, 1) * unit);
    }
    if (is_staged && !(f.stage = malloc(f.piece * size)))
        return REFUSE(MemoryError, "out of memory for %zu bytes on their way to a strided array", f.piece * size);
    const bool ok = fill_in_pieces(&f, h);
    free(f.stage);
    return ok;
}
