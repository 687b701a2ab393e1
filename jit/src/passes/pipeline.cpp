#include "jit/src/passes/derivatives/derivatives.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/passes/tiles/tiles.hpp"
#include "jit/src/verify.hpp"

#include <algorithm>

namespace lambent::jit {

namespace {

Safety settle_checks(Kernel& kernel, Failures failed, bool speculates) {
    // A guard and an index are then the same value, and a loop has its usual form.
    LAMBENT_RUN(remove_trivial_phis, kernel);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(flatten_branches, kernel);
    if (uses(kernel, Op::begin_loop)) LAMBENT_RUN(apply_ranges, kernel);
    LAMBENT_RUN(simplify, kernel);
    Safety safety = prove_indices(kernel, failed);
    if (has_tiles(kernel)) return safety; // Threads must not part round a tile operation.
    constexpr int deepest_nest = 3;
    for (int depth = 0; depth < deepest_nest && check_around_loops(kernel, speculates); ++depth)
        verify_if_asked(kernel, "check_around_loops");
    if (safety.tested_in_kernel > 1) LAMBENT_RUN(group_checks, kernel);
    return safety;
}

} // namespace

Safety lower(Kernel& kernel, Source& source, const Checking& checking) {
    // A use that nothing needs must not keep a load from being guarded, nor an unneeded load be checked.
    remove_dead_code(kernel);
    guard_loads(kernel);
    expand_derivatives(kernel, source);
    lower_rules(kernel);
    lower_subscripts(kernel, source, checking.checked);
    lower_powers(kernel);
    Safety safety;
    if (std::ranges::any_of(kernel.code, is_check, &Instruction::op)) {
        if (checking.failed) safety = settle_checks(kernel, *checking.failed, checking.speculates);
        lower_checks(kernel);
    }
    if (has_tiles(kernel)) LAMBENT_RUN(settle_tiles, kernel, source);
    lower_liveness(kernel);
    lower_reports(kernel, source);
    remove_dead_code(kernel);
    remove_unused_arguments(kernel);
    verify(kernel, "lowering");
    return safety;
}

void optimize_code(Kernel& kernel) {
    LAMBENT_RUN(remove_trivial_phis, kernel);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(flatten_branches, kernel);
    LAMBENT_RUN(simplify, kernel);
    if (has_tiles(kernel)) return; // The rest runs once a back end has expanded them.

    constexpr int deepest_nest = 3;
    for (int depth = 0; depth < deepest_nest && unroll_loops(kernel); ++depth) {
        verify_if_asked(kernel, "unroll_loops");
        LAMBENT_RUN(simplify, kernel);
    }

    // These need the tests that guard a value, so they come before anything is moved away from its guard.
    LAMBENT_RUN(apply_ranges, kernel);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(split_offsets, kernel);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(narrow_integers, kernel);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(apply_ranges, kernel);

    LAMBENT_RUN(hoist_invariants, kernel);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(reuse_loads, kernel);
    LAMBENT_RUN(remove_dead_stores, kernel);
    LAMBENT_RUN(remove_trivial_phis, kernel);
    LAMBENT_RUN(simplify, kernel);
    LAMBENT_RUN(hoist_invariants, kernel);
}

void optimize(Kernel& kernel) {
    optimize_code(kernel);
    remove_unused_arguments(kernel);
    verify(kernel, "optimize");
}

} // namespace lambent::jit
