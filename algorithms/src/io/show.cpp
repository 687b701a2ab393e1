// show: plots and pictures made of characters.

#include "algorithms/src/io/picture.hpp"
#include "runtime/src/base/host_call.hpp"
#include "support/src/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <sys/ioctl.h>
#include <unistd.h>

namespace lambent::io {
namespace {

using std::int64_t;

/// The characters that a drawing may fill. Each is about twice as high as it is wide.
struct Screen {
    int64_t columns = 72, rows = 20;
    bool is_plain = true;

    Screen() {
        winsize size{};
        if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return;
        is_plain = !support::setting("NO_COLOR").empty() || support::setting("TERM") == "dumb";
        if (size.ws_col == 0 || size.ws_row == 0) return;
        columns = std::clamp(size.ws_col - 1, 16, 120);
        rows = std::clamp(size.ws_row - 4, 4, 24);
    }
};

std::string label(double value) { return fmt::format("{:.5g}", value); }

/// Dots, which a plain character shows one of, and a Braille one two across and four down.
class Plot {
public:
    Plot(int64_t columns, int64_t rows, bool is_plain)
        : columns_(columns), rows_(rows), across_(is_plain ? 1 : 2), down_(is_plain ? 1 : 4), cells_(columns * rows) {}

    /// Joins two points, whose coordinates go from 0 to 1, rightwards and upwards.
    void join(double from_x, double from_y, double to_x, double to_y) {
        const auto width = static_cast<double>((columns_ * across_) - 1),
                   height = static_cast<double>((rows_ * down_) - 1);
        const double length = std::max(std::abs(to_x - from_x) * width, std::abs(to_y - from_y) * height);
        const int steps = static_cast<int>(length) + 1;
        for (int step = 1; step <= steps; ++step) {
            const double along = static_cast<double>(step) / steps;
            mark(std::lround(std::lerp(from_x, to_x, along) * width),
                 std::lround((1 - std::lerp(from_y, to_y, along)) * height));
        }
    }

    std::string row(int64_t index) const {
        std::string text;
        for (const unsigned dots : std::span(cells_).subspan(index * columns_, columns_)) {
            if (dots == 0 || across_ == 1)
                text += dots == 0 ? ' ' : '*';
            else // U+2800 and its dots, in UTF-8.
                text += {'\xe2', static_cast<char>(0xa0 | (dots >> 6)), static_cast<char>(0x80 | (dots & 0x3f))};
        }
        return text.erase(text.find_last_not_of(' ') + 1);
    }

private:
    void mark(int64_t x, int64_t y) {
        constexpr std::uint8_t braille[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
        cells_[((y / down_) * columns_) + (x / across_)] |= braille[y % down_][x % across_];
    }

    int64_t columns_, rows_, across_, down_;
    std::vector<std::uint8_t> cells_;
};

std::string note_on_nonfinite(const Pixels& pixels) {
    int64_t count = 0;
    pixels.each([&](double value) { count += int64_t{!std::isfinite(value)}; });
    return count == 0 ? "" : fmt::format("; {} not finite", count);
}

std::string draw_line(const Pixels& line, const Screen& screen) {
    const Interval values = line.interval();
    if (values.is_empty()) return "";
    const std::string top = label(values.greatest), bottom = label(values.least);
    const int64_t margin = std::max(std::ssize(top), std::ssize(bottom));
    const int64_t columns = std::max<int64_t>(screen.columns - margin - 2, 2);
    const int64_t rows = values.least == values.greatest ? 1 : std::min<int64_t>(screen.rows - 1, 10);
    Plot plot(columns, rows, screen.is_plain);
    const auto last = static_cast<double>(std::max<int64_t>(line.width() - 1, 1));
    double index = 0, before = std::nan("");
    line.each([&](double value) {
        const double x = index / last, y = std::isfinite(value) ? values.position_of(value) : std::nan("");
        if (!std::isnan(y)) std::isnan(before) ? plot.join(x, y, x, y) : plot.join((index - 1) / last, before, x, y);
        before = y;
        ++index;
    });
    std::string text;
    for (int64_t row = 0; row < rows; ++row) {
        const std::string mark = row == 0 ? top : row == rows - 1 ? bottom : "";
        text += fmt::format("{:>{}} {}{}\n", mark, margin, screen.is_plain ? "|" : "│", plot.row(row));
    }
    return text + fmt::format("{:{}}  0{:>{}}\n", "", margin, line.width() > 1 ? fmt::to_string(line.width() - 1) : "",
                              line.width() > 1 ? columns - 1 : 0);
}

/// The mean colour of one part of a picture that is cut into `rows` by `columns`, as it looks on black.
Colour mean_colour(const Picture& picture, int64_t row, int64_t rows, int64_t column, int64_t columns) {
    const int64_t top = row * picture.height / rows, left = column * picture.width / columns;
    const int64_t bottom = std::max((row + 1) * picture.height / rows, top + 1);
    const int64_t right = std::max((column + 1) * picture.width / columns, left + 1);
    std::array<int64_t, 3> sums{};
    for (int64_t y = top; y < bottom; ++y) {
        for (int64_t x = left; x < right; ++x) {
            const std::uint8_t* const pixel = &picture.bytes[((y * picture.width) + x) * picture.channels];
            const int64_t alpha = picture.channels % 2 == 0 ? pixel[picture.channels - 1] : 255;
            for (int channel = 0; channel < 3; ++channel)
                sums[channel] += alpha * pixel[picture.channels < 3 ? 0 : channel];
        }
    }
    const int64_t weight = 255 * (bottom - top) * (right - left);
    Colour mean{};
    for (int channel = 0; channel < 3; ++channel) mean[channel] = static_cast<std::uint8_t>(sums[channel] / weight);
    return mean;
}

constexpr std::string_view shades = " .:-=+*#%@";

double lightness(Colour colour) { return (0.3 * colour[0]) + (0.59 * colour[1]) + (0.11 * colour[2]); }

/// One character with two colours, one above the other.
std::string two_colours(Colour upper, Colour lower) {
    return fmt::format("\33[38;2;{};48;2;{}m▀", fmt::join(upper, ";"), fmt::join(lower, ";"));
}

std::string draw_picture(const Pixels& pixels, const Screen& screen) {
    const Picture picture = pixels.picture();
    const auto height = static_cast<double>(picture.height), width = static_cast<double>(picture.width);
    double scale = std::min(static_cast<double>(screen.columns) / width, 2 * static_cast<double>(screen.rows) / height);
    if (scale > 1) scale = std::min(std::floor(scale), 4.0); // So that all pixels have one size.
    const int64_t columns = std::max(std::lround(width * scale), 1L);
    const int64_t rows = std::max(std::lround(height * scale / 2), 1L);
    const Interval light =
        pixels.is_field() ? Interval{lightness(map_colour(0)), lightness(map_colour(1))} : Interval{0, 255};
    std::string text;
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = 0; column < columns; ++column) {
            if (screen.is_plain) {
                const double position = light.position_of(lightness(mean_colour(picture, row, rows, column, columns)));
                text += shades[std::lround(position * (shades.size() - 1))];
            } else {
                text += two_colours(mean_colour(picture, 2 * row, 2 * rows, column, columns),
                                    mean_colour(picture, (2 * row) + 1, 2 * rows, column, columns));
            }
        }
        text += screen.is_plain ? "\n" : "\33[0m\n";
    }
    return text;
}

std::string legend(const Interval& values, const Screen& screen) {
    if (values.is_empty()) return "";
    if (values.least == values.greatest) return ", all " + label(values.least);
    std::string bar = "[" + std::string(shades) + "]";
    if (!screen.is_plain) {
        bar.clear();
        for (int step = 0; step <= 15; ++step) bar += two_colours(map_colour(step / 15.0), map_colour(step / 15.0));
        bar += "\33[0m";
    }
    return fmt::format(", from {} {} to {}", label(values.least), bar, label(values.greatest));
}

} // namespace
} // namespace lambent::io

namespace lambent::detail {

void show_array(StoredType type, const Strided& array, HostCall call) {
    using namespace io;
    const Pixels pixels(type, array, call);
    const Screen screen;
    const bool is_line = array.layout.rank == 1;
    std::string drawing;
    if (element_count(array.layout) != 0) drawing = is_line ? draw_line(pixels, screen) : draw_picture(pixels, screen);
    const std::string key = !is_line && pixels.is_field() ? legend(pixels.interval(), screen) : "";
    const std::string note = note_on_nonfinite(pixels);
    // A plot's axes say all that there is to say.
    if (!is_line || drawing.empty() || !note.empty())
        drawing += "shape " + describe_shape(array.layout) + key + note + '\n';
    std::cout << drawing << std::flush;
}

} // namespace lambent::detail
