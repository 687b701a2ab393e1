KERNEL(OUT(float) y, IN(int) starts, IN(int) columns, IN(float) values, IN(float) x, int rows) {
    FOR(row, rows) {
        float total = 0;
        for (int k = starts[row]; k < starts[row + 1]; ++k) total += values[k] * x[columns[k]];
        y[row] = total;
    }
}
