/* The grid, in CUDA and in OpenCL C. Kernels assume no warp width, and work with any group size up to 256. */
#ifndef ISORAND_BACKEND_KERNELS_GRID_H
#define ISORAND_BACKEND_KERNELS_GRID_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#define ISORAND_TABLE __global const /* constant memory serialises look-ups that differ within a group */
#define ISORAND_KERNEL __kernel void
#define ISORAND_GLOBAL __global
#define ISORAND_LOCAL __local
#define ISORAND_SHARED __local
#define RESTRICT restrict
#define local_id() ((uint32_t)get_local_id(0))
#define group_size() ((uint32_t)get_local_size(0))
#define group_x() ((uint32_t)get_group_id(0))
#define group_y() ((uint32_t)get_group_id(1))
#define groups_x() ((uint32_t)get_num_groups(0))
#define groups_y() ((uint32_t)get_num_groups(1))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define fetch_add(pointer, value) atomic_add(pointer, value)
#define store_16_bytes(pointer, w) (*(__global uint4 *)(pointer) = (uint4)((w)[0], (w)[1], (w)[2], (w)[3]))
#else
#define ISORAND_KERNEL extern "C" __global__ __launch_bounds__(256) void
#define ISORAND_GLOBAL
#define ISORAND_LOCAL
#define ISORAND_SHARED __shared__
#define RESTRICT __restrict__
#define local_id() threadIdx.x
#define group_size() blockDim.x
#define group_x() blockIdx.x
#define group_y() blockIdx.y
#define groups_x() gridDim.x
#define groups_y() gridDim.y
#define group_barrier() __syncthreads()
#define fetch_add(pointer, value) atomicAdd(pointer, value)
#define store_16_bytes(pointer, w) (*(uint4 *)(pointer) = make_uint4((w)[0], (w)[1], (w)[2], (w)[3]))
#endif

#define global_id() (group_x() * group_size() + local_id())
#define global_size() (groups_x() * group_size())

#endif
