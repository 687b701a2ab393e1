#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"

#include <map>
#include <utility>

namespace lambent::jit {
namespace {

/// For each buffer that is a Variable, its first store; and no_value for the rest.
std::vector<Value> find_declarations(const Kernel& kernel, const Regions& regions) {
    std::vector<Value> first(kernel.buffers.size(), no_value);
    std::vector<bool> is_memory(kernel.buffers.size());
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& access = kernel[value];
        const std::uint32_t buffer = access.access.buffer;
        if (access.op == Op::forget) is_memory[buffer] = true;
        if (info(access.op).typing != Typing::memory) continue;
        const Value declared = first[buffer] = std::min(first[buffer], value);
        const Type type = accessed_type(kernel, access);
        if (kernel.buffers[buffer].space != Space::local || kernel.buffers[buffer].bytes != size_of(type) ||
            kernel[access.operands[0]].op != Op::constant || kernel[declared].op != Op::store ||
            accessed_type(kernel, kernel[declared]) != type || value > regions.end_of_arm(declared)) {
            is_memory[buffer] = true;
        }
    }
    for (std::size_t buffer = 0; buffer < first.size(); ++buffer) {
        if (is_memory[buffer]) first[buffer] = no_value;
    }
    return first;
}

class Promoter {
public:
    explicit Promoter(Kernel& kernel)
        : regions_(kernel.code), declared_(find_declarations(kernel, regions_)), out_(kernel),
          values_(declared_.size(), no_value) {
        std::vector<Value> last_store = declared_;
        for (Value value = 0; value < out_.old().size(); ++value) {
            if (out_.old()[value].op != Op::store || !is_promoted(out_.old()[value])) continue;
            const std::uint32_t variable = out_.old()[value].access.buffer;
            // The regions that began before its last store know of it already.
            const Value known = std::exchange(last_store[variable], value);
            for (Value region = regions_.parent(value); region != no_value && region > known;
                 region = regions_.parent(region)) {
                merges_[region].variables.push_back(variable);
            }
        }
    }

    void run() {
        for (Value value = 0; value < out_.old().size(); ++value) {
            const Instruction instruction = out_.translate(value);
            if (!is_promoted(instruction))
                visit(value, instruction.op);
            else if (instruction.op == Op::load)
                out_.map(value, values_[instruction.access.buffer]);
            else
                values_[instruction.access.buffer] = instruction.operands[1];
        }
    }

private:
    /// The variables that a region assigns to, of those that were declared before it.
    struct Merge {
        std::vector<std::uint32_t> variables;
        std::vector<Value> before;
        std::uint32_t head_slots = 0, end_slots = 0;
        bool is_reached = false; ///< Its end is.
    };

    bool is_promoted(const Instruction& instruction) const {
        return info(instruction.op).typing == Typing::memory && declared_[instruction.access.buffer] != no_value;
    }

    void visit(Value value, Op op) {
        const Value region = begins_region(op)                       ? value
                             : op == Op::leave                       ? out_.old()[value].operands[0]
                             : op == Op::begin_else || op == Op::end ? regions_.parent(value)
                                                                     : no_value;
        const auto found = merges_.find(region);
        if (found == merges_.end()) {
            out_.keep(value);
        } else if (begins_region(op)) {
            begin(value, found->second);
        } else if (op == Op::leave) {
            feed_end(found->second);
            out_.keep(value);
        } else {
            end_arm(value, region, found->second);
        }
    }

    void feed(const Merge& merge, std::uint32_t slot) {
        for (const std::uint32_t variable : merge.variables) out_.feed(slot++, values_[variable]);
    }

    void feed_end(Merge& merge) {
        feed(merge, merge.end_slots);
        merge.is_reached = true;
    }

    void read(const Merge& merge, std::uint32_t slot) {
        for (const std::uint32_t variable : merge.variables)
            values_[variable] = out_.phi(slot++, out_.type_of(values_[variable]));
    }

    void begin(Value region, Merge& merge) {
        std::uint32_t& slots = out_.kernel().slot_count;
        merge.head_slots = std::exchange(slots, slots + merge.variables.size());
        merge.end_slots = std::exchange(slots, slots + merge.variables.size());
        for (const std::uint32_t variable : merge.variables) merge.before.push_back(values_[variable]);
        const bool repeats = out_.old()[region].op == Op::begin_loop;
        if (repeats) feed(merge, merge.head_slots);
        out_.keep(region);
        if (repeats) read(merge, merge.head_slots);
    }

    void end_arm(Value value, Value region, Merge& merge) {
        const Op kind = out_.old()[region].op;
        if (!is_terminator(out_.old()[value - 1].op))
            kind == Op::begin_loop ? feed(merge, merge.head_slots) : feed_end(merge);
        for (std::size_t k = 0; k < merge.variables.size(); ++k) values_[merge.variables[k]] = merge.before[k];
        if (kind == Op::begin_if && regions_.middle(region) == regions_.end(region)) {
            out_.emit(Op::begin_else);
            feed_end(merge);
        }
        out_.keep(value);
        if (value == regions_.end(region) && merge.is_reached) read(merge, merge.end_slots);
    }

    const Regions regions_;
    const std::vector<Value> declared_;
    Rewriter out_;
    std::vector<Value> values_; ///< By buffer.
    std::map<Value, Merge> merges_;
};

} // namespace

void promote_variables(Kernel& kernel) { Promoter(kernel).run(); }

} // namespace lambent::jit
