#pragma once

#include "algorithms/src/formula.hpp"

namespace lambent::algorithms {

/// How elements combine.
struct Reduction {
    Operator op;
    bool commutes = false; ///< Threads may take the elements in whatever order reads them fastest.
    Value initial{};       ///< A host value to come first, if any. It is needed where there are no elements.
    std::function<void(const Value&)> inspect{}; ///< Sees each result in the kernel, before it is stored.
};

/// Sums that start from zero.
Reduction summation(const ElementType& type);

/// Combines along the axes of `source` from `split` on. `out` gets, in row-major order, the first numbers of the
/// result for each position on the axes before.
void reduce_formula(const Typed& out, Formula source, std::size_t split, const Reduction& reduction, HostCall call);

} // namespace lambent::algorithms
