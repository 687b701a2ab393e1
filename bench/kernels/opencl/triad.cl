kernel void run(global float* restrict a, global const float* restrict b, global const float* restrict c, float scale,
                int n) {
    int i = get_global_id(0);
    a[i] = b[i] + scale * c[i];
}
