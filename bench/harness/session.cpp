#include "bench/harness/session.hpp"

#include "bench/harness/process.hpp"

#include <lambent/lambent.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <numeric>
#include <random>
#include <sstream>
#include <thread>

namespace bench {
namespace {

/// A sample is a batch of runs at least this long, so that the one wait at its end does not count.
constexpr double batch_seconds = 0.01;
/// A slow version drops out after three samples, once it has had this long.
constexpr double patience_seconds = 1.0;

double time_batch(const Version& version, int runs) {
    const double seconds = seconds_of([&] {
        for (int run = 0; run < runs; ++run) version.run();
        version.wait();
    });
    return seconds / runs;
}

/// How many runs fill `seconds`.
int batch_size(const Version& version, double seconds) {
    int runs = 1;
    while (time_batch(version, runs) * runs < seconds) runs *= 2;
    return runs;
}

/// The threads of the version before spin for a while, and must not take the next one's cores.
void wait_until_idle() {
    constexpr int most_looks = 60;
    for (int look = 0; look < most_looks; ++look) {
        const std::clock_t before = std::clock();
        std::this_thread::sleep_for(std::chrono::milliseconds(8));
        if (std::clock() - before < CLOCKS_PER_SEC / 2000) return;
    }
}

} // namespace

double seconds_of(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double estimate(const Version& version) {
    time_batch(version, 1);
    const double once = time_batch(version, 1);
    if (once > patience_seconds / 10) return once;
    const int runs = static_cast<int>(std::ceil(batch_seconds / 4 / once));
    return std::min(time_batch(version, runs), time_batch(version, runs));
}

Session::Session(const Options& options, std::string section, lambent::Device device, Results& results)
    : options_(options), section_(std::move(section)), device_(device), results_(results) {}

std::string Session::backend() const {
    const std::string name(device_.name());
    return name.substr(0, name.find(':'));
}

bool Session::wants(std::string_view case_name) const {
    const std::string whole = fmt::format("{}/{}", section_, case_name);
    const auto matches = [&](const std::string& chosen) { return chosen == section_ || chosen == whole; };
    return options_.cases.empty() || std::ranges::any_of(options_.cases, matches);
}

bool Session::wants_peer(std::string_view peer) const {
    const auto matches = [&](const std::string& start) { return peer.starts_with(start); };
    return options_.peers.empty() || std::ranges::any_of(options_.peers, matches);
}

void Session::skip(const std::string& peer, const std::string& remedy) { results_.skipped.emplace(peer, remedy); }

void Session::fail(const std::string& what) {
    results_.failures.push_back(fmt::format("{} on {}: {}", section_, device_.name(), what));
    fmt::print("FAILED {}\n", results_.failures.back());
}

Version Session::ours(std::function<void()> run, std::string name) const {
    return {std::move(name), std::move(run), [device = device_] { device.wait(); }};
}

void Session::settle(Version& version, std::chrono::seconds patience) const {
    const std::int64_t before = lambent::stats().tunings;
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const int runs = quick() ? 1 : batch_size(version, batch_seconds / 4);
    do {
        time_batch(version, runs);
        if (quick() || !can_tune() || lambent::stats().tunings != before) return;
    } while (std::chrono::steady_clock::now() < deadline);
    version.note += " not settled";
}

void Session::compare(const Case& what, const std::vector<Version>& versions) {
    std::vector<Timing> timings;
    std::vector<int> batches;
    for (const Version& version : versions) {
        timings.push_back({version.name, {}, version.note, version.aside, version.is_ours});
        time_batch(version, 1);
        batches.push_back(quick() ? 1 : batch_size(version, batch_seconds));
    }
    const bool on_host = !device_.info().is_gpu;
    std::vector<std::size_t> order(versions.size());
    std::iota(order.begin(), order.end(), 0);
    std::minstd_rand random;
    for (int round = 0; round < options_.rounds; ++round) {
        std::ranges::shuffle(order, random);
        for (const std::size_t k : order) {
            if (round >= 3 && timings[k].median() * round > patience_seconds) continue;
            if (on_host && !quick()) wait_until_idle();
            if (batches[k] > 1) time_batch(versions[k], on_host ? batches[k] : batches[k] / 2);
            timings[k].seconds.push_back(time_batch(versions[k], batches[k]));
        }
    }
    report(what, std::move(timings));
}

void Session::report(const Case& what, std::vector<Timing> timings) {
    Row row{section_, std::string(device_.name()), what, std::move(timings), what.bytes > 0 ? copy_bandwidth() : 0};
    const lambent::DeviceInfo& info = device_.info();
    results_.hardware[row.device] =
        fmt::format("{}, {} {}, {}", info.model, info.compute_units, info.is_gpu ? "units" : "threads", info.driver);
    const auto& rows = results_.rows;
    if (rows.empty() || rows.back().section != section_ || rows.back().device != row.device) {
        print_heading(results_, row);
    }
    print_row(row);
    results_.rows.push_back(std::move(row));
}

/// The faster of the driver's own copy and a kernel that copies.
double Session::copy_bandwidth() {
    double& bandwidth = results_.copy_bandwidth[std::string(device_.name())];
    if (bandwidth > 0) return bandwidth;
    const std::int64_t count = quick() ? 1 << 12 : device_.info().compute_units < 8 ? 1 << 25 : 1 << 27;
    const lambent::Array<float> from(count, device_), to(count, device_);
    lambent::launch(count, [&](lambent::Index i) { from[i] = i; });
    const double by_driver = estimate(ours([&] { device_.queue().copy(to, from); }));
    const double by_kernel =
        estimate(ours([&] { lambent::launch(count, [&](lambent::Index i) { to[i] = from[i]; }); }));
    return bandwidth = 2.0 * sizeof(float) * static_cast<double>(count) / std::min(by_driver, by_kernel);
}

Section::Section(const std::string& name, std::string what, void (*body)(Session&))
    : summary(std::move(what)), run(body) {
    all()[name] = this;
}

std::map<std::string, const Section*>& Section::all() {
    static std::map<std::string, const Section*> sections;
    return sections;
}

Probe::Probe(std::string probe_name, Measure measure) : name(std::move(probe_name)) { all()[name] = measure; }

std::map<std::string, Probe::Measure>& Probe::all() {
    static std::map<std::string, Measure> probes;
    return probes;
}

Probe::Figures Probe::run(const Session& session, const std::vector<std::string>& settings) const {
    std::vector<std::string> command = own_command();
    command.insert(command.end(), {"--probe", name, session.section(), std::string(session.device().name())});
    std::istringstream lines(run_program(command, settings));
    Figures figures;
    double figure = 0;
    for (std::string label; lines >> figure && std::getline(lines >> std::ws, label);) figures[label] = figure;
    return figures;
}

} // namespace bench
