#include "algorithms/src/io/numbers.hpp"

#include "algorithms/src/value.hpp"

#include <fmt/core.h>

#include <cstring>

namespace lambent::io {
namespace {

using algorithms::bytes_of;
using detail::Format;
using detail::Type;

/// Calls `action` with a zero of that type. A bool is its byte.
template <class Action>
void with_type(Scalar type, const Action& action) {
    if (type == detail::scalar_of<Half>()) return action(Half{});
    if (type == detail::scalar_of<BFloat16>()) return action(BFloat16{});
    switch (type.type) {
    case Type::i8: return action(std::int8_t{});
    case Type::i16: return action(std::int16_t{});
    case Type::u16: return action(std::uint16_t{});
    case Type::i32: return action(std::int32_t{});
    case Type::u32: return action(std::uint32_t{});
    case Type::i64: return action(std::int64_t{});
    case Type::u64: return action(std::uint64_t{});
    case Type::f32: return action(float{});
    case Type::f64: return action(double{});
    default: return action(std::uint8_t{});
    }
}

void narrow(std::span<const double> values, Scalar type, std::byte* numbers, std::int64_t step) {
    with_type(type, [&]<class T>(T /*unused*/) {
        for (const double value : values) {
            const auto number = static_cast<T>(value);
            std::memcpy(numbers, &number, sizeof number);
            numbers += step * sizeof number;
        }
    });
}

} // namespace

char kind_of(Scalar type) {
    if (type.format != Format::plain || type.type == Type::f32 || type.type == Type::f64) return 'f';
    if (type.type == Type::boolean) return 'b';
    return type.type == Type::i8 || type.type == Type::i16 || type.type == Type::i32 || type.type == Type::i64 ? 'i'
                                                                                                               : 'u';
}

int number_bytes(StoredType type) { return bytes_of(type.part) * (type.is_complex ? 2 : 1); }

bool casts_safely(StoredType from, StoredType to) {
    if (from.is_complex && !to.is_complex) return false;
    const char source = kind_of(from.part), target = kind_of(to.part);
    if (from.part == to.part || source == 'b' || to.part.type == Type::f64) return true;
    return bytes_of(to.part) > bytes_of(from.part) &&
           (target == 'f' || target == source || (target == 'i' && source == 'u'));
}

std::string name_of(StoredType type) {
    const char kind = kind_of(type.part);
    std::string name = fmt::format("std::{}int{}_t", kind == 'u' ? "u" : "", 8 * bytes_of(type.part));
    if (kind == 'b') name = "bool";
    if (kind == 'f') name = type.part.type == Type::f32 ? "float" : "double";
    if (type.part.format != Format::plain) name = type.part == detail::scalar_of<Half>() ? "Half" : "BFloat16";
    if (type.components != 0) return fmt::format("Vec<{}, {}>", name, type.components);
    return type.is_complex ? "std::complex<" + name + ">" : name;
}

void widen(Scalar type, const std::byte* numbers, std::span<double> values) {
    with_type(type, [&]<class T>(T number) {
        for (double& value : values) {
            std::memcpy(static_cast<void*>(&number), numbers, sizeof number);
            value = static_cast<double>(number);
            numbers += sizeof number;
        }
    });
}

// By way of double, which holds every number that has a safe cast to anything else.
void convert(StoredType from, const std::byte* source, StoredType to, std::byte* target, std::int64_t count) {
    const std::int64_t step = to.is_complex && !from.is_complex ? 2 : 1;
    if (step == 2) std::memset(target, 0, count * number_bytes(to));
    const std::int64_t parts = from.is_complex ? 2 * count : count;
    std::array<double, 1024> buffer{};
    for (std::int64_t done = 0; done < parts; done += std::ssize(buffer)) {
        const std::span<double> values = std::span(buffer).first(std::min(parts - done, std::ssize(buffer)));
        widen(from.part, source + (done * bytes_of(from.part)), values);
        narrow(values, to.part, target + (done * step * bytes_of(to.part)), step);
    }
}

} // namespace lambent::io
