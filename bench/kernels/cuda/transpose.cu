template <int Rows>
__global__ void transpose(float* __restrict__ out, const float* __restrict__ in, int n) {
    __shared__ float tile[32][33];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
#pragma unroll
    for (int k = 0; k < 32; k += Rows) tile[y + k][x] = in[(top + y + k) * n + left + x];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 32; k += Rows) out[(left + y + k) * n + top + x] = tile[x][y + k];
}
