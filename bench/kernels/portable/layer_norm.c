KERNEL(OUT(float) out, IN(float) in, IN(float) gains, int rows, int columns) {
    FOR(row, rows) {
        float total = 0, squares = 0;
        for (int j = 0; j < columns; ++j) total += in[row * columns + j];
        float mean = total / (float)columns;
        for (int j = 0; j < columns; ++j) squares += (in[row * columns + j] - mean) * (in[row * columns + j] - mean);
        float scale = 1.0f / sqrt(squares / (float)columns + 1e-5f);
        for (int j = 0; j < columns; ++j) out[row * columns + j] = (in[row * columns + j] - mean) * scale * gains[j];
    }
}
