#include "algorithms/src/io/picture.hpp"

#include "algorithms/src/value.hpp"
#include "runtime/src/base/host_call.hpp"

#include <lambent/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace lambent::io {
namespace {

std::uint8_t nearest_byte(double value) { return cast<std::uint8_t>(value + 0.5); }

} // namespace

void Interval::add(double value) {
    if (!std::isfinite(value)) return;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
}

double Interval::position_of(double value) const {
    if (!std::isfinite(value)) return std::clamp(value, 0.0, 1.0);
    if (least >= greatest) return 0.5;
    const double scale = std::isfinite(greatest - least) ? 1 : 0.5;
    return std::clamp(((scale * value) - (scale * least)) / ((scale * greatest) - (scale * least)), 0.0, 1.0);
}

Colour map_colour(double position) {
    if (std::isnan(position)) return {255, 0, 0};
    constexpr std::array<Colour, 6> stops{
        {{40, 10, 80}, {55, 65, 145}, {35, 120, 155}, {35, 170, 135}, {130, 210, 80}, {250, 235, 60}}};
    const double along = position * (stops.size() - 1);
    const std::size_t stop = std::min(static_cast<std::size_t>(along), stops.size() - 2);
    Colour colour{};
    for (std::size_t channel = 0; channel < colour.size(); ++channel) {
        const double from = stops[stop][channel], to = stops[stop + 1][channel];
        colour[channel] = nearest_byte(from + ((to - from) * (along - static_cast<double>(stop))));
    }
    return colour;
}

Pixels::Pixels(StoredType type, const detail::Strided& array, detail::HostCall call) : type_(type.part) {
    detail::require_can_wait(call);
    const detail::Layout& layout = array.layout;
    height_ = layout.rank == 1 ? 1 : layout.shape[0];
    width_ = layout.shape[layout.rank == 1 ? 0 : 1];
    channels_ = layout.rank == 3 ? layout.shape[2] : std::max(type.components, 1);
    if (channels_ < 1 || channels_ > 4) {
        throw Error(fmt::format("{} needs 1 to 4 channels, but got {} in the shape {}; for one plane of a volume take "
                                "a row(), and for channels that come first permuted(1, 2, 0)",
                                describe(call), channels_, describe_shape(layout)));
    }
    is_field_ = layout.rank < 3 && type.components == 0 && type_ != detail::scalar_of<std::uint8_t>();
    numbers_ = detail::map_array(array, Access::read, true, call.location);
}

std::span<double> Pixels::read(std::int64_t first, std::span<double> buffer) const {
    const std::span<double> values = buffer.first(std::min(size() - first, std::ssize(buffer)));
    widen(type_, static_cast<const std::byte*>(numbers_.get()) + (first * algorithms::bytes_of(type_)), values);
    return values;
}

Interval Pixels::interval() const {
    Interval values;
    each([&](double value) { values.add(value); });
    return values;
}

Picture Pixels::picture() const {
    Picture result{height_, width_, is_field_ ? 3 : channels_};
    result.bytes.resize(height_ * width_ * result.channels);
    auto next = result.bytes.begin();
    if (is_field_) {
        const Interval values = interval();
        each([&](double value) { next = std::ranges::copy(map_colour(values.position_of(value)), next).out; });
    } else {
        const double scale = kind_of(type_) == 'f' || kind_of(type_) == 'b' ? 255 : 1;
        each([&](double value) { *next++ = nearest_byte(scale * value); });
    }
    return result;
}

} // namespace lambent::io
