// A "joint" is a point at which the whole block takes one way or another: the beginning, middle or end of a region that
// holds a barrier, or a jump that goes past one. A barrier goes between each joint and any other region next to it.

#include "jit/src/builder.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/regions.hpp"

namespace lambent::jit {
namespace {

std::vector<bool> find_joints(const Kernel& kernel, const Regions& regions) {
    const auto size = static_cast<Value>(kernel.code.size());
    std::vector<bool> joints(size);
    const auto mark_around = [&](Value value) {
        for (Value region = regions.parent(value); region != no_value && !joints[region];
             region = regions.parent(region)) {
            joints[region] = joints[regions.middle(region)] = joints[regions.end(region)] = true;
        }
    };
    Value horizon = 0; // No barrier follows an instruction after this one.
    for (Value value = 0; value < size; ++value) {
        if (kernel[value].op == Op::barrier) mark_around(value);
        if (kernel[value].op == Op::barrier || joints[value]) horizon = value;
    }
    for (Value value = 0; value < horizon; ++value) {
        const Instruction& instruction = kernel[value];
        if (instruction.op == Op::exit || (instruction.op == Op::leave && joints[instruction.operands[0]])) {
            joints[value] = true;
            mark_around(value);
        }
    }
    return joints;
}

/// Whether any joint does more than begin, end or leave a loop.
bool has_choice_of_barriers(const Kernel& kernel) {
    const Regions regions(kernel.code);
    const std::vector<bool> joints = find_joints(kernel, regions);
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Op op = kernel[value].op;
        const Value parent = regions.parent(value);
        if (joints[value] && op == Op::exit) return true;
        if (joints[value] && op == Op::leave && kernel[kernel[value].operands[0]].op != Op::begin_loop) return true;
        const bool in_choice = parent != no_value && joints[parent] && kernel[parent].op == Op::begin_if;
        if (in_choice && (op == Op::barrier || begins_region(op))) return true;
    }
    return false;
}

void remove_barriers(Kernel& kernel) {
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        if (out.old()[value].op != Op::barrier) out.keep(value);
    }
}

} // namespace

void isolate_branches(Kernel& kernel) {
    // A lone thread needs none. PoCL 7 would peel it off its loop over the threads, and then run that loop as well.
    if (kernel.block_threads() == 1) return remove_barriers(kernel);
    // LLVM merges the last barriers of two ways that meet, and so gives the stretches before them one way out.
    if (has_choice_of_barriers(kernel)) unify_control_flow(kernel, Unify::straight);
    const std::vector<bool> joints = find_joints(kernel, Regions(kernel.code));
    Rewriter out(kernel);
    enum class Last : std::uint8_t { barrier, joint, branch } last = Last::barrier;
    for (Value value = 0; value < out.old().size(); ++value) {
        const auto op_at = [&](Value position) { return out.old()[position].op; };
        // Feeds belong to the edge that follows them.
        Value next = value;
        if (value == 0 || op_at(value - 1) != Op::feed) {
            while (op_at(next) == Op::feed) ++next;
            const bool branches = !joints[next] && begins_region(op_at(next));
            if ((joints[next] && last == Last::branch) || (branches && last == Last::joint)) out.emit(Op::barrier);
            if (joints[next]) last = Last::joint;
            if (branches) last = Last::branch;
            if (op_at(next) == Op::barrier) last = Last::barrier;
        }
        out.keep(value);
    }
}

} // namespace lambent::jit
