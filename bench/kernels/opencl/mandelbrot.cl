kernel void run(global int* restrict steps, float left, float top, float pitch, int limit, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    float cx = left + pitch * column, cy = top + pitch * row, x = 0, y = 0;
    int step = 0;
    while (step < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        ++step;
    }
    steps[row * n + column] = step;
}
