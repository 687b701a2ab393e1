HELPER float lesser(float a, float b) { return a < b ? a : b; }
HELPER float greater(float a, float b) { return a < b ? b : a; }
HELPER float middle_of(float a, float b, float c) { return greater(lesser(a, b), lesser(greater(a, b), c)); }

KERNEL(OUT(float) out, IN(float) in, int n) {
    FOR2(y, n, x, n) {
        float low[3], middle[3], high[3];
        for (int j = 0; j < 3; ++j) {
            int row = min(max(y + j - 1, 0), n - 1) * n;
            float a = in[row + max(x - 1, 0)], b = in[row + x], c = in[row + min(x + 1, n - 1)];
            low[j] = lesser(lesser(a, b), c);
            middle[j] = middle_of(a, b, c);
            high[j] = greater(greater(a, b), c);
        }
        out[y * n + x] = middle_of(greater(greater(low[0], low[1]), low[2]), middle_of(middle[0], middle[1], middle[2]),
                                   lesser(lesser(high[0], high[1]), high[2]));
    }
}
