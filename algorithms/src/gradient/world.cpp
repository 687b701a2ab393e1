#include "algorithms/src/gradient/world.hpp"

#include <algorithm>
#include <cmath>

namespace lambent::algorithms::gradients {
namespace {

bool is_empty(const Use& use) { return use.range.begin == use.range.end; }

/// The steps that one can go back through from a checkpoint, with `spare` more of those and that many repeats of each.
double reach(int64_t spare, int64_t repeats) {
    double steps = 1;
    for (int64_t k = 1; k <= repeats; ++k) steps = steps * static_cast<double>(spare + 1 + k) / static_cast<double>(k);
    return steps;
}

} // namespace

int64_t World::bytes() const {
    int64_t total = 0;
    for (const auto& [region, place] : written_) total += ledger_->regions[region].bytes;
    return total;
}

bool World::is_needed(std::size_t region, std::size_t from, std::size_t horizon) const {
    const std::vector<std::size_t>& readers = ledger_->regions[region].readers;
    const auto next = std::ranges::lower_bound(readers, from);
    return next != readers.end() && *next < horizon;
}

void World::prune(std::size_t horizon) {
    std::erase_if(written_, [&](const auto& entry) { return !is_needed(entry.first, step_, horizon); });
}

std::shared_ptr<const StandIn> World::counted(StandIn place, int64_t bytes) const {
    tally_->peak = std::max(tally_->peak, tally_->live += bytes);
    return {new StandIn(std::move(place)), [tally = tally_, bytes](const StandIn* gone) {
                tally->live -= bytes;
                delete gone;
            }};
}

StandIn World::values(std::size_t region) {
    if (!written_.contains(region) && ledger_->regions[region].base) return ledger_->regions[region].base->place();
    if (!written_.contains(region)) make_own(region);
    return *written_[region];
}

void World::make_own(std::size_t number) {
    const Region& region = ledger_->regions[number];
    const ByteRange all{0, region.bytes};
    const auto entry = written_.find(number);
    if (entry != written_.end() && entry->second.use_count() == 1) return;
    const bool has_values = entry != written_.end() || (region.base && region.first_writer == step_);
    written_[number] = counted(has_values ? values(number).clone(all, ledger_->call)
                                          : StandIn::allocate(*region.device, all, region.skew, ledger_->call),
                               region.bytes);
}

void World::run_step() {
    const Step& step = ledger_->steps[step_];
    for (const Use& use : step.uses) {
        if (use.writes && !is_empty(use)) make_own(use.region);
    }
    std::vector<Strided> arrays;
    for (const Use& use : step.uses) {
        if (step.run) arrays.push_back((is_empty(use) ? StandIn{} : values(use.region)).view(use.layout));
        if (use.after)
            copy_array(nullptr, values(use.region).bytes(use.range), use.after->place().bytes(use.range),
                       ledger_->call);
    }
    if (step.run) step.run(arrays);
    ++tally_->runs;
    ++step_;
}

int64_t World::advance(std::size_t target, std::size_t horizon) {
    int64_t most = 0;
    while (step_ < target) {
        const std::vector<Use>& uses = ledger_->steps[step_].uses;
        const auto matters = [&](const Use& use) {
            return use.writes && !is_empty(use) && is_needed(use.region, step_ + 1, horizon);
        };
        if (std::ranges::any_of(uses, matters))
            run_step();
        else
            ++step_;
        for (const Use& use : uses) {
            if (!is_empty(use) && !is_needed(use.region, step_, horizon)) written_.erase(use.region);
        }
        if (step_ == target || step_ % 16 == 0) most = std::max(most, bytes());
    }
    return most;
}

int64_t largest_world(const Ledger& ledger) {
    std::map<std::size_t, int64_t> changes;
    for (const Region& region : ledger.regions) {
        if (!region.first_writer) continue;
        changes[*region.first_writer] += region.bytes;
        // A step may still need room to write what none reads.
        changes[std::max(region.last_writer, region.readers.empty() ? 0 : region.readers.back()) + 1] -= region.bytes;
    }
    int64_t bytes = 0, most = 0;
    for (const auto& [step, change] : changes) most = std::max(most, bytes += change);
    return most;
}

int64_t most_repeats(int64_t steps, int64_t spare) {
    if (spare <= 0) return steps - 1;
    int64_t repeats = 0;
    while (reach(spare, repeats) < static_cast<double>(steps)) ++repeats;
    return repeats;
}

// Griewank's binomial rule. The steps before the checkpoint have then run once more, and those after it have one
// checkpoint fewer.
int64_t distance_to_checkpoint(int64_t steps, int64_t spare) {
    if (spare <= 0) return steps - 1;
    const int64_t repeats = most_repeats(steps, spare);
    const double least =
        std::max(static_cast<double>(steps) - reach(spare - 1, repeats), repeats > 1 ? reach(spare, repeats - 2) : 1);
    return std::clamp<int64_t>(std::llround(least), 1, steps - 1);
}

} // namespace lambent::algorithms::gradients
