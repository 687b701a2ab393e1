KERNEL(OUT(double) y, IN(int) columns, IN(double) values, IN(double) x, int rows, int width) {
    FOR(row, rows) {
        double total = 0;
        for (int k = 0; k < width; ++k) total += values[k * rows + row] * x[columns[k * rows + row]];
        y[row] = total;
    }
}
