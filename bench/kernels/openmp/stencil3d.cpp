extern "C" void stencil3d(float* __restrict__ out, const float* __restrict__ in, float centre, float side, int n) {
#pragma omp parallel for
    for (int z = 1; z < n - 1; ++z) {
        for (int y = 1; y < n - 1; ++y) {
#pragma omp simd
            for (int x = 1; x < n - 1; ++x) {
                int i = (z * n + y) * n + x;
                out[i] = centre * in[i] +
                         side * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
            }
        }
    }
}
