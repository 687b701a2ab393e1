// With host.h, what the kernels in portable/ mean to OpenMP.

#ifdef SIMD
#define FOR(i, n) _Pragma("omp parallel for simd") for (int i = 0; i < (n); ++i)
#define INNER _Pragma("omp simd")
#else
#define FOR(i, n) _Pragma("omp parallel for") for (int i = 0; i < (n); ++i)
#define INNER
#endif
#define FOR2(y, rows, x, columns)                                                                                      \
    _Pragma("omp parallel for") for (int y = 0; y < (rows); ++y) INNER for (int x = 0; x < (columns); ++x)
