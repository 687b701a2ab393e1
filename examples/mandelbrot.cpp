// The Mandelbrot set, in float and in double from one source, timed against a plain loop.

#include "example.hpp"

#include <lambent/io.hpp>

using namespace lambent;

struct Viewport {
    double left, top, pitch;
    int limit;
};
LAMBENT_STRUCT(Viewport, left, top, pitch, limit);

/// How many steps a point took to escape, and the square of how far out it then was.
struct Escape {
    int steps;
    float square;
    bool operator==(const Escape&) const = default;
};
LAMBENT_STRUCT(Escape, steps, square);

template <class T>
Var<Escape> escape(Var<Viewport> view, Index row, Index column) {
    Var<T> cx = view.left + view.pitch * column, cy = view.top - view.pitch * row;
    Var<T> x, y;
    Var<int> steps;
    $while (steps < view.limit) {
        $if (x * x + y * y > 256) {
            $break;
        }
        auto next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        ++steps;
    }
    return {steps, x * x + y * y};
}

template <class T>
Escape escape_on_host(Viewport view, int row, int column) {
    T cx = view.left + view.pitch * column, cy = view.top - view.pitch * row;
    T x = 0, y = 0;
    int steps = 0;
    while (steps < view.limit) {
        if (x * x + y * y > 256) break;
        auto next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        ++steps;
    }
    return {steps, static_cast<float>(x * x + y * y)};
}

template <class T>
Array<Escape, 2> render(const char* type, Viewport view, int rows, int columns) {
    example::progress("rendering");
    Array<Escape, 2> escapes({rows, columns});
    const auto kernel = [&](Index row, Index column) { escapes(row, column) = escape<T>(view, row, column); };
    // Math::strict fuses no products, so the kernel rounds exactly as the host does.
    const auto start = [&] { launch({rows, columns}, kernel, {.name = "mandelbrot", .math = Math::strict}); };

    // The first launch returns once the kernel is compiled and queued. The second finds it compiled.
    const auto loaded_before = stats().disk_hits;
    const double compile = example::milliseconds(start);
    escapes.device().wait();
    const double run = example::milliseconds([&] {
        start();
        escapes.device().wait();
    });

    std::vector<Escape> expected(escapes.size());
    const double plain = example::milliseconds([&] {
        for (int row = 0; row < rows; ++row) {
            example::progress("running the plain loop", row, rows);
            for (int k = 0; k < columns; ++k) expected[row * columns + k] = escape_on_host<T>(view, row, k);
        }
    });
    std::printf("%s: %s in %.1f ms, ran in %.2f ms, %.1f times as fast as a plain loop on one core (%.0f ms)\n", type,
                stats().disk_hits > loaded_before ? "loaded from the cache" : "compiled", compile, run, plain / run,
                plain);
    example::check(escapes.to_vector() == expected, "the same bits as the plain loop");
    return escapes;
}

/// Red, green and blue from 0 to 1. The fraction of a step that `square` implies smooths the bands away.
Var<Vec<float, 3>> colour_of(Var<Escape> point, int limit) {
    auto depth = log2(point.steps + 4 - log2(log2(point.square)));
    auto colour = 0.5f + 0.5f * cos(2.6f * depth + Vec<float, 3>{1.6f, 2.2f, 2.9f});
    return select(point.steps < limit, colour, 0.0f);
}

int main(int argc, char** argv) {
    const int width = example::start(argc, argv, "Draws the Mandelbrot set.", {"The picture's width", 1200, 2, 16384});
    const int height = width * 5 / 8;

    // Seahorse Valley, with 2 x 2 points to a pixel.
    const double pitch = 0.016 / (2 * width);
    const Viewport view{-0.7453 - pitch * width, 0.1127 + pitch * height, pitch, 600};
    render<float>("float", view, 2 * height, 2 * width);
    const Array<Escape, 2> escapes = render<double>("double", view, 2 * height, 2 * width);

    Array<example::Pixel, 2> image({height, width});
    launch({height, width}, [&](Index y, Index x) {
        Var<Vec<float, 3>> total;
        for (auto k : range(4)) total += colour_of(escapes(2 * y + k / 2, 2 * x + k % 2), view.limit);
        auto level = total * (255.0f / 4);
        image(y, x) = {level.x, level.y, level.z, 255};
    });
    save_image(example::output("mandelbrot.png"), image);
}
