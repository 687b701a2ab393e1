typedef struct { // NOLINT(modernize-use-using): it is OpenCL C too
    float x, y, z, radius, albedo;
} Sphere;

KERNEL(OUT(float) image, IN(Sphere) spheres, int count, int n) {
    FOR2(row, n, column, n) {
        float dx = (float)column / (float)n - 0.5f, dy = (float)row / (float)n - 0.5f;
        float dz = sqrt(1.0f - dx * dx - dy * dy), nearest = 1e30f, shade = 0;
        for (int k = 0; k < count; ++k) {
            Sphere s = spheres[k];
            float along = s.x * dx + s.y * dy + s.z * dz;
            float slack = s.radius * s.radius - (s.x * s.x + s.y * s.y + s.z * s.z - along * along);
            if (slack > 0.0f) {
                float depth = sqrt(slack);
                if (along - depth < nearest) {
                    nearest = along - depth;
                    shade = s.albedo * depth / s.radius;
                }
            }
        }
        image[row * n + column] = shade;
    }
}
