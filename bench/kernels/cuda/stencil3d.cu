__global__ void stencil3d(float* __restrict__ out, const float* __restrict__ in, float centre, float side, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1,
        z = blockIdx.z + 1;
    if (x >= n - 1 || y >= n - 1) return;
    int i = (z * n + y) * n + x;
    out[i] = centre * in[i] + side * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
}
