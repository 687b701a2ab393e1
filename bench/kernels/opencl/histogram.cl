__attribute__((reqd_work_group_size(BLOCK, 1, 1))) kernel void run(global unsigned* restrict counts,
                                                                   global const unsigned char* restrict data, int n) {
    local unsigned bins[256];
    int t = get_local_id(0), first = get_group_id(0) * BLOCK * 64 + t;
    for (int bin = t; bin < 256; bin += BLOCK) bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 64; ++k) atomic_inc(&bins[data[first + k * BLOCK]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = t; bin < 256; bin += BLOCK) atomic_add(&counts[bin], bins[bin]);
}
