#include "algorithms/src/gradient/sweep.hpp"

#include "algorithms/src/gradient/accumulate.hpp"
#include "algorithms/src/gradient/world.hpp"
#include "runtime/src/memory/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace lambent::algorithms::gradients {
namespace {

/// A budget that would run a step more often than this looks like a hang, and is refused.
constexpr int64_t repeat_limit = 64;

class Sweep {
public:
    Sweep(Ledger& ledger, HostCall call) : ledger_(ledger), call_(call) {}

    void start(const Typed& out, const Strided* seed) {
        if (!ledger_.varies(out.array)) return;
        const std::size_t number = ledger_.number_of(out.array.allocation);
        Region& region = ledger_.regions[number];
        const Layout& layout = out.array.layout;
        region.adjoint_range = hull_of(region.adjoint_range, range_of(layout));
        const ElementType reals = reals_of(out.type);
        if (seed == nullptr) {
            const float narrow = 1;
            const double wide = 1;
            return fill_array(adjoint(number, true).view(layout),
                              out.type.size == sizeof(wide) ? static_cast<const void*>(&wide) : &narrow, call_);
        }
        const bool can_lend =
            is_contiguous(layout) && is_contiguous(seed->layout) && range_of(layout).covers(region.adjoint_range) &&
            &seed->allocation->device == region.device && reals.leaves.size() == out.type.leaves.size();
        if (!can_lend) return add_into({adjoint(number, true).view(layout), reals}, *seed, 1, call_);
        adjoints_[number] = {seed->allocation, seed->layout.offset - layout.offset};
        borrowed_ = number;
    }

    Gradients finish() && {
        const std::size_t kept = ledger_.first_to_repeat.value_or(ledger_.steps.size());
        if (kept < ledger_.steps.size()) reverse_by_checkpoints();
        for (std::size_t step = kept; step-- > 0;) reverse(step, nullptr);
        Gradients gradients{{}, tally_.runs};
        for (const std::size_t region : ledger_.inputs) gradients.by_region[region] = adjoint(region, true);
        return gradients;
    }

private:
    /// The gradient by an allocation. It is zero until it is asked for.
    StandIn adjoint(std::size_t number, bool writes) {
        const Region& region = ledger_.regions[number];
        if (writes && borrowed_ == number) {
            adjoints_[number] = adjoints_[number].clone(region.adjoint_range, call_);
            borrowed_.reset();
        }
        if (!adjoints_.contains(number)) {
            const StandIn zeros = StandIn::allocate(*region.device, region.adjoint_range, region.skew, call_);
            fill_array(zeros.bytes(region.adjoint_range), nullptr, call_);
            adjoints_[number] = zeros;
        }
        return adjoints_[number];
    }

    /// Allocates an adjoint without its zeros, if there is none yet and the step will write all of it.
    bool start_fresh(const Use& use) {
        if (!use.covers_adjoint || adjoints_.contains(use.region)) return false;
        const Region& region = ledger_.regions[use.region];
        if (byte_count(use.layout) != region.adjoint_range.end - region.adjoint_range.begin) return false;
        adjoints_[use.region] = StandIn::allocate(*region.device, region.adjoint_range, region.skew, call_);
        return true;
    }

    bool has_work(const Step& step) const {
        return step.reverse && std::ranges::any_of(step.uses, [&](const Use& use) {
                   return use.is_result && use.range.begin != use.range.end && adjoints_.contains(use.region);
               });
    }

    /// Takes the values from `world`, or without one from the step itself.
    void reverse(std::size_t number, World* world) {
        const Step& step = ledger_.steps[number];
        if (has_work(step)) {
            std::optional<World> later;
            if (world != nullptr && std::ranges::any_of(step.uses, &Use::needs_after)) later.emplace(*world).run_step();
            std::vector<Parts> parts;
            for (const Use& use : step.uses) {
                parts.emplace_back().is_fresh = start_fresh(use);
                if (use.changes_adjoint && use.range.begin != use.range.end) adjoint(use.region, true);
            }
            for (std::size_t k = 0; k < parts.size(); ++k) {
                const Use& use = step.uses[k];
                Parts& own = parts[k];
                if (use.range.begin == use.range.end) continue;
                if (use.needs_before) own.before = world != nullptr ? world->values(use.region) : use.before->place();
                if (use.needs_after) own.after = later ? later->values(use.region) : use.after->place();
                if (use.needs_adjoint) own.adjoint = adjoint(use.region, false);
            }
            step.reverse(step, parts);
        }
        for (const Use& use : step.uses) {
            if (use.needs_adjoint && ledger_.regions[use.region].first_step == number &&
                !ledger_.inputs.contains(use.region))
                adjoints_.erase(use.region);
        }
    }

    void reverse_by_checkpoints() {
        std::vector<World> checkpoints{World(ledger_, tally_)};
        std::size_t horizon = ledger_.steps.size();
        const int64_t held = ledger_.held_bytes(), largest = std::max<int64_t>(largest_world(ledger_), 1);
        // One World goes ahead of the checkpoints, and one may show what a step left.
        const int64_t room = ledger_.budget - held - (2 * largest);
        const auto steps = static_cast<int64_t>(horizon - checkpoints.back().step());
        if (room < 0 || most_repeats(steps, room / largest) > repeat_limit) {
            const int64_t ample = 2 + static_cast<int64_t>(std::bit_width(static_cast<std::uint64_t>(steps)));
            ledger_.exceed_budget(fmt::format("a checkpoint takes {}; for its {} steps, give it {}", largest,
                                              ledger_.seen_steps, (held + (ample * largest)) * 4 / 3));
        }
        int64_t typical = largest;
        while (!checkpoints.empty()) {
            World& last = checkpoints.back();
            if (last.step() == horizon) {
                checkpoints.pop_back();
            } else if (last.step() + 1 == horizon || !has_work(ledger_.steps[horizon - 1])) {
                reverse(--horizon, &last);
            } else {
                last.prune(horizon);
                const int64_t left = static_cast<int64_t>(horizon - last.step()), free = room - tally_.live;
                const int64_t spare = free < largest ? 0 : std::min(1 + ((free - largest) / typical), left);
                World ahead = last;
                typical =
                    std::max<int64_t>(ahead.advance(last.step() + distance_to_checkpoint(left, spare), horizon), 1);
                checkpoints.push_back(std::move(ahead));
            }
        }
        ledger_.peak_bytes = std::max(ledger_.peak_bytes, held + tally_.peak);
    }

    Ledger& ledger_;
    HostCall call_;
    World::Tally tally_;
    std::map<std::size_t, StandIn> adjoints_;
    std::optional<std::size_t>
        borrowed_; ///< The region whose gradient is the user's own seed, and must not be written.
};

} // namespace

Gradients sweep(Ledger& ledger, const Typed& out, const Strided* seed, HostCall call) {
    Sweep back(ledger, call);
    back.start(out, seed);
    return std::move(back).finish();
}

} // namespace lambent::algorithms::gradients
