/* Every kernel, for the fatbin. */
#include "backend/kernels/argsort.h"
#include "backend/kernels/fill.h"
#include "backend/kernels/resample.h"

#define KERNEL(name, layout, draw_bytes, stage, finish, type)                                                          \
    FILL_KERNEL(fill_##name, layout, draw_bytes, stage, finish, type)
#define CPU_KERNEL(...)
#include "backend/ops.def"

#define SORT(name, step, layout) SORT_##step(name, layout)
#include "backend/sorts.def"

RESAMPLE_KERNEL(resample_clear)
RESAMPLE_KERNEL(resample_weigh)
RESAMPLE_KERNEL(resample_add)
RESAMPLE_KERNEL(resample_select)
