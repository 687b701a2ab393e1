#pragma once

// What an algorithm needs to know of the GradientTape, or the Graph, that its caller is recording.

#include "algorithms/src/formula.hpp"

namespace lambent::algorithms {

/// How a tape takes the steps that it sees.
enum class Attention : std::uint8_t {
    follows,
    passive, ///< They run, and their results are constants. They must write only what does not vary.
    phantom, ///< Launches do not run. Their gradients stand for those of passive steps with the same results.
};

/// Sets that while it lives, if there is a tape.
class AttentionScope {
public:
    explicit AttentionScope(Attention attention);
    ~AttentionScope();
    AttentionScope(const AttentionScope&) = delete;
    AttentionScope& operator=(const AttentionScope&) = delete;

private:
    Attention outer_ = Attention::follows;
};

struct Passively : AttentionScope {
    Passively() : AttentionScope(Attention::passive) {}
};

bool is_on_tape();
/// Whether there is a tape, and it follows.
bool is_followed();
/// Whether it is followed, and may depend on the tape's inputs.
bool varies(const Strided& array);
bool varies(const Formula& formula);

bool is_in_graph();
/// Whether a tape is making a Graph's calls again. Their expressions were made long before.
bool is_repeating_graph();

/// In a Graph: makes a call, and lists it whole, so that a tape can differentiate it by its own rule.
Strided as_one_call(const Destination& out, const std::function<Strided(const Destination&)>& call);
void as_one_call(const std::function<void()>& call);

/// A Destination that outlives the user's handle.
class KeptDestination {
public:
    explicit KeptDestination(const Destination& out);
    operator Destination() const { return {type_, array_ ? &*array_ : nullptr}; }

private:
    ElementType type_;
    std::optional<Strided> array_;
};

/// A user's operator on elements of `type`, or none, that outlives its captures.
class KeptOperator {
public:
    KeptOperator(const Function* op, const ElementType& type, HostCall call);
    const Function* get() const { return function_ ? &*function_ : nullptr; }

private:
    std::optional<Function> function_;
};

} // namespace lambent::algorithms
