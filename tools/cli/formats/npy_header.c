/* The header of a .npy file, versions 1.0 to 3.0: a length, and a Python dictionary with three keys. */
#include <ctype.h>
#include <string.h>

#include "array_header.h"

/* Our own names come first. ml_dtypes saves a bf16 array as V2, two bare bytes. */
static const struct {
    const char *name;
    isorand_dtype dtype;
} types[] = {{"|u1", ISORAND_U8},          {"<u2", ISORAND_U16}, {"<u4", ISORAND_U32}, {"<u8", ISORAND_U64},
             {"<i4", ISORAND_I32},         {"<i8", ISORAND_I64}, {"<f2", ISORAND_F16}, {"<f4", ISORAND_F32},
             {"<f8", ISORAND_F64},         {"|b1", ISORAND_U8},  {"|i1", ISORAND_I32}, {"<i2", ISORAND_I32},
             {"|V2", ISORAND_DEFAULT_TYPE}};

const char *npy_type_name(isorand_dtype dtype)
{
    for (size_t j = 0; j < LENGTH(types); j++)
        if (types[j].dtype == dtype)
            return types[j].name;
    return NULL;
}

typedef struct {
    const char *at, *end;
} scanner;

/* Passes over blanks, and then over `token` if that is next. */
static bool take(scanner *s, const char *token)
{
    while (s->at < s->end && isspace((unsigned char)*s->at))
        s->at++;
    const size_t length = strlen(token);
    if ((size_t)(s->end - s->at) < length || memcmp(s->at, token, length) != 0)
        return false;
    s->at += length;
    return true;
}

static bool take_string(scanner *s, char *text, size_t size_bytes)
{
    const char *close = take(s, "'") || take(s, "\"") ? memchr(s->at, s->at[-1], (size_t)(s->end - s->at)) : NULL;
    if (!close)
        return false;
    snprintf(text, size_bytes, "%.*s", (int)(close - s->at), s->at);
    s->at = close + 1;
    return true;
}

static bool take_type(scanner *s, array_header *h)
{
    char name[32];
    if (take(s, "["))
        return refuse_header(h, "holds records; save one field as a plain array");
    if (!take_string(s, name, sizeof name))
        return false;
    for (size_t j = 0; j < LENGTH(types); j++) {
        if (name[0] && strchr("<>|=", name[0]) && strcmp(name + 1, types[j].name + 1) == 0) {
            h->dtype = types[j].dtype;
            h->size = (size_t)(name[2] - '0');
            h->big_endian = name[0] == '>';
            return true;
        }
    }
    return refuse_header(h, "has the type '%s'; it must be a plain integer or float type of at most 64 bits", name);
}

/* Python 2 wrote an L after a long. */
static bool take_shape(scanner *s, array_header *h)
{
    if (!take(s, "("))
        return false;
    for (bool open = true; !take(s, ")"); open = take(s, ",")) {
        if (!open || s->at == s->end || !isdigit((unsigned char)*s->at))
            return false;
        if (h->rank == MAX_FILE_RANK)
            return refuse_header(h, "has more than %d axes", MAX_FILE_RANK);
        uint64_t length = 0;
        for (; s->at < s->end && isdigit((unsigned char)*s->at); s->at++)
            length = length >> 60 ? UINT64_MAX : length * 10 + (uint64_t)(*s->at - '0');
        h->shape[h->rank++] = length;
        take(s, "L");
    }
    return true;
}

static bool take_dictionary(scanner *s, array_header *h)
{
    static const char *const keys[] = {"descr", "fortran_order", "shape"};
    bool seen[LENGTH(keys)] = {false};
    if (!take(s, "{"))
        return false;
    for (bool open = true; !take(s, "}"); open = take(s, ",")) {
        char key[32];
        size_t k = 0;
        if (!open || !take_string(s, key, sizeof key) || !take(s, ":"))
            return false;
        while (k < LENGTH(keys) && strcmp(key, keys[k]) != 0)
            k++;
        if (k == LENGTH(keys) || seen[k])
            return refuse_header(h, "has an unknown or repeated key '%s' in its npy header", key);
        seen[k] = true;
        if (k == 1)
            h->column_major = take(s, "True");
        if (!(k == 0 ? take_type(s, h) : k == 1 ? h->column_major || take(s, "False") : take_shape(s, h)))
            return false;
    }
    for (size_t k = 0; k < LENGTH(keys); k++)
        if (!seen[k])
            return refuse_header(h, "has no '%s' in its npy header", keys[k]);
    return take(s, "") && s->at == s->end;
}

/* The length has 16 bits in version 1, and 32 after it. */
static size_t prefix_bytes(const unsigned char *prefix)
{
    return prefix[6] == 1 ? NPY_PREFIX_BYTES - 2 : NPY_PREFIX_BYTES;
}

static size_t claimed_bytes(const unsigned char *prefix)
{
    uint32_t length = 0;
    memcpy(&length, prefix + 8, prefix_bytes(prefix) - 8);
    return prefix_bytes(prefix) + length;
}

size_t npy_header_bytes(const unsigned char *prefix)
{
    const size_t claimed = claimed_bytes(prefix);
    return claimed < NPY_PREFIX_BYTES || claimed > MAX_NPY_HEADER_BYTES ? NPY_PREFIX_BYTES : claimed;
}

bool parse_npy_header(const unsigned char *bytes, size_t size_bytes, array_header *h)
{
    *h = (array_header){.rank = 0};
    if (memcmp(bytes, NPY_MAGIC, min_u64(size_bytes, strlen(NPY_MAGIC))) != 0)
        return refuse_header(h, "is not an npy file: it does not start with \\x93NUMPY");
    if (size_bytes < NPY_PREFIX_BYTES)
        return refuse_header(h, "is cut short within its npy header");
    if (bytes[6] < 1 || bytes[6] > 3 || bytes[7] != 0)
        return refuse_header(h, "is npy version %d.%d; versions 1.0, 2.0 and 3.0 are known", bytes[6], bytes[7]);
    h->start_bytes = claimed_bytes(bytes);
    if (h->start_bytes > MAX_NPY_HEADER_BYTES)
        return refuse_header(h, "claims an npy header of %" PRIu64 " bytes; the limit is %d", h->start_bytes,
                             MAX_NPY_HEADER_BYTES);
    if (h->start_bytes > size_bytes)
        return refuse_header(h, "is cut short within its npy header");
    scanner s = {(const char *)bytes + prefix_bytes(bytes), (const char *)bytes + h->start_bytes};
    if (take_dictionary(&s, h))
        return count_elements(h);
    return !h->problem[0] && refuse_header(h, "has a damaged npy header, at byte %td", s.at - (const char *)bytes);
}
