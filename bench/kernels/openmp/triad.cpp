extern "C" void triad(float* __restrict__ a, const float* __restrict__ b, const float* __restrict__ c, float scale,
                      int n) {
#pragma omp parallel for simd
    for (int i = 0; i < n; ++i) a[i] = b[i] + scale * c[i];
}
