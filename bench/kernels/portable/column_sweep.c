KERNEL(OUT(float) out, IN(float) in, IN(float) weights, int rows, int columns) {
    FOR(column, columns) {
        float last = 0;
        for (int row = 0; row < rows; ++row) {
            float weight = weights[row * columns + column];
            last = (in[row * columns + column] + weight * last) / (1.0f + weight);
            out[row * columns + column] = last;
        }
    }
}
