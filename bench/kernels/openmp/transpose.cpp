extern "C" void transpose(float* __restrict__ out, const float* __restrict__ in, int n) {
#pragma omp parallel for collapse(2)
    for (int top = 0; top < n; top += 32) {
        for (int left = 0; left < n; left += 32) {
            for (int x = left; x < left + 32; ++x) {
                for (int y = top; y < top + 32; ++y) out[x * n + y] = in[y * n + x];
            }
        }
    }
}
