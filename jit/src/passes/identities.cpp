// Algebra that keeps every bit, but for a NaN's sign and payload. Each rule gives something simpler than it took, and
// looks only at operands that are simplified already, so the recursion through ValueTable::fold is a few calls deep.

#include "jit/src/passes/value_table.hpp"

#include <bit>
#include <cmath>
#include <optional>

namespace lambent::jit {
namespace {

/// Whether every value of type `from` is also a value of type `to`.
bool holds_every(Type to, Type from) {
    if (from == Type::boolean) return true;
    if (is_real(from) || is_real(to)) return from == Type::f32 && to == Type::f64;
    return size_of(to) > size_of(from) && (is_signed(to) || !is_signed(from));
}

class Identities {
public:
    Identities(ValueTable& table, const Instruction& instruction)
        : table_(table), op_(instruction.op), type_(instruction.type), no_overflow_(instruction.no_overflow),
          a_(instruction.operands[0]), b_(instruction.operands[1]), c_(instruction.operands[2]), left_(made_by(a_)) {}

    Value apply() {
        if (op_ == Op::select) return on_select();
        if (op_ == Op::cast) return on_cast();
        if (op_ == Op::bit_cast) return on_bit_cast();
        if (info(op_).typing == Typing::compare) return is_integer(left_.type) ? on_comparison() : no_value;
        if (op_ == left_.op && (op_ == Op::negate || op_ == Op::bit_not)) return left_.operands[0];
        if (a_ == b_ && (op_ == Op::min || op_ == Op::max || op_ == Op::bit_and || op_ == Op::bit_or)) return a_;
        if (is_real(type_)) {
            const Value value = on_reals();
            return value == no_value && table_.kernel().math == Math::fast ? on_reals_approximately() : value;
        }
        const std::optional<std::uint64_t> right = bits(b_);
        return right ? on_integer_and_constant(*right) : on_integers();
    }

private:
    /// A copy, since folding appends to the code.
    Instruction made_by(Value value) const { return table_.kernel()[value]; }

    std::optional<std::uint64_t> bits(Value value) const {
        if (value == no_value || made_by(value).op != Op::constant) return std::nullopt;
        return made_by(value).immediate;
    }

    std::optional<double> real(Value value) const {
        const std::optional<std::uint64_t> held = bits(value);
        if (!held) return std::nullopt;
        return type_ == Type::f64 ? std::bit_cast<double>(*held)
                                  : std::bit_cast<float>(static_cast<std::uint32_t>(*held));
    }

    bool is_zero(Value value, bool negative) const {
        return real(value) == 0 && std::signbit(*real(value)) == negative;
    }

    Value number(std::uint64_t held) { return table_.constant(type_, held); }
    Value real_number(double value) {
        return make(Op::cast, {table_.constant(Type::f64, std::bit_cast<std::uint64_t>(value))});
    }
    Value make(Op op, std::initializer_list<Value> operands, bool no_overflow = false) {
        return table_.fold(op, type_, operands, no_overflow);
    }

    Value on_select() {
        if (const auto condition = bits(a_)) return *condition != 0 ? b_ : c_;
        if (b_ == c_) return b_;
        if (left_.op == Op::bit_not) return make(Op::select, {left_.operands[0], c_, b_});
        if (type_ != Type::boolean) return no_value;
        if (bits(b_) == 1 || a_ == b_) return make(Op::bit_or, {a_, c_});
        if (bits(c_) == 0 || a_ == c_) return make(Op::bit_and, {a_, b_});
        if (bits(b_) == 0) return make(Op::bit_and, {make(Op::bit_not, {a_}), c_});
        if (bits(c_) == 1) return make(Op::bit_or, {make(Op::bit_not, {a_}), b_});
        return no_value;
    }

    Value on_cast() {
        if (left_.type == type_) return a_;
        if (left_.op != Op::cast) return no_value;
        const Type first = made_by(left_.operands[0]).type;
        const bool keeps_low_bits =
            is_integer(first) && is_integer(left_.type) && is_integer(type_) && size_of(type_) <= size_of(left_.type);
        const bool keeps_value = holds_every(left_.type, first);
        return keeps_value || keeps_low_bits ? make(Op::cast, {left_.operands[0]}) : no_value;
    }

    Value on_bit_cast() {
        if (left_.type == type_ || (is_integer(left_.type) && is_integer(type_))) return make(Op::cast, {a_});
        return left_.op == Op::bit_cast ? make(Op::bit_cast, {left_.operands[0]}) : no_value;
    }

    Value on_comparison() {
        if (a_ == b_) return number(op_ == Op::equal || op_ == Op::less_equal ? 1 : 0);
        const bool was_boolean = left_.op == Op::cast && made_by(left_.operands[0]).type == Type::boolean;
        if (!was_boolean || bits(b_) != 0) return no_value;
        if (op_ == Op::equal) return make(Op::bit_not, {left_.operands[0]});
        return op_ == Op::not_equal ? left_.operands[0] : no_value;
    }

    Value opposite_comparison() {
        const Value a = left_.operands[0];
        const Value b = left_.operands[1];
        if (left_.op == Op::equal) return make(Op::not_equal, {a, b});
        if (left_.op == Op::not_equal) return make(Op::equal, {a, b});
        if (is_real(made_by(a).type)) return no_value;
        return make(left_.op == Op::less ? Op::less_equal : Op::less, {b, a});
    }

    Value on_integers() {
        if (a_ == b_ && (op_ == Op::subtract || op_ == Op::bit_xor)) return number(0);
        if (op_ == Op::bit_not && info(left_.op).typing == Typing::compare) return opposite_comparison();
        if (op_ == Op::abs && !is_signed(type_)) return a_;
        if (op_ == Op::subtract && left_.op == Op::add) {
            if (left_.operands[0] == b_) return left_.operands[1];
            if (left_.operands[1] == b_) return left_.operands[0];
        }
        return no_value;
    }

    Value on_integer_and_constant(std::uint64_t right) {
        const std::uint64_t ones = truncate(type_, ~std::uint64_t{0});
        const std::uint64_t sign = ones ^ (ones >> 1);
        const std::uint64_t count = right & ((8 * size_of(type_)) - 1);
        const bool is_power = !is_signed(type_) && std::has_single_bit(right);
        switch (op_) {
        case Op::add: return right == 0 ? a_ : merge_constants();
        case Op::subtract: // An unsigned sum with the negated constant would always wrap, and lose its range.
            if (!is_signed(type_)) return right == 0 ? a_ : no_value;
            return make(Op::add, {a_, number(-right)}, no_overflow_ && right != sign);
        case Op::multiply:
            if (right <= 1) return right == 0 ? b_ : a_;
            return right == ones ? make(Op::negate, {a_}) : merge_constants();
        case Op::divide:
            if (right <= 1) return right == 0 ? b_ : a_;
            return is_power ? make(Op::shift_right, {a_, number(std::countr_zero(right))}) : no_value;
        case Op::modulo:
            if (right <= 1) return right == 0 ? a_ : number(0);
            return is_power ? make(Op::bit_and, {a_, number(right - 1)}) : no_value;
        case Op::bit_and:
            if (right == 0) return b_;
            return right == ones ? a_ : merge_constants();
        case Op::bit_or:
            if (right == 0) return a_;
            return right == ones ? b_ : merge_constants();
        case Op::bit_xor:
            if (right == 0) return a_;
            return right == ones ? make(Op::bit_not, {a_}) : merge_constants();
        // Later passes then know one way to scale an index. Every back end turns it into a shift again.
        case Op::shift_left: return make(Op::multiply, {a_, number(std::uint64_t{1} << count)});
        case Op::shift_right: return count == 0 ? a_ : no_value;
        default: return no_value;
        }
    }

    /// `(x + 1) + 2` is `x + 3`, and likewise for the other associative operations.
    Value merge_constants() {
        if (left_.op != op_ || !bits(left_.operands[1])) return no_value;
        const auto is_modest = [this](Value value) {
            constexpr std::int64_t limit = 1 << 15;
            const std::int64_t held = integer_value(type_, *bits(value));
            return -limit <= held && held <= limit;
        };
        const bool no_overflow = no_overflow_ && left_.no_overflow && is_modest(left_.operands[1]) && is_modest(b_);
        return make(op_, {left_.operands[0], make(op_, {left_.operands[1], b_})}, no_overflow);
    }

    Value on_reals() {
        switch (op_) {
        case Op::add: return is_zero(b_, true) ? a_ : no_value;
        case Op::subtract: return is_zero(b_, false) ? a_ : no_value;
        case Op::multiply:
            if (real(b_) == -1) return make(Op::negate, {a_});
            return real(b_) == 1 ? a_ : no_value;
        case Op::divide: {
            int exponent = 0;
            const bool is_power = real(b_) && std::abs(std::frexp(*real(b_), &exponent)) == 0.5;
            const bool inverts_exactly = is_power && std::abs(exponent) < std::numeric_limits<float>::max_exponent - 4;
            return inverts_exactly ? times_reciprocal() : no_value;
        }
        case Op::fma:
            if (real(b_) == 1) return make(Op::add, {a_, c_});
            if (real(b_) == -1) return make(Op::subtract, {c_, a_});
            return is_zero(c_, true) ? make(Op::multiply, {a_, b_}) : no_value;
        case Op::abs:
            return left_.op == Op::abs || left_.op == Op::negate ? make(Op::abs, {left_.operands[0]}) : no_value;
        default: return no_value;
        }
    }

    Value on_reals_approximately() {
        switch (op_) {
        case Op::add:
        case Op::subtract: return real(b_) == 0 ? a_ : no_value;
        case Op::fma: return real(c_) == 0 ? make(Op::multiply, {a_, b_}) : no_value;
        case Op::divide:
            if (real(a_) == 1 && made_by(b_).op == Op::sqrt) return make(Op::rsqrt, {made_by(b_).operands[0]});
            return real(b_) && std::isnormal(static_cast<float>(1 / *real(b_))) ? times_reciprocal() : no_value;
        case Op::pow:
            if (real(b_) == 2) return make(Op::multiply, {a_, a_});
            if (real(b_) == 3) return make(Op::multiply, {make(Op::multiply, {a_, a_}), a_});
            if (real(b_) == 0.5) return make(Op::sqrt, {a_});
            return real(b_) == 1 ? a_ : no_value;
        default: return no_value;
        }
    }

    Value times_reciprocal() { return make(Op::multiply, {a_, real_number(1 / *real(b_))}); }

    ValueTable& table_;
    Op op_;
    Type type_;
    bool no_overflow_;
    Value a_, b_, c_;
    Instruction left_; ///< What makes `a_`.
};

} // namespace

Value apply_identities(ValueTable& table, const Instruction& instruction) {
    return Identities(table, instruction).apply();
}

} // namespace lambent::jit
