#include "bench/kernels/problem.hpp"

#include "runtime/src/launch/programs.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bench {
namespace {

using std::int64_t;

struct Entry {
    Set set;
    Listed::SetUp set_up;
};

std::map<std::string, Entry>& problems() {
    static std::map<std::string, Entry> all;
    return all;
}

} // namespace

Listed::Listed(Set set, std::initializer_list<std::pair<const char*, SetUp>> named) {
    for (const auto& [name, set_up] : named) problems().emplace(name, Entry{set, set_up});
}

std::vector<std::string> Problem::names(Set last) {
    std::vector<std::string> names;
    for (const auto& [name, entry] : problems()) {
        if (entry.set <= last) names.push_back(name);
    }
    std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(problems().at(name).set, name); });
    return names;
}

Problem::Problem(const std::string& name, lambent::Device device, Size size)
    : output(0, device), device_(device), size_(size) {
    const Entry& entry = problems().at(name);
    entry.set_up(*this);
    what.name = name;
    what.is_held_out = entry.set == Set::held_out;
}

int Problem::pick(int tiny, int few_cores, int many_cores, int gpu) const {
    if (size_ == Size::tiny) return tiny;
    if (device_.info().is_gpu) return gpu;
    return device_.info().compute_units < 8 ? few_cores : many_cores;
}

double noise(std::uint64_t stream, std::uint64_t counter) {
    std::uint64_t bits = (counter + (stream << 40) + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return static_cast<double>(static_cast<int64_t>(bits >> 11)) * 0x1p-53;
}

std::vector<Shape> shapes_over(int x, int y, int z) {
    using Blocks = std::vector<std::pair<int, int>>;
    const Blocks lines{{128, 1}, {256, 1}, {512, 1}, {1024, 1}};
    const Blocks planes{{16, 16}, {32, 4}, {32, 8}, {64, 4}, {128, 1}, {256, 1}};
    std::vector<Shape> shapes;
    for (const auto& [across, down] : y == 1 ? lines : planes) {
        shapes.push_back({{{(x + across - 1) / across, (y + down - 1) / down, z}, {across, down}}});
    }
    return shapes;
}

std::string describe(const Shape& shape) {
    const int64_t x = shape.grid.threads.x, y = shape.grid.threads.y;
    return y == 1 ? fmt::format("{} threads", x) : fmt::format("{} x {} threads", x, y);
}

Version fastest_of(const std::vector<Version>& candidates) {
    if (candidates.size() == 1) return candidates.front();
    std::vector<double> seconds(candidates.size());
    std::ranges::transform(candidates, seconds.begin(), estimate);
    return candidates.at(std::ranges::min_element(seconds) - seconds.begin());
}

Version our_version(const Session& session, const Problem& problem, Stage stage,
                    const lambent::LaunchOptions& options) {
    namespace detail = lambent::detail;
    constexpr const char* names[] = {"lambent", "first guess", "parameters"};
    const std::string name = names[static_cast<int>(stage)];
    const auto version_for = [&](const Shape& shape, const std::string& kernel_name) {
        Version version = session.ours(
            [&problem, shape, whole_name = kernel_name + std::string(options.name), named = options]() mutable {
                named.name = whole_name;
                problem.launch(shape.grid, named);
            },
            name);
        if (problem.needs_blocks) version.note = describe(shape);
        version.is_ours = true;
        return version;
    };

    // These two switches act on a kernel when it is loaded, and a kernel of another name is another kernel.
    const detail::Tuning configured = detail::tuning().exchange(detail::Tuning::off);
    detail::promotes_every_number = stage == Stage::parameters;
    std::vector<Shape> shapes = problem.shapes;
    std::erase_if(shapes, [&](const Shape& shape) {
        return shape.grid.threads.x * shape.grid.threads.y > session.device().info().max_block_threads;
    });
    if (!problem.needs_blocks) shapes.resize(1);
    const std::string untuned = problem.what.name + (stage == Stage::parameters ? " with parameters" : " untuned");
    const auto seconds = [&](const Shape& shape) { return estimate(version_for(shape, untuned)); };
    std::vector<double> times(shapes.size());
    std::ranges::transform(shapes, times.begin(), seconds);
    const Shape& shape = shapes.at(std::ranges::min_element(times) - times.begin());
    detail::promotes_every_number = false;
    detail::tuning() = configured;

    Version version = version_for(shape, stage == Stage::settled ? problem.what.name : untuned);
    if (stage == Stage::settled && configured != detail::Tuning::off) session.settle(version);
    problem.output.fill(problem.filler);
    version.run();
    const std::vector<std::uint8_t> result = problem.output.to_vector();
    problem.check(std::as_bytes(std::span(result)));
    return version;
}

} // namespace bench
