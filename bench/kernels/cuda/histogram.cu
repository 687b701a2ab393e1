template <int Threads>
__global__ void histogram(unsigned* __restrict__ counts, const unsigned char* __restrict__ data, int n) {
    __shared__ unsigned bins[256];
    int t = threadIdx.x, first = blockIdx.x * Threads * 64 + t;
    for (int bin = t; bin < 256; bin += Threads) bins[bin] = 0;
    __syncthreads();
    for (int k = 0; k < 64; ++k) atomicAdd(&bins[data[first + k * Threads]], 1);
    __syncthreads();
    for (int bin = t; bin < 256; bin += Threads) atomicAdd(&counts[bin], bins[bin]);
}
