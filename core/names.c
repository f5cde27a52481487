/* The vocabulary, from enums to text and back. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <isorand/element/half.h>

#include "platform/float_mode.h"
#include "profile.h"

const char *isorand_version(void)
{
    return ISORAND_VERSION;
}

const char *isorand_profile_name(isorand_profile profile)
{
    return (unsigned)profile < PROFILE_COUNT ? isorand_profiles[profile]->name : NULL;
}

const char *isorand_op_name(isorand_op op)
{
    static const char *const names[OP_COUNT] = {"bits",      "uniform",   "dense",       "normal",  "integer",
                                                "bernoulli", "bootstrap", "permutation", "brownian"};
    return (unsigned)op < OP_COUNT ? names[op] : NULL;
}

const char *isorand_dtype_name(isorand_dtype dtype)
{
    static const char *const names[DTYPE_COUNT] = {NULL,  "u8",  "u16",  "u32", "u64", "i32",
                                                   "i64", "f16", "bf16", "f32", "f64"};
    return (unsigned)dtype < DTYPE_COUNT ? names[dtype] : NULL;
}

size_t isorand_dtype_size(isorand_dtype dtype)
{
    static const unsigned char sizes[DTYPE_COUNT] = {0, 1, 2, 4, 8, 4, 8, 2, 2, 4, 8};
    return (unsigned)dtype < DTYPE_COUNT ? sizes[dtype] : 0;
}

void isorand_list_name(char *list, size_t size_bytes, const char *name)
{
    const size_t length = strlen(list);
    snprintf(list + length, size_bytes - length, "%s%s", length ? ", " : "", name);
}

isorand_number isorand_show(double x)
{
    isorand_number number;
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, x);
        if (strtod(number.text, NULL) == x)
            break;
    }
    return number;
}

#define PARSER(function, type, what, name_of, first)                                                                   \
    isorand_status function(const char *name, type *value) /* NOLINT(bugprone-macro-parentheses) */                    \
    {                                                                                                                  \
        char known[512] = "";                                                                                          \
        if (!name || !value)                                                                                           \
            return fail(ISORAND_EINVAL, #function " was given NULL");                                                  \
        for (unsigned j = (first); name_of((type)j); j++) {                                                            \
            if (strcasecmp(name, name_of((type)j)) == 0) {                                                             \
                *value = (type)j;                                                                                      \
                return ISORAND_OK;                                                                                     \
            }                                                                                                          \
        }                                                                                                              \
        for (unsigned j = (first); name_of((type)j); j++)                                                              \
            isorand_list_name(known, sizeof known, name_of((type)j));                                                  \
        return fail(ISORAND_EINVAL, "unknown " what " '%.64s'; use one of %s", name, known);                           \
    }

PARSER(isorand_parse_profile, isorand_profile, "profile", isorand_profile_name, 0)
PARSER(isorand_parse_statistic, isorand_statistic, "statistic", isorand_statistic_name, 0)
PARSER(isorand_parse_op, isorand_op, "operation", isorand_op_name, 0)
PARSER(isorand_parse_dtype, isorand_dtype, "type", isorand_dtype_name, ISORAND_U8)

static ISORAND_NOINLINE double value_of(isorand_dtype dtype, uint64_t bits)
{
    switch (dtype) {
    case ISORAND_I32: return (int32_t)bits;
    case ISORAND_I64: return (double)(int64_t)bits;
    case ISORAND_F16:
        return (bits & 0x7fff) > 0x7c00 ? __builtin_nan("")
                                        : (double)isorand_widen(ISORAND_PRECISION_F16, isorand_low(bits));
    case ISORAND_BF16: return (double)isorand_widen(ISORAND_PRECISION_BF16, isorand_low(bits));
    case ISORAND_F32: return (double)isorand_f32_from_bits(isorand_low(bits));
    case ISORAND_F64: return isorand_f64_from_bits(bits);
    default: return (double)bits;
    }
}

double isorand_element_value(isorand_dtype dtype, const void *element)
{
    uint64_t bits = 0;
    memcpy(&bits, element, isorand_dtype_size(dtype));
    const isorand_float_mode mode = isorand_enter_default_mode();
    const volatile double value = value_of(dtype, bits);
    isorand_restore_mode(mode);
    return value;
}
