KERNEL(OUT(int) lengths, int count) {
    FOR(i, count) {
        ulong value = (ulong)i + 1;
        int steps = 0;
        while (value != 1) {
            value = (value & 1) != 0 ? 3 * value + 1 : value >> 1;
            ++steps;
        }
        lengths[i] = steps;
    }
}
