// What a launch costs: a triad of 1,024 items, queued back to back or waited for each time.

#include "bench/peers/peer.hpp"

namespace bench {
namespace {

using namespace lambent;

std::vector<Version> waiting(std::vector<Version> versions) {
    for (Version& version : versions) {
        version.run = [run = version.run, wait = version.wait] {
            run();
            wait();
        };
    }
    return versions;
}

void launches(Session& session) {
    if (session.backend() == "check") return;
    const Problem problem("triad", session.device(), Problem::Size::tiny);
    std::vector<Peer> peers = peers_of(session);
    std::erase_if(peers, [](const Peer& peer) { return peer.aside; });
    std::vector<Version> versions{our_version(session, problem, Stage::settled)};
    add_versions(session, peers, problem, versions);

    const auto both_ways = [&](const std::string& name) {
        if (session.wants(name)) session.compare({name, "back to back"}, versions);
        if (session.wants(name + "_and_wait")) session.compare({name + "_and_wait"}, waiting(versions));
    };
    both_ways("inline");

    const Kernel triad([](Index i, View<float> a, View<const float> b, View<const float> c, Var<float> scale) {
        a[i] = b[i] + scale * c[i];
    });
    const Array<float> a = problem.output.as<float>(), b = a.clone(), c = a.clone();
    versions.front() = session.ours([&, n = a.size()] { triad(n, a, b, c, 1.0f); });
    session.settle(versions.front());
    if (a.read(5) != 2 * b.read(5)) throw std::runtime_error("the Kernel's result is wrong");
    both_ways("kernel");
}

const Section section("launch", "the cost of a launch of three arrays, inline and as a Kernel", launches);

} // namespace
} // namespace bench
