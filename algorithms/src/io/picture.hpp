#pragma once

// Arrays as colours.

#include "algorithms/src/io/numbers.hpp"

#include <limits>

namespace lambent::io {

/// Row-major bytes, with 1 to 4 channels.
struct Picture {
    std::int64_t height = 0, width = 0, channels = 0;
    std::vector<std::uint8_t> bytes{};
};

using Colour = std::array<std::uint8_t, 3>;

/// The least and the greatest of some finite values.
struct Interval {
    double least = std::numeric_limits<double>::infinity(), greatest = -least;

    void add(double value);
    bool is_empty() const { return least > greatest; }
    /// From 0 to 1, or NaN for NaN. Where all values are equal they are at a half.
    double position_of(double value) const;
};

/// It grows lighter all the way from 0 to 1. NaN is red.
Colour map_colour(double position);

/// An array on the host, read as rows of pixels. One of a single axis is one row.
class Pixels {
public:
    /// Throws Error if the channels are not 1 to 4.
    Pixels(StoredType type, const detail::Strided& array, detail::HostCall call);

    std::int64_t height() const { return height_; }
    std::int64_t width() const { return width_; }
    /// Whether it has one number for each pixel, which is no colour but goes through the map.
    bool is_field() const { return is_field_; }

    /// Calls `action` for each number, in row-major order.
    template <class Action>
    void each(const Action& action) const {
        std::array<double, 1024> buffer{};
        for (std::int64_t done = 0; done < size(); done += std::ssize(buffer)) {
            for (const double value : read(done, buffer)) action(value);
        }
    }

    Interval interval() const;
    Picture picture() const;

private:
    std::int64_t size() const { return height_ * width_ * channels_; }
    /// Fills as much of the buffer as there are numbers from `first` on.
    std::span<double> read(std::int64_t first, std::span<double> buffer) const;

    Scalar type_;
    std::int64_t height_ = 1, width_ = 1, channels_ = 1;
    bool is_field_ = false;
    std::shared_ptr<void> numbers_;
};

} // namespace lambent::io
