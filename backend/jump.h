/* Moving a xoshiro generator ahead, on the host. */
#ifndef ISORAND_BACKEND_JUMP_H
#define ISORAND_BACKEND_JUMP_H

#include <isorand/element/xoshiro.h>

#include "request.h"

/* The jump of both distances together. */
isorand_jump isorand_jump_product(isorand_jump a, isorand_jump b);
/* The jump of 2^power words, power < 256. */
isorand_jump isorand_jump_of_power(unsigned power);
isorand_xoshiro isorand_xoshiro_skip(isorand_xoshiro x, uint64_t words);
/* `origin` after `position` words, reached from the cursor where that is shorter. The cursor is left there. */
isorand_xoshiro isorand_xoshiro_seek(isorand_cursor *cursor, isorand_xoshiro origin, uint64_t position);
/* Records that the generator last sought has gone `words` further, to `x`. */
void isorand_xoshiro_moved(isorand_cursor *cursor, isorand_xoshiro x, uint64_t words);

static inline isorand_xoshiro isorand_xoshiro_from(const uint64_t *words)
{
    return (isorand_xoshiro){{words[0], words[1], words[2], words[3]}};
}

#endif
