#include <cmath>

struct Body {
    float x, y, z, w;
};

extern "C" void nbody(Body* __restrict__ pull, const Body* __restrict__ bodies, float softening, int n) {
#pragma omp parallel for
    for (int i = 0; i < n; ++i) {
        const Body own = bodies[i];
        float x = 0, y = 0, z = 0;
#pragma omp simd reduction(+ : x, y, z)
        for (int j = 0; j < n; ++j) {
            const Body& other = bodies[j];
            float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            float inverse = 1.0f / std::sqrt(softening + dx * dx + dy * dy + dz * dz);
            float strength = other.w * inverse * inverse * inverse;
            x += dx * strength;
            y += dy * strength;
            z += dz * strength;
        }
        pull[i] = {x, y, z, 0};
    }
}
