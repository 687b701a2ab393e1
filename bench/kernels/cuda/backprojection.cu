__global__ void backprojection(float* __restrict__ image, const float* __restrict__ sinogram,
                               const float* __restrict__ cosines, const float* __restrict__ sines, int n, int angles,
                               int detectors) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= n || row >= n) return;
    float x = column - 0.5f * n, y = row - 0.5f * n, total = 0;
    for (int angle = 0; angle < angles; ++angle) {
        float place = 0.5f * detectors + x * cosines[angle] + y * sines[angle];
        int k = static_cast<int>(place);
        float low = sinogram[angle * detectors + k];
        total += low + (place - k) * (sinogram[angle * detectors + k + 1] - low);
    }
    image[row * n + column] = total;
}
