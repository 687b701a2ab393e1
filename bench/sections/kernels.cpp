// The kernels against their peers, and with bounds checks against without.

#include "bench/peers/peer.hpp"
#include "runtime/src/launch/programs.hpp"

#include <fmt/core.h>

#include <algorithm>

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
    static lambent::jit::Figures latest_figures;
    std::array<std::int64_t, 3> all{};
    each_problem(session, [&](const Problem& problem) {
        lambent::detail::on_load = [](const lambent::jit::Executable& kernel) {
            if (kernel.source.name.ends_with("checked")) latest_figures = kernel.figures;
        };
        Version checked = our_version(session, problem, Stage::first_guess, {.name = ", checked"});
        lambent::detail::on_load = nullptr;
        const auto count = [](const char* way) { return latest_figures.at(std::string("accesses_") + way); };
        const std::array own{count("proved"), count("tested_at_launch"), count("tested_in_kernel")};
        std::ranges::transform(all, own, all.begin(), std::plus());
        checked.name = "lambent";
        checked.note = fmt::format("{} proved, {} tested at launch, {} in the kernel", own[0], own[1], own[2]);
        Version unchecked = our_version(session, problem, Stage::first_guess, {.bounds_check = false});
        unchecked.name = "unchecked";
        unchecked.is_ours = false;
        session.compare(problem.what, {checked, unchecked});
    });
    if (all != decltype(all){})
        fmt::print("accesses: {} proved, {} tested at launch, {} in the kernel\n", all[0], all[1], all[2]);
}

const Section kernels("kernels", "48 kernels against CUDA C++, OpenCL C and OpenMP", against_peers);
const Section bounds("bounds", "the same with bounds checks, against without", with_bounds_checks);

} // namespace
} // namespace bench
