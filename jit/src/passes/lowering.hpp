#pragma once

// The passes of jit::lower, in its order.

#include "jit/src/source.hpp"

namespace lambent::jit {

/// Puts each load that feeds only one arm of a `select` under that arm's condition, if no store, barrier or region
/// lies between the two.
void guard_loads(Kernel& kernel);

/// Turns subscripts into arithmetic, marks the sums and products that form an index as free of overflow, and with
/// `check_bounds` ends an item before an access outside its axes.
void lower_subscripts(Kernel& kernel, Source& source, bool check_bounds);

/// Turns each `all_live` into a constant.
void lower_liveness(Kernel& kernel);

/// Turns reports into writes to the buffer of reports.hpp.
void lower_reports(Kernel& kernel, const Source& source);

} // namespace lambent::jit
