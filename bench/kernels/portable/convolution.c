KERNEL(OUT(float) out, IN(float) in, IN(float) weights, int n, int taps) {
    FOR2(y, n, x, n) {
        float total = 0;
        for (int j = 0; j < taps; ++j) {
            for (int i = 0; i < taps; ++i) total += weights[j * taps + i] * in[(y + j) * (n + taps - 1) + x + i];
        }
        out[y * n + x] = total;
    }
}
