// How long compiling takes: the twelve kernels from cold, a kernel as it grows, and a user's source file.

#include "bench/harness/process.hpp"
#include "bench/peers/peer.hpp"

#include <fmt/core.h>

#include <fstream>
#include <random>

namespace bench {
namespace {

using namespace lambent;

/// The seconds from source to a loaded kernel, by "kernel version". Every compiler has built one other kernel first.
Probe::Figures first_launches(Session& session) {
    const Device& device = session.device();
    const std::vector<Peer> peers = peers_of(session, Purpose::compiling);
    const auto compile_with = [](const Peer& peer, const Problem& problem, const Shape& shape) {
        const Setup setup = peer.set_up(problem, {&shape, 1});
        const auto run = [&] {
            setup.candidates.front().run();
            setup.candidates.front().wait();
        };
        // PoCL makes machine code only at the first launch, so that launch counts, less what a later one takes.
        const double first = seconds_of(run);
        return setup.compile_seconds + std::max(first - seconds_of(run), 0.0);
    };
    const Array<float> warm_up(1024, device);
    launch(warm_up.size(), [&](Index i) { warm_up[i] = sin(warm_up[i]); });
    device.wait();
    const Problem other("transpose", device, Problem::Size::tiny);
    for (const Peer& peer : peers) compile_with(peer, other, other.shapes.back());

    Probe::Figures seconds;
    for (const std::string& name : Problem::names(Set::twelve)) {
        if (!session.wants(name)) continue;
        // Lambent specialises on the launch, so it gets the real size. A launch returns before its kernel has run.
        const Problem full(name, device, session.quick() ? Problem::Size::tiny : Problem::Size::blank);
        const Problem tiny(name, device, Problem::Size::tiny);
        const std::size_t shape = full.needs_blocks ? 1 : 0;
        device.wait();
        seconds[name + " lambent"] = seconds_of([&] { full.launch(full.shapes[shape].grid, {}); });
        device.wait();
        for (const Peer& peer : peers) seconds[name + " " + peer.name] = compile_with(peer, tiny, tiny.shapes[shape]);
    }
    return seconds;
}

const Probe cold_start("first_launches", first_launches);

void cold_compiles(Session& session) {
    if (session.backend() != "cpu" && session.backend() != "cuda") return;
    std::vector<std::string> versions{"lambent"};
    for (const Peer& peer : peers_of(session, Purpose::compiling)) versions.push_back(peer.name);
    std::vector<Probe::Figures> rounds(session.quick() ? 1 : std::min(3, session.rounds()));
    for (Probe::Figures& round : rounds) round = cold_start.run(session, {"POCL_KERNEL_CACHE=0"});
    for (const std::string& name : Problem::names(Set::twelve)) {
        if (!session.wants(name)) continue;
        std::vector<Timing> timings;
        for (const std::string& version : versions) {
            Timing& timing = timings.emplace_back(Timing{version});
            for (const auto& round : rounds) timing.seconds.push_back(round.at(fmt::format("{} {}", name, version)));
        }
        session.report({name}, timings);
    }
}

/// Compiles and runs a kernel that is new each time: random arithmetic among eight variables, all of it needed.
void run_new_kernel(const Array<float>& data, int operations) {
    static unsigned kernels = 0;
    const std::string name = fmt::format("growth {}", ++kernels);
    const auto kernel = [&](Index i) {
        std::minstd_rand random(kernels);
        Var<float> values[8];
        for (int k = 0; k < 8; ++k) values[k] = data[8 * i + k];
        for (int step = 0; step < operations; ++step) {
            Var<float>& target = values[step % 8];
            const Var<float>& other = values[(step + 1 + random() % 7) % 8];
            switch (random() % 4) {
            case 0: target += other; break;
            case 1: target -= other; break;
            case 2: target *= other; break;
            default: target = max(target, other);
            }
        }
        for (int k = 0; k < 8; ++k) data[8 * i + k] = values[k];
    };
    launch(data.size() / 8, kernel, {.name = name});
}

void growth(Session& session) {
    if (session.backend() != "cpu" && session.backend() != "cuda") return;
    const Array<float> data(8 * 1024, session.device());
    const auto of_size = [&](int operations) {
        return session.ours([&data, operations] { run_new_kernel(data, operations); },
                            fmt::format("{} operations", operations));
    };
    const int small = session.quick() ? 10 : 1000;
    session.compare({"arithmetic", "trace, compile and load"}, {of_size(small), of_size(10 * small)});
}

/// The first call of a fused reduction, and of its expression alone, after one other kernel.
Probe::Figures first_reduction(Session& session) {
    const Array<float> a(session.quick() ? 1 << 10 : 1 << 20, session.device()), b = a.clone(), c = a.clone(),
                                                                                 total(1, a.device());
    c.assign(cos(a));
    const auto expression = [&] { return exp(-a * a) * sin(b) + sqrt(abs(a - b)) / (1.0F + b * b); };
    return {{"reduction", seconds_of([&] { sum_into(total, expression()); })},
            {"expression", seconds_of([&] { c.assign(expression()); })}};
}

const Probe cold_reduction("first_reduction", first_reduction);

void fused_compiles(Session& session) {
    if (session.backend() != "cpu" && session.backend() != "cuda") return;
    std::vector<Timing> timings{{"reduction"}, {"expression"}};
    for (int round = 0; round < (session.quick() ? 1 : 3); ++round) {
        const Probe::Figures figures = cold_reduction.run(session);
        for (Timing& timing : timings) timing.seconds.push_back(figures.at(timing.name));
    }
    session.report({"sum", "a first call"}, timings);
}

constexpr std::string_view one_kernel = R"(#include <lambent/lambent.hpp>
int main() {
    lambent::Array<float> x(1000), y(1000);
    lambent::launch(x.size(), [&](lambent::Index i) { y[i] = 2.0f * x[i] + y[i]; });
    return y.to_vector()[0] != 0;
}
)";

constexpr std::string_view standard_headers = R"(#include <algorithm>
#include <iostream>
#include <memory>
#include <vector>
)";

void user_file(Session& session) {
    if (session.backend() != "cpu") return;
    if (!std::ifstream(LAMBENT_SOURCE_DIR "/dsl/include/lambent/var.hpp")) {
        return session.skip("headers", "this section needs Lambent's sources in " LAMBENT_SOURCE_DIR);
    }
    const TemporaryFolder folder;
    for (const std::string compiler : {"g++", "clang++-22"}) {
        if (!session.wants(compiler)) continue;
        if (!is_installed(compiler)) {
            session.skip(compiler, "put it on PATH");
            continue;
        }
        const auto compiling = [&](const std::string& name, std::string_view text) {
            const std::string file = fmt::format("{}/{}.cpp", folder.path(), name);
            write_file(file, text);
            std::vector<std::string> command{compiler, "-std=c++20", "-O2", "-c", file, "-o", file + ".o"};
            for (const char* layer : {"support", "jit", "dsl", "backends", "runtime", "algorithms"}) {
                command.push_back(fmt::format("-I{}/{}/include", LAMBENT_SOURCE_DIR, layer));
            }
            return Version{.name = name, .run = [command] { run_program(command); }, .aside = true};
        };
        session.compare({compiler, "-O2 -c"},
                        {compiling("standard_headers", standard_headers), compiling("one_kernel", one_kernel)});
    }
}

const Section compile("compile", "cold compile and load of the twelve, against NVRTC and OpenCL", cold_compiles);
const Section fused("fusion", "cold compile of a fused sum, against its expression alone", fused_compiles);
const Section grow("growth", "compile time from 1,000 to 10,000 operations", growth);
const Section headers("headers", "a user's one-kernel file, against four standard headers", user_file);

} // namespace
} // namespace bench
