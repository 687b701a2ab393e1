#pragma once

// The reverse of what moves values without computing: memory operations and shuffles. Each buffer with active values
// has a mirror in the same space and layout, which holds the gradient by what the buffer holds.

#include "jit/src/builder.hpp"
#include "jit/src/lanes.hpp"
#include "jit/src/passes/derivatives/activity.hpp"

namespace lambent::jit::derivatives {

class Mirrors {
public:
    /// Adds the mirrors, and clears the local ones at the builder's current place.
    Mirrors(Rewriter& out, const Activity& activity);

    /// As the first sweep passes a store to shared memory, this clears its place in the mirror.
    void prepare(Value store) const;
    /// Adds the gradient by a load's value to its place.
    void reverse_read(Value read, Value gradient) const;
    /// Gives the gradient by the value that was written, or no_value if that is not active.
    Value reverse_write(Value write) const;
    /// Gives the gradient by this lane's operand, from that by each lane's result.
    Value reverse_shuffle(Value shuffle, Value gradient);

    /// Whether the reverse sweep of one item reads no mirror in global memory that it has written.
    bool only_reads_results() const;

private:
    Value mirrored(Op op, Value access, Type type, Value operand = no_value) const;
    /// Gives what the mirror holds, and leaves zero for whichever thread comes later.
    Value take(Value write) const;
    bool is_alone(Value write, const std::function<bool(Value)>& counts) const;
    Value from_any_lane(const Instruction& shuffle, Value gradient, Value lane, Value live) const;

    Rewriter& out_;
    const Activity& activity_;
    std::map<std::uint32_t, std::uint32_t> mirrors_, results_; ///< By buffer.
    std::optional<Lanes> divergence_;
};

} // namespace lambent::jit::derivatives
