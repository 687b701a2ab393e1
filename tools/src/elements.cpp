#include "tools/src/elements.hpp"

#include "jit/src/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace lambent::tools {
namespace {

using detail::Format;
using detail::Scalar;
using jit::Type;
using Level = Leeway::Level;

void gather(const detail::Layout& layout, std::span<const std::int64_t> shape, std::size_t axis, const char* at,
            std::string& bytes) {
    const std::int64_t step = shape[axis] > 1 ? layout.strides[axis] * layout.element_bytes : 0;
    const bool is_last = axis + 1 == shape.size();
    if (is_last && step == layout.element_bytes) {
        bytes.append(at, shape[axis] * step);
        return;
    }
    for (std::int64_t index = 0; index < shape[axis]; ++index) {
        if (is_last)
            bytes.append(at + (index * step), layout.element_bytes);
        else
            gather(layout, shape, axis + 1, at + (index * step), bytes);
    }
}

std::string_view name_of(Scalar type) {
    if (type.format == Format::plain) return jit::name_of(type.type);
    return type.format == Format::half ? "f16" : "bf16";
}

struct Number {
    Number(Scalar of_type, const char* at) : type(of_type) { std::memcpy(&bits, at, jit::size_of(type.type)); }

    bool is_real() const { return type.format != Format::plain || jit::is_real(type.type); }
    double real() const {
        if (type.format != Format::plain) return detail::widen_float(type.format, static_cast<std::uint16_t>(bits));
        return type.type == Type::f64 ? std::bit_cast<double>(bits)
                                      : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    }
    std::string text() const {
        return type.format != Format::plain ? fmt::format("{}", static_cast<float>(real()))
                                            : jit::print(type.type, bits);
    }

    Scalar type;
    std::uint64_t bits = 0;
};

/// The array's fields, and each byte that none of them covers.
std::vector<capture::Field> parts_of(const capture::View& array) {
    std::vector<capture::Field> parts;
    auto field = array.fields.begin();
    for (std::int64_t at = 0; at < array.layout.element_bytes; at += jit::size_of(parts.back().type.type))
        parts.push_back(field != array.fields.end() && field->offset == at ? *field++ : capture::Field{at, {Type::u8}});
    return parts;
}

double usual_tolerance(Scalar type, Level leeway) {
    if (type.format != Format::plain) return 1e-2;
    return type.type == Type::f32 || leeway == Level::float_rounding ? 1e-4 : 1e-10;
}

double largest_of(const capture::Field& part, std::string_view bytes, std::size_t element_bytes) {
    double largest = 0;
    for (std::size_t at = part.offset; at < bytes.size(); at += element_bytes) {
        const Number number(part.type, &bytes[at]);
        if (!number.is_real()) break;
        if (std::isfinite(number.real())) largest = std::max(largest, std::abs(number.real()));
    }
    return largest;
}

std::vector<std::int64_t> index_of(std::int64_t element, std::vector<std::int64_t> shape) {
    for (std::size_t axis = shape.size(); axis-- > 0;) element /= std::exchange(shape[axis], element % shape[axis]);
    return shape;
}

} // namespace

Elements::Elements(const capture::View& array, const char* first) {
    const detail::Layout& layout = array.layout;
    for (int axis = 0; axis < layout.rank; ++axis)
        shape.push_back(layout.strides[axis] == 0 ? std::min<std::int64_t>(layout.shape[axis], 1) : layout.shape[axis]);
    if (std::ranges::count(shape, 0) == 0) gather(layout, shape, 0, first, bytes);
}

std::optional<Scalar> number_type(const capture::View& array) {
    if (array.fields.empty()) return std::nullopt;
    const Scalar type = array.fields.front().type;
    const std::int64_t count = std::ranges::count(array.fields, type, &capture::Field::type);
    return count * jit::size_of(type.type) == array.layout.element_bytes ? std::optional(type) : std::nullopt;
}

std::string describe(const capture::View& array) {
    std::string element = fmt::format("{}B", array.layout.element_bytes);
    if (const std::optional<Scalar> type = number_type(array))
        element = array.fields.size() == 1 ? std::string(name_of(*type))
                                           : fmt::format("{} x {}", array.fields.size(), name_of(*type));
    return fmt::format("{}[{}]", element, fmt::join(std::span(array.layout.shape).first(array.layout.rank), ", "));
}

Difference compare(const capture::View& array, const Elements& first, const Elements& second, Level leeway,
                   std::optional<double> tolerance) {
    Difference found;
    if (first.bytes == second.bytes) return found;
    const std::size_t size = array.layout.element_bytes;
    const std::vector<capture::Field> parts = parts_of(array);
    std::vector<double> scales;
    scales.reserve(parts.size());
    for (const capture::Field& part : parts)
        scales.push_back(std::max(largest_of(part, first.bytes, size), largest_of(part, second.bytes, size)));

    for (std::size_t start = 0; start < first.bytes.size(); start += size) {
        if (std::memcmp(&first.bytes[start], &second.bytes[start], size) == 0) continue;
        bool differs = false, is_wrong = false;
        for (std::size_t number = 0; number < parts.size(); ++number) {
            const auto [offset, type] = parts[number];
            const Number a(type, &first.bytes[start + offset]), b(type, &second.bytes[start + offset]);
            if (a.bits == b.bits || (a.is_real() && std::isnan(a.real()) && std::isnan(b.real()))) continue;
            bool is_allowed = leeway == Level::anything;
            if (a.is_real()) {
                const double share = a.real() == b.real() ? 0 : std::abs(a.real() - b.real()) / scales[number];
                if (std::isfinite(share)) found.largest = std::max(found.largest, share);
                is_allowed |= leeway == Level::sign_of_zero && a.real() == b.real();
                is_allowed |=
                    leeway > Level::sign_of_zero && share <= tolerance.value_or(usual_tolerance(type, leeway));
            } else {
                is_allowed |= leeway > Level::sign_of_zero; // It holds the bits of a real.
            }
            if (found.index.empty() || (!is_allowed && !is_wrong && found.wrong == 0)) {
                found.index = index_of(static_cast<std::int64_t>(start / size), first.shape);
                found.byte = offset;
                found.first = a.text();
                found.second = b.text();
            }
            differs = true;
            is_wrong |= !is_allowed;
        }
        found.differing += differs ? 1 : 0;
        found.wrong += is_wrong ? 1 : 0;
    }
    return found;
}

} // namespace lambent::tools
