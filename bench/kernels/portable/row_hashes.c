KERNEL(OUT(uint) hashes, IN(uchar) text, int rows, int length) {
    FOR(row, rows) {
        uint hash = 2166136261u;
        for (int j = 0; j < length; ++j) hash = (hash ^ text[row * length + j]) * 16777619u;
        hashes[row] = hash;
    }
}
