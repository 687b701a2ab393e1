KERNEL(OUT(double) temperatures, IN(double) energies, double threshold, int cells) {
    FOR(i, cells) {
        double energy = energies[i], t = energy;
        if (energy > threshold) {
            for (int step = 0; step < 50; ++step) {
                double change = (t + t * t * t * t - energy) / (1.0 + 4.0 * t * t * t);
                t -= change;
                if (fabs(change) < 1e-12 * t) break;
            }
        }
        temperatures[i] = t;
    }
}
