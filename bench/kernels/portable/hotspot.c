KERNEL(OUT(float) next, IN(float) now, IN(float) power, float rate, float loss, int n) {
    FOR2(y, n, x, n) {
        float own = now[y * n + x];
        float around = now[max(y - 1, 0) * n + x] + now[min(y + 1, n - 1) * n + x] + now[y * n + max(x - 1, 0)] +
                       now[y * n + min(x + 1, n - 1)];
        next[y * n + x] = own + power[y * n + x] + rate * (around - 4.0f * own) - loss * own;
    }
}
