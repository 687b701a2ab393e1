// A 64-bit operation becomes a 32-bit one if its result fits in 32 bits, or if nothing needs more than its low 32
// bits. An index into a small buffer needs no more. No operation is computed at both widths.

#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/ranges.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

constexpr bool is_long(Type type) { return type == Type::i64 || type == Type::u64; }

class Narrower {
public:
    explicit Narrower(Kernel& kernel)
        : ranges_(find_ranges(kernel)), slots_(kernel), out_(kernel), old_(out_.old()), narrow_(old_.size()),
          only_indexes_(old_.size(), true), low_(old_.size(), no_value) {}

    void run() {
        choose_widths();
        find_index_terms();
        Value converted = 0;
        for (Value value = 0; value < old_.size(); ++value) {
            // Nothing may stand between two phis.
            for (; old_[value].op != Op::phi && converted < value; ++converted) add_other_width(converted);
            rewrite(value);
        }
    }

private:
    bool fits(Value value) const {
        return ranges_[value].within(std::numeric_limits<std::int32_t>::min(),
                                     std::numeric_limits<std::int32_t>::max());
    }

    bool operands_fit(const Instruction& instruction) const {
        return std::ranges::all_of(instruction.inputs(), [this](Value operand) { return fits(operand); });
    }

    bool indexes_small_buffer(const Instruction& instruction) const {
        return info(instruction.op).typing == Typing::memory && out_.kernel().buffers[instruction.access.buffer].small;
    }

    /// Whether the instruction can work from the low 32 bits of its long operands, and give those of a long result.
    bool has_narrow_form(Value value) const {
        const Instruction& instruction = old_[value];
        if (instruction.op == Op::cast) {
            const Value operand = instruction.operands[0];
            if (!is_long(old_[operand].type)) return is_long(instruction.type) && !is_real(old_[operand].type);
            return is_integer(instruction.type) || fits(operand);
        }
        if (info(instruction.op).typing == Typing::compare) {
            return is_long(old_[instruction.operands[0]].type) && operands_fit(instruction);
        }
        if (!is_long(instruction.type)) return false;
        switch (instruction.op) {
        case Op::item_index: return out_.kernel().small_extent;
        case Op::add:
        case Op::subtract:
        case Op::multiply:
        case Op::negate:
        case Op::bit_and:
        case Op::bit_or:
        case Op::bit_xor:
        case Op::bit_not:
        case Op::select:
        case Op::phi: return true;
        case Op::divide:
        case Op::modulo:
        case Op::abs:
        case Op::min:
        case Op::max: return operands_fit(instruction) && fits(value);
        case Op::shift_left: return ranges_[instruction.operands[1]].within(0, 31);
        case Op::shift_right: return ranges_[instruction.operands[1]].within(0, 31) && operands_fit(instruction);
        default: return false;
        }
    }

    /// Starts with all narrow that can be, and widens whatever a wide instruction needs in full.
    void choose_widths() {
        std::vector<Value> wide;
        for (Value value = 0; value < old_.size(); ++value) {
            narrow_[value] = has_narrow_form(value);
            if (!narrow_[value] && old_[value].op != Op::feed) wide.push_back(value);
        }
        const auto need_in_full = [&](Value value) {
            if (!is_long(old_[value].type) || !narrow_[value] || fits(value)) return;
            narrow_[value] = false;
            wide.push_back(value);
        };
        while (!wide.empty()) {
            const Instruction& instruction = old_[wide.back()];
            wide.pop_back();
            for (const Value operand : instruction.inputs().subspan(indexes_small_buffer(instruction) ? 1 : 0)) {
                need_in_full(operand);
            }
            if (instruction.op != Op::phi) continue;
            for (const Value feed : slots_.feeds(instruction.immediate)) need_in_full(old_[feed].operands[0]);
        }
    }

    /// Whether it is a sum or product of naturals that matters only where it is a valid index, or a part of one.
    bool is_bounded_by_index(Value value) const {
        const Instruction& instruction = old_[value];
        return only_indexes_[value] && ranges_[value].exact &&
               (instruction.op == Op::add || instruction.op == Op::multiply) &&
               ranges_[instruction.operands[0]].is_natural() && ranges_[instruction.operands[1]].is_natural();
    }

    /// Finds the values that fit in 32 bits wherever they matter, because some index is at least as large.
    void find_index_terms() {
        for (auto value = static_cast<Value>(old_.size()); value-- > 0;) {
            const Instruction& instruction = old_[value];
            for (std::size_t index = 0; index < instruction.inputs().size(); ++index) {
                const bool is_index = index == 0 && indexes_small_buffer(instruction);
                const bool is_term = is_long(instruction.type) && is_bounded_by_index(value) &&
                                     (instruction.op == Op::add || ranges_[instruction.operands[1 - index]].lowest > 0);
                if (!is_index && !is_term) only_indexes_[instruction.operands[index]] = false;
            }
        }
    }

    /// Knowing this lets a back end step a pointer through a loop, in place of widening the index in every round.
    bool cannot_overflow(Value value) const {
        const Op op = old_[value].op;
        if ((op != Op::add && op != Op::subtract && op != Op::multiply) || !ranges_[value].exact) return false;
        return is_bounded_by_index(value) || ((fits(value) || only_indexes_[value]) && operands_fit(old_[value]));
    }

    void rewrite(Value value) {
        const Instruction& old = old_[value];
        Instruction instruction = out_.translate(value);
        const bool narrow = narrow_[old.op == Op::feed ? slots_.phi(old.immediate) : value];
        for (std::size_t index = 0; index < old.inputs().size(); ++index) {
            const bool takes_low = narrow || (index == 0 && indexes_small_buffer(old));
            if (takes_low && is_long(old_[old.operands[index]].type))
                instruction.operands[index] = low_[old.operands[index]];
        }
        if (narrow && is_long(old.type)) {
            instruction.type = Type::i32;
            instruction.no_overflow = cannot_overflow(value);
            low_[value] = out_.append(instruction);
        } else {
            out_.map(value, out_.append(instruction));
        }
    }

    /// Most of these are never used, and go with the dead code.
    void add_other_width(Value value) {
        if (!is_long(old_[value].type)) return;
        if (!narrow_[value]) {
            low_[value] = out_.cast(Type::i32, out_.mapped(value));
        } else if (fits(value)) {
            out_.map(value, out_.cast(old_[value].type, low_[value]));
        }
    }

    const std::vector<Range> ranges_;
    const Slots slots_;
    Rewriter out_;
    const std::vector<Instruction>& old_;
    std::vector<bool> narrow_;
    std::vector<bool> only_indexes_;
    std::vector<Value> low_; ///< The low 32 bits of each long value, as an i32.
};

} // namespace

void narrow_integers(Kernel& kernel) { Narrower(kernel).run(); }

} // namespace lambent::jit
