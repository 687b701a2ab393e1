#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

/// How many accesses are remembered for one buffer, which keeps the pass linear.
constexpr std::size_t most_remembered = 64;

/// An access that showed what some bytes hold.
struct Known {
    Value position; ///< In the old code.
    Value index;
    Access access;
    Type type;
    Value value;
};

bool same_base(const Known& a, const Known& b) {
    return a.access.buffer == b.access.buffer && a.index == b.index && a.access.scale == b.access.scale;
}

bool may_overlap(const Known& a, const Known& b) {
    return !same_base(a, b) ||
           (a.access.offset < b.access.offset + size_of(b.type) && b.access.offset < a.access.offset + size_of(a.type));
}

class Reuser {
public:
    explicit Reuser(Kernel& kernel)
        : regions_(kernel.code), written_(written_buffers(kernel)), out_(kernel), known_(kernel.buffers.size() + 1) {}

    void run() {
        for (Value position = 0; position < out_.old().size(); ++position) {
            const Instruction instruction = out_.translate(position);
            const Op op = instruction.op;
            if (op == Op::load) {
                out_.map(position, load(position, instruction));
                continue;
            }
            out_.keep(position);
            if (op == Op::store) {
                store(position, instruction);
            } else if (op == Op::forget || (info(op).typing == Typing::memory && info(op).effect == Effect::writes)) {
                known_in(instruction.access.buffer).clear();
            } else if (info(op).effect == Effect::syncs) {
                last_sync_ = position;
            } else if (op == Op::begin_loop) {
                loops_.push_back(position);
            } else if (!loops_.empty() && regions_.end(loops_.back()) == position) {
                loops_.pop_back();
            }
        }
    }

private:
    /// The buffers that may overlap share one list.
    std::vector<Known>& known_in(std::uint32_t buffer) {
        return out_.kernel().buffers[buffer].aliased ? known_.back() : known_[buffer];
    }

    bool still_holds(const Known& known, Value position) const {
        const Value region = regions_.parent(known.position);
        if (region != no_value) {
            const Value middle = regions_.middle(region);
            if (position > (known.position < middle ? middle : regions_.end(region))) return false;
        }
        const Buffer& buffer = out_.kernel().buffers[known.access.buffer];
        if (buffer.space != Space::local && known.position < last_sync_) return false;
        // A store later in this loop comes before the next round.
        const bool changes = written_[known.access.buffer] || buffer.aliased;
        return !changes || loops_.empty() || known.position > loops_.back();
    }

    Value load(Value position, const Instruction& instruction) {
        Known loaded{position, instruction.operands[0], instruction.access, instruction.type, no_value};
        std::vector<Known>& known = known_in(instruction.access.buffer);
        const auto found = std::ranges::find_if(known, [&](const Known& earlier) {
            return same_base(earlier, loaded) && earlier.access.offset == loaded.access.offset &&
                   earlier.type == loaded.type && still_holds(earlier, position);
        });
        if (found != known.end()) return found->value;
        loaded.value = out_.append(instruction);
        remember(known, loaded);
        return loaded.value;
    }

    void store(Value position, const Instruction& instruction) {
        const Value value = instruction.operands[1];
        const Known stored{position, instruction.operands[0], instruction.access, out_.type_of(value), value};
        std::vector<Known>& known = known_in(instruction.access.buffer);
        std::erase_if(known, [&](const Known& earlier) { return may_overlap(earlier, stored); });
        remember(known, stored);
    }

    static void remember(std::vector<Known>& known, const Known& latest) {
        if (known.size() == most_remembered) known.erase(known.begin());
        known.push_back(latest);
    }

    const Regions regions_;
    const std::vector<bool> written_;
    Rewriter out_;
    std::vector<std::vector<Known>> known_;
    std::vector<Value> loops_;
    Value last_sync_ = 0;
};

} // namespace

void reuse_loads(Kernel& kernel) { Reuser(kernel).run(); }

} // namespace lambent::jit
