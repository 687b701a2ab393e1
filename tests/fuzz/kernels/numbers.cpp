#include "record.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace fuzz {
namespace {

Type promoted(Type type) { return type < Type::i32 ? Type::i32 : type; }

Type type_of_sum(Type first, Type second) {
    return with_type(
        first, [=]<class A>() { return with_type(second, []<class B>() { return type_of<decltype(A{} + B{})>; }); });
}

template <class To, class From>
To converted(From value) {
    if constexpr (is_real(type_of<From>) && !is_real(type_of<To>) && !std::is_same_v<To, bool>) {
        const long double exact = static_cast<double>(value);
        if (std::isnan(exact)) return 0;
        if (exact < std::numeric_limits<To>::min()) return std::numeric_limits<To>::min();
        if (exact > std::numeric_limits<To>::max()) return std::numeric_limits<To>::max();
    }
    return static_cast<To>(value);
}

template <class T>
Number compare(Operation operation, T a, T b) {
    switch (operation) {
    case Operation::equal: return Number(a == b);
    case Operation::not_equal: return Number(a != b);
    case Operation::less: return Number(a < b);
    case Operation::less_equal: return Number(a <= b);
    case Operation::greater: return Number(a > b);
    default: return Number(a >= b);
    }
}

/// In 128 bits nothing overflows but a product, so cutting the result down gives the wrapping that the language
/// defines.
template <std::integral T>
Number compute(Operation operation, T first, T second, T /*third*/) {
    const __int128_t a = first;
    const __int128_t b = second;
    const auto count = static_cast<unsigned>(second) % (8 * sizeof(T));
    switch (operation) {
    case Operation::add: return Number(T(a + b));
    case Operation::subtract: return Number(T(a - b));
    case Operation::multiply: return Number(T(__uint128_t(a) * __uint128_t(b)));
    case Operation::divide: return Number(T(b == 0 ? 0 : a / b));
    case Operation::modulo: return Number(T(b == 0 ? a : a % b));
    case Operation::bit_and: return Number(T(a & b));
    case Operation::bit_or: return Number(T(a | b));
    case Operation::bit_xor: return Number(T(a ^ b));
    case Operation::shift_left: return Number(T(a << count));
    case Operation::shift_right: return Number(T(a >> count));
    case Operation::abs: return Number(T(a < 0 ? -a : a));
    case Operation::negate: return Number(T(-a));
    case Operation::bit_not: return Number(T(~a));
    default: return compare(operation, first, second);
    }
}

/// Calls `f` with as many of the operands as the family takes.
template <Group F, class T>
Number call_with(const auto& f, T a, [[maybe_unused]] auto b, [[maybe_unused]] T c) {
    if constexpr (operand_count(F) == 1) {
        return Number(f(a));
    } else if constexpr (operand_count(F) == 2) {
        return Number(f(a, b));
    } else {
        return Number(f(a, b, c));
    }
}

#define FUZZ_STANDARD_CASE(name, family)                                                                               \
    case Operation::name: return call_with<Group::family>([](auto... x) { return std::name(x...); }, a, b, c);

template <std::floating_point T>
Number compute(Operation operation, T a, T b, T c) {
    if ((operation == Operation::copysign && std::isnan(b)) || (operation == Operation::signbit && std::isnan(a))) {
        throw Invalid("the sign of a NaN");
    }
    switch (operation) {
        FUZZ_REAL_FUNCTIONS(FUZZ_STANDARD_CASE)
    case Operation::add: return Number(a + b);
    case Operation::subtract: return Number(a - b);
    case Operation::multiply: return Number(a * b);
    case Operation::divide: return Number(a / b);
    case Operation::min: return Number((std::isnan(b) || a < b ? a : b) + T{0});
    case Operation::max: return Number((std::isnan(b) || a > b ? a : b) + T{0});
    case Operation::abs: return Number(std::abs(a));
    case Operation::negate: return Number(-a);
    case Operation::nextafter: return Number(std::nextafter(a, b));
    case Operation::rsqrt: return Number(1 / std::sqrt(a));
    case Operation::without_nan: return Number(std::isnan(a) ? T{1} : a);
    default: return compare(operation, a, b);
    }
}

template <class Unsigned>
Number on_bits(Operation operation, Unsigned a, int b) {
    const Unsigned c = 0;
    switch (operation) {
        FUZZ_BIT_FUNCTIONS(FUZZ_STANDARD_CASE)
    default: throw std::logic_error("not a function of <bit>");
    }
}

#undef FUZZ_STANDARD_CASE

/// The result in the type that it is computed in.
Number apply_wide(Operation operation, Number a, Number b, Number c) {
    const Group family = info(operation).family;
    if (family == Group::count || family == Group::rotation) {
        const Type type = is_signed(a.type) ? Type(int(a.type) + 1) : a.type;
        return with_one_of<uint8_t, uint16_t, uint32_t, uint64_t>(
            type, [&]<class T>() { return on_bits(operation, a.as<T>(), int(b.bits % 64)); });
    }
    if (family == Group::scaling) {
        return with_one_of<float, double>(a.type,
                                          [&]<class T>() { return Number(std::ldexp(a.as<T>(), b.as<int>())); });
    }
    if (operation == Operation::clamp) {
        return is_nan(a) ? a : apply(Operation::min, apply(Operation::max, a, b), c);
    }
    if (family == Group::extremum && !is_real(a.type)) {
        return (whole_value(a) < whole_value(b)) == (operation == Operation::min) ? a : b;
    }
    const bool has_common_type = operand_count(family) > 1 && family != Group::shift;
    const Type type = has_common_type ? type_of_sum(a.type, b.type) : promoted(a.type);
    return with_one_of<int32_t, uint32_t, int64_t, uint64_t, float, double>(
        is_short(type) ? Type::f32 : type,
        [&]<class T>() { return compute(operation, value_of<T>(a), value_of<T>(b), value_of<T>(c)); });
}

} // namespace

int size_of(Type type) {
    if (type == Type::record) return sizeof(Record);
    return with_type(type, []<class T>() { return int{sizeof(T)}; });
}

std::string_view name_of(Type type) {
#define FUZZ_SPELLING(name, T) #T,
    constexpr std::array names{FUZZ_TYPES(FUZZ_SPELLING) "Record"};
#undef FUZZ_SPELLING
    return names[std::size_t(type)];
}

Type result_of(Operation operation, Type first, Type second) {
    switch (info(operation).family) {
    case Group::arithmetic:
    case Group::bitwise: return type_of_sum(first, second);
    case Group::shift:
    case Group::sign:
    case Group::complement: return promoted(first);
    case Group::comparison:
    case Group::real_test: return Type::boolean;
    case Group::count: return Type::i32;
    case Group::bounds: return result_of(Operation::min, result_of(Operation::max, first, second), second);
    case Group::extremum: {
        if (first == second) return first;
        const Type common = type_of_sum(first, second);
        const bool may_be_negative = operation == Operation::min && (is_signed(first) || is_signed(second));
        return may_be_negative && !is_signed(common) ? Type(int(common) - 1) : common;
    }
    default: return first;
    }
}

Number read_number(Type type, const std::uint8_t* bytes) {
    if (type == Type::boolean) return Number(*bytes != 0);
    Number value(type, 0);
    std::memcpy(&value.bits, bytes, size_of(type));
    return value;
}

void write_number(Number value, std::uint8_t* bytes) { std::memcpy(bytes, &value.bits, size_of(value.type)); }

__int128_t whole_value(Number integer) {
    return is_signed(integer.type) ? __int128_t{value_of<std::int64_t>(integer)} : integer.bits;
}

Number convert(Number value, Type type) {
    if (value.type == type) return value;
    return with_type(value.type, [&]<class From>() {
        return with_type(type, [&]<class To>() { return Number(converted<To>(value.as<From>())); });
    });
}

bool is_nan(Number value) { return is_real(value.type) && std::isnan(value_of<double>(value)); }

Number apply(Operation operation, Number a, Number b, Number c) {
    return convert(apply_wide(operation, a, b, c), result_of(operation, a.type, b.type));
}

} // namespace fuzz
