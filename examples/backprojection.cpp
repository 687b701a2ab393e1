// CT reconstruction by filtered backprojection. A sinogram has a row for each angle and a column for each detector.

#include "example.hpp"

#include <lambent/geometry.hpp>
#include <lambent/io.hpp>

#include <numbers>

using namespace lambent;

constexpr float pi = std::numbers::pi_v<float>;

/// What is scanned: discs that add their densities, in a field of radius 1.
struct Disc {
    float x, y, radius, density;
};
constexpr Disc phantom[] = {
    {0, 0, 0.92f, 1},           {0, -0.02f, 0.84f, -0.7f}, {-0.33f, -0.2f, 0.24f, -0.2f}, {0.35f, -0.25f, 0.17f, 0.3f},
    {-0.3f, 0.45f, 0.1f, 0.5f}, {0, 0.52f, 0.06f, 0.5f},   {0.2f, 0.48f, 0.035f, 0.5f},   {0.33f, 0.41f, 0.02f, 0.5f}};

/// The density along each ray, with lengths in pixels.
Array<float, 2> scan(int angles, int n) {
    Array<float, 2> sinogram({angles, n});
    launch({angles, n}, [&](Index angle, Index detector) {
        auto theta = angle * (pi / angles), place = (2 * detector + 1.0f) / n - 1;
        for (const Disc& disc : phantom) {
            auto miss = place - disc.x * cos(theta) - disc.y * sin(theta);
            sinogram(angle, detector) += n * disc.density * sqrt(max(disc.radius * disc.radius - miss * miss, 0));
        }
    });
    return sinogram;
}

/// Convolves each row with the Shepp-Logan ramp filter, which undoes the blur of backprojection.
Array<float, 2> sharpen(Array<const float, 2> sinogram) {
    Array<float, 2> result(sinogram.shape());
    launch(sinogram.shape(), [&](Index angle, Index detector) {
        Var<float> total;
        for (auto other : range(sinogram.shape(1))) {
            Var<float> gap = other - detector;
            total += sinogram(angle, other) / (1 - 4 * gap * gap);
        }
        result(angle, detector) = total * (2 / (pi * pi));
    });
    return result;
}

Array<float, 2> backproject(Array<const float, 2> sinogram) {
    const int angles = sinogram.shape(0), n = sinogram.shape(1);
    const float centre = (n - 1) / 2.0f;
    Array<Vec<float, 2>> directions(angles);
    launch(angles, [&](Index angle) { directions[angle] = {cos(angle * (pi / angles)), sin(angle * (pi / angles))}; });

    Array<float, 2> image({n, n});
    launch({n, n}, [&](Index row, Index column) {
        const Var<Vec<float, 2>> point{column - centre, row - centre};
        $if (dot(point, point) > centre * centre) {
            $exit;
        }
        Var<float> total;
        for (auto angle : range(angles)) {
            total += sample(sinogram.row(angle), centre + dot(point, directions[angle]));
        }
        image(row, column) = total * (pi / angles);
    });
    return image;
}

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Reconstructs a CT scan.", {"The picture's width", 512, 24, 8192});

    Array<float, 2> ones({n, n});
    ones.fill(1);
    const std::vector<float> flat = backproject(ones).to_vector();
    bool right = true;
    for (int i = 0; i < n * n; ++i) {
        const int twice_x = 2 * (i % n) - (n - 1), twice_y = 2 * (i / n) - (n - 1);
        const int beyond = twice_x * twice_x + twice_y * twice_y - (n - 1) * (n - 1);
        const bool on_the_rim = std::abs(beyond) < n; // There rounding decides.
        right &= on_the_rim || std::abs(flat[i] - (beyond < 0 ? pi : 0)) < 1e-4f;
    }
    example::check(right, "a constant sinogram gives pi inside the circle, and 0 outside");

    const Array<float, 2> density = backproject(sharpen(scan(n, n)));
    example::check(std::abs(density.read(n / 2, n / 2) - 0.3f) < 0.03f, "the centre has the phantom's density, 0.3");

    Array<example::Pixel, 2> image({n, n});
    launch({n, n}, [&](Index y, Index x) {
        auto grey = 255 * density(y, x);
        image(y, x) = {grey, grey, grey, 255};
    });
    save_image(example::output("backprojection.png"), image);
}
