#include "jit/src/passes/checks.hpp"

#include <ranges>
#include <unordered_map>

namespace lambent::jit {
namespace {

/// How far into an index's arithmetic "directly" reaches. Assuming less is always right.
constexpr int direct_depth = 5;

class Lowering {
public:
    Lowering(Kernel& kernel, Source& source, Checked checked)
        : rewriter_(kernel), source_(source), checked_(checked), nearest_(old().size(), no_value) {}

    void run() {
        for (Value value = 0; value < old().size(); ++value) {
            const Instruction& instruction = old()[value];
            const Op op = instruction.op;
            if (op == Op::add || op == Op::multiply) nearest_[value] = nearest_[instruction.operands[0]];
            if (op == Op::begin_else || op == Op::end) {
                direct_ = {};
                passed_ = {};
            }
            if (op == Op::subscript) {
                nearest_[value] = value;
                const Instruction subscript = rewriter_.translate(value);
                rewriter_.map(value,
                              offset(subscript.operands[0], subscript.operands[1], subscript.operands[2], false));
            } else if (is_access(op)) {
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
            result = offset(base, plain_index(instruction), rewriter_.mapped(instruction.operands[2]), true);
        } else {
            Instruction copy = instruction;
            for (Value& operand : copy.inputs()) operand = direct(operand, computes ? depth - 1 : depth);
            copy.no_overflow = computes;
            result = rewriter_.append(copy);
        }
        return direct_[value] = result;
    }

    Value plain_index(const Instruction& link) {
        const bool may_wrap = link.op == Op::subscript && (link.immediate & derived_subscript) != 0;
        return may_wrap ? rewriter_.mapped(link.operands[1]) : direct(link.operands[1], direct_depth);
    }

    void access(Value value) {
        Instruction instruction = rewriter_.translate(value);
        const Value index = old()[value].operands[0];
        if (const auto known = passed_.find(index); known != passed_.end()) {
            instruction.operands[0] = known->second;
        } else if (is_checked(index)) {
            instruction.operands[0] = checked(index, instruction);
            if (instruction.op != Op::store) passed_.emplace(index, instruction.operands[0]);
        } else {
            instruction.operands[0] = direct(index, direct_depth);
        }
        rewriter_.map(value, rewriter_.append(instruction));
    }

    bool is_checked(Value index) const {
        for (Value at = nearest_[index]; at != no_value && checked_ != Checked::none;
             at = nearest_[old()[at].operands[0]]) {
            if (checked_ == Checked::all || (old()[at].immediate & own_subscript) == 0) return true;
        }
        return false;
    }

    /// The offset computed afresh, from indices that have been checked.
    Value checked(Value index, const Instruction& access) {
        std::vector<Value> chain;
        for (; nearest_[index] != no_value; index = old()[index].operands[0]) chain.push_back(index);
        const bool reads = !writes_memory(access.op);
        Message message{.kind = reads ? Message::Kind::read_bounds : Message::Kind::write_bounds, .site = access.site};
        Value result = direct(index, direct_depth);
        for (const Value link : chain | std::views::reverse) {
            const auto [base, given, stride, extent] = old()[link].operands;
            // With this first, `check` names an overflow and not the wild index that comes of it.
            const Value plain = plain_index(old()[link]);
            if (old()[link].op != Op::subscript) {
                result = rewriter_.compute(old()[link].op, {result, plain});
                rewriter_.kernel().code[result].no_overflow = true;
                continue;
            }
            const Value within =
                rewriter_.emit(access.op == Op::store ? Op::checked_place : Op::checked_index, Type::i64,
                               {rewriter_.mapped(given), rewriter_.mapped(extent), plain}, source_.messages.size());
            result = offset(result, within, rewriter_.mapped(stride), true);
            message.types.insert(message.types.end(), 2, Type::i64);
        }
        source_.messages.push_back(std::move(message));
        return result;
    }

    Rewriter rewriter_;
    Source& source_;
    Checked checked_;
    std::vector<Value> nearest_; ///< For an offset: the last subscript in its chain.
    // Since the last end of an arm, so all that they name is still visible.
    std::unordered_map<Value, Value> direct_;
    std::unordered_map<Value, Value> passed_;
};

} // namespace

void lower_subscripts(Kernel& kernel, Source& source, Checked checked) { Lowering(kernel, source, checked).run(); }

} // namespace lambent::jit
