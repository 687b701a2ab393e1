// What the kernels in portable/ mean to an OpenCL driver.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define KERNEL kernel void run
#define HELPER
#define IN(T) global const T* restrict
#define OUT(T) global T* restrict
#define FOR(i, n)                                                                                                      \
    const int i = get_global_id(0);                                                                                    \
    if (i < (n))
#define FOR2(y, rows, x, columns)                                                                                      \
    const int x = get_global_id(0), y = get_global_id(1);                                                              \
    if (x < (columns) && y < (rows))

void add_float(global float* to, float term) {
    uint seen = as_uint(*to), old;
    do {
        old = seen;
        seen = atomic_cmpxchg((volatile global uint*)to, old, as_uint(as_float(old) + term));
    } while (seen != old);
}

void add_double(global double* to, double term) {
    ulong seen = as_ulong(*to), old;
    do {
        old = seen;
        seen = atom_cmpxchg((volatile global ulong*)to, old, as_ulong(as_double(old) + term));
    } while (seen != old);
}

#define max_int atomic_max
