#include <cmath>

extern "C" void softmax(float* __restrict__ out, const float* __restrict__ in, int rows, int columns) {
#pragma omp parallel for
    for (int row = 0; row < rows; ++row) {
        const float* from = in + row * columns;
        float* to = out + row * columns;
        float largest = from[0], total = 0;
#pragma omp simd reduction(max : largest)
        for (int j = 0; j < columns; ++j) largest = from[j] > largest ? from[j] : largest;
#pragma omp simd reduction(+ : total)
        for (int j = 0; j < columns; ++j) total += std::exp(from[j] - largest);
        float scale = 1.0f / total;
#pragma omp simd
        for (int j = 0; j < columns; ++j) to[j] = std::exp(from[j] - largest) * scale;
    }
}
