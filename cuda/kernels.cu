/* Every kernel, for the fatbin. */
#include "backend/kernels/argsort.h"
#include "backend/kernels/fill.h"
#include "backend/kernels/study.h"

#define KERNEL(name, layout, draw_bytes, stage, finish, type)                                                          \
    FILL_KERNEL(fill_##name, layout, draw_bytes, stage, finish, type)
#define CPU_KERNEL(...)
#include "backend/ops.def"

PACK_KERNEL(pack_runs)

#define SORT(name, step, layout) SORT_##step(name, layout)
#include "backend/sorts.def"

#define STUDY(name, ...) STUDY_KERNEL(study_##name, __VA_ARGS__)
#include "backend/studies.def"
