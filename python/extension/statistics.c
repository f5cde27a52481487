/* The module isorand._stats.library, and its calls that need no analysis. */
#include "analysis.h"

#include <math.h>

isorand_option *read_options(PyObject *dictionary, size_t *count)
{
    *count = 0;
    const Py_ssize_t size = PyDict_Size(dictionary);
    if (size < 0)
        return NULL;
    isorand_option *options = calloc((size_t)size + 1, sizeof *options);
    if (!options)
        return (isorand_option *)PyErr_NoMemory();
    PyObject *name, *value;
    for (Py_ssize_t place = 0; PyDict_Next(dictionary, &place, &name, &value); ++*count) {
        isorand_option *option = &options[*count];
        option->name = read_text(name, "an option");
        option->value = option->name ? read_text(value, option->name) : NULL;
        if (!option->value) {
            free(options);
            return NULL;
        }
    }
    return options;
}

static PyObject *parameter_at(PyObject *module, PyObject *arguments)
{
    isorand_analysis_kind kind;
    unsigned index;
    isorand_parameter parameter;
    if (!PyArg_ParseTuple(arguments, "II", &kind, &index))
        return NULL;
    if (!isorand_parameter_at(kind, index, &parameter))
        return Py_NewRef(Py_None);
    return Py_BuildValue("szz", parameter.name, parameter.fallback, parameter.choices ? parameter.choices[0] : NULL);
}

static PyObject *facts_of_statistic(const isorand_statistic_info *info)
{
    return Py_BuildValue("zIINNN", info->name, info->tables, info->label_columns,
                         PyBool_FromLong(info->has_positive_class != 0), PyBool_FromLong(info->has_coefficients != 0),
                         PyBool_FromLong(info->is_formula != 0));
}

static PyObject *check_options(PyObject *module, PyObject *arguments)
{
    isorand_analysis_kind kind;
    PyObject *dictionary;
    size_t count;
    isorand_statistic_info chosen = {.name = NULL};
    if (!PyArg_ParseTuple(arguments, "IO", &kind, &dictionary))
        return NULL;
    isorand_option *options = read_options(dictionary, &count);
    const bool ok = options && succeeded(isorand_check_options(kind, options, count, &chosen));
    PyObject *facts = ok ? facts_of_statistic(&chosen) : NULL;
    free(options);
    return facts;
}

static PyObject *formula_columns(PyObject *module, PyObject *arguments)
{
    const char *formula;
    PyObject *tuple;
    if (!PyArg_ParseTuple(arguments, "sO!", &formula, &PyTuple_Type, &tuple))
        return NULL;
    const Py_ssize_t count = PyTuple_Size(tuple);
    const char **names = (const char **)calloc((size_t)count + 1, sizeof *names);
    PyObject *is_used = names ? PyByteArray_FromStringAndSize(NULL, count) : PyErr_NoMemory();
    for (Py_ssize_t j = 0; names && is_used && j < count; j++)
        if (!(names[j] = read_text(PyTuple_GetItem(tuple, j), "a column")))
            Py_CLEAR(is_used);
    if (is_used &&
        !succeeded(isorand_formula_columns(formula, names, (uint32_t)count, (uint8_t *)PyByteArray_AsString(is_used))))
        Py_CLEAR(is_used);
    free((void *)names);
    return is_used;
}

static PyObject *flag_at(PyObject *module, PyObject *arguments)
{
    unsigned bit;
    if (!PyArg_ParseTuple(arguments, "I", &bit))
        return NULL;
    const char *name = isorand_flag_name(bit);
    return name ? Py_BuildValue("ss", name, isorand_flag_warning(bit)) : Py_NewRef(Py_None);
}

/* max|x| / sd(x) of the finite values, or 1 if they do not vary. Scaling first keeps huge values from overflowing. */
static double condition_of(const double *x, size_t rows)
{
    double largest = 0, count = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < rows; i++)
        largest = isfinite(x[i]) && fabs(x[i]) > largest ? fabs(x[i]) : largest;
    for (size_t i = 0; i < rows && largest > 0; i++) {
        count += isfinite(x[i]) ? 1 : 0;
        sum += isfinite(x[i]) ? x[i] / largest : 0;
    }
    for (size_t i = 0; i < rows && largest > 0; i++) {
        const double deviation = isfinite(x[i]) ? x[i] / largest - sum / count : 0;
        squares += deviation * deviation;
    }
    return squares > 0 ? sqrt((count - 1) / squares) : 1;
}

static PyObject *measure_conditions(PyObject *module, PyObject *arguments)
{
    Py_buffer columns, conditions;
    if (!PyArg_ParseTuple(arguments, "y*w*", &columns, &conditions))
        return NULL;
    const size_t count = (size_t)conditions.len / sizeof(double);
    const size_t rows = count ? (size_t)columns.len / sizeof(double) / count : 0;
    for (size_t c = 0; c < count; c++)
        ((double *)conditions.buf)[c] = condition_of((const double *)columns.buf + c * rows, rows);
    PyBuffer_Release(&columns);
    PyBuffer_Release(&conditions);
    return Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"parameter_at", parameter_at, METH_VARARGS, NULL},
    {"check_options", check_options, METH_VARARGS, NULL},
    {"formula_columns", formula_columns, METH_VARARGS, NULL},
    {"flag_at", flag_at, METH_VARARGS, NULL},
    {"measure_conditions", measure_conditions, METH_VARARGS, NULL},
    {"own_tally", own_tally, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

#define ADD_CONSTANT(module, name) (PyModule_AddIntConstant(module, #name, ISORAND_##name) == 0)

static bool add_constants(PyObject *module)
{
    return ADD_CONSTANT(module, BOOTSTRAP_ANALYSIS) && ADD_CONSTANT(module, PERMUTATION_ANALYSIS) &&
           ADD_CONSTANT(module, WILD_ANALYSIS) && ADD_CONSTANT(module, ONE_SAMPLE) && ADD_CONSTANT(module, PAIRED) &&
           ADD_CONSTANT(module, EACH) && ADD_CONSTANT(module, FROM_F32) && ADD_CONSTANT(module, UNDEFINED_STATISTIC) &&
           ADD_CONSTANT(module, PVALUE_IS_BOUND) && ADD_CONSTANT(module, FIELD_REAL) &&
           ADD_CONSTANT(module, FIELD_COUNT) && ADD_CONSTANT(module, FIELD_TRUTH);
}

bool add_statistics(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "isorand._stats.library", .m_size = -1,
                                     .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);
    PyObject *type = module ? PyType_FromSpec(&analysis_spec) : NULL;
    const bool ok = type && PyModule_AddObjectRef(module, "Analysis", type) == 0 && add_constants(module) &&
                    PyModule_AddFunctions(module, partial_methods) == 0 &&
                    PyDict_SetItemString(PyImport_GetModuleDict(), definition.m_name, module) == 0;
    Py_XDECREF(type);
    Py_XDECREF(module);
    return ok;
}
