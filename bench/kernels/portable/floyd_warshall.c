KERNEL(OUT(int) next, IN(int) now, int via, int n) {
    FOR2(from, n, to, n) { next[from * n + to] = min(now[from * n + to], now[from * n + via] + now[via * n + to]); }
}
