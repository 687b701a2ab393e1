// The gradient of a whole launch.

#include "jit/src/lanes.hpp"
#include "jit/src/passes/derivatives/crowds.hpp"
#include "jit/src/passes/derivatives/emit.hpp"
#include "jit/src/passes/derivatives/fresh.hpp"
#include "jit/src/passes/derivatives/gather.hpp"
#include "jit/src/passes/derivatives/join.hpp"
#include "jit/src/passes/derivatives/log.hpp"
#include "jit/src/passes/derivatives/reverse.hpp"
#include "jit/src/passes/derivatives/segments.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/verify.hpp"
#include "jit/src/waits.hpp"

#include <lambent/error.hpp>

#include <algorithm>

namespace lambent::jit {
namespace {

using namespace derivatives;

Span all_of(const Kernel& kernel) { return {0, static_cast<Value>(kernel.code.size())}; }

/// Leaves the indices of a stencil plain to see, and few reads of what the kernel itself wrote.
void normalize(Kernel& kernel) {
    lower_powers(kernel);
    tidy(kernel);
    lower_liveness(kernel);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(flatten_branches, kernel);
    LAMBENT_RUN(simplify, kernel);
    constexpr int deepest_nest = 3, stencil_budget = 1500;
    for (int depth = 0; depth < deepest_nest &&
                        (kernel.is_grid() ? unroll_loops(kernel) : unroll_loops_within(kernel, stencil_budget));
         ++depth)
        LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(reuse_loads, kernel);
    tidy(kernel);
}

/// An atomic operation on an element that no other thread touches is a load and a store, and so has their derivatives.
void relax_owned_atomics(Kernel& kernel, const Givens& givens) {
    if (std::ranges::none_of(kernel.code, is_atomic, &Instruction::op)) return;
    const Regions regions(kernel.code);
    const Traffic traffic(kernel, regions, all_of(kernel), &givens);
    const Owners owners(kernel, &givens);
    std::set<Value> relaxed;
    for (const auto& [group, accesses] : traffic.accesses()) {
        const auto is_real_atomic = [&](Value access) {
            return is_atomic(kernel[access].op) && is_real(accessed_type(kernel, kernel[access]));
        };
        if (std::ranges::any_of(accesses, is_real_atomic) && owners.threads_keep_apart(accesses))
            std::ranges::copy_if(accesses, std::inserter(relaxed, relaxed.end()), is_real_atomic);
    }
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        if (!relaxed.contains(value)) {
            out.keep(value);
            continue;
        }
        const Instruction atomic = out.translate(value);
        Value stored = atomic.operands[1];
        if (atomic.op != Op::atomic_store)
            out.map(value, out.access(Op::load, atomic.type, atomic.access, {atomic.operands[0]}));
        if (is_combining(atomic.op)) stored = out.compute(combining_op(atomic.op), {out.mapped(value), stored});
        if (atomic.op != Op::atomic_load)
            out.access(Op::store, Type::none, atomic.access, {atomic.operands[0], stored});
    }
}

/// Whether threads could not go back through a barrier or a warp operation together: because some have exited, which
/// they will not do on the way back, or because they are in loops of different lengths.
bool meetings_are_ragged(const Kernel& kernel) {
    if (!kernel.is_grid()) return false;
    const Regions regions(kernel.code);
    const Traffic traffic(kernel, regions, all_of(kernel), nullptr);
    const Lanes divergence = find_divergence(kernel);
    const auto first_exit =
        static_cast<Value>(std::ranges::find(kernel.code, Op::exit, &Instruction::op) - kernel.code.begin());
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op != Op::barrier && !is_warp_operation(kernel[value].op)) continue;
        if (first_exit < traffic.reach(value).end) return true;
        for (Value region = regions.parent(value); region != no_value; region = regions.parent(region)) {
            if (kernel[region].op == Op::begin_loop && divergence.parts(region)) return true;
        }
    }
    return false;
}

bool writes_gradients(const Kernel& kernel) {
    return std::ranges::any_of(kernel.code, [&](const Instruction& instruction) {
        return is_write(instruction.op) && kernel.buffers[instruction.access.buffer].space == Space::global;
    });
}

/// Makes the kernel that fills the log, and leaves one that reads it.
void add_log(Pullback& pullback, Kernel& kernel, const Activity& activity, std::span<const Value> lost) {
    pullback.log_word = log_word(kernel, lost);
    pullback.known_log_depth = log_depth_for(activity, lost);
    Kernel& logging = pullback.logging.emplace(kernel);
    write_log(logging, lost, !pullback.known_log_depth);
    confine_to_log(logging);
    tidy(logging);
    read_log(kernel, lost, !pullback.known_log_depth);
    tidy(kernel);
}

/// Finds what the launch makes vary, and what its reverse sweep lacks. Gives whether that has anything to do.
bool prepare(Pullback& pullback, Kernel& kernel, const Source& source, const Givens& givens) {
    const Kernel old = kernel;
    const Activity activity(old, source, all_of(old), &givens);
    for (std::uint32_t buffer = 0; buffer < old.buffers.size(); ++buffer) {
        const Givens::Array* array = array_given(old.buffers[buffer], &givens);
        for (const Field& field : array != nullptr ? activity.made_to_vary(buffer) : Fields{})
            pullback.varied[array_of(old.buffers[buffer].source)].insert(field.shifted(-array->distance));
    }
    if (!activity.has_work(activity.span)) return false;
    const std::vector<Value> lost = reads_of(activity, wanted_for_all(activity), activity.span, Origin::lost);
    if (!lost.empty()) add_log(pullback, kernel, activity, lost);
    return true;
}

/// Drops a kernel that has nothing to do. Gives whether it is left.
bool settle(std::optional<Kernel>& derived) {
    if (derived && !writes_gradients(*derived)) derived.reset();
    return derived.has_value();
}

/// Takes what it can off the sums of the reverse kernel, and lets that run only where its log does.
void lighten_sums(Pullback& pullback, const Givens& givens, bool may_gather) {
    const std::set<std::uint32_t> apart = may_gather ? gather_sums(pullback, givens) : std::set<std::uint32_t>{};
    Givens later = givens;
    if (settle(pullback.gathering)) {
        Givens gathered = givens;
        gathered.size = pullback.gathering_size;
        pullback.covered = spare_zeros(*pullback.gathering, gathered);
        // What the first kernel touches is no longer the second's alone.
        for (const Instruction& access : pullback.gathering->code) {
            if (info(access.op).typing != Typing::memory) continue;
            const Buffer& buffer = pullback.gathering->buffers[access.access.buffer];
            if (buffer.space == Space::global && part_of(buffer.source) == Part::adjoint)
                later.arrays[array_of(buffer.source)].is_tangled = true;
        }
    }
    if (!settle(pullback.reverse)) return;
    Kernel& kernel = *pullback.reverse;
    pullback.covered.merge(spare_zeros(kernel, later, apart));
    pullback.survey = survey_segments(kernel, givens);
    if (pullback.logging) {
        confine_to_log(kernel);
        tidy(kernel);
    }
    if (givens.is_for_any_size) return;
    pullback.reverse_size = join_items(kernel, givens);
    spread_sums(kernel, givens);
}

} // namespace

Pullback pull_back(Kernel kernel, const Source& source, const Givens& givens) {
    remove_dead_code(kernel);
    Pullback pullback{std::vector<Fields>(givens.arrays.size()), ordered_atomics(kernel, all_of(kernel)).empty()};
    if (std::ranges::all_of(givens.arrays, &Fields::empty, &Givens::Array::varied)) return pullback;
    guard_loads(kernel);
    expand_derivatives(kernel, source);
    normalize(kernel);
    LAMBENT_RUN(relax_owned_atomics, kernel, givens);
    if (meetings_are_ragged(kernel)) LAMBENT_RUN(unify_control_flow, kernel, Unify::warps);
    tidy(kernel);
    if (!prepare(pullback, kernel, source, givens)) return pullback;

    const Kernel old = kernel;
    const Activity activity(old, source, all_of(old), &givens);
    const Wanted wanted = wanted_for_all(activity);
    if (!reads_of(activity, wanted, activity.span, Origin::lost).empty())
        throw InternalError("the gradient of " + describe(source) + " needs a value that is not in its log");
    const bool may_gather = pull_through(kernel, activity, wanted) && !kernel.is_grid() && !pullback.logging;
    tidy(kernel);
    pullback.reverse = std::move(kernel);
    lighten_sums(pullback, givens, may_gather && !givens.is_for_any_size);
    return pullback;
}

} // namespace lambent::jit
