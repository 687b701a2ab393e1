#pragma once

// What a tape remembers: the allocations that it has seen, and its steps. While there is room, each step keeps the
// values that its gradient needs. From then on the ledger keeps only what it takes to run the steps again.

#include "algorithms/src/gradient/patches.hpp"
#include "runtime/src/queue/keeper.hpp"

#include <deque>

namespace lambent::algorithms::gradients {

using Piece = std::shared_ptr<const Keeper::Piece>;

/// An allocation.
struct Region {
    DeviceState* device = nullptr;
    int64_t bytes = 0;
    int skew = 0;
    Patches varied{};
    ByteRange adjoint_range{};               ///< All that a gradient is kept for.
    std::optional<std::size_t> first_step{}; ///< That needs that gradient.

    // These are about the steps that keep nothing.
    bool is_met = false;
    Piece base{};                       ///< As it was before them. There is none if one of them allocated it.
    std::vector<std::size_t> readers{}; ///< Those that need its values, in order.
    std::optional<std::size_t> first_writer{};
    std::size_t last_writer = 0;
};

/// An array, as a step uses it.
struct Use {
    bool reads = false, writes = false; ///< When the step runs.
    bool is_result = false;             ///< The gradient by it passes back through the step.
    // What the step's gradient needs of it.
    bool needs_before = false, needs_after = false, needs_adjoint = false, changes_adjoint = false;
    bool covers_adjoint = false; ///< It can write all of that, with no need of zeros beforehand.

    std::size_t region = 0;
    int skew = 0; ///< The region's.
    Layout layout{};
    ByteRange range{}; ///< Its own, and those of the step's arrays that it shares bytes with.
    Piece before{}, after{};
};

/// Where the sweep has put what a step needs of one array.
struct Parts {
    StandIn before, after, adjoint;
    bool is_fresh = false; ///< The adjoint is undefined, and stands for zeros.
};

struct Step {
    std::vector<Use> uses;
    /// Runs it again, on these arrays. If it is null, what the step wrote is kept.
    std::function<void(std::span<const Strided>)> run{};
    /// Null if no gradient passes through.
    std::function<void(const Step&, std::span<const Parts>)> reverse{};
};

class Ledger {
public:
    Ledger(int64_t most_bytes, HostCall tape_call) : keeper(tape_call), budget(most_bytes), call(tape_call) {}

    /// Null if the tape has not seen it.
    const Region* find(const std::weak_ptr<Allocation>& allocation) const;
    std::size_t number_of(const std::shared_ptr<Allocation>& allocation);
    jit::Fields varied(const Strided& array) const;
    bool varies(const Strided& array) const { return !varied(array).empty(); }
    /// These count from the array's first element.
    void make_vary(const Strided& array, const jit::Fields& fields);

    /// Completes the uses, one for each array. Gives each the first that it shares bytes with, or itself.
    std::vector<std::size_t> place(std::span<Use> uses, std::span<const Strided> arrays);
    /// Does a step by `work`, and keeps it.
    void add(Step step, std::span<const Strided> arrays, const std::function<void()>& work);
    /// Something is about to use an allocation, or has just made it.
    void meet(const std::shared_ptr<Allocation>& allocation, bool is_new = false);

    bool keeps_values() const { return !first_to_repeat; }
    /// Counts more bytes against the budget for good.
    void reserve(int64_t bytes) { reserved_ += bytes; }
    int64_t held_bytes(int64_t slack = 0) { return keeper.held_bytes(slack) + reserved_; }
    [[noreturn]] void exceed_budget(const std::string& need) const;

    Keeper keeper; ///< It outlives the pieces below.
    std::deque<Region> regions;
    std::set<std::size_t> inputs; ///< The regions that have one.
    std::deque<Step> steps;
    std::optional<std::size_t> first_to_repeat; ///< The first step that keeps nothing.
    const int64_t budget;
    const HostCall call;
    int64_t seen_steps = 0, peak_bytes = 0;

private:
    void refuse_aliases(const Allocation& allocation);

    /// Memory that the user may wrap again.
    struct Shared {
        const DeviceState* device;
        ByteRange addresses;
        std::weak_ptr<Allocation> allocation;
        bool is_wrapper;
    };

    std::map<std::weak_ptr<Allocation>, std::size_t, std::owner_less<>> numbers_;
    std::vector<Shared> shared_;
    int64_t reserved_ = 0;
};

ByteRange hull_of(ByteRange a, ByteRange b);

} // namespace lambent::algorithms::gradients
