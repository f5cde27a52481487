#include "dialect.h"

#include "cuda/kernels.cu"
