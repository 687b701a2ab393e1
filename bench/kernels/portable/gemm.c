KERNEL(OUT(double) c, IN(double) a, IN(double) b, int n) {
    FOR2(row, n, column, n) {
        double total = 0;
        for (int k = 0; k < n; ++k) total += a[row * n + k] * b[k * n + column];
        c[row * n + column] = total;
    }
}
