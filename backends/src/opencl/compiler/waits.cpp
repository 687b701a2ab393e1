#include "backends/src/opencl/compiler/prepare.hpp"

#include "backends/src/opencl/quirks.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/waits.hpp"

#include <set>

namespace lambent::backends::opencl {

void admit_waits(const jit::Kernel& source, jit::Kernel& prepared, const Target& target) {
    const std::vector<jit::Wait> waits = jit::find_waits(source);
    if (waits.empty()) return;

    // A wait that is gone has had a barrier put into it. The passes renumber values, but keep their sites.
    const auto sites_of = [](const jit::Kernel& kernel, const jit::Wait& wait) {
        return std::pair(kernel[wait.loop].site, kernel[wait.write].site);
    };
    std::multiset<std::pair<std::uint32_t, std::uint32_t>> unbarred;
    for (const jit::Wait& wait : jit::find_conceivable_waits(prepared)) unbarred.insert(sites_of(prepared, wait));

    for (const jit::Wait& wait : waits) {
        if (!wait.is_between_warps && has(target, Quirk::runs_in_step)) {
            throw jit::EndlessWait(source, wait.loop, describe(target) + " may run the two in step");
        }
        if (unbarred.extract(sites_of(source, wait)).empty()) {
            throw jit::EndlessWait(source, wait.loop,
                                   describe(target) + " needs a barrier of the whole block between the two");
        }
    }
    if (has(target, Quirk::adds_barriers_to_loops)) jit::vary_loop_tests(prepared);
}

} // namespace lambent::backends::opencl
