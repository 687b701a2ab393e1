// The kernels against their peers, and with bounds checks against without.

#include "bench/peers/peer.hpp"

#include <fmt/core.h>

namespace bench {
namespace {

/// Sets up each chosen problem in turn. One that fails does not stop the others.
void each_problem(Session& session, const std::function<void(const Problem&)>& measure) {
    for (const std::string& name : Problem::names()) {
        if (!session.wants(name)) continue;
        try {
            measure(Problem(name, session.device(), session.quick() ? Problem::Size::tiny : Problem::Size::full));
        } catch (const std::exception& error) {
            session.fail(fmt::format("{}: {}", name, error.what()));
        }
    }
}

void against_peers(Session& session) {
    if (session.backend() == "check" && !session.quick()) return;
    const std::vector<Peer> peers = peers_of(session);
    each_problem(session, [&](const Problem& problem) {
        std::vector<Version> versions{our_version(session, problem, Stage::settled)};
        if (session.can_tune()) versions.push_back(our_version(session, problem, Stage::first_guess));
        if (session.wants_peer("parameters")) versions.push_back(our_version(session, problem, Stage::parameters));
        add_versions(session, peers, problem, versions);
        session.compare(problem.what, versions);
    });
}

void with_bounds_checks(Session& session) {
    if (session.backend() == "check") return;
    each_problem(session, [&](const Problem& problem) {
        Version checked = our_version(session, problem, Stage::first_guess, {.bounds_check = true});
        checked.name = "bounds_check";
        checked.is_ours = false;
        session.compare(problem.what, {our_version(session, problem, Stage::first_guess), checked});
    });
}

const Section kernels("kernels", "48 kernels against CUDA C++, OpenCL C and OpenMP", against_peers);
const Section bounds("bounds", "what .bounds_check costs on them", with_bounds_checks);

} // namespace
} // namespace bench
