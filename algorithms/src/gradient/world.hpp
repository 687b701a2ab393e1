#pragma once

// The steps that kept nothing are run again on copies of the user's arrays.

#include "algorithms/src/gradient/ledger.hpp"

namespace lambent::algorithms::gradients {

/// What the arrays held before one of those steps. A copy of a World shares its memory until either writes.
class World {
public:
    /// The bytes that all Worlds have allocated.
    struct Tally {
        int64_t live = 0, peak = 0, runs = 0;
    };

    /// Before the first of those steps.
    World(const Ledger& ledger, Tally& tally)
        : ledger_(&ledger), tally_(&tally), step_(ledger.first_to_repeat.value_or(0)) {}

    std::size_t step() const { return step_; }
    /// The bytes of all that it has written and still holds.
    int64_t bytes() const;

    /// Goes on to a later step, and computes only what the steps before `horizon` need. Gives the most bytes it held.
    int64_t advance(std::size_t target, std::size_t horizon);
    /// Lets go of what those steps do not need.
    void prune(std::size_t horizon);

    /// An allocation as it is now. It must not be written.
    StandIn values(std::size_t region);
    /// Runs the next step, whatever needs it.
    void run_step();

private:
    bool is_needed(std::size_t region, std::size_t from, std::size_t horizon) const;
    std::shared_ptr<const StandIn> counted(StandIn place, int64_t bytes) const;
    void make_own(std::size_t number);

    const Ledger* ledger_;
    Tally* tally_;
    std::size_t step_;
    std::map<std::size_t, std::shared_ptr<const StandIn>> written_; ///< By region.
};

/// The most bytes that a World holds at any step.
int64_t largest_world(const Ledger& ledger);

/// How far to go on before the next checkpoint, to go back through `steps` in the fewest runs. There is room for
/// `spare` more checkpoints.
int64_t distance_to_checkpoint(int64_t steps, int64_t spare);

/// How often that runs a step at most.
int64_t most_repeats(int64_t steps, int64_t spare);

} // namespace lambent::algorithms::gradients
