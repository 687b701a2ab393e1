// Replaying a Graph of 100 small kernels, against launching them one by one.

#include "bench/harness/session.hpp"

#include <lambent/lambent.hpp>

namespace bench {
namespace {

using namespace lambent;

void replay(Session& session) {
    if (session.backend() == "check") return;
    const int n = 1024, kernels = 100;
    const Array<unsigned> counts(n, session.device());
    const Kernel increment([](Index i, View<unsigned> values) { values[i] += 1; });
    const auto launch_all = [&] {
        for (int k = 0; k < kernels; ++k) increment(n, counts);
    };
    const Graph graph(launch_all);
    graph.replay();
    launch_all();
    if (counts.to_vector() != std::vector<unsigned>(n, 2 * kernels)) throw std::runtime_error("wrong counts");
    session.compare({"replay", "100 kernels of 1024 items"},
                    {session.ours([&] { graph.replay(); }, "Graph"), session.ours(launch_all, "Kernel launches")});
}

const Section section("graph", "a Graph of 100 small kernels, against launching them", replay);

} // namespace
} // namespace bench
