KERNEL(OUT(float) density, IN(int) starts, IN(float) xs, IN(float) ys, int particles, int side) {
    FOR(i, particles) {
        float x = xs[i], y = ys[i], total = 0;
        int column = (int)x, row = (int)y;
        for (int r = max(row - 1, 0); r < min(row + 2, side); ++r) {
            int first = starts[r * side + max(column - 1, 0)], last = starts[r * side + min(column + 2, side)];
            for (int j = first; j < last; ++j) {
                float dx = xs[j] - x, dy = ys[j] - y, slack = 1.0f - (dx * dx + dy * dy);
                if (slack > 0.0f) total += slack * slack * slack;
            }
        }
        density[i] = total;
    }
}
