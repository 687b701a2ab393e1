#include "algorithms/src/gradient/following.hpp"

#include "algorithms/src/gradient/follower.hpp"
#include "algorithms/src/snapshot.hpp"

#include <utility>

namespace lambent::algorithms {

using gradients::Follower;

AttentionScope::AttentionScope(Attention attention) {
    if (Follower* follower = Follower::current()) outer_ = std::exchange(follower->attention, attention);
}

AttentionScope::~AttentionScope() {
    if (Follower* follower = Follower::current()) follower->attention = outer_;
}

bool is_on_tape() { return Follower::current() != nullptr; }

bool is_followed() { return is_on_tape() && Follower::current()->attention == Attention::follows; }

bool varies(const Strided& array) { return is_followed() && Follower::current()->ledger.varies(array); }

bool varies(const Formula& formula) {
    return is_followed() && formula.reads_any([](const Strided& array) { return varies(array); });
}

bool is_in_graph() { return dynamic_cast<const CallList*>(current_journal) != nullptr; }

bool is_repeating_graph() { return is_on_tape() && Follower::current()->is_repeating; }

Strided as_one_call(const Destination& out, const std::function<Strided(const Destination&)>& call) {
    const JournalScope unseen(nullptr);
    const Typed result{call(out), out.type};
    static_cast<CallList*>(unseen.outer)->calls.emplace_back([=] { call({result.type, &result.array}); });
    return result.array;
}

void as_one_call(const std::function<void()>& call) {
    const JournalScope unseen(nullptr);
    call();
    static_cast<CallList*>(unseen.outer)->calls.push_back(call);
}

KeptDestination::KeptDestination(const Destination& out) : type_(out.type) {
    if (out.array != nullptr) array_ = *out.array;
}

KeptOperator::KeptOperator(const Function* op, const ElementType& type, HostCall call) {
    if (op == nullptr) return;
    function_ = !op->closure ? *op
                             : function_of(std::make_shared<Snapshot>(call.operation, *op, zeros(joined(type, type)),
                                                                      type.leaves.size(), Snapshot::Writes::allowed));
}

} // namespace lambent::algorithms
