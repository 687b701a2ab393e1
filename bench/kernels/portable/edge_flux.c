KERNEL(OUT(double) balance, IN(int) from, IN(int) to, IN(double) conductance, IN(double) heat, int edges) {
    FOR(edge, edges) {
        int a = from[edge], b = to[edge];
        double flux = conductance[edge] * (heat[b] - heat[a]);
        add_double(&balance[a], flux);
        add_double(&balance[b], -flux);
    }
}
