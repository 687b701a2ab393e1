#pragma once

#include "algorithms/src/formula.hpp"

namespace lambent::algorithms {

/// What a scan computes.
struct Scan {
    ElementType type; ///< Of the first numbers of each element. Any others are only carried along.
    Operator op;
    Value initial{}; ///< A host value to come first, if any. An exclusive scan needs one.
    bool exclusive = false;
    Value identity{}; ///< Constants that `op` changes nothing by. Only an operator that commutes may have them.
};

/// Sums in `type`.
Scan running_sum(const ElementType& type, bool exclusive);

/// Writes the scan of `source`, in row-major order, to an array of one axis.
void scan_formula(const Typed& out, Formula source, const Scan& scan, HostCall call);

} // namespace lambent::algorithms
