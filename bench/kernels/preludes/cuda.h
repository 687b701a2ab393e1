// What the kernels in portable/ mean to nvcc and NVRTC.

typedef unsigned char uchar;
typedef unsigned int uint;
typedef unsigned long ulong;

#define KERNEL __global__ void run
#define HELPER __device__ inline
#define IN(T) const T* __restrict__
#define OUT(T) T* __restrict__
#define FOR(i, n)                                                                                                      \
    const int i = blockIdx.x * blockDim.x + threadIdx.x;                                                               \
    if (i < (n))
#define FOR2(j, rows, i, columns)                                                                                      \
    const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;                    \
    if (i < (columns) && j < (rows))

#define add_float atomicAdd
#define add_double atomicAdd
#define max_int atomicMax
