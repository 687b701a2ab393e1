// The triad vectorised by hand: 16 bytes to a thread. It needs aligned arrays of a multiple of four elements.
__global__ void triad_float4(float4* __restrict__ a, const float4* __restrict__ b, const float4* __restrict__ c,
                             float scale, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n / 4) return;
    float4 p = b[i], q = c[i];
    a[i] = make_float4(p.x + scale * q.x, p.y + scale * q.y, p.z + scale * q.z, p.w + scale * q.w);
}
