KERNEL(OUT(double) pressures, IN(double) table, IN(double) densities, IN(double) heats, double scale, int cells,
       int side) {
    FOR(i, cells) {
        double u = scale * log(densities[i]), v = scale * log(heats[i]);
        int row = min((int)u, side - 2), column = min((int)v, side - 2);
        double down = u - row, right = v - column;
        double top = table[row * side + column] * (1.0 - right) + table[row * side + column + 1] * right;
        double bottom = table[(row + 1) * side + column] * (1.0 - right) + table[(row + 1) * side + column + 1] * right;
        pressures[i] = exp(top + down * (bottom - top));
    }
}
