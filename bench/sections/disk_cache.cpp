// A small kernel's first launch in a new process, with a cold disk cache and with a warm one.

#include "bench/harness/process.hpp"
#include "bench/harness/session.hpp"

#include <lambent/lambent.hpp>

#include <fmt/core.h>

namespace bench {
namespace {

using namespace lambent;

/// The device has been opened and has run a copy, so that the times are those of the kernels alone.
Probe::Figures two_kernels(Session& session) {
    constexpr int size = 1024;
    const Device& device = session.device();
    const Array<float> x(std::vector<float>(size, 2), device), y(std::vector<float>(size, 1), device);
    device.wait();
    const float a = 3;
    Probe::Figures figures;
    figures["first"] = seconds_of([&] { launch(size, [&](Index i) { y[i] = a * x[i] + y[i]; }); });
    device.wait();
    figures["second"] = seconds_of([&] { launch(size, [&](Index i) { y[i] = max(y[i] - x[i], 0.0f); }); });
    if (y.to_vector() != std::vector<float>(size, 5)) throw std::runtime_error("the result is wrong");
    figures["compiles"] = static_cast<double>(stats().compiles);
    return figures;
}

const Probe probe("two_kernels", two_kernels);

void warm_starts(Session& session) {
    if (session.backend() == "check") return;
    std::vector<Probe::Figures> cold;
    std::vector<Probe::Figures> warm;
    for (int round = 0; round < (session.quick() ? 1 : session.rounds()); ++round) {
        const TemporaryFolder folder;
        const std::vector<std::string> settings{"LAMBENT_CACHE_DIR=" + folder.path(), "LAMBENT_CACHE_SIZE=1G",
                                                "CUDA_CACHE_DISABLE=1", "POCL_KERNEL_CACHE=0"};
        cold.push_back(probe.run(session, settings));
        warm.push_back(probe.run(session, settings));
        if (cold.back().at("compiles") != 2 || warm.back().at("compiles") != 0) {
            return session.fail(fmt::format("the first process compiled {} kernels and the second {}, not 2 and 0",
                                            cold.back().at("compiles"), warm.back().at("compiles")));
        }
    }
    for (const std::string kernel : {"first", "second"}) {
        if (!session.wants(kernel)) continue;
        std::vector<Timing> timings{{.name = "warm_cache", .note = "0 compiles"},
                                    {.name = "cold_cache", .aside = true}};
        for (const Probe::Figures& figures : warm) timings[0].seconds.push_back(figures.at(kernel));
        for (const Probe::Figures& figures : cold) timings[1].seconds.push_back(figures.at(kernel));
        session.report({kernel, "kernel of a process"}, timings);
    }
}

const Section section("cache", "a first launch from a warm disk cache, against a cold one", warm_starts);

} // namespace
} // namespace bench
