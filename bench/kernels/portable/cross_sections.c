KERNEL(OUT(double) totals, IN(double) grid, IN(double) table, IN(double) energies, int lookups, int points) {
    FOR(i, lookups) {
        double energy = energies[i];
        int low = 0, high = points - 1;
        while (high - low > 1) {
            int middle = (low + high) / 2;
            if (grid[middle] > energy) high = middle;
            else low = middle;
        }
        double share = (energy - grid[low]) / (grid[high] - grid[low]), total = 0;
        for (int k = 0; k < 5; ++k) total += table[low * 5 + k] + share * (table[high * 5 + k] - table[low * 5 + k]);
        totals[i] = total;
    }
}
