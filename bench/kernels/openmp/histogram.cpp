extern "C" void histogram(unsigned* __restrict__ counts, const unsigned char* __restrict__ data, int n) {
#pragma omp parallel for reduction(+ : counts[ : 256])
    for (int i = 0; i < n; ++i) ++counts[data[i]];
}
