// An image that fades with the distance from a point, from a grid of 16 x 16 blocks that overhangs it.

#include "example.hpp"

#include <lambent/io.hpp>

using namespace lambent;
using example::Pixel;

/// One function for the host and the device.
auto brightness(auto dx, auto dy) { return cast<std::uint8_t>(255 - sqrt(cast<float>(dx * dx + dy * dy))); }

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Draws the distance to a point.", {"The picture's width", 500, 1, 16384});
    const Vec<int, 2> light{n * 2 / 5, n / 3};

    Array<Pixel, 2> image({n, n});
    const int blocks = (n + 15) / 16;
    launch(Grid{.blocks = {blocks, blocks}, .threads = {16, 16}}, [&] {
        auto x = global_idx().x, y = global_idx().y;
        $if (x >= n || y >= n) {
            $exit;
        }
        auto grey = brightness(x - light.x, y - light.y); // The cast saturates, so far pixels are black.
        image(y, x) = {grey, grey, grey, 255};
    });

    std::vector<Pixel> expected;
    for (int y = 0; y < n; ++y) {
        for (int x = 0; x < n; ++x) {
            const std::uint8_t grey = brightness(x - light.x, y - light.y);
            expected.push_back({grey, grey, grey, 255});
        }
    }
    example::check(image.to_vector() == expected, "every pixel is the host's");
    save_image(example::output("distance_image.png"), image);
}
