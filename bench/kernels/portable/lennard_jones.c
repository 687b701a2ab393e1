typedef struct { // NOLINT(modernize-use-using): it is OpenCL C too
    double x, y, z;
} Point;

KERNEL(OUT(Point) forces, IN(Point) positions, IN(int) neighbours, double reach, int atoms, int listed) {
    FOR(i, atoms) {
        Point own = positions[i], force = {0, 0, 0};
        for (int k = 0; k < listed; ++k) {
            Point other = positions[neighbours[i * listed + k]];
            double dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
            double square = dx * dx + dy * dy + dz * dz;
            if (square < reach) {
                double inverse = 1.0 / square, sixth = inverse * inverse * inverse;
                double strength = 48.0 * sixth * (sixth - 0.5) * inverse;
                force.x += dx * strength;
                force.y += dy * strength;
                force.z += dz * strength;
            }
        }
        forces[i] = force;
    }
}
