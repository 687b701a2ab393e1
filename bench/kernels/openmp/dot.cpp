extern "C" void dot(float* __restrict__ partial, const float* __restrict__ x, const float* __restrict__ y, int n) {
    float total = 0;
#pragma omp parallel for simd reduction(+ : total)
    for (int i = 0; i < n; ++i) total += x[i] * y[i];
    partial[0] = total;
}
