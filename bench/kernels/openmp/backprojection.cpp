extern "C" void backprojection(float* __restrict__ image, const float* __restrict__ sinogram,
                               const float* __restrict__ cosines, const float* __restrict__ sines, int n, int angles,
                               int detectors) {
#pragma omp parallel for
    for (int row = 0; row < n; ++row) {
        float* pixels = image + row * n;
        for (int column = 0; column < n; ++column) pixels[column] = 0;
        for (int angle = 0; angle < angles; ++angle) {
            const float* rays = sinogram + angle * detectors;
#pragma omp simd
            for (int column = 0; column < n; ++column) {
                float x = column - 0.5f * n, y = row - 0.5f * n;
                float place = 0.5f * detectors + x * cosines[angle] + y * sines[angle];
                int k = static_cast<int>(place);
                pixels[column] += rays[k] + (place - k) * (rays[k + 1] - rays[k]);
            }
        }
    }
}
