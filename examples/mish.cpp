// The activation function mish, from one source in float with Math::fast and in Half. The kernel prints a table.

#include "example.hpp"

using namespace lambent;

/// For any floating-point type, on the host or the device.
auto mish(auto x) { return x * tanh(log1p(exp(x))); }

int main(int argc, char** argv) {
    const int steps =
        example::start(argc, argv, "Evaluates mish.", {"Steps from -100 to 100", 1'000'000, 200, 1 << 24, 200});

    std::vector<float> inputs(steps + 1);
    for (int i = 0; i <= steps; ++i) inputs[i] = 200.0 * i / steps - 100;

    const Array<float> x(inputs), in_float(x.size());
    const Array<Half> in_half(x.size());
    launch(x.size(), [&](Index i) { in_float[i] = mish(x[i]); }, {.math = Math::fast});
    launch(x.size(), [&](Index i) {
        in_half[i] = mish(cast<Half>(x[i]));
        $if (i == 0) {
            print("    x      float       Half\n");
        }
        $if (abs(x[i]) <= 5 && i % (steps / 200) == 0) {
            print("{:5.1f} {:10.6f} {:10.6f}\n", x[i], in_float[i], in_half[i]);
        }
    });

    const std::vector<float> floats = in_float.to_vector();
    const std::vector<Half> halves = in_half.to_vector();
    bool float_is_close = true, half_is_close = true;
    for (int i = 0; i <= steps; ++i) {
        const double exact = mish(double{inputs[i]}), scale = max(1, abs(inputs[i]));
        float_is_close &= abs(floats[i] - exact) < 1e-5 * scale;
        half_is_close &= abs(halves[i] - exact) < 1e-2 * scale;
    }
    example::check(float_is_close, "in float, the error is under 1e-5 of max(1, |x|)");
    example::check(half_is_close, "in Half, the error is under 1e-2 of max(1, |x|)");
}
