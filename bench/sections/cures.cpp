// What the cures of `lambent cache explain` gain: each mended kernel against the one with the slowness planted in it.

#include "bench/harness/session.hpp"
#include "bench/kernels/planted.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

void cures(Session& session) {
    if (session.backend() == "check") return;
    const bool is_gpu = session.device().info().is_gpu;
    const int side = session.quick() ? 64 : is_gpu ? 4096 : 2048;
    for (const planted::Fault& fault : planted::faults()) {
        if (!session.wants(fault.name) || (fault.needs_gpu && !is_gpu)) continue;
        const planted::Work mended = fault.prepare({session.device(), side, fault.name + " mended", true});
        const planted::Work slow = fault.prepare({session.device(), side, fault.name, false});
        std::vector versions{session.ours(mended.run, "mended"), session.ours(slow.run, "planted")};
        for (Version& version : versions) {
            version.run();
            session.settle(version);
        }
        const auto is_near = [](float a, float b) { return std::abs(a - b) <= 1e-4f * (1 + std::abs(b)); };
        if (!std::ranges::equal(mended.result.to_vector(), slow.result.to_vector(), is_near))
            session.fail(fault.name + ": the cure changes the result");
        session.compare({fault.name, fmt::format("{} x {} elements", side, side)}, versions);
    }
}

const Section section("cures", "ten kernels mended as `lambent cache explain` says, against their slow forms", cures);

} // namespace
} // namespace bench
