#pragma once

// What has a derivative worth working out: the values that vary with the inputs and also reach a result.

#include "jit/src/passes/derivatives/owners.hpp"
#include "jit/src/passes/derivatives/traffic.hpp"

#include <functional>

namespace lambent::jit::derivatives {

class Activity {
public:
    /// With `givens`, the span is the whole kernel, whose inputs and results are in global memory. Without, they are
    /// what the span's `vary`s give and its `slope`s take. Throws TraceError for what has no derivative.
    Activity(const Kernel& whole, const Source& lines, Span part, const Givens* known);
    Activity(const Activity&) = delete;
    Activity& operator=(const Activity&) = delete;

    bool is_whole() const { return givens != nullptr; }
    bool is_active(Value value) const { return varies_[value] && is_used_[value]; }
    /// Whether the reverse sweep has something to do for an instruction.
    bool has_work(Value value) const { return has_work_[value]; }
    bool has_work(Span within) const;
    /// Whether only one thread can touch each element of a group whose accesses have work.
    bool is_owned(Traffic::Group group) const { return owned_.contains(group); }
    /// The accesses of a group that have work.
    std::vector<Value> working(Traffic::Group group, Span within) const;

    /// What the stores to one buffer make vary, counted from the first element of its group.
    Fields made_to_vary(std::uint32_t buffer) const;
    /// Whether threads may pass data to each other through fences and atomic operations.
    bool has_handshakes() const { return has_handshakes_; }

    /// `what` has no derivative. The message says how to do without one.
    [[noreturn]] void refuse(Value value, std::string_view what) const;

    const Kernel& kernel;
    const Source& source;
    const Span span;
    const Givens* const givens;
    const Regions regions;
    const Slots slots;
    const Traffic traffic;
    const Owners owners;

private:
    bool find_varying(Value value);
    bool reads_varying(Value access) const;
    void note_uses(Value value, const std::function<void(Value)>& use);
    bool find_work(Value value) const;
    void settle_group(Traffic::Group group);
    bool may_be_handed_over(Value access) const;
    void check_atomics(Traffic::Group group, std::span<const Value> accesses) const;

    std::vector<bool> varies_, is_used_, has_work_;
    std::map<Traffic::Group, Fields> varying_;
    std::set<Traffic::Group> used_, owned_;
    bool has_changed_ = true;
    bool has_handshakes_ = false;
};

/// The atomic operations whose results are used, or whose order shows in memory.
std::vector<Value> ordered_atomics(const Kernel& kernel, Span span);

} // namespace lambent::jit::derivatives
