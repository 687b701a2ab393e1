#include "jit/src/passes/derivatives/sums.hpp"

#include "jit/src/passes/derivatives/rules.hpp"

#include <algorithm>

namespace lambent::jit::derivatives {
namespace {

/// Whether the gradients that rounds leave in memory come out the same in any order.
bool memory_commutes(const Activity& activity, Value loop) {
    const Span body{loop, activity.regions.end(loop)};
    for (Value value = body.begin; value < body.end; ++value) {
        if (activity.has_work(value) && info(activity.kernel[value].op).effect == Effect::syncs) return false;
    }
    return std::ranges::all_of(activity.traffic.accesses(), [&](const auto& entry) {
        const std::vector<Value> accesses = activity.working(entry.first, body);
        const auto all_are = [&](Op op) {
            return std::ranges::all_of(accesses, [&](Value access) { return activity.kernel[access].op == op; });
        };
        return all_are(Op::load) || all_are(Op::atomic_add) || activity.owners.rounds_keep_apart(loop, accesses);
    });
}

/// The values that are a loop's phi with something added, whichever way the round goes.
class Total {
public:
    Total(const Activity& activity, Value loop, Value phi)
        : activity_(activity), kernel_(activity.kernel), loop_(loop), end_(activity.regions.end(loop)), members_{phi} {}

    /// Where it goes when the loop ends. There is no answer unless the phi is a sum, and has no other effect.
    std::optional<Value> result() {
        const Value phi = *members_.begin();
        Value destination = no_value;
        for (Value value = phi + 1; value < end_; ++value) {
            const Instruction& user = kernel_[value];
            if (!activity_.has_work(value)) continue;
            if (user.op != Op::feed) {
                if (!visit(value)) return std::nullopt;
            } else if (members_.contains(user.operands[0])) {
                const Value merged = activity_.slots.phi(user.immediate), point = activity_.slots.point(user.immediate);
                if (point == end_ && (destination == no_value || destination == merged))
                    destination = merged;
                else if (loop_ < point && point < end_)
                    members_.insert(merged);
                else if (merged != phi)
                    return std::nullopt;
            }
        }
        const bool is_whole = std::ranges::all_of(members_, [&](Value member) { return is_always_fed(member); });
        return is_whole && (destination == no_value || is_always_fed(destination)) ? std::optional(destination)
                                                                                   : std::nullopt;
    }

private:
    bool visit(Value value) {
        const Instruction& user = kernel_[value];
        std::vector<int> taken;
        for (int k = 0; k < info(user.op).operand_count; ++k) {
            const bool counts = info(user.op).typing == Typing::memory || passes_change(kernel_, user, k);
            if (counts && members_.contains(user.operands[k])) taken.push_back(k);
        }
        if (taken.empty()) return true;
        members_.insert(value);
        if (user.op == Op::select) return taken.size() == 2;
        return taken.size() == 1 && (user.op == Op::add || (user.op == Op::subtract && taken[0] == 0) ||
                                     ((user.op == Op::fma || user.op == Op::weigh) && taken[0] == 2));
    }

    bool is_always_fed(Value member) const {
        if (kernel_[member].op != Op::phi) return true;
        return std::ranges::all_of(activity_.slots.feeds(kernel_[member].immediate), [&](Value feed) {
            return feed < loop_ || members_.contains(kernel_[feed].operands[0]);
        });
    }

    const Activity& activity_;
    const Kernel& kernel_;
    Value loop_, end_;
    std::set<Value> members_;
};

} // namespace

std::optional<std::map<Value, Value>> find_sums(const Activity& activity, Value loop) {
    if (!memory_commutes(activity, loop)) return std::nullopt;
    std::map<Value, Value> sums;
    for (Value phi = loop + 1; activity.kernel[phi].op == Op::phi; ++phi) {
        if (!activity.is_active(phi)) continue;
        const std::optional<Value> result = Total(activity, loop, phi).result();
        if (!result) return std::nullopt;
        sums[phi] = *result;
    }
    return sums;
}

} // namespace lambent::jit::derivatives
