#include "algorithms/src/gradient/follower.hpp"
#include "algorithms/src/gradient/sweep.hpp"
#include "runtime/src/memory/layout.hpp"

#include <lambent/gradient.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace lambent {

using namespace algorithms;
using namespace algorithms::gradients;

namespace detail {

class TapeState {
public:
    /// An array, which need not last.
    struct View {
        explicit View(const Strided& array) : allocation(array.allocation), layout(array.layout) {}
        bool is_in(const Strided& array) const {
            return !allocation.owner_before(array.allocation) && !array.allocation.owner_before(allocation);
        }

        std::weak_ptr<Allocation> allocation;
        Layout layout;
    };

    struct Input {
        View first;
        std::size_t region = 0;
        const Strided* handle = nullptr;
        std::optional<View> last{}; ///< What the handle named as the body ended.
    };

    TapeState(int64_t budget, HostCall call) : ledger(budget, call) {}

    Ledger ledger;
    std::vector<Input> inputs;
    std::optional<Gradients> gradients;
};

Strided detach_tree(const ElementType& type, const Tree& tree, HostCall call) {
    if (is_in_graph())
        return as_one_call({type}, [=](const Destination& to) {
            if (to.array == nullptr) return assign_tree(to, tree, call);
            copy_array(nullptr, *to.array, detach_tree(type, tree, call), call);
            return *to.array;
        });
    const Passively unfollowed;
    return assign_tree({type}, tree, call);
}

} // namespace detail

namespace {

void require_no_journal(HostCall call) {
    require_can_wait(call);
    if (current_journal != nullptr) fail(call, "cannot stand in the body of a GradientTape");
}

} // namespace

void GradientTape::record(std::span<const TapeInput> inputs, Body body, TapeOptions options, Location location) {
    const HostCall call{"GradientTape", location};
    require_no_journal(call);
    if (inputs.empty()) fail(call, "needs at least one input, but got none");
    if (options.budget < 0) fail(call, fmt::format("needs a budget of bytes, but got {}", options.budget));
    const int64_t half = device_of(inputs.front().values.array).info().memory_bytes / 2;
    state_ = std::make_shared<TapeState>(options.budget > 0 ? options.budget : half, call);
    Ledger& ledger = state_->ledger;
    for (const auto& [values, handle] : inputs) {
        const jit::Fields reals = reals_of(values.array.layout, values.type);
        if (reals.empty())
            fail(call, fmt::format("needs inputs of float or double, but input {} has neither", state_->inputs.size()));
        TapeState::Input& input =
            state_->inputs.emplace_back(TapeState::Input{TapeState::View(values.array), 0, handle});
        if (element_count(values.array.layout) == 0) continue;
        ledger.make_vary(values.array, reals);
        input.region = *ledger.inputs.insert(ledger.number_of(values.array.allocation)).first;
        Region& region = ledger.regions[input.region];
        region.adjoint_range = hull_of(region.adjoint_range, range_of(values.array.layout));
    }
    {
        Follower follower(ledger);
        const JournalScope seen(&follower);
        body.run(body.closure);
        follower.check_strangers();
    }
    ledger.keeper.copy_shared_memory();
    ledger.peak_bytes = std::max(ledger.peak_bytes, ledger.held_bytes());
    for (TapeState::Input& input : state_->inputs) {
        if (input.handle != nullptr) input.last.emplace(*input.handle);
    }
}

void GradientTape::sweep(const Typed& out, const Strided* seed, Location location) {
    const HostCall call{"backward()", location};
    require_no_journal(call);
    const Extents shape = shape_of(out.array);
    if (seed == nullptr && product(shape) != 1)
        fail(call,
             fmt::format("needs a loss of one element, or else a seed, but got the shape {}", describe_shape(shape)));
    if (seed != nullptr && shape_of(*seed) != shape)
        fail(call, fmt::format("needs a seed of the shape {}, but got {}", describe_shape(shape),
                               describe_shape(seed->layout)));
    if (product(shape) > 0 && state_->ledger.find(out.array.allocation) == nullptr)
        fail(call, "needs an array that the tape's body computed, but got one that it never used");
    state_->gradients.reset();
    state_->gradients = gradients::sweep(state_->ledger, out, seed, call);
}

Strided GradientTape::find(const Strided& input, Location location) const {
    const HostCall call{"gradient()", location};
    require_no_journal(call);
    if (!state_->gradients) fail(call, "needs backward() to be called first");
    if (element_count(input.layout) == 0) return clone_array(device_of(input), input, call);
    const auto result = [&](const TapeState::Input& known, const Layout& layout) {
        const Strided view = state_->gradients->by_region.at(known.region).view(layout);
        return is_contiguous(layout) ? view : clone_array(device_of(view), view, call);
    };
    for (const TapeState::Input& known : state_->inputs) {
        const bool is_same =
            known.handle == &input && known.last && known.last->is_in(input) && known.last->layout == input.layout;
        if (is_same && element_count(known.first.layout) > 0) return result(known, known.first.layout);
    }
    for (const TapeState::Input& known : state_->inputs) {
        if (known.first.is_in(input) && is_part_of(input.layout, known.first.layout))
            return result(known, input.layout);
    }
    fail(call, "needs one of the tape's inputs, or a view of one, but got another array");
}

TapeStats GradientTape::stats() const {
    Ledger& ledger = state_->ledger;
    return {ledger.seen_steps, state_->gradients ? state_->gradients->recomputed : 0, ledger.peak_bytes};
}

} // namespace lambent
