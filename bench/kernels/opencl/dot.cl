__attribute__((reqd_work_group_size(BLOCK, 1, 1))) kernel void
run(global float* restrict partial, global const float* restrict x, global const float* restrict y, int n) {
    local float totals[BLOCK];
    int t = get_local_id(0), first = get_group_id(0) * BLOCK * 64 + t;
    float total = 0;
    for (int k = 0; k < 64; ++k) total += x[first + k * BLOCK] * y[first + k * BLOCK];
    totals[t] = total;
    for (int active = BLOCK / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < active) totals[t] += totals[t + active];
    }
    if (t == 0) partial[get_group_id(0)] = totals[0];
}
