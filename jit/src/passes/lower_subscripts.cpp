#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"

#include <unordered_map>
#include <unordered_set>

namespace lambent::jit {
namespace {

/// How far into an index's arithmetic "directly" reaches. Assuming less is always right.
constexpr int direct_depth = 5;

class Lowering {
public:
    Lowering(Kernel& kernel, Source& source, bool check_bounds)
        : rewriter_(kernel), source_(source), check_bounds_(check_bounds), nearest_(old().size(), no_value) {}

    void run() {
        for (Value value = 0; value < old().size(); ++value) {
            const Instruction& instruction = old()[value];
            const Op op = instruction.op;
            if (op == Op::add || op == Op::multiply) nearest_[value] = nearest_[instruction.operands[0]];
            if (op == Op::begin_else || op == Op::end) {
                direct_ = {};
                checked_ = {};
            }
            if (op == Op::subscript) {
                nearest_[value] = value;
                const Instruction subscript = rewriter_.translate(value);
                rewriter_.map(value,
                              offset(subscript.operands[0], subscript.operands[1], subscript.operands[2], false));
            } else if (info(op).typing == Typing::memory) {
                access(value);
            } else {
                rewriter_.keep(value);
            }
        }
    }

private:
    const std::vector<Instruction>& old() const { return rewriter_.old(); }

    bool is_constant(Value value, std::uint64_t bits) const {
        const Instruction& instruction = rewriter_.kernel()[value];
        return instruction.op == Op::constant && instruction.immediate == bits;
    }

    Value offset(Value base, Value index, Value stride, bool no_overflow) {
        const auto compute = [&](Op op, Value a, Value b) {
            const Value value = rewriter_.compute(op, {a, b});
            rewriter_.kernel().code[value].no_overflow = no_overflow;
            return value;
        };
        const Value scaled = is_constant(stride, 1) ? index : compute(Op::multiply, index, stride);
        return is_constant(base, 0) ? scaled : compute(Op::add, base, scaled);
    }

    /// The index computed afresh, free of overflow. The first computation stays as it is, since it may have other uses,
    /// for which it must wrap.
    Value direct(Value value, int depth) {
        const Instruction& instruction = old()[value];
        const Op op = instruction.op;
        const bool widens =
            op == Op::cast && is_signed(instruction.type) && old()[instruction.operands[0]].type == Type::i32;
        const bool computes =
            (op == Op::add || op == Op::subtract || op == Op::multiply) && is_signed(instruction.type);
        if (op != Op::subscript && (depth == 0 || !((widens && instruction.type == Type::i64) || computes)))
            return rewriter_.mapped(value);
        if (const auto known = direct_.find(value); known != direct_.end()) return known->second;

        Value result = no_value;
        if (op == Op::subscript) {
            const Value base = direct(instruction.operands[0], direct_depth);
            result = offset(base, direct(instruction.operands[1], direct_depth),
                            rewriter_.mapped(instruction.operands[2]), true);
        } else {
            Instruction copy = instruction;
            for (Value& operand : copy.inputs()) operand = direct(operand, computes ? depth - 1 : depth);
            copy.no_overflow = computes;
            result = rewriter_.append(copy);
        }
        return direct_[value] = result;
    }

    void access(Value value) {
        Instruction instruction = rewriter_.translate(value);
        const Value index = old()[value].operands[0];
        const bool is_checked = check_bounds_ && nearest_[index] != no_value && !checked_.contains(index);
        // A store is skipped. Any other access ends the item, since a made-up value could keep a loop going for ever.
        const bool skips = is_checked && instruction.op == Op::store;
        if (is_checked && !skips) {
            report_if_outside(instruction, nearest_[index]);
            rewriter_.emit(Op::exit);
            rewriter_.emit(Op::end);
            checked_.insert(index);
        }
        instruction.operands[0] = direct(index, direct_depth);
        if (skips) {
            report_if_outside(instruction, nearest_[index]);
            rewriter_.emit(Op::begin_else);
        }
        rewriter_.map(value, rewriter_.append(instruction));
        if (skips) rewriter_.emit(Op::end);
    }

    /// Leaves the `if` open.
    void report_if_outside(const Instruction& access, Value last) {
        std::vector<Value> numbers;
        Value outside = no_value;
        for (Value at = last; at != no_value; at = nearest_[old()[at].operands[0]]) {
            // With this first, `check` names an overflow and not the wild index that comes of it.
            direct(old()[at].operands[1], direct_depth);
            const Value index = rewriter_.mapped(old()[at].operands[1]);
            const Value extent = rewriter_.mapped(old()[at].operands[3]);
            numbers.insert(numbers.begin(), {index, extent});
            const Value beyond = rewriter_.compute(
                Op::less_equal, {rewriter_.cast(Type::u64, extent), rewriter_.cast(Type::u64, index)});
            outside = outside == no_value ? beyond : rewriter_.compute(Op::bit_or, {outside, beyond});
        }
        rewriter_.emit(Op::begin_if, Type::none, {outside});
        for (const Value number : numbers) rewriter_.emit(Op::report_value, Type::none, {number});
        rewriter_.emit(Op::report, Type::none, {}, source_.messages.size());
        const bool reads = info(access.op).effect == Effect::reads;
        source_.messages.push_back({.kind = reads ? Message::Kind::read_bounds : Message::Kind::write_bounds,
                                    .site = access.site,
                                    .types = std::vector(numbers.size(), Type::i64)});
    }

    Rewriter rewriter_;
    Source& source_;
    bool check_bounds_;
    std::vector<Value> nearest_; ///< For an offset: the last subscript in its chain.
    // Since the last end of an arm, so all that they name is still visible.
    std::unordered_map<Value, Value> direct_;
    std::unordered_set<Value> checked_;
};

} // namespace

void lower_subscripts(Kernel& kernel, Source& source, bool check_bounds) {
    Lowering(kernel, source, check_bounds).run();
}

} // namespace lambent::jit
