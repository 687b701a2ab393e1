// A flow in a periodic square, as the spectrum of its vorticity. Derivatives are products there, and each is fused into
// the transform that takes it back to the grid.

#include "example.hpp"

#include <lambent/fft.hpp>
#include <lambent/io.hpp>

#include <numbers>

using namespace lambent;
using Complex = std::complex<float>;
using Spectrum = Array<Complex, 2>;

constexpr float tau = 2 * std::numbers::pi_v<float>;

/// The vorticity after some steps of the midpoint rule, with the viscous decay taken exactly.
Array<float, 2> evolve(const Array<float, 2>& start, float viscosity, float dt, int steps) {
    const int n = start.shape(0);
    const Array<float, 2> kx = iota<float, 2>({1, n / 2 + 1});
    const Array<float, 2> ky =
        generate({n, 1}, [&](Index y, Index) { return cast<float>(select(y <= n / 2, y, y - n)); });
    const Array<float, 2> square = kx * kx + ky * ky, half_decay = exp(-viscosity * dt / 2 * square);
    const Complex i(0, 1);
    const auto on_grid = [&](const auto& spectrum) { return irfft(spectrum, n, {0, 1}); };

    const auto advection = [&](const Spectrum& w) -> Spectrum {
        const auto stream = w / max(square, 1.0f);
        const auto u = on_grid(i * ky * stream), v = on_grid(-i * kx * stream);
        const auto along_x = on_grid(i * kx * w), along_y = on_grid(i * ky * w);
        // The top third of the frequencies would alias.
        return select(9 * square < n * n, -rfft(u * along_x + v * along_y, {0, 1}), Complex());
    };

    const Spectrum vorticity = rfft(start, {0, 1});
    const Graph step([&] {
        const Spectrum middle = half_decay * (vorticity + dt / 2 * advection(vorticity));
        vorticity.assign(half_decay * (half_decay * vorticity + dt * advection(middle)));
    });
    for (int k = 0; k < steps; ++k) {
        example::progress("flowing", k, steps);
        step.replay();
    }
    return on_grid(vorticity);
}

int main(int argc, char** argv) {
    const int n =
        example::start(argc, argv, "Lets vortices decay and merge.", {"Points along a side", 256, 8, 1 << 13});
    const float h = tau / n, dt = 0.2f * h;

    // In the Taylor-Green vortex the advection cancels, and only the decay is left.
    const Array<float, 2> cells = generate({n, n}, [&](Index y, Index x) { return 2 * sin(x * h) * sin(y * h); });
    const float viscosity = 0.05f;
    const int steps = n / 2;
    const float error =
        reduce_max(abs(evolve(cells, viscosity, dt, steps) - cells * std::exp(-2 * viscosity * dt * steps)));
    std::printf("the Taylor-Green vortex is within %.2g of its exact decay\n", error);
    example::check(error < 1e-6f * n, "it decays at the exact rate");

    // Two shear layers with a ripple, which roll up.
    const Array<float, 2> layers = generate({n, n}, [&](Index y, Index x) {
        const auto layer = [&](float centre) { return pow(cosh(5 * (y * h - centre + 0.05f * sin(2 * x * h))), -2); };
        return 5 * (layer(0.25f * tau) - layer(0.75f * tau));
    });
    const auto colour = [](auto w) {
        const auto warm = clamp(w / 5, 0.0f, 1.0f), cold = clamp(-w / 5, 0.0f, 1.0f);
        return Var<example::Pixel>{255 - 230 * cold - 50 * warm, 255 - 170 * (warm + cold),
                                   255 - 230 * warm - 70 * cold, 255};
    };
    save_image(example::output("spectral_flow.png"),
               transform(colour, evolve(layers, 0.05f / n, dt, n * min(n, 64) / 10)));
}
