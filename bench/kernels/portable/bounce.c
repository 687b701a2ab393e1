typedef struct { // NOLINT(modernize-use-using): it is OpenCL C too
    float x, y, z, vx, vy, vz, drag;
} Particle;

KERNEL(OUT(Particle) next, IN(Particle) now, float dt, float gravity, int particles) {
    FOR(i, particles) {
        Particle p = now[i];
        float keep = 1.0f - p.drag * dt * sqrt(p.vx * p.vx + p.vy * p.vy + p.vz * p.vz);
        p.vx *= keep;
        p.vy *= keep;
        p.vz = p.vz * keep - gravity * dt;
        p.x += p.vx * dt;
        p.y += p.vy * dt;
        p.z += p.vz * dt;
        if (p.z < 0.0f) {
            p.z = -p.z;
            p.vz = -p.vz;
        }
        next[i] = p;
    }
}
