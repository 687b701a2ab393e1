#include "bench/peers/peer.hpp"

#include <fmt/core.h>

namespace bench {

std::string_view source_of(const std::string& path) {
    static const std::map<std::string, std::string_view> sources{
#include "peer_sources.inc"
    };
    return sources.at(path);
}

std::string call_of(const Problem& problem, const std::string& function) {
    std::string arguments = "ARRAY(0)";
    for (std::size_t k = 1; k <= problem.inputs.size(); ++k) arguments += fmt::format(", ARRAY({})", k);
    constexpr const char* types[] = {"int", "float", "double"};
    for (const Problem::Number& number : problem.numbers) {
        const double value = std::visit([](double any) { return any; }, number);
        arguments += fmt::format(", NUMBER({}, {})", types[number.index()], value);
    }
    return fmt::format("{}({});", function, arguments);
}

std::vector<Peer> peers_of(Session& session, Purpose purpose) {
    std::vector<Peer> peers;
    const std::string backend = session.backend();
    if (backend == "cpu" && purpose == Purpose::running) add_openmp_peers(session, peers);
    if (backend == "cpu" || backend == "opencl") {
#ifdef LAMBENT_BENCH_OPENCL
        add_opencl_peers(session, peers, purpose);
#else
        session.skip("opencl", "apt install ocl-icd-opencl-dev pocl-opencl-icd, and configure again");
#endif
    }
    if (backend == "cuda") {
#ifdef LAMBENT_BENCH_CUDA
        add_cuda_peers(session, peers, purpose);
#else
        session.skip("nvcc", "install the CUDA toolkit, put nvcc on PATH and configure again");
#endif
    }
    std::erase_if(peers, [&](const Peer& peer) { return !session.wants_peer(peer.name); });
    return peers;
}

void add_versions(Session& session, const std::vector<Peer>& peers, const Problem& problem,
                  std::vector<Version>& versions) {
    std::vector<std::byte> result(peers.empty() ? 0 : problem.output.size());
    for (const Peer& peer : peers) {
        try {
            const Setup setup = peer.set_up(problem, problem.shapes);
            if (setup.candidates.empty()) continue;
            Version best = fastest_of(setup.candidates);
            setup.clear();
            best.run();
            setup.read(result);
            problem.check(result);
            best.name = peer.name;
            best.aside = peer.aside;
            versions.push_back(std::move(best));
        } catch (const std::exception& error) {
            session.fail(fmt::format("{} by {}: {}", problem.what.name, peer.name, error.what()));
        }
    }
}

} // namespace bench
