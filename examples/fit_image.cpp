// Fits coloured Gaussian blobs to a picture, by gradient descent on an array of structs.

#include "example.hpp"

#include <lambent/geometry.hpp>
#include <lambent/gradient.hpp>
#include <lambent/io.hpp>

using namespace lambent;
using Point = Vec<float, 2>;
using Colour = Vec<float, 3>;
using Picture = Array<Colour, 2>;

/// The blobs start on a square grid, whose spacing is the unit of length.
constexpr int across = 5;

struct Blob {
    Point centre;
    Mat<float, 2, 2> squeeze; ///< It turns the blob's ellipse into the unit circle.
    Colour colour;
    float brightness;
};
LAMBENT_STRUCT(Blob, centre, squeeze, colour, brightness);

/// A picture of n by n pixels, from the colour at each point.
Picture draw(int n, const auto& colour_at) {
    Picture picture({n, n});
    launch({n, n}, [&](Index y, Index x) { picture(y, x) = colour_at(Var<Point>{x + 0.5f, y + 0.5f} * across / n); });
    return picture;
}

Picture paint(int n, const Array<Blob>& blobs) {
    return draw(n, [&](Var<Point> point) {
        Var<Colour> total;
        for (auto k : range(blobs.size())) {
            auto blob = blobs[k];
            auto offset = blob.squeeze * (point - blob.centre);
            total += blob.colour * (blob.brightness * exp(-dot(offset, offset)));
        }
        return total;
    });
}

/// A wavy ring in the colours of the rainbow.
Var<Colour> ring(Var<Point> point) {
    auto offset = point - 0.5f * across;
    auto angle = atan2(offset.y, offset.x);
    auto miss = (length(offset) - 1.5f - 0.25f * cos(5 * angle)) / 0.35f;
    return (0.55f + 0.45f * cos(angle + Colour{0, 2.1f, 4.2f})) * exp(-miss * miss);
}

int main(int argc, char** argv) {
    const int n =
        example::start(argc, argv, "Fits Gaussian blobs to a picture.", {"The picture's width", 96, 12, 1024});
    const int rounds = 200;
    const Picture wanted = draw(n, ring);

    const Array<Blob> blobs(across * across);
    launch(blobs.size(), [&](Index k) {
        blobs[k] = {Var<Point>{k % across, k / across} * 0.8f + 0.9f, Mat<float, 2, 2>{{2, 0}, {0, 2}}, Colour(0.5f),
                    0.5f};
    });

    const Array<float> loss(1);
    const auto compare = [&] { sum_into(loss, pow(paint(n, blobs).as<float>() - wanted.as<float>(), 2)); };
    example::check(static_cast<bool>(check_gradient({blobs}, loss, compare)), "the gradient agrees with differences");

    // Adam treats every number alike, so it sees the blobs as floats.
    const Array<float> numbers = blobs.as<float>(), drift(numbers.size()), power(numbers.size());
    for (int round = 1; round <= rounds; ++round) {
        example::progress("fitting", round, rounds);
        GradientTape tape({blobs}, compare);
        tape.backward(loss);
        const Array<float> slope = tape.gradient(blobs).as<float>();
        drift += 0.1f * (slope - drift);
        power += 0.01f * (slope * slope - power);
        const float rate = 0.05f * std::sqrt(1 - std::pow(0.99f, round)) / (1 - std::pow(0.9f, round));
        numbers -= rate * drift / (sqrt(power) + 1e-8f);
    }

    compare();
    const float error = std::sqrt(loss.read(0) / sum(pow(wanted.as<float>(), 2)));
    std::printf("%d blobs are within %.1f%% of the picture\n", across * across, 100 * error);
    example::check(error < 0.1f, "the blobs match the picture");
    save_image(example::output("fit_image.png"), concatenate({wanted, paint(n, blobs)}, 1));
}
