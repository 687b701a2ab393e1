#pragma once

#include "algorithms/src/gradient/following.hpp"
#include "algorithms/src/gradient/ledger.hpp"
#include "runtime/src/queue/journal.hpp"

namespace lambent::algorithms::gradients {

/// Runs a launch, by `work` or as one that also keeps a log, and adds it to the ledger with its gradient.
void add_launch(Ledger& ledger, const std::shared_ptr<const KeptTrace>& trace, const TracedLaunch& launch,
                Attention attention, Body work);

} // namespace lambent::algorithms::gradients
