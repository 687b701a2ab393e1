#pragma once

// The language's types and operations, chosen at run time, and their meaning on plain C++ numbers. Nothing here comes
// from the compiler, so that a mistake there is not repeated here.

#include <lambent/half.hpp>

#include <array>
#include <concepts>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string_view>

namespace fuzz {

// X(name, C++ type)
// clang-format off
#define FUZZ_TYPES(X)                                                                                                  \
    X(boolean, bool)                                                                                                   \
    X(i8, int8_t)    X(u8, uint8_t)    X(i16, int16_t)  X(u16, uint16_t)                                               \
    X(i32, int32_t)  X(u32, uint32_t)  X(i64, int64_t)  X(u64, uint64_t)                                               \
    X(half, Half)    X(bfloat16, BFloat16)  X(f32, float)  X(f64, double)

// X(name, spelling, Group)
#define FUZZ_OPERATORS(X)                                                                                              \
    X(add, +, arithmetic)    X(subtract, -, arithmetic)  X(multiply, *, arithmetic)  X(divide, /, arithmetic)          \
    X(modulo, %, bitwise)    X(bit_and, &, bitwise)      X(bit_or, |, bitwise)       X(bit_xor, ^, bitwise)            \
    X(shift_left, <<, shift) X(shift_right, >>, shift)                                                                 \
    X(equal, ==, comparison) X(not_equal, !=, comparison)  X(less, <, comparison)    X(less_equal, <=, comparison)     \
    X(greater, >, comparison)  X(greater_equal, >=, comparison)

// The functions of float and double that <cmath> has under the same name: X(name, Group).
#define FUZZ_REAL_FUNCTIONS(X)                                                                                         \
    X(sqrt, real_1)   X(floor, real_1)  X(ceil, real_1)  X(trunc, real_1)  X(round, real_1)  X(rint, real_1)           \
    X(logb, real_1)   X(copysign, real_2)  X(fmod, real_2)  X(remainder, real_2)  X(fdim, real_2)  X(fma, real_3)      \
    X(isnan, real_test)  X(isinf, real_test)  X(isfinite, real_test)  X(signbit, real_test)                            \
    X(cbrt, inexact_1)   X(exp, inexact_1)    X(exp2, inexact_1)   X(expm1, inexact_1)  X(log, inexact_1)              \
    X(log2, inexact_1)   X(log10, inexact_1)  X(log1p, inexact_1)  X(sin, inexact_1)    X(cos, inexact_1)              \
    X(tan, inexact_1)    X(asin, inexact_1)   X(acos, inexact_1)   X(atan, inexact_1)   X(sinh, inexact_1)             \
    X(cosh, inexact_1)   X(tanh, inexact_1)   X(asinh, inexact_1)  X(acosh, inexact_1)  X(atanh, inexact_1)            \
    X(erf, inexact_1)    X(erfc, inexact_1)   X(tgamma, inexact_1) X(lgamma, inexact_1)                                \
    X(hypot, inexact_2)  X(pow, inexact_2)    X(atan2, inexact_2)

// Likewise from <bit>.
#define FUZZ_BIT_FUNCTIONS(X)                                                                                          \
    X(popcount, count)  X(countl_zero, count)  X(countr_zero, count)  X(countl_one, count)  X(countr_one, count)       \
    X(bit_width, count) X(rotl, rotation)      X(rotr, rotation)

#define FUZZ_OTHER_FUNCTIONS(X)                                                                                        \
    X(min, extremum)  X(max, extremum)  X(clamp, bounds)  X(abs, sign)  X(negate, sign)  X(bit_not, complement)        \
    X(nextafter, step)  X(ldexp, scaling)  X(rsqrt, inexact_1)  X(without_nan, real_1)

#define FUZZ_FUNCTIONS(X) FUZZ_REAL_FUNCTIONS(X) FUZZ_BIT_FUNCTIONS(X) FUZZ_OTHER_FUNCTIONS(X)
// clang-format on

using lambent::BFloat16;
using lambent::Half;

#define FUZZ_NAME(name, ...) name,
/// `record` is the struct of record.hpp. No operation takes it, and no Number has it.
enum class Type : std::uint8_t { FUZZ_TYPES(FUZZ_NAME) record };

/// `min`, `max` and `clamp` of reals include an addition of zero, which hides the sign of a zero that each device may
/// choose. `without_nan` replaces a NaN with 1, for the operations that would show its sign or payload.
enum class Operation : std::uint8_t { FUZZ_OPERATORS(FUZZ_NAME) FUZZ_FUNCTIONS(FUZZ_NAME) };
#undef FUZZ_NAME

/// Operations that take and give the same types.
enum class Group : std::uint8_t {
    arithmetic,
    bitwise,
    shift,
    comparison,
    extremum,
    bounds,
    sign,
    complement,
    count,
    rotation,
    real_1,
    real_2,
    real_3,
    real_test,
    step,
    scaling,
    inexact_1,
    inexact_2,
};

struct OperationInfo {
    std::string_view spelling;
    Group family;
};

inline constexpr std::array operation_table{
#define FUZZ_OPERATOR_ROW(name, symbol, family) OperationInfo{#symbol, Group::family},
#define FUZZ_FUNCTION_ROW(name, family) OperationInfo{#name, Group::family},
    FUZZ_OPERATORS(FUZZ_OPERATOR_ROW) FUZZ_FUNCTIONS(FUZZ_FUNCTION_ROW)
#undef FUZZ_FUNCTION_ROW
#undef FUZZ_OPERATOR_ROW
};

constexpr const OperationInfo& info(Operation operation) { return operation_table[std::size_t(operation)]; }
constexpr bool is_operator(Operation operation) { return operation <= Operation::greater_equal; }
constexpr bool chooses(Group family) { return family == Group::extremum || family == Group::bounds; }
constexpr bool is_inexact(Group family) { return family >= Group::inexact_1; }

inline constexpr int type_count = int(Type::f64) + 1;
constexpr bool is_real(Type type) { return type >= Type::half && type <= Type::f64; }
constexpr bool is_short(Type type) { return type == Type::half || type == Type::bfloat16; }
constexpr bool is_signed(Type type) { return type < Type::half && int(type) % 2 == 1; }

/// Whether the family's first operand may have this type.
constexpr bool accepts(Group family, Type type) {
    switch (family) {
    case Group::arithmetic:
    case Group::comparison:
    case Group::extremum:
    case Group::bounds:
    case Group::sign: return true;
    case Group::bitwise:
    case Group::shift: return !is_real(type);
    case Group::complement:
    case Group::count:
    case Group::rotation: return !is_real(type) && type != Type::boolean;
    case Group::real_1:
    case Group::real_2:
    case Group::real_3:
    case Group::real_test: return is_real(type);
    default: return type >= Type::f32;
    }
}

constexpr int operand_count(Group family) {
    switch (family) {
    case Group::sign:
    case Group::complement:
    case Group::count:
    case Group::real_1:
    case Group::real_test:
    case Group::inexact_1: return 1;
    case Group::bounds:
    case Group::real_3: return 3;
    default: return 2;
    }
}

/// The second type that an operator may mix with the first. Every pair would take too long to build.
constexpr Type partner_of(Type type) {
    constexpr std::array partners{Type::i32, Type::u32, Type::u64, Type::u8,   Type::i32, Type::u32, Type::i64,
                                  Type::i32, Type::f32, Type::f32, Type::half, Type::f64, Type::i32};
    return partners[std::size_t(type)];
}

/// Whether an operation may take a type and then its partner.
constexpr bool mixes(Operation operation, Type type) {
    const Group family = info(operation).family;
    if (is_operator(operation)) return accepts(family, partner_of(type));
    return chooses(family) && !is_real(type) && !is_real(partner_of(type));
}

/// Whether Math::fast leaves it exact while its reals are small whole numbers, and a zero has either sign.
constexpr bool is_exact_on_whole_numbers(Operation operation) {
    using enum Operation;
    const Group family = info(operation).family;
    return operation <= multiply || family == Group::comparison || chooses(family) || family == Group::sign ||
           (operation >= floor && operation <= rint) || operation == fma || operation == fdim ||
           operation == without_nan;
}

template <Type>
struct Plain;
template <class T>
inline constexpr Type type_of = T::is_not_a_number;
#define FUZZ_TYPE_TRAITS(name, T)                                                                                      \
    template <>                                                                                                        \
    struct Plain<Type::name> : std::type_identity<T> {};                                                               \
    template <>                                                                                                        \
    inline constexpr Type type_of<T> = Type::name;
FUZZ_TYPES(FUZZ_TYPE_TRAITS)
#undef FUZZ_TYPE_TRAITS

/// Calls `f<T>()` with the C++ type that `type` stands for.
template <class F>
auto with_type(Type type, const F& f) {
    switch (type) {
#define FUZZ_CASE(name, T)                                                                                             \
    case Type::name: return f.template operator()<T>();
        FUZZ_TYPES(FUZZ_CASE)
#undef FUZZ_CASE
    case Type::record: break;
    }
    throw std::logic_error("no such type");
}

/// Likewise, where `type` is known to be one of a few.
template <class First, class... Rest, class F>
auto with_one_of(Type type, const F& f) {
    if (type == type_of<First>) return f.template operator()<First>();
    if constexpr (sizeof...(Rest) > 0) {
        return with_one_of<Rest...>(type, f);
    } else {
        throw std::logic_error("an unexpected type");
    }
}

int size_of(Type type);
std::string_view name_of(Type type);

/// The type that C++ gives to an operation on these operands. A unary one ignores the second.
Type result_of(Operation operation, Type first, Type second);

/// The program has no one right result. The generator never makes such a program, but the shrinker may.
struct Invalid : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// How a `double` changes as the program's inputs move in their directions.
struct Change {
    double slope = 0;
    /// The sum of the slope's absolute terms. It is zero only for a constant, and NaN where no one slope is right.
    double size = 0;

    bool varies() const { return size != 0; }
};

struct Number {
    Number() = default;
    Number(Type of_type, std::uint64_t with_bits) : type(of_type), bits(with_bits) {}

    template <std::convertible_to<double> T>
    explicit Number(T value) : type(type_of<T>) {
        std::memcpy(&bits, &value, sizeof(T));
    }

    /// T is its own type.
    template <class T>
    T as() const {
        T value;
        std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
        return value;
    }

    Type type = Type::i32;
    std::uint64_t bits = 0; ///< Zero-extended.
    Change change{};
};

Number read_number(Type type, const std::uint8_t* bytes);
void write_number(Number value, std::uint8_t* bytes);
Number convert(Number value, Type type);
__int128_t whole_value(Number integer);
bool is_nan(Number value);

template <class T>
T value_of(Number value) {
    return convert(value, type_of<T>).template as<T>();
}

/// Throws Invalid where the result depends on the sign or payload of a NaN.
Number apply(Operation operation, Number a, Number b = {}, Number c = {});

} // namespace fuzz
