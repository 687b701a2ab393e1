kernel void run(global float4* restrict pull, global const float4* restrict bodies, float softening, int n) {
    int i = get_global_id(0);
    float4 own = bodies[i];
    float x = 0, y = 0, z = 0;
    for (int j = 0; j < n; ++j) {
        float4 other = bodies[j];
        float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        float inverse = rsqrt(softening + dx * dx + dy * dy + dz * dz);
        float strength = other.w * inverse * inverse * inverse;
        x += dx * strength;
        y += dy * strength;
        z += dz * strength;
    }
    pull[i] = (float4)(x, y, z, 0);
}
