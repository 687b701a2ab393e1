// Stores that are sure to run, and never meet, cover an array if they have as many bytes as it does.

#include "jit/src/passes/derivatives/fresh.hpp"

#include "jit/src/passes/derivatives/emit.hpp"
#include "jit/src/passes/derivatives/owners.hpp"
#include "jit/src/passes/derivatives/traffic.hpp"

#include <algorithm>

namespace lambent::jit::derivatives {
namespace {

constexpr std::size_t most_compared = 128;

class Coverage {
public:
    Coverage(const Kernel& kernel, const Givens& givens)
        : regions(kernel.code), traffic(kernel, regions, {0, static_cast<Value>(kernel.code.size())}, nullptr),
          kernel_(kernel), givens_(givens), ancestry_(kernel, &givens), owners_(kernel, &givens),
          first_exit_(std::ranges::find(kernel.code, Op::exit, &Instruction::op) - kernel.code.begin()) {}

    /// The loads that come before the stores which cover these bytes. There is no answer if none do.
    std::optional<std::vector<Value>> first_loads(std::span<const Value> accesses, std::int64_t bytes,
                                                  bool are_apart) const {
        const Value arm = regions.parent(accesses.front());
        const std::optional<std::int64_t> times = times_reached(accesses.front());
        std::vector<Value> loads, stores;
        std::int64_t stored = 0;
        auto next = accesses.begin();
        for (; times && next != accesses.end() && stored * *times < bytes && stores.size() < most_compared; ++next) {
            if (is_atomic(kernel_[*next].op) || regions.parent(*next) != arm || times_reached(*next) != times)
                return std::nullopt;
            if (has_place_of(stores, *next)) continue;
            (kernel_[*next].op == Op::load ? loads : stores).push_back(*next);
            if (kernel_[*next].op == Op::store) stored += size_of(accessed_type(kernel_, kernel_[*next]));
        }
        if (!times || stored * *times != bytes) return std::nullopt;
        // What else the loop touches may belong to a later round.
        for (; next != accesses.end() && traffic.reach(accesses.front()).contains(*next); ++next) {
            if (!has_place_of(stores, *next)) return std::nullopt;
        }
        if (!std::ranges::all_of(loads, [&](Value load) { return has_place_of(stores, load); })) return std::nullopt;
        return are_apart || (owners_.threads_keep_apart(accesses) && never_meet(stores)) ? std::optional(loads)
                                                                                         : std::nullopt;
    }

    const Regions regions;
    const Traffic traffic;

private:
    /// In the whole launch, if that is sure.
    std::optional<std::int64_t> times_reached(Value access) const {
        if (first_exit_ < traffic.reach(access).end) return std::nullopt;
        __int128_t times = kernel_.block_threads();
        for (int axis = 0; axis < (kernel_.is_grid() ? 3 : kernel_.rank); ++axis) times *= givens_.size.at(axis);
        constexpr std::int64_t most = std::int64_t{1} << 48;
        for (Value region = regions.parent(access); region != no_value && times < most;
             region = regions.parent(region)) {
            const Instruction& head = kernel_[region];
            if (head.op == Op::begin_if && access < regions.middle(region) && owners_.always_holds(head.operands[0]))
                continue;
            const std::optional<Trip> trip = head.op == Op::begin_loop ? owners_.trip(region) : std::nullopt;
            if (!trip || !trip->has_one_exit || trip->fewest != trip->most) return std::nullopt;
            times *= trip->most + (access < trip->guard ? 1 : 0);
        }
        return times < most ? std::optional(static_cast<std::int64_t>(times)) : std::nullopt;
    }

    bool has_place_of(std::span<const Value> stores, Value access) const {
        const Instruction& own = kernel_[access];
        return std::ranges::any_of(stores, [&](Value store) {
            const Instruction& other = kernel_[store];
            return ancestry_.name(own.operands[0]) == ancestry_.name(other.operands[0]) && own.access == other.access &&
                   accessed_type(kernel_, own) == accessed_type(kernel_, other);
        });
    }

    /// In one thread.
    bool never_meet(std::span<const Value> stores) const {
        for (Value loop = regions.parent(stores.front()); loop != no_value; loop = regions.parent(loop)) {
            if (kernel_[loop].op == Op::begin_loop && !owners_.rounds_keep_apart(loop, stores)) return false;
        }
        for (std::size_t k = 0; k < stores.size(); ++k) {
            for (const Value other : stores.first(k)) {
                if (traffic.meets(stores[k], traffic.fields(other)) && !owners_.differ(stores[k], other)) return false;
            }
        }
        return true;
    }

    const Kernel& kernel_;
    const Givens& givens_;
    const Ancestry ancestry_;
    const Owners owners_;
    const Value first_exit_;
};

} // namespace

std::set<std::uint32_t> spare_zeros(Kernel& kernel, const Givens& givens, const std::set<std::uint32_t>& apart) {
    std::set<std::uint32_t> covered;
    std::set<Value> spared;
    const Coverage coverage(kernel, givens);
    for (const auto& [number, accesses] : coverage.traffic.accesses()) {
        const Buffer& buffer = kernel.buffers[number];
        const Givens::Array* array = array_given(buffer, &givens);
        if (array == nullptr || part_of(buffer.source) != Part::adjoint || array->is_tangled || array->bytes == 0)
            continue;
        const auto loads = coverage.first_loads(accesses, array->bytes, apart.contains(number));
        if (!loads) continue;
        covered.insert(array_of(buffer.source));
        spared.insert(loads->begin(), loads->end());
    }
    if (spared.empty()) return covered;

    Rewriter out(kernel);
    std::map<std::uint32_t, Value> holds_values;
    for (const Value load : spared) {
        const std::uint32_t buffer = out.old()[load].access.buffer;
        if (holds_values.contains(buffer)) continue;
        const Value is_fresh = add_parameter(out, {.type = Type::i32, .source = kernel.buffers[buffer].source});
        holds_values[buffer] = compute_with(out, Op::equal, is_fresh, 0);
    }
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction load = out.translate(value);
        out.map(value, !spared.contains(value)
                           ? out.append(load)
                           : out.branch(holds_values.at(load.access.buffer), out.constant(load.type, 0),
                                        [&] { return out.append(load); }));
    }
    place_addresses(kernel);
    return covered;
}

} // namespace lambent::jit::derivatives
