KERNEL(OUT(float) next, IN(int) starts, IN(int) neighbours, IN(float) ranks, float damping, int nodes) {
    FOR(node, nodes) {
        float total = 0;
        for (int k = starts[node]; k < starts[node + 1]; ++k) {
            int other = neighbours[k];
            total += ranks[other] / (float)(starts[other + 1] - starts[other]);
        }
        next[node] = 1.0f - damping + damping * total;
    }
}
