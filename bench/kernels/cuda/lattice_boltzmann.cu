__device__ inline int upstream(int at, int velocity, int n) {
    if (velocity == 0) return at;
    return velocity > 0 ? (at == 0 ? n - 1 : at - 1) : (at == n - 1 ? 0 : at + 1);
}

__global__ void lattice_boltzmann(double* __restrict__ next, const double* __restrict__ now, double omega, double force,
                                  int n) {
    constexpr int e[19][3] = {{0, 0, 0},  {0, 0, 1},   {0, 0, -1},  {0, 1, 0},  {0, -1, 0}, {1, 0, 0},   {-1, 0, 0},
                              {0, 1, 1},  {0, -1, -1}, {0, 1, -1},  {0, -1, 1}, {1, 0, 1},  {-1, 0, -1}, {1, 0, -1},
                              {-1, 0, 1}, {1, 1, 0},   {-1, -1, 0}, {1, -1, 0}, {-1, 1, 0}};
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
    if (x >= n || y >= n) return;
    double f[19], density = 0, uz = 0, uy = 0, ux = 0;
#pragma unroll
    for (int q = 0; q < 19; ++q) {
        f[q] = now[((q * n + upstream(z, e[q][0], n)) * n + upstream(y, e[q][1], n)) * n + upstream(x, e[q][2], n)];
        density += f[q];
        if (e[q][0] != 0) uz += e[q][0] * f[q];
        if (e[q][1] != 0) uy += e[q][1] * f[q];
        if (e[q][2] != 0) ux += e[q][2] * f[q];
    }
    double inverse = 1.0 / density;
    uz *= inverse;
    uy *= inverse;
    ux *= inverse;
    double base = 1.0 - 1.5 * (uz * uz + uy * uy + ux * ux);
#pragma unroll
    for (int q = 0; q < 19; ++q) {
        double along = 0;
        if (e[q][0] != 0) along += e[q][0] * uz;
        if (e[q][1] != 0) along += e[q][1] * uy;
        if (e[q][2] != 0) along += e[q][2] * ux;
        double share = (q == 0 ? 1.0 / 3 : q < 7 ? 1.0 / 18 : 1.0 / 36) * density;
        double relaxed = f[q] + omega * (share * (base + along * (3.0 + 4.5 * along)) - f[q]);
        if (e[q][2] != 0) relaxed += 3.0 * e[q][2] * force * share;
        next[((q * n + z) * n + y) * n + x] = relaxed;
    }
}
