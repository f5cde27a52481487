/* The grid, in CUDA and in OpenCL C. Kernels assume no warp width, and work with any group size up to 256. */
#ifndef ISORAND_BACKEND_KERNELS_GRID_H
#define ISORAND_BACKEND_KERNELS_GRID_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define ISORAND_TABLE __global const /* constant memory serialises look-ups that differ within a group */
#define ISORAND_KERNEL __kernel void
#define ISORAND_KERNEL_WITH(registers) __kernel void
#define ISORAND_GLOBAL __global
#define ISORAND_LOCAL __local
#define ISORAND_SHARED __local
#define RESTRICT restrict
#define ISORAND_ROLLED /* Mesa 22 crashes on the hint */
#define local_id() ((uint32_t)get_local_id(0))
#define group_size() ((uint32_t)get_local_size(0))
#define group_x() ((uint32_t)get_group_id(0))
#define group_y() ((uint32_t)get_group_id(1))
#define groups_x() ((uint32_t)get_num_groups(0))
#define groups_y() ((uint32_t)get_num_groups(1))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define global_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
/* Local memory whose size the launch gives: a kernel's last parameter, and the statement that names it. */
#define LAUNCH_MEMORY_PARAMETER , __local uint4 *given_memory
#define LAUNCH_MEMORY(name) __local uint4 *name = given_memory
typedef ulong4 wide_quad;
#define widen_quad(quad) convert_ulong4(quad) /* keeps its load in one piece */
#define top_bit_32(x) (31 - clz((uint32_t)(x)))
#define smaller(a, b) min((uint32_t)(a), (uint32_t)(b))
#define fetch_add(pointer, value) atomic_add(pointer, value)
#define fetch_max(pointer, value) atomic_max(pointer, value)
#define store_16_bytes(pointer, w) (*(__global uint4 *)(pointer) = (uint4)((w)[0], (w)[1], (w)[2], (w)[3]))
#else
#define ISORAND_KERNEL extern "C" __global__ __launch_bounds__(256) void
#define ISORAND_KERNEL_WITH(registers) extern "C" __global__ __launch_bounds__(256, 256 / (registers)) void
#define ISORAND_GLOBAL
#define ISORAND_LOCAL
#define ISORAND_SHARED __shared__
#define RESTRICT __restrict__
#define ISORAND_ROLLED _Pragma("unroll 1")
#define local_id() threadIdx.x
#define group_size() blockDim.x
#define group_x() blockIdx.x
#define group_y() blockIdx.y
#define groups_x() gridDim.x
#define groups_y() gridDim.y
#define group_barrier() __syncthreads()
#define global_barrier() __syncthreads()
#define LAUNCH_MEMORY_PARAMETER
#ifndef LAUNCH_MEMORY
#define LAUNCH_MEMORY(name) extern __shared__ uint4 name[]
#endif
typedef uint4 wide_quad;
#define widen_quad(quad) (quad)
#define top_bit_32(x) (31 - (uint32_t)__clz((int)(x)))
#define smaller(a, b) umin(a, b)
#define fetch_add(pointer, value) atomicAdd(pointer, value)
#define fetch_max(pointer, value) atomicMax(pointer, value)
#define store_16_bytes(pointer, w) (*(uint4 *)(pointer) = make_uint4((w)[0], (w)[1], (w)[2], (w)[3]))
#endif

#if __CUDA_ARCH__ >= 610
#define add_byte_products(a, b, sum) __dp4a(a, b, sum)
#else
#define add_byte_products(a, b, sum)                                                                                   \
    ((sum) + ((a)&255) * ((b)&255) + ((a) >> 8 & 255) * ((b) >> 8 & 255) + ((a) >> 16 & 255) * ((b) >> 16 & 255) +     \
     ((a) >> 24) * ((b) >> 24))
#endif

#define global_id() (group_x() * group_size() + local_id())
#define global_size() (groups_x() * group_size())

#endif
