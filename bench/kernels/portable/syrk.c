KERNEL(OUT(float) c, IN(float) a, int n, int depth) {
    FOR2(row, n, column, n) {
        float total = 0;
        for (int k = 0; k < depth; ++k) total += a[row * depth + k] * a[column * depth + k];
        c[row * n + column] = total;
    }
}
