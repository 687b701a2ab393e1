KERNEL(OUT(double) x, IN(double) right, IN(double) uppers, IN(double) pivots, double lower, int systems, int n) {
    FOR(s, systems) {
        double last = 0;
        for (int j = 0; j < n; ++j) {
            last = (right[s * n + j] - lower * last) * pivots[j];
            x[s * n + j] = last;
        }
        for (int j = n - 2; j >= 0; --j) {
            last = x[s * n + j] - uppers[j] * last;
            x[s * n + j] = last;
        }
    }
}
