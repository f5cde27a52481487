/* From a call's arguments to a request. */
#include "request.h"

#define KEYWORD_NAME(name) #name,
#define BIT(name) (1u << KEY_##name)

static const char *const keywords[] = {KEYWORDS(KEYWORD_NAME)};

static bool has_replicates(isorand_op op)
{
    return op == ISORAND_BOOTSTRAP || op == ISORAND_PERMUTATION;
}

static const char *function_of(isorand_op op)
{
    return op == ISORAND_BOOTSTRAP ? "bootstrap_indices" : isorand_op_name(op);
}

static uint32_t keywords_of(isorand_op op)
{
    static const uint32_t own[] = {[ISORAND_UNIFORM] = BIT(low) | BIT(high),
                                   [ISORAND_NORMAL] = BIT(mean) | BIT(std) | BIT(via_f32),
                                   [ISORAND_INTEGER] = BIT(low) | BIT(high),
                                   [ISORAND_BERNOULLI] = BIT(p) | BIT(p_f64),
                                   [ISORAND_BROWNIAN] = BIT(start) | BIT(end)};
    return BIT(seed) | BIT(substream) | BIT(dtype) | BIT(out) | BIT(device) | BIT(profile) | BIT(position) | BIT(card) |
           BIT(state) | BIT(_generator) | own[op] |
           (has_replicates(op) ? BIT(n) | BIT(replicates)
                               : BIT(shape) | BIT(offset) | BIT(total) | BIT(whole) | BIT(corner));
}

/* Names in source code are interned, so nearly all are found by their address. */
int find_keyword(PyObject *name)
{
    static PyObject *interned[KEYWORD_COUNT];
    for (int j = 0; j < KEYWORD_COUNT; j++)
        if (interned[j] == name)
            return j;
    for (int j = 0; j < KEYWORD_COUNT; j++) {
        if (PyUnicode_CompareWithASCIIString(name, keywords[j]) == 0) {
            if (!interned[j] && !(interned[j] = PyUnicode_InternFromString(keywords[j])))
                PyErr_Clear();
            return j;
        }
    }
    return KEYWORD_COUNT;
}

bool takes_keyword(isorand_op op, int key)
{
    return key < KEYWORD_COUNT && keywords_of(op) >> key & 1;
}

bool read_op(PyObject *const *arguments, Py_ssize_t positional, isorand_op *op)
{
    const char *name = read_text(positional > 0 ? arguments[0] : Py_None, "the operation");
    return name && succeeded(isorand_parse_op(strcmp(name, "bootstrap_indices") == 0 ? "bootstrap" : name, op));
}

bool read_keywords(isorand_op op, PyObject *const *arguments, Py_ssize_t positional, PyObject *names,
                   keyword_values given)
{
    const int size = has_replicates(op) ? KEY_n : KEY_shape;
    memset(given, 0, sizeof(keyword_values));
    if (positional > 1)
        return REFUSE(TypeError, "%s() takes only its %s by position; give the rest by name, as in %s(%s, seed=42)",
                      function_of(op), keywords[size], function_of(op), size == KEY_n ? "10" : "(2, 3)");
    if (positional == 1 && arguments[0] != Py_None)
        given[size] = arguments[0];
    for (Py_ssize_t j = 0, count = names ? PyTuple_Size(names) : 0; j < count; j++) {
        PyObject *name = PyTuple_GetItem(names, j), *value = arguments[positional + j];
        const int key = find_keyword(name);
        if (!takes_keyword(op, key))
            return REFUSE(TypeError, "%s() got an unexpected keyword argument %R", function_of(op), name);
        if (key == size && positional == 1)
            return REFUSE(TypeError, "%s() got multiple values for argument %R", function_of(op), name);
        given[key] = value == Py_None ? NULL : value;
    }
    return true;
}

static bool read_card(PyObject *card, uint64_t *threads)
{
    if (!PyUnicode_Check(card))
        return read_unsigned(card, "card", threads);
    const char *name = read_text(card, "card");
    return name && succeeded(isorand_card_threads(name, threads));
}

static bool read_state(PyObject *state, isorand_array *array)
{
    PyObject *words = PySequence_Tuple(state);
    const Py_ssize_t wanted = array->profile == ISORAND_NUMPY ? 6 : 4;
    bool ok = words &&
              (PyTuple_Size(words) == wanted ||
               REFUSE(ValueError, "a state is 6 words for numpy and 4 for xoshiro; this has %zd", PyTuple_Size(words)));
    for (Py_ssize_t j = 0; ok && j < wanted; j++)
        ok = read_unsigned(PyTuple_GetItem(words, j), "a word of the state", &array->state[j]);
    Py_XDECREF(words);
    array->flags |= ISORAND_USE_STATE;
    return ok;
}

/* Leaves the field as it is if the argument was not given. */
#define OPTIONAL(reader, name, field) (!given[KEY_##name] || reader(given[KEY_##name], #name, field))

bool read_start(const keyword_values given, isorand_array *array)
{
    if (!given[KEY_seed] == !given[KEY_state])
        return REFUSE(TypeError, "%s",
                      given[KEY_seed] ? "give either a seed or a state, not both"
                                      : "the seed is missing; give any whole number, such as seed=42");
    return (!given[KEY_profile] || read_profile(given[KEY_profile], &array->profile)) &&
           (given[KEY_seed] ? read_seed(given[KEY_seed], &array->seed) : read_state(given[KEY_state], array)) &&
           OPTIONAL(read_unsigned, substream, &array->substream) &&
           OPTIONAL(read_unsigned, position, &array->position) &&
           (!given[KEY_card] || read_card(given[KEY_card], &array->card));
}

static bool read_generator(const keyword_values given, request *r)
{
    static const int fixed[] = {KEY_seed,  KEY_substream, KEY_profile, KEY_position, KEY_card,
                                KEY_state, KEY_offset,    KEY_total,   KEY_whole,    KEY_corner};
    isorand_array start;
    for (size_t j = 0; j < LENGTH(fixed); j++)
        if (given[fixed[j]])
            return REFUSE(TypeError, "a generator's draw takes no %s; it goes on from the last", keywords[fixed[j]]);
    if (!(r->generator = generator_in(given[KEY__generator])))
        return false;
    isorand_generator_tell(r->generator, &start);
    r->array.profile = start.profile;
    return true;
}

static bool read_flag(PyObject *value, uint32_t flag, isorand_array *array)
{
    const int truth = value ? PyObject_IsTrue(value) : 0;
    array->flags |= truth > 0 ? flag : 0;
    return truth >= 0;
}

/* On a row without the parameter, the library would take a zero for one that is left out. */
static bool check_zero(const request *r, uint32_t option, const char *name, double value)
{
    return value != 0 || r->row.options & option ||
           REFUSE(ValueError, "%s %s has no %s 0; leave it out, or use v1", isorand_profile_name(r->row.profile),
                  isorand_op_name(r->row.op), name);
}

static bool read_parameters(const keyword_values given, request *r)
{
    isorand_array *a = &r->array;
    switch (a->op) {
    case ISORAND_UNIFORM:
        return OPTIONAL(read_real, low, &a->uniform.low) && OPTIONAL(read_real, high, &a->uniform.high) &&
               check_zero(r, ISORAND_HAS_HIGH, "high", a->uniform.high);
    case ISORAND_NORMAL:
        return OPTIONAL(read_real, mean, &a->normal.mean) && OPTIONAL(read_real, std, &a->normal.std) &&
               check_zero(r, ISORAND_HAS_MEAN_STD, "std", a->normal.std) &&
               read_flag(given[KEY_via_f32], ISORAND_VIA_F32, a);
    case ISORAND_INTEGER:
        if (!given[KEY_high])
            return REFUSE(TypeError, "integer() needs high, the bound that its values stay below");
        return OPTIONAL(read_signed, low, &a->integer.low) && OPTIONAL(read_signed, high, &a->integer.high);
    case ISORAND_BERNOULLI:
        a->bernoulli.p = 0.5;
        return OPTIONAL(read_real, p, &a->bernoulli.p) && read_flag(given[KEY_p_f64], ISORAND_P_F64, a);
    case ISORAND_BROWNIAN:
        if (!given[KEY_start] || !given[KEY_end])
            return REFUSE(TypeError, "brownian() needs start and end, the two times");
        return OPTIONAL(read_real, start, &a->brownian.start) && OPTIONAL(read_real, end, &a->brownian.end);
    default: return true;
    }
}

static const char *name_of(element_type type)
{
    return type.is_bool ? "bool" : isorand_dtype_name(type.code);
}

static bool read_row(PyObject *dtype, const target *existing, request *r)
{
    r->type = existing ? existing->type : (element_type){ISORAND_DEFAULT_TYPE, false, NULL};
    if (dtype && !read_type(dtype, &r->type))
        return false;
    if (existing && (r->type.code != existing->type.code || r->type.is_bool != existing->type.is_bool))
        return REFUSE(TypeError, "the array holds %s, and dtype is %s", name_of(existing->type), name_of(r->type));
    if (r->type.is_bool && r->array.op != ISORAND_BERNOULLI)
        return REFUSE(TypeError, "only bernoulli comes in bool, and %s does not", function_of(r->array.op));
    r->array.dtype = r->type.code;
    if (isorand_set_defaults(&r->array) != ISORAND_OK || isorand_row_of(&r->array, &r->row) != ISORAND_OK) {
        /* It is the type that is wrong if the profile has the operation at all. */
        PyObject *message = PyUnicode_FromString(isorand_last_error());
        r->array.dtype = ISORAND_DEFAULT_TYPE;
        if (message)
            PyErr_SetObject(isorand_set_defaults(&r->array) == ISORAND_OK ? PyExc_TypeError : PyExc_ValueError,
                            message);
        Py_XDECREF(message);
        return false;
    }
    return r->type.code != ISORAND_DEFAULT_TYPE || type_of_code(r->array.dtype, &r->type);
}

static bool read_attribute(PyObject *range, const char *name, uint64_t *value)
{
    PyObject *number = PyObject_GetAttrString(range, name);
    const bool ok = number && read_unsigned(number, "each end and the step of replicates", value);
    Py_XDECREF(number);
    return ok;
}

static bool read_range(PyObject *replicates, bool for_generator, uint64_t *start, uint64_t *count)
{
    uint64_t stop, step;
    if (!PyRange_Check(replicates))
        return read_unsigned(replicates, "replicates, unless it is a range,", count);
    if (!read_attribute(replicates, "start", start) || !read_attribute(replicates, "stop", &stop) ||
        !read_attribute(replicates, "step", &step))
        return false;
    if (step != 1 || for_generator)
        return REFUSE(ValueError, "replicates must be a count%s, not %R",
                      for_generator ? " for a generator" : " or a range with step 1", replicates);
    *count = stop > *start ? stop - *start : 0;
    return true;
}

static bool read_replicates(const keyword_values given, const target *existing, request *r)
{
    uint64_t *n = &r->array.sample_size, start = 0, count = 0;
    if (!given[KEY_n] && (!existing || existing->shape.axes == 0))
        return REFUSE(TypeError, "%s() needs n, the sample size", function_of(r->array.op));
    *n = given[KEY_n] ? 0 : (uint64_t)existing->shape.lengths[existing->shape.axes - 1];
    if (!OPTIONAL(read_unsigned, n, n) ||
        (given[KEY_replicates] && !read_range(given[KEY_replicates], r->generator, &start, &count)))
        return false;
    if (*n > INT64_MAX || count > INT64_MAX || __builtin_mul_overflow(start, *n, &r->first))
        return REFUSE(ValueError, "replicates of size %llu end long before these", (unsigned long long)*n);
    if (given[KEY_replicates])
        r->shape.lengths[r->shape.axes++] = (int64_t)count;
    else if (existing && existing->shape.axes == 2)
        r->shape.lengths[r->shape.axes++] = existing->shape.lengths[0];
    r->shape.lengths[r->shape.axes++] = (int64_t)*n;
    return true;
}

static bool read_axes(PyObject *value, const char *name, int rank, uint64_t *axes)
{
    shape s;
    if (!read_lengths(value, name, &s))
        return false;
    if (s.axes != rank)
        return REFUSE(ValueError, "%s %.80R has %d axes, and the block's shape has %d", name, value, s.axes, rank);
    memcpy(axes, s.lengths, (size_t)rank * sizeof *axes);
    return true;
}

static bool read_region(const keyword_values given, request *r)
{
    const int rank = r->shape.axes;
    if (!given[KEY_whole])
        return REFUSE(ValueError, "corner needs whole, the shape of the array that the block is cut from");
    if (given[KEY_offset] || given[KEY_total])
        return REFUSE(ValueError, "give whole and corner for a block, or offset and total for a window, not both");
    if (rank > ISORAND_MAX_RANK)
        return REFUSE(ValueError, "a block has at most %d axes, not %d", ISORAND_MAX_RANK, rank);
    r->region = (isorand_region){.rank = (size_t)rank};
    r->array.region = &r->region;
    memcpy(r->region.shape, r->shape.lengths, (size_t)rank * sizeof *r->region.shape);
    return read_axes(given[KEY_whole], "whole", rank, r->region.whole) &&
           (!given[KEY_corner] || read_axes(given[KEY_corner], "corner", rank, r->region.corner));
}

static bool read_window(const keyword_values given, const target *existing, request *r)
{
    if (!given[KEY_shape] && !existing)
        return REFUSE(TypeError, "%s() needs a shape, or an array as out", function_of(r->array.op));
    if (!given[KEY_shape])
        r->shape = existing->shape;
    return (!given[KEY_shape] || read_shape(given[KEY_shape], &r->shape)) &&
           OPTIONAL(read_unsigned, offset, &r->first) && OPTIONAL(read_unsigned, total, &r->array.total) &&
           ((!given[KEY_whole] && !given[KEY_corner]) || read_region(given, r));
}

static bool check_shape(const shape *wanted, const shape *actual)
{
    if (wanted->axes == actual->axes &&
        memcmp(wanted->lengths, actual->lengths, (size_t)wanted->axes * sizeof *wanted->lengths) == 0)
        return true;
    PyObject *a = tuple_of(actual->lengths, actual->axes), *b = tuple_of(wanted->lengths, wanted->axes);
    if (a && b)
        PyErr_Format(PyExc_ValueError, "the array has shape %R, and the request has shape %R", a, b);
    Py_XDECREF(a);
    Py_XDECREF(b);
    return false;
}

bool read_request(isorand_op op, const keyword_values given, const target *existing, request *r)
{
    r->array = (isorand_array){.op = op};
    r->generator = NULL;
    r->first = 0;
    r->shape.axes = 0;
    if (!(given[KEY__generator] ? read_generator(given, r) : read_start(given, &r->array)) ||
        !read_row(given[KEY_dtype], existing, r) || !read_parameters(given, r) ||
        !(has_replicates(op) ? read_replicates : read_window)(given, existing, r) ||
        (existing && !check_shape(&r->shape, &existing->shape)) || !count_elements(&r->shape, &r->count))
        return false;
    if (given[KEY_total] && r->array.total == 0 && (r->first > 0 || r->count > 0))
        return REFUSE(ValueError, "the window does not fit in a total of 0");
    /* The fill may go in pieces, each of which must know the whole. */
    if (r->array.total == 0 && r->first == 0 && !r->array.region &&
        (r->generator || r->row.options & ISORAND_NEEDS_TOTAL))
        r->array.total = r->count;
    return true;
}
