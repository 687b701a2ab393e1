// The derivatives that a kernel asks for by itself, innermost first, so that each outer one meets only ordinary code.

#include "jit/src/lanes.hpp"
#include "jit/src/passes/derivatives/forward.hpp"
#include "jit/src/passes/derivatives/reverse.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/passes/tiles/tiles.hpp"
#include "jit/src/verify.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

using namespace derivatives;

bool is_slope(Op op) { return op == Op::slope || op == Op::slope_by; }

/// From a `vary` that opens to the slope that closes it, for the first of those. A function that always exits has none.
std::optional<Span> first_to_close(const Kernel& kernel) {
    const Regions regions(kernel.code);
    std::vector<Value> open;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        while (!open.empty() && value > regions.end_of_arm(open.back())) open.pop_back();
        const Instruction& instruction = kernel[value];
        if (instruction.immediate != bounds_derivative) continue;
        if (instruction.op == Op::vary) open.push_back(value);
        if (is_slope(instruction.op) && !open.empty() && regions.parent(value) == regions.parent(open.back()))
            return Span{open.back(), value + 1};
    }
    return std::nullopt;
}

/// Threads go back through the function together only if none can be lost, or be in another round, at a meeting.
void check_meetings(const Activity& activity, const Wanted& wanted) {
    const Kernel& kernel = activity.kernel;
    const Lanes divergence = find_divergence(kernel);
    bool may_exit = false;
    for (Value value = activity.span.begin; value < activity.span.end; ++value)
        may_exit |= kernel[value].op == Op::exit && kernel[value - 1].op != Op::report;
    for (Value value = activity.span.begin; value < activity.span.end; ++value) {
        const Op op = kernel[value].op;
        const bool is_repeated = activity.has_work(value) || (wanted[value] && activity.traffic.is_in_loop(value));
        if (!is_repeated || op == Op::all_live || (op != Op::barrier && !is_warp_operation(op))) continue;
        bool may_part = may_exit;
        for (Value region = activity.regions.parent(value); activity.span.contains(region);
             region = activity.regions.parent(region))
            may_part |= kernel[region].op == Op::begin_loop && divergence.parts(region);
        if (may_part) {
            activity.refuse(
                value, "inside gradient(), unlike on a GradientTape, a barrier or warp operation with $exit or in a "
                       "loop whose length may differ between threads");
        }
    }
}

void expand_gradient(Kernel& kernel, const Activity& activity) {
    const Wanted wanted = wanted_for_all(activity);
    for (const Value read : reads_of(activity, wanted, activity.span, Origin::lost)) {
        activity.refuse(read, "inside gradient(), unlike on a GradientTape, a loop that reads shared or global memory "
                              "which the function also writes");
    }
    check_meetings(activity, wanted);
    pull_through(kernel, activity, wanted);
}

} // namespace

void expand_derivatives(Kernel& kernel, const Source& source) {
    if (std::ranges::none_of(kernel.code, [](Op op) { return op == Op::vary || is_slope(op); }, &Instruction::op))
        return;
    lower_powers(kernel);
    for (;;) {
        remove_trivial_phis(kernel);
        remove_dead_code(kernel);
        const std::optional<Span> span = first_to_close(kernel);
        if (!span) break;
        refuse_tile_derivative(kernel, source, span->begin, span->end);
        const Kernel old = kernel;
        const Activity activity(old, source, *span, nullptr);
        if (old[span->end - 1].op == Op::slope)
            push_forward(kernel, activity);
        else
            expand_gradient(kernel, activity);
        verify_if_asked(kernel, "expand_derivatives");
        LAMBENT_RUN(promote_variables, kernel);
    }
    Rewriter out(kernel);
    for (Value value = 0; value < out.old().size(); ++value) {
        Instruction instruction = out.translate(value);
        if (instruction.op == Op::begin_loop) instruction.immediate = 0;
        out.map(value, instruction.op == Op::vary ? instruction.operands[0]
                       : is_slope(instruction.op) ? out.constant(instruction.type, 0)
                                                  : out.append(instruction));
    }
}

} // namespace lambent::jit
