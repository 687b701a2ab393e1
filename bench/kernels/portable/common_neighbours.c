KERNEL(OUT(int) counts, IN(int) starts, IN(int) neighbours, int pairs) {
    FOR(node, pairs) {
        int a = starts[node], a_end = starts[node + 1], b = a_end, b_end = starts[node + 2], count = 0;
        while (a < a_end && b < b_end) {
            int left = neighbours[a], right = neighbours[b];
            count += left == right;
            a += left <= right;
            b += right <= left;
        }
        counts[node] = count;
    }
}
