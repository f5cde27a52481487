/* As much of CUDA C++ as the kernels use, for a host compiler. */
#ifndef ISORAND_TESTS_STAND_IN_DIALECT_H
#define ISORAND_TESTS_STAND_IN_DIALECT_H

#include <cmath>
#include <cstdint>
#include <cstring>

struct dim {
    uint32_t x, y;
};
struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};
extern dim threadIdx, blockIdx, blockDim, gridDim;
extern uint4 *launch_memory;
void yield_at_barrier();

template <class To, class From> inline To cast_bits(From value)
{
    To result;
    std::memcpy(&result, &value, sizeof result);
    return result;
}

inline uint32_t atomicAdd(uint32_t *counter, uint32_t value)
{
    *counter += value;
    return *counter - value;
}

inline void atomicMax(uint32_t *highest, uint32_t value)
{
    *highest = value > *highest ? value : *highest;
}

inline uint32_t umin(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

#define LAUNCH_MEMORY(name) uint4 *name = launch_memory
#define __CUDACC__ 1
#define __device__
#define __global__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __shared__ static
#define __syncthreads yield_at_barrier
#define make_uint4(x, y, z, w) (uint4{x, y, z, w})
#define __float_as_uint(x) (cast_bits<uint32_t, float>(x))
#define __uint_as_float(x) (cast_bits<float, uint32_t>(x))
#define __double_as_longlong(x) (cast_bits<int64_t, double>(x))
#define __longlong_as_double(x) (cast_bits<double, int64_t>(x))
#define __fadd_rn(a, b) ((a) + (b))
#define __fsub_rn(a, b) ((a) - (b))
#define __fmul_rn(a, b) ((a) * (b))
#define __fdiv_rn(a, b) ((a) / (b))
#define __dadd_rn __fadd_rn
#define __dmul_rn __fmul_rn
#define __fmaf_rn std::fma
#define __fma_rn std::fma
#define __fsqrt_rn std::sqrt
#define __dsqrt_rn std::sqrt
#define __umulhi(a, b) ((uint32_t)((uint64_t)(a) * (b) >> 32))
#define __umul64hi(a, b) ((uint64_t)((unsigned __int128)(a) * (b) >> 64))
#define __clz __builtin_clz
#define __clzll __builtin_clzll

#endif
