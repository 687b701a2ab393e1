KERNEL(OUT(double) out, IN(double) in, IN(double) weights, int n, int taps) {
    FOR(i, n) {
        double total = 0;
        for (int k = 0; k < taps; ++k) total += weights[k] * in[i + k];
        out[i] = total;
    }
}
