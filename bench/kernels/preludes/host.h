// What the kernels in portable/ mean to a C++ compiler, but for FOR and FOR2.

#include <algorithm>
#include <atomic>
#include <cmath>

using uchar = unsigned char;
using uint = unsigned int;
using ulong = unsigned long;
using std::abs, std::exp, std::fabs, std::log, std::max, std::min, std::sqrt;

#define KERNEL void run
#define HELPER inline
#define IN(T) const T* __restrict__
#define OUT(T) T* __restrict__

inline void add_float(float* to, float term) { std::atomic_ref(*to).fetch_add(term, std::memory_order_relaxed); }
inline void add_double(double* to, double term) { std::atomic_ref(*to).fetch_add(term, std::memory_order_relaxed); }

inline void max_int(int* to, int value) {
    const std::atomic_ref most(*to);
    int seen = most.load(std::memory_order_relaxed);
    while (seen < value && !most.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {}
}
