KERNEL(OUT(double) next, IN(double) energies, IN(double) volumes, IN(double) changes, IN(double) viscosities,
       double gamma, double least, int cells) {
    FOR(i, cells) {
        double pressure = (gamma - 1.0) * energies[i] / volumes[i], shock = 0;
        if (changes[i] < 0.0) shock = viscosities[i] * sqrt(gamma * pressure * volumes[i]) * -changes[i];
        double energy = energies[i] - changes[i] * (pressure + shock);
        if (energy < least) energy = least;
        next[i] = energy;
    }
}
