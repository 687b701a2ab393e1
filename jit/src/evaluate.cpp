#include "jit/src/evaluate.hpp"

#include <bit>
#include <cmath>
#include <concepts>
#include <type_traits>

namespace lambent::jit {
namespace {

#ifdef __aarch64__
using Float16 = __fp16; // g++ 12 has no other name for it there.
#else
using Float16 = _Float16;
#endif

using Bits = std::uint64_t;

template <class T>
using Unsigned = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t, std::conditional_t<sizeof(T) == 4, std::uint32_t, Bits>>>;

template <class T>
T from_bits(Bits bits) {
    return std::bit_cast<T>(static_cast<Unsigned<T>>(bits));
}

template <class T>
Bits to_bits(T value) {
    return std::bit_cast<Unsigned<T>>(value);
}

/// The Evaluator for a function of one to three `T`s that captures nothing.
template <class T, class Function>
Evaluator on(Function /*function*/) {
    return [](Bits a, [[maybe_unused]] Bits b, [[maybe_unused]] Bits c) {
        if constexpr (std::invocable<Function, T>) {
            return to_bits(Function{}(from_bits<T>(a)));
        } else if constexpr (std::invocable<Function, T, T>) {
            return to_bits(Function{}(from_bits<T>(a), from_bits<T>(b)));
        } else {
            return to_bits(Function{}(from_bits<T>(a), from_bits<T>(b), from_bits<T>(c)));
        }
    };
}

/// Calls `choose` with a zero of the C++ type that `type` stands for.
template <class Choose>
Evaluator for_type(Type type, Choose choose) {
    switch (type) {
    case Type::none: break;
    case Type::boolean: return choose(false);
    case Type::i8: return choose(std::int8_t{});
    case Type::u8: return choose(std::uint8_t{});
    case Type::i16: return choose(std::int16_t{});
    case Type::u16: return choose(std::uint16_t{});
    case Type::i32: return choose(std::int32_t{});
    case Type::u32: return choose(std::uint32_t{});
    case Type::i64: return choose(std::int64_t{});
    case Type::u64: return choose(std::uint64_t{});
    case Type::f32: return choose(0.0f);
    case Type::f64: return choose(0.0);
    }
    return nullptr;
}

template <class To, class From>
To convert(From value) {
    if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
        using Limits = std::numeric_limits<To>;
        if (std::isnan(value)) return 0;
        if (value <= static_cast<From>(Limits::min())) return Limits::min();
        // Where the maximum is not exact it rounds up, to the first value that is out of range.
        if (value >= static_cast<From>(Limits::max())) return Limits::max();
    }
    return static_cast<To>(value);
}

Evaluator conversion(Type result, Type operand) {
    return for_type(operand, [result]<class From>(From) {
        return for_type(result, []<class To>(To) { return on<From>([](From a) { return convert<To>(a); }); });
    });
}

std::uint16_t to_bfloat16(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if (std::isnan(value)) return static_cast<std::uint16_t>((bits >> 16) | 0x40);
    return static_cast<std::uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

template <class T>
Evaluator comparison(Op op) {
    switch (op) {
    case Op::equal: return on<T>([](T a, T b) { return a == b; });
    case Op::not_equal: return on<T>([](T a, T b) { return a != b; });
    case Op::less: return on<T>([](T a, T b) { return a < b; });
    case Op::less_equal: return on<T>([](T a, T b) { return a <= b; });
    default: return nullptr;
    }
}

Evaluator logic(Op op) {
    switch (op) {
    case Op::bit_and: return on<bool>([](bool a, bool b) { return a && b; });
    case Op::bit_or: return on<bool>([](bool a, bool b) { return a || b; });
    case Op::bit_xor: return on<bool>([](bool a, bool b) { return a != b; });
    case Op::bit_not: return on<bool>([](bool a) { return !a; });
    default: return nullptr;
    }
}

template <std::integral T>
Evaluator arithmetic(Op op) {
    using U = Unsigned<T>;
    static constexpr U count_mask = (8 * sizeof(T)) - 1;
    static constexpr bool has_sign = std::is_signed_v<T>;
    switch (op) {
    case Op::add: return on<U>([](U a, U b) { return a + b; });
    case Op::subtract: return on<U>([](U a, U b) { return a - b; });
    case Op::multiply: return on<U>([](U a, U b) { return a * b; });
    case Op::divide:
        return on<T>([](T a, T b) -> U {
            if (b == 0) return 0;
            return has_sign && b == static_cast<T>(-1) ? -static_cast<U>(a) : static_cast<U>(a / b);
        });
    case Op::modulo:
        return on<T>([](T a, T b) -> T {
            if (b == 0) return a;
            return has_sign && b == static_cast<T>(-1) ? 0 : a % b;
        });
    case Op::negate: return on<U>([](U a) { return -a; });
    case Op::abs: return on<U>([](U a) { return has_sign && (a >> count_mask) != 0 ? -a : a; });
    case Op::min: return on<T>([](T a, T b) { return b < a ? b : a; });
    case Op::max: return on<T>([](T a, T b) { return a < b ? b : a; });
    case Op::bit_and: return on<U>([](U a, U b) { return a & b; });
    case Op::bit_or: return on<U>([](U a, U b) { return a | b; });
    case Op::bit_xor: return on<U>([](U a, U b) { return a ^ b; });
    case Op::bit_not: return on<U>([](U a) { return ~a; });
    case Op::shift_left: return on<U>([](U a, U b) { return a << (b & count_mask); });
    case Op::shift_right: return on<T>([](T a, T b) { return a >> (static_cast<U>(b) & count_mask); });
    case Op::popcount: return on<U>([](U a) { return std::popcount(a); });
    case Op::leading_zeros: return on<U>([](U a) { return std::countl_zero(a); });
    case Op::trailing_zeros: return on<U>([](U a) { return std::countr_zero(a); });
    default: return comparison<T>(op);
    }
}

/// Computed in a wider type wherever the C library's own function may be more than an ULP or two out.
template <std::floating_point T>
Evaluator inexact(Op op) {
    using Wide = std::conditional_t<std::same_as<T, float>, double, long double>;
    switch (op) {
#define LAMBENT_UNARY(name, Through)                                                                                   \
    case Op::name: return on<T>([](T a) { return static_cast<T>(std::name(static_cast<Through>(a))); });
        LAMBENT_UNARY(cbrt, Wide)
        LAMBENT_UNARY(exp, double)
        LAMBENT_UNARY(exp2, double)
        LAMBENT_UNARY(expm1, double)
        LAMBENT_UNARY(log, double)
        LAMBENT_UNARY(log2, double)
        LAMBENT_UNARY(log10, Wide)
        LAMBENT_UNARY(log1p, double)
        LAMBENT_UNARY(sin, double)
        LAMBENT_UNARY(cos, double)
        LAMBENT_UNARY(tan, double)
        LAMBENT_UNARY(asin, double)
        LAMBENT_UNARY(acos, double)
        LAMBENT_UNARY(atan, double)
        LAMBENT_UNARY(sinh, Wide)
        LAMBENT_UNARY(cosh, Wide)
        LAMBENT_UNARY(tanh, Wide)
        LAMBENT_UNARY(asinh, Wide)
        LAMBENT_UNARY(acosh, Wide)
        LAMBENT_UNARY(atanh, Wide)
        LAMBENT_UNARY(erf, double)
        LAMBENT_UNARY(erfc, Wide)
        LAMBENT_UNARY(tgamma, Wide)
#undef LAMBENT_UNARY
    case Op::rsqrt: return on<T>([](T a) { return static_cast<T>(1 / std::sqrt(Wide{a})); });
    case Op::hypot: return on<T>([](T a, T b) { return static_cast<T>(std::hypot(double{a}, double{b})); });
    case Op::pow: return on<T>([](T a, T b) { return static_cast<T>(std::pow(double{a}, double{b})); });
    case Op::atan2: return on<T>([](T a, T b) { return static_cast<T>(std::atan2(double{a}, double{b})); });
    case Op::lgamma:
        return on<T>([](T a) {
            int sign = 0; // std::lgamma would keep it in a global variable
            return static_cast<T>(::lgammal_r(a, &sign));
        });
    default: return nullptr;
    }
}

template <std::floating_point T>
Evaluator arithmetic(Op op) {
    switch (op) {
    case Op::add: return on<T>([](T a, T b) { return a + b; });
    case Op::subtract: return on<T>([](T a, T b) { return a - b; });
    case Op::multiply: return on<T>([](T a, T b) { return a * b; });
    case Op::divide: return on<T>([](T a, T b) { return a / b; });
    case Op::negate: return on<T>([](T a) { return -a; });
    case Op::abs: return on<T>([](T a) { return std::fabs(a); });
    case Op::min: return on<T>([](T a, T b) { return std::isnan(a) || b < a || (a == b && std::signbit(b)) ? b : a; });
    case Op::max: return on<T>([](T a, T b) { return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? b : a; });
    case Op::fma: return on<T>([](T a, T b, T c) { return std::fma(a, b, c); });
    case Op::sqrt: return on<T>([](T a) { return std::sqrt(a); });
    case Op::floor: return on<T>([](T a) { return std::floor(a); });
    case Op::ceil: return on<T>([](T a) { return std::ceil(a); });
    case Op::trunc: return on<T>([](T a) { return std::trunc(a); });
    case Op::round: return on<T>([](T a) { return std::round(a); });
    case Op::rint: return on<T>([](T a) { return std::rint(a); });
    case Op::copysign: return on<T>([](T a, T b) { return std::copysign(a, b); });
    case Op::fmod: return on<T>([](T a, T b) { return std::fmod(a, b); });
    case Op::remainder: return on<T>([](T a, T b) { return std::remainder(a, b); });
    default: return info(op).typing == Typing::inexact ? inexact<T>(op) : comparison<T>(op);
    }
}

} // namespace

Evaluator evaluator(Op op, Type result, Type operand) {
    switch (op) {
    case Op::select: return [](Bits condition, Bits then, Bits otherwise) { return condition != 0 ? then : otherwise; };
    case Op::cast: return conversion(result, operand);
    case Op::bit_cast: return [](Bits a, Bits, Bits) { return a; };
    case Op::from_half: return on<Float16>([](Float16 a) { return static_cast<float>(a); });
    case Op::to_half: return on<float>([](float a) { return static_cast<Float16>(a); });
    case Op::to_bfloat16: return on<float>([](float a) { return to_bfloat16(a); });
    default: break;
    }
    return for_type(operand, [op]<class T>(T) -> Evaluator {
        if constexpr (std::same_as<T, bool>) {
            return logic(op);
        } else if constexpr (sizeof(T) < 4) {
            return nullptr;
        } else {
            return arithmetic<T>(op);
        }
    });
}

} // namespace lambent::jit
