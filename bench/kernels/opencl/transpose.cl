__attribute__((reqd_work_group_size(32, BLOCK, 1))) kernel void run(global float* restrict out,
                                                                    global const float* restrict in, int n) {
    local float tile[32][33];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
#pragma unroll
    for (int k = 0; k < 32; k += BLOCK) tile[y + k][x] = in[(top + y + k) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < 32; k += BLOCK) out[(left + y + k) * n + top + x] = tile[x][y + k];
}
