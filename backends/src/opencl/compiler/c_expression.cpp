#include "backends/src/opencl/compiler/c_expression.hpp"

#include "backends/src/opencl/quirks.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace lambent::backends::opencl {
namespace {

using namespace jit;

std::string_view unsigned_type(Type type) { return size_of(type) == 8 ? "ulong" : "uint"; }

Expression call(std::string_view function, std::span<const Expression> operands) {
    std::string text;
    for (const Expression& operand : operands) text += (text.empty() ? "" : ", ") + operand.text;
    return {fmt::format("{}({})", function, text)};
}

Expression infix(const Expression& left, std::string_view symbol, const Expression& right) {
    return {fmt::format("{} {} {}", left.wrapped(), symbol, right.wrapped()), true};
}

Expression prefix(std::string_view symbol, const Expression& operand) {
    return {fmt::format("{}{}", symbol, operand.wrapped()), true};
}

Expression cast(std::string_view type, const Expression& operand) {
    return {fmt::format("({}){}", type, operand.wrapped())};
}

Expression choose(const Target& target, const Expression& condition, const Expression& then,
                  const Expression& otherwise) {
    if (has(target, Quirk::needs_helper_functions)) return call("choose", std::array{condition, then, otherwise});
    return {fmt::format("{} ? {} : {}", condition.wrapped(), then.wrapped(), otherwise.wrapped()), true};
}

/// Infinities, NaNs and denormals go by their bits, which no compiler's mode can change.
template <class Real, class Bits>
Expression real_literal(Type type, Bits bits, std::string_view suffix) {
    constexpr Bits magnitude_mask = ~Bits{0} >> 1;
    constexpr auto least = std::bit_cast<Bits>(std::numeric_limits<Real>::min());
    constexpr auto greatest = std::bit_cast<Bits>(std::numeric_limits<Real>::max());
    const Bits magnitude = bits & magnitude_mask;
    if (magnitude != 0 && (magnitude < least || magnitude > greatest)) {
        return {fmt::format("as_{}({:#x}{})", c_type(type), bits, sizeof(Bits) == 8 ? "UL" : "U")};
    }
    const std::string digits = fmt::format("{}", std::bit_cast<Real>(bits));
    const bool looks_whole = digits.find_first_of(".e") == std::string::npos;
    return {fmt::format("{}{}{}", digits, looks_whole ? ".0" : "", suffix), bits != magnitude};
}

/// A double that is a NaN gets a payload that a float can hold. NVIDIA's compiler narrows any other to an infinity.
std::uint64_t with_high_payload(std::uint64_t bits) {
    constexpr std::uint64_t lost_bits = (std::uint64_t{1} << 29) - 1;
    constexpr std::uint64_t quiet_bit = std::uint64_t{1} << 51;
    return std::isinf(std::bit_cast<double>(bits & ~lost_bits)) && (bits & lost_bits) != 0 ? bits | quiet_bit : bits;
}

/// Whether an integer division is by a constant for which C's own operators are defined.
bool has_safe_divisor(const Kernel& kernel, const Instruction& division) {
    const Instruction& divisor = kernel[division.operands[1]];
    const std::int64_t number = integer_value(divisor.type, divisor.immediate);
    return divisor.op == Op::constant && number != 0 && (number != -1 || !is_signed(divisor.type));
}

/// Signed overflow is undefined in OpenCL C too, so whatever may wrap is done without a sign.
Expression wrapping(const Instruction& instruction, const Expression& a, std::string_view symbol, const Expression& b) {
    if (!is_signed(instruction.type) || instruction.no_overflow) return infix(a, symbol, b);
    return cast(c_type(instruction.type), infix(cast(unsigned_type(instruction.type), a), symbol, b));
}

Expression negated(Type type, const Expression& a) {
    return is_signed(type) ? cast(c_type(type), prefix("-", cast(unsigned_type(type), a))) : prefix("-", a);
}

Expression divide(const Kernel& kernel, const Instruction& instruction, const Expression& a, const Expression& b,
                  const Target& target) {
    const Type type = instruction.type;
    const bool quotient = instruction.op == Op::divide;
    const std::string_view symbol = quotient ? "/" : "%";
    if (has_safe_divisor(kernel, instruction)) return infix(a, symbol, b);

    // The divisor itself is made safe, since a vectorising compiler may divide in lanes that do not need the result.
    const Expression zero = c_literal(type, 0);
    const Expression is_special =
        is_signed(type) ? infix(infix(cast(unsigned_type(type), b), "+", {"1"}), "<=", {"1"}) : infix(b, "==", zero);
    // For the divisors 0 and -1 the quotients are 0 and -a, and the remainders are a and 0.
    Expression special = quotient ? zero : a;
    if (is_signed(type)) special = quotient ? wrapping(instruction, a, "*", b) : infix(a, "&", prefix("~", b));
    return choose(target, is_special, special, infix(a, symbol, choose(target, is_special, c_literal(type, 1), b)));
}

/// The bounds are powers of two, and so exact. A NaN fails both tests.
Expression saturated(Type type, Type from, const Expression& a, const Target& target) {
    const int value_bits = (8 * size_of(type)) - (is_signed(type) ? 1 : 0);
    const auto real = [from](double number) {
        return from == Type::f32 ? c_literal(from, std::bit_cast<std::uint32_t>(static_cast<float>(number)))
                                 : c_literal(from, std::bit_cast<std::uint64_t>(number));
    };
    const double above = std::ldexp(1.0, value_bits);
    const std::uint64_t highest = ~std::uint64_t{0} >> (64 - value_bits);
    const Expression lowest = c_literal(type, is_signed(type) ? truncate(type, ~highest) : 0);
    return choose(target, infix(a, "<", real(above)),
                  choose(target, infix(a, ">", real(is_signed(type) ? -above : 0)), cast(c_type(type), a), lowest),
                  choose(target, infix(a, ">", real(0)), c_literal(type, highest), c_literal(type, 0)));
}

bool saturates(const Kernel& kernel, const Instruction& instruction) {
    return instruction.op == Op::cast && is_integer(instruction.type) && is_real(kernel[instruction.operands[0]].type);
}

} // namespace

std::string_view c_type(Type type) {
    constexpr std::array<std::string_view, type_table.size()> names{"void", "bool", "char", "uchar", "short", "ushort",
                                                                    "int",  "uint", "long", "ulong", "float", "double"};
    return names[static_cast<std::size_t>(type)];
}

Expression c_literal(Type type, std::uint64_t bits) {
    const std::int64_t number = integer_value(type, bits);
    constexpr std::uint64_t most_in_decimal = 0xffff;
    switch (type) {
    case Type::boolean: return {bits != 0 ? "true" : "false"};
    case Type::f32: return real_literal<float>(type, static_cast<std::uint32_t>(bits), "f");
    case Type::f64: return real_literal<double>(type, with_high_payload(bits), "");
    case Type::u32:
    case Type::u64: {
        const std::string digits = bits > most_in_decimal ? fmt::format("{:#x}", bits) : std::to_string(bits);
        return {digits + (type == Type::u32 ? "U" : "UL")};
    }
    case Type::i64:
        if (number == std::numeric_limits<std::int64_t>::min()) return {"LONG_MIN"};
        return {std::to_string(number) + "L", number < 0};
    default:
        if (number == std::numeric_limits<std::int32_t>::min()) return {"INT_MIN"};
        return {std::to_string(number), number < 0};
    }
}

bool repeats_operands(const Kernel& kernel, const Instruction& instruction) {
    if (!is_integer(instruction.type)) return false;
    const Op op = instruction.op;
    if (op == Op::divide || op == Op::modulo) return !has_safe_divisor(kernel, instruction);
    return op == Op::abs || op == Op::trailing_zeros || saturates(kernel, instruction);
}

std::string c_function(const Kernel& kernel, const Instruction& instruction) {
    const Op op = instruction.op;
    const bool real = is_real(instruction.type);
    switch (op) {
    case Op::abs: return real ? "fabs" : "";
    case Op::min: return real ? "fmin" : "min"; // unlike min and max, these two are defined on a NaN
    case Op::max: return real ? "fmax" : "max";
    case Op::leading_zeros: return "clz";
    case Op::popcount:
    case Op::trailing_zeros: return "popcount";
    case Op::cast: return saturates(kernel, instruction) ? fmt::format("convert_{}_sat", c_type(instruction.type)) : "";
    default:
        return std::string(info(op).typing == Typing::real || info(op).typing == Typing::inexact ? info(op).name : "");
    }
}

Expression c_arithmetic(const Kernel& kernel, const Instruction& instruction, std::span<const Expression> operands,
                        const Target& target) {
    const Type type = instruction.type;
    const Type from = kernel[instruction.operands[0]].type;
    const Expression& a = operands.front();
    const Expression& b = operands.back();
    const std::string function = c_function(kernel, instruction);
    switch (instruction.op) {
    case Op::add: return wrapping(instruction, a, "+", b);
    case Op::subtract: return wrapping(instruction, a, "-", b);
    case Op::multiply: return wrapping(instruction, a, "*", b);
    case Op::divide:
    case Op::modulo: return is_real(type) ? infix(a, "/", b) : divide(kernel, instruction, a, b, target);
    case Op::negate: return negated(type, a);
    case Op::abs:
        if (is_real(type)) break;
        return is_signed(type) ? choose(target, infix(a, "<", {"0"}), negated(type, a), a) : a;
    case Op::bit_and: return infix(a, "&", b);
    case Op::bit_or: return infix(a, "|", b);
    case Op::bit_xor: return infix(a, "^", b);
    case Op::bit_not: return prefix(type == Type::boolean ? "!" : "~", a);
    case Op::shift_left: return wrapping(instruction, a, "<<", b); // OpenCL takes the count modulo the width
    case Op::shift_right: return infix(a, ">>", b);
    case Op::trailing_zeros:
        return call(function, std::array{infix(prefix("~", a), "&", wrapping(instruction, a, "-", {"1"}))});
    case Op::equal: return infix(a, "==", b);
    case Op::not_equal: return infix(a, "!=", b);
    case Op::less: return infix(a, "<", b);
    case Op::less_equal: return infix(a, "<=", b);
    case Op::select: return choose(target, a, operands[1], b);
    case Op::cast:
        if (saturates(kernel, instruction)) {
            // On CPUs the built-in conversions are slow, and Intel's lack some of the widths that its vectoriser asks
            // for. NVIDIA's give 0 for a NaN only within 32 bits.
            const bool is_sound = !target.cpu && from == Type::f32 && size_of(type) <= 4;
            return is_sound ? call(function, operands) : saturated(type, from, a, target);
        }
        return type == Type::boolean ? infix(a, "!=", c_literal(from, 0)) : cast(c_type(type), a);
    case Op::bit_cast:
        return is_real(type) || is_real(from) ? call(fmt::format("as_{}", c_type(type)), operands)
                                              : cast(c_type(type), a);
    default: break;
    }
    return call(function, operands);
}

} // namespace lambent::backends::opencl
