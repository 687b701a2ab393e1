KERNEL(OUT(uchar) out, IN(uchar) in, int n) {
    FOR2(y, n, x, n) {
        int p[3][3];
        for (int j = 0; j < 3; ++j) {
            for (int i = 0; i < 3; ++i) p[j][i] = in[(y + j) * (n + 2) + x + i];
        }
        int across = p[0][2] + 2 * p[1][2] + p[2][2] - p[0][0] - 2 * p[1][0] - p[2][0];
        int down = p[2][0] + 2 * p[2][1] + p[2][2] - p[0][0] - 2 * p[0][1] - p[0][2];
        out[y * n + x] = (uchar)min(((int)abs(across) + (int)abs(down)) / 4, 254);
    }
}
