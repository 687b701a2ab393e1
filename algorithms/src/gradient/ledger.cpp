#include "algorithms/src/gradient/ledger.hpp"

#include "runtime/src/memory/layout.hpp"

#include <lambent/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace lambent::algorithms::gradients {

ByteRange hull_of(ByteRange a, ByteRange b) {
    if (a.begin == a.end || b.begin == b.end) return a.begin == a.end ? b : a;
    return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

const Region* Ledger::find(const std::weak_ptr<Allocation>& allocation) const {
    const auto entry = numbers_.find(allocation);
    return entry == numbers_.end() ? nullptr : &regions[entry->second];
}

std::size_t Ledger::number_of(const std::shared_ptr<Allocation>& allocation) {
    if (const auto entry = numbers_.find(allocation); entry != numbers_.end()) return entry->second;
    if (allocation->is_listed) {
        refuse_aliases(*allocation);
        const auto first = static_cast<int64_t>(allocation->address);
        shared_.push_back(
            {&allocation->device, {first, first + allocation->bytes}, allocation, allocation->is_wrapper()});
    }
    regions.push_back({&allocation->device, allocation->bytes, skew_of(*allocation)});
    return numbers_[allocation] = regions.size() - 1;
}

void Ledger::refuse_aliases(const Allocation& allocation) {
    const auto first = static_cast<int64_t>(allocation.address);
    const ByteRange addresses{first, first + allocation.bytes};
    bool is_alias = std::ranges::any_of(shared_, [&](const Shared& other) {
        const bool matters =
            !other.allocation.expired() || (other.is_wrapper && !find(other.allocation)->varied.empty());
        return matters && other.device == &allocation.device && other.addresses.overlaps(addresses);
    });
    // An array may have given its address away since the tape first saw it.
    for (const auto& [known, number] : numbers_) {
        const std::shared_ptr<Allocation> other = known.lock();
        if (!other || !other->is_listed || &other->device != &allocation.device) continue;
        const auto begin = static_cast<int64_t>(other->address);
        is_alias = is_alias || addresses.overlaps({begin, begin + other->bytes});
    }
    if (is_alias) fail(call, "cannot follow two wrappers of the same memory; wrap it once, and take views of that");
}

jit::Fields Ledger::varied(const Strided& array) const {
    const Region* region = find(array.allocation);
    return region != nullptr ? region->varied.within(array.layout) : jit::Fields{};
}

void Ledger::make_vary(const Strided& array, const jit::Fields& fields) {
    if (array.allocation && !fields.empty()) regions[number_of(array.allocation)].varied.add(array.layout, fields);
}

std::vector<std::size_t> Ledger::place(std::span<Use> uses, std::span<const Strided> arrays) {
    std::vector<std::size_t> groups(uses.size());
    for (std::size_t k = 0; k < uses.size(); ++k) {
        groups[k] = k;
        uses[k].layout = arrays[k].layout;
        if (!arrays[k].allocation) continue;
        uses[k].region = number_of(arrays[k].allocation);
        uses[k].skew = regions[uses[k].region].skew;
        uses[k].range = range_of(arrays[k].layout);
        for (std::size_t other = 0; other < k; ++other) {
            if (arrays[other].allocation != arrays[k].allocation ||
                !share_bytes(arrays[other].layout, arrays[k].layout))
                continue;
            const auto [first, second] = std::minmax({groups[other], groups[k]});
            uses[first].range = hull_of(uses[first].range, uses[second].range);
            std::replace(groups.begin(), groups.begin() + static_cast<int64_t>(k) + 1, second, first);
        }
    }
    for (std::size_t k = 0; k < uses.size(); ++k) uses[k].range = uses[groups[k]].range;
    return groups;
}

void Ledger::meet(const std::shared_ptr<Allocation>& allocation, bool is_new) {
    if (keeps_values()) return;
    Region& region = regions[number_of(allocation)];
    if (!std::exchange(region.is_met, true) && !is_new) region.base = keeper.keep(allocation, {0, region.bytes});
}

void Ledger::add(Step step, std::span<const Strided> arrays, const std::function<void()>& work) {
    const auto each_use = [&](const auto& visit) {
        for (std::size_t k = 0; k < arrays.size(); ++k) {
            if (step.uses[k].range.begin != step.uses[k].range.end) visit(step.uses[k], arrays[k].allocation);
        }
    };
    each_use([&](Use& use, const auto& allocation) {
        meet(allocation);
        if (keeps_values() && use.needs_before) use.before = keeper.keep(allocation, use.range);
    });
    work();
    ++seen_steps;
    if (keeps_values() && !step.reverse) return;
    each_use([&](Use& use, const auto& allocation) {
        Region& region = regions[use.region];
        if (keeps_values() ? use.needs_after : use.writes && !step.run) use.after = keeper.keep(allocation, use.range);
        if (use.needs_adjoint) {
            region.adjoint_range = hull_of(region.adjoint_range, use.range);
            if (!region.first_step) region.first_step = steps.size();
        }
        if (keeps_values()) return;
        if ((use.reads && step.run) || use.needs_before || use.needs_after) region.readers.push_back(steps.size());
        if (use.writes && !region.first_writer) region.first_writer = steps.size();
        if (use.writes) region.last_writer = steps.size();
    });
    if (keeps_values()) step.run = nullptr;
    // What this step keeps is copied when a later one writes over it, so there has to be room for that too.
    int64_t pending = 0;
    each_use([&](Use& use, const auto&) { pending += use.writes ? use.range.end - use.range.begin : 0; });
    steps.push_back(std::move(step));

    const int64_t held = held_bytes(budget / 16);
    peak_bytes = std::max(peak_bytes, held);
    if (held > budget) exceed_budget(fmt::format("it must keep {} bytes that it cannot compute again", held));
    if (keeps_values() && held > 0 && held + pending > budget / 4) first_to_repeat = steps.size();
}

void Ledger::exceed_budget(const std::string& need) const {
    throw OutOfMemory(fmt::format("{} has a budget of {} bytes, but {}", describe(call), budget, need));
}

} // namespace lambent::algorithms::gradients
