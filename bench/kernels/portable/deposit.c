KERNEL(OUT(float) density, IN(float) xs, IN(float) ys, float charge, int particles, int side) {
    FOR(i, particles) {
        int column = (int)xs[i], row = (int)ys[i];
        float right = xs[i] - (float)column, down = ys[i] - (float)row;
        add_float(&density[row * side + column], charge * (1.0f - right) * (1.0f - down));
        add_float(&density[row * side + column + 1], charge * right * (1.0f - down));
        add_float(&density[(row + 1) * side + column], charge * (1.0f - right) * down);
        add_float(&density[(row + 1) * side + column + 1], charge * right * down);
    }
}
