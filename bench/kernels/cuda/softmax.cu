template <int Warps>
__global__ void softmax(float* __restrict__ out, const float* __restrict__ in, int rows, int columns) {
    int row = blockIdx.y * Warps + threadIdx.y, lane = threadIdx.x;
    in += row * columns;
    out += row * columns;
    float largest = __int_as_float(0xff800000), total = 0; // Minus infinity; NVRTC has no INFINITY.
    for (int j = lane; j < columns; j += 32) largest = fmaxf(largest, in[j]);
    for (int offset = 16; offset > 0; offset /= 2) largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, offset));
    for (int j = lane; j < columns; j += 32) total += expf(in[j] - largest);
    for (int offset = 16; offset > 0; offset /= 2) total += __shfl_xor_sync(~0u, total, offset);
    float scale = 1.0f / total;
    for (int j = lane; j < columns; j += 32) out[j] = expf(in[j] - largest) * scale;
}
