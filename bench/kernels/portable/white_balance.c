KERNEL(OUT(float) out, IN(uchar) in, IN(float) gains, int n) {
    FOR2(y, n, x, n) {
        for (int c = 0; c < 3; ++c) out[(y * n + x) * 3 + c] = sqrt((float)in[(y * n + x) * 3 + c] * gains[c]);
    }
}
