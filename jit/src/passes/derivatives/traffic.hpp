#pragma once

// Which accesses of a stretch of code may meet in memory, and in what order.

#include "jit/src/passes/derivatives/derivatives.hpp"
#include "jit/src/regions.hpp"

#include <map>

namespace lambent::jit::derivatives {

/// Instructions that hold each region whole.
struct Span {
    Value begin = 0, end = 0;

    bool contains(Value value) const { return begin <= value && value < end; }
};

class Traffic {
public:
    /// Buffers that may share bytes, known by the first of them.
    using Group = std::uint32_t;

    /// Without `givens`, all buffers that are `aliased` are one group.
    Traffic(const Kernel& kernel, const Regions& regions, Span span, const Givens* givens);

    Group group(Value access) const { return groups_[kernel_[access].access.buffer]; }
    Space space(Value access) const { return kernel_.buffers[kernel_[access].access.buffer].space; }
    /// The memory operations and `forget`s of each group that has any, in order.
    const std::map<Group, std::vector<Value>>& accesses() const { return accesses_; }
    const std::vector<Value>& accesses(Group group) const { return accesses_.at(group); }

    /// Where it may go, counted from the first element of its group.
    const Fields& fields(Value access) const { return fields_.at(access); }
    bool meets(Value access, const Fields& others) const;

    /// The outermost loop round an instruction, or else the instruction alone.
    Span reach(Value value) const { return reaches_[value - span_.begin]; }
    bool is_in_loop(Value value) const { return reach(value).end - reach(value).begin > 1; }

    /// Whether a write to what it reads may come before it, and after it.
    bool is_preceded(Value read) const;
    bool is_followed(Value read) const;
    bool is_written(Group group) const { return writes_.contains(group); }

    /// Whether one thread may come to both in the same round of the loops round them. `first` stands before `second`.
    bool may_run_both(Value first, Value second) const;

private:
    void find_groups(const Givens* givens);

    const Kernel& kernel_;
    const Regions& regions_;
    Span span_;
    std::vector<Group> groups_;                          ///< By buffer.
    std::vector<std::optional<std::int64_t>> distances_; ///< Likewise, from the group's first element.
    std::vector<Span> reaches_;
    std::map<Value, Fields> fields_;
    std::map<Group, std::vector<Value>> accesses_;
    std::map<Group, std::map<Field, Span>> writes_; ///< From the reach of the first to that of the last.
};

/// What the host knows of a buffer's array, or null if it is no array's.
const Givens::Array* array_given(const Buffer& buffer, const Givens* givens);

} // namespace lambent::jit::derivatives
