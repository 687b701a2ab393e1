KERNEL(OUT(int) labels, IN(float) points, IN(float) centres, int count, int clusters, int features) {
    FOR(i, count) {
        float nearest = 1e30f;
        int label = 0;
        for (int c = 0; c < clusters; ++c) {
            float distance = 0;
            for (int f = 0; f < features; ++f) {
                float apart = points[i * features + f] - centres[c * features + f];
                distance += apart * apart;
            }
            if (distance < nearest) {
                nearest = distance;
                label = c;
            }
        }
        labels[i] = label;
    }
}
