template <int Threads>
__global__ void dot(float* __restrict__ partial, const float* __restrict__ x, const float* __restrict__ y, int n) {
    __shared__ float warps[32];
    int t = threadIdx.x, first = blockIdx.x * Threads * 64 + t;
    float total = 0;
    for (int k = 0; k < 64; ++k) total += x[first + k * Threads] * y[first + k * Threads];
    for (int offset = 16; offset > 0; offset /= 2) total += __shfl_down_sync(~0u, total, offset);
    if (t % 32 == 0) warps[t / 32] = total;
    __syncthreads();
    if (t >= 32) return;
    total = t < Threads / 32 ? warps[t] : 0.0f;
    for (int offset = 16; offset > 0; offset /= 2) total += __shfl_down_sync(~0u, total, offset);
    if (t == 0) partial[blockIdx.x] = total;
}
