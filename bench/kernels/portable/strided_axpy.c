KERNEL(OUT(double) z, IN(double) x, IN(double) y, double a, int n) {
    FOR(i, n) { z[i] = a * x[i] + y[i]; }
}
