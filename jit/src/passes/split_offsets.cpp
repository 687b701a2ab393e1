#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/ranges.hpp"

#include <cstdlib>

namespace lambent::jit {
namespace {

/// The largest constant that leaves an index. What stays of an index into a small buffer then still fits in 32 bits,
/// together with the span of a packet.
constexpr std::int64_t largest = std::int64_t{1} << 22;

/// An integer as `rest + constant`, modulo 2^64.
struct Split {
    Value rest = no_value; ///< Of any integer type, or no_value for zero.
    std::int64_t constant = 0;
};

class Splitter {
public:
    explicit Splitter(Kernel& kernel) : ranges_(find_ranges(kernel)), out_(kernel), splits_(ranges_.size()) {}

    void run() {
        const std::vector<bool> in_index = find_index_terms();
        for (Value value = 0; value < splits_.size(); ++value) {
            const Instruction& old = out_.old()[value];
            Instruction instruction = out_.translate(value);
            if (info(old.op).typing == Typing::memory && splits_[old.operands[0]].constant != 0) {
                const Split& index = splits_[old.operands[0]];
                instruction.operands[0] = widen(index.rest);
                instruction.access.offset += index.constant * instruction.access.scale;
            }
            out_.map(value, out_.append(instruction));
            const Split found = in_index[value] ? split(value) : Split{};
            const bool useful = found.constant != 0 && std::abs(found.constant) <= largest;
            splits_[value] = useful ? found : Split{out_.mapped(value)};
        }
    }

private:
    /// Whether a value is a sum of multiples of its operands, modulo 2^64.
    bool is_linear(Value value) const {
        const Instruction& instruction = out_.old()[value];
        const Op op = instruction.op;
        const bool scales = op == Op::multiply && out_.old()[instruction.operands[1]].op == Op::constant;
        const bool converts = op == Op::cast && is_integer(out_.old()[instruction.operands[0]].type);
        return (op == Op::add || op == Op::subtract || scales || converts) &&
               (size_of(instruction.type) == 8 || ranges_[value].exact);
    }

    std::vector<bool> find_index_terms() const {
        std::vector<bool> in_index(splits_.size());
        for (auto value = static_cast<Value>(in_index.size()); value-- > 0;) {
            const Instruction& instruction = out_.old()[value];
            if (info(instruction.op).typing == Typing::memory) in_index[instruction.operands[0]] = true;
            if (!in_index[value] || !is_linear(value)) continue;
            for (const Value operand : instruction.inputs()) in_index[operand] = true;
        }
        return in_index;
    }

    Value widen(Value rest) { return rest == no_value ? out_.integer(Type::i64, 0) : out_.cast(Type::i64, rest); }

    Split split(Value value) {
        const Instruction& instruction = out_.old()[value];
        if (instruction.op == Op::constant) {
            const std::int64_t number = integer_value(instruction.type, instruction.immediate);
            return {no_value, -largest <= number && number <= largest ? number : 0};
        }
        if (!is_linear(value)) return {};
        const Split a = splits_[instruction.operands[0]];
        if (instruction.op == Op::cast) return a;

        const Split b = splits_[instruction.operands[1]];
        if (a.constant == 0 && b.constant == 0) return {};
        if (instruction.op == Op::multiply) {
            if (a.constant == 0 || b.rest != no_value) return {};
            return {combine(value, a.rest, out_.integer(Type::i64, b.constant)), a.constant * b.constant};
        }
        return {b.rest == no_value ? a.rest : combine(value, a.rest, b.rest),
                instruction.op == Op::add ? a.constant + b.constant : a.constant - b.constant};
    }

    /// The operation of `value`, on what is left of its operands. It directly forms an index, and so may be assumed
    /// not to overflow if the original did not.
    Value combine(Value value, Value a, Value b) {
        const Value left = widen(a);
        const Value result = out_.compute(out_.old()[value].op, {left, widen(b)});
        out_.kernel().code[result].no_overflow = ranges_[value].exact;
        return result;
    }

    const std::vector<Range> ranges_;
    Rewriter out_;
    std::vector<Split> splits_;
};

} // namespace

void split_offsets(Kernel& kernel) { Splitter(kernel).run(); }

} // namespace lambent::jit
