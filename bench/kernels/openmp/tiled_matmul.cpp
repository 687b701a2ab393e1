extern "C" void tiled_matmul(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int n) {
    constexpr int tile = 32;
#pragma omp parallel for collapse(2)
    for (int top = 0; top < n; top += tile) {
        for (int left = 0; left < n; left += tile) {
            float totals[tile][tile] = {};
            for (int start = 0; start < n; start += tile) {
                for (int y = 0; y < tile; ++y) {
                    for (int k = start; k < start + tile; ++k) {
#pragma omp simd
                        for (int x = 0; x < tile; ++x) totals[y][x] += a[(top + y) * n + k] * b[k * n + left + x];
                    }
                }
            }
            for (int y = 0; y < tile; ++y) {
                for (int x = 0; x < tile; ++x) c[(top + y) * n + left + x] = totals[y][x];
            }
        }
    }
}
