__attribute__((reqd_work_group_size(BLOCK, BLOCK, 1))) kernel void
run(global float* restrict c, global const float* restrict a, global const float* restrict b, int n) {
    local float a_tile[BLOCK][BLOCK], b_tile[BLOCK][BLOCK];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float total = 0;
    for (int start = 0; start < n; start += BLOCK) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < BLOCK; ++k) total += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = total;
}
