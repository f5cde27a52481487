#include "array_header.h"

#include <stdarg.h>
#include <string.h>

bool refuse_header(array_header *h, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy misses va_start in a file that two targets build
    vsnprintf(h->problem, sizeof h->problem, format, arguments);
    va_end(arguments);
    return false;
}

bool count_elements(array_header *h)
{
    uint64_t size_bytes = h->size;
    bool empty = false;
    for (size_t axis = 0; axis < h->rank; axis++) {
        empty |= h->shape[axis] == 0;
        if (h->shape[axis] > 0 && (__builtin_mul_overflow(size_bytes, h->shape[axis], &size_bytes) || size_bytes >> 62))
            return refuse_header(h, "claims a shape of 2^62 bytes or more");
    }
    h->count = empty ? 0 : size_bytes / h->size;
    return true;
}

#define SWAP_EACH(bits)                                                                                                \
    for (size_t i = 0; i < count; i++) {                                                                               \
        uint##bits##_t element;                                                                                        \
        memcpy(&element, bytes + i * sizeof element, sizeof element);                                                  \
        element = __builtin_bswap##bits(element);                                                                      \
        memcpy(bytes + i * sizeof element, &element, sizeof element);                                                  \
    }

void decode_elements(const array_header *h, void *elements, size_t count)
{
    unsigned char *bytes = elements;
    switch (h->big_endian ? h->size : 1) {
    case 2: SWAP_EACH(16) break;
    case 4: SWAP_EACH(32) break;
    case 8: SWAP_EACH(64) break;
    default: break;
    }
    for (size_t i = h->dtype == ISORAND_I32 && h->size < sizeof(int32_t) ? count : 0; i-- > 0;) {
        const int32_t top = bytes[(i + 1) * h->size - 1], signed_top = top - (top & 0x80) * 2;
        const int32_t value = h->size == 1 ? signed_top : signed_top * 256 + bytes[2 * i];
        memcpy(bytes + i * sizeof value, &value, sizeof value);
    }
}
