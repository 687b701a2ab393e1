static float normal_below(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float series =
        k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * d * d) * series;
    return d > 0.0f ? 1.0f - tail : tail;
}

kernel void run(global float* restrict prices, global const float* restrict spot, global const float* restrict strike,
                global const float* restrict years, float rate, float volatility, int n) {
    int i = get_global_id(0);
    float s = spot[i], x = strike[i], t = years[i];
    float deviation = volatility * sqrt(t);
    float d1 = (log(s / x) + (rate + 0.5f * volatility * volatility) * t) / deviation;
    float n1 = normal_below(d1), n2 = normal_below(d1 - deviation);
    float discounted = x * exp(-rate * t);
    prices[i] = s * n1 - discounted * n2;
    prices[n + i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}
