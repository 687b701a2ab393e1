// A row's 32 items reduce as one sub-group where the driver can promise that size, and else through local memory.
#ifdef cl_intel_required_subgroup_size
#define WARPS __attribute__((intel_reqd_sub_group_size(32)))
static float row_max(float value, local float* scratch) { return sub_group_reduce_max(value); }
static float row_sum(float value, local float* scratch) { return sub_group_reduce_add(value); }
#else
#define WARPS
static float row_max(float value, local float* scratch) {
    scratch[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 32; ++k) value = fmax(value, scratch[k]);
    return value;
}

static float row_sum(float value, local float* scratch) {
    scratch[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    float total = 0;
    for (int k = 0; k < 32; ++k) total += scratch[k];
    return total;
}
#endif

WARPS __attribute__((reqd_work_group_size(32, BLOCK, 1))) kernel void
run(global float* restrict out, global const float* restrict in, int rows, int columns) {
    local float maxima[BLOCK][32], sums[BLOCK][32];
    int lane = get_local_id(0), warp = get_local_id(1), start = get_global_id(1) * columns;
    float largest = -INFINITY, total = 0;
    for (int j = 0; j < columns; j += 32) largest = fmax(largest, in[start + j + lane]);
    largest = row_max(largest, maxima[warp]);
    for (int j = 0; j < columns; j += 32) total += exp(in[start + j + lane] - largest);
    float scale = 1.0f / row_sum(total, sums[warp]);
    for (int j = 0; j < columns; j += 32) out[start + j + lane] = exp(in[start + j + lane] - largest) * scale;
}
