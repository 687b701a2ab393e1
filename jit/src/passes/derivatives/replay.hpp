#pragma once

// Copies of the code that is being reversed: the first sweep, which really runs it, and those that only compute again.

#include "jit/src/passes/derivatives/emit.hpp"
#include "jit/src/passes/derivatives/mirrors.hpp"
#include "jit/src/passes/derivatives/recall.hpp"

namespace lambent::jit::derivatives {

/// One instruction, or a region with the feeds that enter it and the phis that follow it.
struct Statement : Span {
    Value region = no_value;
};

/// The first statement of what is left of an arm.
Statement statement_at(const Kernel& kernel, const Regions& regions, Span rest);
/// The statements of an arm, or of a loop's body after its phis.
std::vector<Statement> statements_of(const Activity& activity, Span arm);

/// How a copy is made.
struct Pass {
    const Wanted& wanted;
    bool is_first = false;
};

class Replay {
public:
    /// It declares its variables at the builder's current place.
    Replay(Rewriter& out, const Activity& activity, const Mirrors& mirrors, const Wanted& wanted);

    /// Copies the wanted instructions, and maps them. What escapes leaves `target`, or with no_value goes where it did.
    void copy(Span span, Pass pass, Value target);
    /// The same, but an escape only ends the statement. Gives whether it did not, or no_value if it cannot.
    Value copy_within(Statement statement, Pass pass);
    /// The next copy that comes to this instruction runs `emit` before it.
    void insert_before(Value value, Emit emit) { insertions_.insert_or_assign(value, std::move(emit)); }

    /// Whether a copy of the span would do more than compute.
    bool has_effects(Span span, Pass pass) const;
    /// The working copies that a span reads.
    std::vector<Words> working_copies(Span span, const Wanted& wanted) const;
    /// Sets the working copies of a span aside as they are now, and gives what brings them back.
    Emit set_aside(Span span, Pass pass) const;

private:
    void copy_access(Value value, Instruction instruction, Pass pass);
    void copy_merge(Value value, Instruction instruction, Span span, Value target);

    Rewriter& out_;
    const Activity& activity_;
    const Kernel& old_;
    const Mirrors& mirrors_;
    std::map<Value, Variable> kept_;
    std::map<Value, Emit> insertions_;
    std::map<std::uint32_t, Words> working_;         ///< By buffer.
    std::map<std::uint64_t, std::uint32_t> renamed_; ///< The slots of the regions that are being copied.
};

} // namespace lambent::jit::derivatives
