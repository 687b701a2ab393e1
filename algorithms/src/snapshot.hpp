#pragma once

#include "algorithms/src/value.hpp"
#include "dsl/src/tape.hpp"

namespace lambent::algorithms {

/// One trace of a function of the user's. It holds the numbers, tables and arrays that the function used then, so
/// kernels can repeat it whatever has since become of its captures.
class Snapshot {
public:
    enum class Writes : std::uint8_t { refused, allowed };

    /// `arguments` has a constant of the right type for each number that the function takes. `name` is that of the
    /// call.
    Snapshot(const char* name, const Function& function, const Value& arguments, std::size_t result_count,
             Writes writes);

    /// Those that the function names on its own.
    const std::vector<Strided>& arrays() const { return arrays_; }

    std::size_t step_count() const { return tape_.steps.size() - first_; }

    /// Records the same steps in the kernel that is being traced.
    void repeat(const Operand* arguments, Operand* results) const;

private:
    dsl::Tape tape_;
    std::vector<Strided> arrays_;
    Value arguments_, results_; ///< Places in `tape_`.
    dsl::StepId first_ = 0;     ///< The function's own steps start here.
};

/// The function that repeats it.
Function function_of(std::shared_ptr<const Snapshot> snapshot);

} // namespace lambent::algorithms
