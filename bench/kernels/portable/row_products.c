KERNEL(OUT(float) y, IN(float) a, IN(float) b, IN(float) x, float alpha, float beta, int rows, int columns) {
    FOR(row, rows) {
        float first = 0, second = 0;
        for (int j = 0; j < columns; ++j) {
            first += a[row * columns + j] * x[j];
            second += b[row * columns + j] * x[j];
        }
        y[row] = alpha * first + beta * second;
    }
}
