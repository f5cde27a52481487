/* The layouts and numbers of DLPack 1.0 that we use, from its specification (dmlc.github.io/dlpack). */
#ifndef ISORAND_PYTHON_DLPACK_H
#define ISORAND_PYTHON_DLPACK_H

#include <stdint.h>

enum { DLPACK_MAJOR = 1 };
enum { DLPACK_INT, DLPACK_UINT, DLPACK_FLOAT, DLPACK_BFLOAT = 4, DLPACK_BOOL = 6 };

typedef struct {
    void *data;
    int32_t device_kind, device_number;
    int32_t axes;
    uint8_t type_kind, type_bits;
    uint16_t lanes;
    int64_t *lengths, *strides; /* strides count elements, and NULL means row-major */
    uint64_t offset_bytes;
} dlpack_tensor;

/* In a capsule named "dltensor". JAX, among others, asks for this form. */
typedef struct dlpack_plain {
    dlpack_tensor tensor;
    void *owner;
    void (*release)(struct dlpack_plain *);
} dlpack_plain;

/* In a capsule named "dltensor_versioned". */
typedef struct dlpack_versioned {
    uint32_t major, minor;
    void *owner;
    void (*release)(struct dlpack_versioned *);
    uint64_t flags;
    dlpack_tensor tensor;
} dlpack_versioned;

/* From DLPack 1.3: what an array's type offers as __dlpack_c_exchange_api__, in a capsule named "dlpack_exchange_api".
 * `borrow` may be NULL. It describes an array without making any object, and returns 0 or sets an exception. */
typedef struct {
    uint32_t major, minor;
    void *older;
    void (*unused[3])(void);
    int (*borrow)(void *array, dlpack_tensor *tensor);
} dlpack_exchange;

#endif
