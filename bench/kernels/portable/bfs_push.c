KERNEL(OUT(int) next, IN(int) starts, IN(int) neighbours, IN(int) levels, int level, int nodes) {
    FOR(node, nodes) {
        if (levels[node] == level) {
            for (int k = starts[node]; k < starts[node + 1]; ++k) {
                int other = neighbours[k];
                if (levels[other] > level) max_int(&next[other], level + 1);
            }
        }
    }
}
