// Values and branches are simplified in one walk because each feeds the other: a constant decides a branch, whose phi
// is then a constant that decides the next one.

#include "jit/src/passes/passes.hpp"
#include "jit/src/passes/value_table.hpp"
#include "jit/src/regions.hpp"

#include <bit>
#include <cstring>
#include <unordered_map>

namespace lambent::jit {
namespace {

class Simplifier {
public:
    explicit Simplifier(Kernel& kernel)
        : regions_(kernel.code), slots_(kernel), out_(kernel), table_(out_), old_(out_.old()),
          fates_(old_.size(), Fate::kept), fed_(kernel.slot_count) {
        for (Value value = 0; value < old_.size(); ++value) {
            const Op op = old_[value].op;
            if (op == Op::begin_block || (op == Op::begin_loop && !repeats(value))) fates_[value] = Fate::dissolved;
            if (op == Op::leave && !is_needless_leave(value)) fates_[old_[value].operands[0]] = Fate::kept;
        }
    }

    void run() {
        for (Value value = 0; value < old_.size();) value = visit(value);
    }

private:
    enum class Fate : std::uint8_t {
        kept,
        dissolved, ///< What runs of it goes straight into the region around it.
        turned,    ///< An `if` whose else arm escapes. That arm goes first, and the other is then dissolved.
    };

    /// What the feeds so far have given a slot.
    struct Fed {
        Value value = no_value;
        bool several = false;
    };

    struct Arm {
        Value condition;         ///< Of its `if`, or no_value.
        std::size_t assumptions; ///< How many there were when it began.
    };

    const Kernel& kernel() const { return out_.kernel(); }
    bool has_escaped() const { return !kernel().code.empty() && is_terminator(kernel().code.back().op); }
    bool repeats(Value region) const {
        return old_[region].op == Op::begin_loop && !is_terminator(old_[regions_.end(region) - 1].op);
    }
    bool is_needless_leave(Value leave) const { return regions_.end(old_[leave].operands[0]) == leave + 1; }

    /// Whether a slot is down to one edge, so that it needs no feed and no phi.
    bool is_dissolved(std::uint64_t slot) const {
        const Value point = slots_.point(slot);
        return old_[point].op == Op::begin_loop ? !repeats(point) : fates_[regions_.parent(point)] == Fate::dissolved;
    }

    /// Returns the instruction to visit next.
    Value visit(Value value) {
        const Op op = old_[value].op;
        if (op == Op::begin_else) return visit_else(value);
        if (op == Op::end) return visit_end(value);
        if (has_escaped()) return (begins_region(op) ? regions_.end(value) : value) + 1;

        Instruction instruction = out_.translate(value);
        switch (op) {
        case Op::begin_if: return visit_if(value, instruction);
        case Op::begin_loop:
        case Op::begin_block:
            if (fates_[value] == Fate::dissolved) break;
            instruction.op = repeats(value) ? Op::begin_loop : Op::begin_block;
            begin_region(value, instruction);
            break;
        case Op::leave:
            if (!is_needless_leave(value)) out_.append(instruction);
            break;
        case Op::feed: visit_feed(instruction); break;
        case Op::phi: return visit_phis(value);
        case Op::load: out_.map(value, load(instruction)); break;
        default:
            if (op == Op::select) instruction.operands[0] = decide(instruction.operands[0]);
            out_.map(value, info(op).effect == Effect::none ? table_.fold(instruction) : out_.append(instruction));
        }
        return value + 1;
    }

    Value visit_if(Value region, Instruction instruction) {
        const Value middle = regions_.middle(region);
        const Value end = regions_.end(region);
        Value& condition = instruction.operands[0];
        condition = decide(condition);
        if (kernel()[condition].op == Op::constant) {
            fates_[region] = Fate::dissolved;
            return (kernel()[condition].immediate != 0 ? region : middle) + 1;
        }
        const bool turns = middle != end && is_terminator(old_[end - 1].op) && !is_terminator(old_[middle - 1].op);
        if (turns) {
            fates_[region] = Fate::turned;
            instruction.immediate = 0;
            condition = table_.fold(Op::bit_not, Type::boolean, {condition});
        }
        begin_region(region, instruction);
        return (turns ? middle : region) + 1;
    }

    Value visit_else(Value value) {
        const Value region = regions_.parent(value);
        if (fates_[region] == Fate::dissolved) return regions_.end(region) + 1;
        if (has_escaped()) {
            end_region(regions_.end(region));
            fates_[region] = Fate::dissolved;
        } else {
            const Value condition = end_arm();
            out_.keep(value);
            begin_arm(condition, false);
        }
        return value + 1;
    }

    Value visit_end(Value value) {
        const Value region = regions_.parent(value);
        if (fates_[region] != Fate::dissolved) end_region(value);
        if (fates_[region] != Fate::turned) return value + 1;
        fates_[region] = Fate::dissolved;
        return region + 1;
    }

    void begin_region(Value region, const Instruction& instruction) {
        out_.map(region, out_.append(instruction));
        begin_arm(instruction.operands[0], true);
    }

    void end_region(Value end) {
        const Value region = regions_.parent(end);
        const bool in_else = fates_[region] == Fate::kept && regions_.middle(region) != end &&
                             out_.mapped(regions_.middle(region)) != no_value;
        const bool escaped = has_escaped();
        const Value condition = end_arm();
        out_.keep(end);
        if (escaped && condition != no_value) assume(condition, in_else);
    }

    void begin_arm(Value condition, bool holds) {
        table_.begin_arm();
        arms_.push_back({condition, assumptions_.size()});
        if (condition != no_value) assume(condition, holds);
    }

    /// Returns the arm's condition.
    Value end_arm() {
        const Arm arm = arms_.back();
        arms_.pop_back();
        for (; assumptions_.size() > arm.assumptions; assumptions_.pop_back()) known_.erase(assumptions_.back());
        table_.end_arm();
        return arm.condition;
    }

    void assume(Value condition, bool holds) {
        if (known_.emplace(condition, holds).second) assumptions_.push_back(condition);
    }

    /// A constant, if a branch on the way here has tested the same condition.
    Value decide(Value condition) {
        const auto found = known_.find(condition);
        return found == known_.end() ? condition : table_.constant(Type::boolean, found->second ? 1 : 0);
    }

    void visit_feed(const Instruction& feed) {
        const Value value = feed.operands[0];
        Fed& fed = fed_[feed.immediate];
        if (fed.value != no_value && fed.value != value) {
            const Instruction& earlier = kernel()[fed.value];
            fed.several |= earlier.op != Op::constant || kernel()[value].op != Op::constant ||
                           earlier.immediate != kernel()[value].immediate;
        }
        fed.value = value;
        if (!is_dissolved(feed.immediate)) out_.append(feed);
    }

    /// A phi that is replaced stays for its feeds' sake, until remove_dead_code.
    Value visit_phis(Value first) {
        const bool dissolved = is_dissolved(old_[first].immediate);
        Value last = first;
        for (; last < old_.size() && old_[last].op == Op::phi; ++last) {
            if (!dissolved) out_.keep(last);
        }
        if (!dissolved && old_[first - 1].op == Op::begin_loop) return last;

        const Value begin = dissolved ? no_value : out_.mapped(regions_.parent(first - 1));
        for (Value phi = first; phi < last; ++phi) {
            const Fed fed = fed_[old_[phi].immediate];
            if (fed.value == no_value) { // No edge leads here.
                out_.map(phi, table_.constant(old_[phi].type, 0));
            } else if (!fed.several && kernel()[fed.value].op == Op::constant) {
                out_.map(phi, table_.constant(old_[phi].type, kernel()[fed.value].immediate));
            } else if (!fed.several && fed.value < begin) {
                out_.map(phi, fed.value);
            }
        }
        return last;
    }

    /// A constant table at a constant index is a constant.
    Value load(const Instruction& instruction) {
        const std::string& contents = kernel().buffers[instruction.access.buffer].contents;
        const Instruction& index = kernel()[instruction.operands[0]];
        const int size = size_of(instruction.type);
        std::int64_t byte = 0;
        if (index.op != Op::constant ||
            __builtin_mul_overflow(integer_value(index.type, index.immediate), instruction.access.scale, &byte) ||
            __builtin_add_overflow(byte, instruction.access.offset, &byte) || byte < 0 ||
            byte > std::ssize(contents) - size) {
            return out_.append(instruction);
        }
        static_assert(std::endian::native == std::endian::little);
        std::uint64_t bits = 0;
        std::memcpy(&bits, contents.data() + byte, size);
        return table_.constant(instruction.type, bits);
    }

    const Regions regions_;
    const Slots slots_;
    Rewriter out_;
    ValueTable table_;
    const std::vector<Instruction>& old_;
    std::vector<Fate> fates_;
    std::vector<Fed> fed_;
    std::vector<Arm> arms_;
    std::unordered_map<Value, bool> known_;
    std::vector<Value> assumptions_; ///< The keys of `known_`, oldest first.
};

} // namespace

void simplify(Kernel& kernel) {
    Simplifier(kernel).run();
    remove_dead_code(kernel);
}

} // namespace lambent::jit
