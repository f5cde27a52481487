/* What every OpenCL program starts with. The driver appends the line that defines one kernel. */
#include "backend/kernels/grid.h"

#include "backend/kernels/argsort.h"
#include "backend/kernels/fill.h"
#include "backend/kernels/study.h"
