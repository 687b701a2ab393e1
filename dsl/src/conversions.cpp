#include "dsl/src/probe.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace lambent::dsl {
namespace {

using detail::Format;

/// It holds every value of every Scalar exactly.
using Exact = long double;

bool is_whole(Scalar type) { return type.format == Format::plain && !jit::is_real(type.type); }

Exact highest_of(Scalar type) {
    if (type.format == Format::half) return std::numeric_limits<Half>::max();
    if (type.format == Format::bfloat16) return std::numeric_limits<BFloat16>::max();
    if (type.type == Type::f32) return std::numeric_limits<float>::max();
    if (type.type == Type::f64) return std::numeric_limits<double>::max();
    return jit::truncate(type.type, ~std::uint64_t{0}) >> (jit::is_signed(type.type) ? 1 : 0);
}

Exact lowest_of(Scalar type) {
    if (!is_whole(type)) return -highest_of(type);
    return jit::is_signed(type.type) ? -highest_of(type) - 1 : 0;
}

Exact value_of(Scalar type, std::uint64_t bits) {
    if (type.format != Format::plain) return detail::widen_float(type.format, static_cast<std::uint16_t>(bits));
    if (type.type == Type::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (type.type == Type::f64) return std::bit_cast<double>(bits);
    return jit::is_signed(type.type) ? static_cast<Exact>(jit::integer_value(type.type, bits)) : bits;
}

bool fits(Exact value, Scalar type) {
    const auto rounded = static_cast<double>(value);
    if (is_whole(type)) return value >= lowest_of(type) && value <= highest_of(type) && rounded == std::trunc(rounded);
    if (!std::isfinite(rounded)) return true;
    if (type.format == Format::plain) return type.type == Type::f64 || std::isfinite(static_cast<float>(rounded));
    return std::isfinite(detail::widen_float(type.format, detail::narrow_float(type.format, rounded)));
}

std::string name_of(Scalar type) {
    if (type.format != Format::plain) return type.format == Format::half ? "Half" : "BFloat16";
    if (jit::is_real(type.type)) return type.type == Type::f32 ? "float" : "double";
    if (type == bool_scalar) return "bool";
    return fmt::format("{}int{}_t", jit::is_signed(type.type) ? "" : "u", 8 * jit::size_of(type.type));
}

} // namespace

void note_conversion(Tape& tape, StepId argument, Scalar to) {
    const Scalar from = tape.steps[argument].type;
    const bool holds_all =
        (is_whole(from) || !is_whole(to)) && lowest_of(from) >= lowest_of(to) && highest_of(from) <= highest_of(to);
    if (!holds_all) tape.conversions.push_back({argument, to});
}

void check_conversions(const Tape& tape, std::span<const std::uint64_t> numbers, std::span<const std::int64_t> extent,
                       const std::string& who) {
    for (const auto& [argument, to] : tape.conversions) {
        const Step& step = tape.steps[argument];
        const bool is_index = step.kind != Kind::number;
        const Exact value = value_of(step.type, is_index ? extent[step.immediate] - 1 : numbers[step.immediate]);
        if (fits(value, to)) continue;
        const std::string shown = is_whole(step.type) ? fmt::format("{:.0f}", value) : fmt::format("{:g}", value);
        throw LaunchError(fmt::format("{} got the {} {} for a parameter of type Var<{}>, which cannot hold it; {}", who,
                                      is_index ? "index" : "argument", shown, name_of(to),
                                      is_index ? "make that parameter an Index"
                                               : "change that parameter's type, or convert the argument with cast<T>"));
    }
}

} // namespace lambent::dsl
