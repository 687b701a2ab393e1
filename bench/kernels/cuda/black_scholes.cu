__device__ inline float normal_below(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float series =
        k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    float tail = 0.39894228f * expf(-0.5f * d * d) * series;
    return d > 0.0f ? 1.0f - tail : tail;
}

__global__ void black_scholes(float* __restrict__ prices, const float* __restrict__ spot,
                              const float* __restrict__ strike, const float* __restrict__ years, float rate,
                              float volatility, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float s = spot[i], x = strike[i], t = years[i];
    float deviation = volatility * sqrtf(t);
    float d1 = (logf(s / x) + (rate + 0.5f * volatility * volatility) * t) / deviation;
    float n1 = normal_below(d1), n2 = normal_below(d1 - deviation);
    float discounted = x * expf(-rate * t);
    prices[i] = s * n1 - discounted * n2;
    prices[n + i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}
