#include "jit/src/passes/passes.hpp"
#include "jit/src/verify.hpp"
#include "support/src/settings.hpp"

namespace lambent::jit {

void optimize(Kernel& kernel) {
    static const bool verifies_each_pass = support::flag_setting("LAMBENT_VERIFY");
    const auto run = [&kernel](void (*pass)(Kernel&), std::string_view name) {
        pass(kernel);
        if (verifies_each_pass) verify(kernel, name);
    };
#define LAMBENT_RUN(pass) run(pass, #pass)

    LAMBENT_RUN(remove_trivial_phis);
    LAMBENT_RUN(simplify);
    LAMBENT_RUN(flatten_branches);
    LAMBENT_RUN(simplify);

    constexpr int deepest_nest = 3;
    for (int depth = 0; depth < deepest_nest && unroll_loops(kernel); ++depth) {
        if (verifies_each_pass) verify(kernel, "unroll_loops");
        LAMBENT_RUN(simplify);
    }

    // These need the tests that guard a value, so they come before anything is moved away from its guard.
    LAMBENT_RUN(apply_ranges);
    LAMBENT_RUN(simplify);
    LAMBENT_RUN(split_offsets);
    LAMBENT_RUN(simplify);
    LAMBENT_RUN(narrow_integers);
    LAMBENT_RUN(simplify);
    LAMBENT_RUN(apply_ranges);

    LAMBENT_RUN(hoist_invariants);
    LAMBENT_RUN(simplify);
    LAMBENT_RUN(reuse_loads);
    LAMBENT_RUN(remove_dead_stores);
    LAMBENT_RUN(remove_trivial_phis);
    LAMBENT_RUN(simplify);
    LAMBENT_RUN(hoist_invariants);
#undef LAMBENT_RUN

    remove_unused_arguments(kernel);
    verify(kernel, "optimize");
}

} // namespace lambent::jit
