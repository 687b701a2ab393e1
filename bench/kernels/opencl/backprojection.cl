kernel void run(global float* restrict image, global const float* restrict sinogram,
                global const float* restrict cosines, global const float* restrict sines, int n, int angles,
                int detectors) {
    int column = get_global_id(0), row = get_global_id(1);
    float x = column - 0.5f * n, y = row - 0.5f * n, total = 0;
    for (int angle = 0; angle < angles; ++angle) {
        float place = 0.5f * detectors + x * cosines[angle] + y * sines[angle];
        int k = (int)place;
        float low = sinogram[angle * detectors + k];
        total += low + (place - k) * (sinogram[angle * detectors + k + 1] - low);
    }
    image[row * n + column] = total;
}
