__global__ void nbody(float4* __restrict__ pull, const float4* __restrict__ bodies, float softening, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 own = bodies[i];
    float x = 0, y = 0, z = 0;
#pragma unroll 8
    for (int j = 0; j < n; ++j) {
        float4 other = bodies[j];
        float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        float inverse = rsqrtf(softening + dx * dx + dy * dy + dz * dz);
        float strength = other.w * inverse * inverse * inverse;
        x += dx * strength;
        y += dy * strength;
        z += dz * strength;
    }
    pull[i] = make_float4(x, y, z, 0);
}
