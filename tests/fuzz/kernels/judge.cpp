#include "judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace fuzz {
namespace {

/// How far a transcendental function may be out. The test of accuracy has the real bounds.
constexpr double tolerance = 1e-4;

enum class Likeness : std::uint8_t { bits, value, rough };

bool agree(Number a, Number b, Likeness likeness) {
    if (a.bits == b.bits || (is_nan(a) && is_nan(b))) return true;
    if (likeness == Likeness::bits || !is_real(a.type)) return false;
    if (likeness == Likeness::value) return value_of<double>(a) == value_of<double>(b);
    // An infinity is only one step from the largest number.
    const double most = a.type == Type::f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    const double x = std::clamp(value_of<double>(a), -most, most);
    const double y = std::clamp(value_of<double>(b), -most, most);
    return std::abs(x - y) <= tolerance * (1 + std::min(std::abs(x), std::abs(y)));
}

/// What may differ between two runs, besides the bits of a NaN.
enum class Leeway : std::uint8_t { none, functions, fast_math };

/// Throws a Failure at the first difference.
void compare(const Program& program, const Contents& actual, const Contents& expected, Leeway leeway,
             const Failure& failure) {
    for (std::size_t number = 0; number < actual.size(); ++number) {
        const Storage& storage = program.storages[number];
        if (actual[number] == expected[number] || (storage.approximate && leeway == Leeway::fast_math)) continue;
        const Likeness likeness = leeway == Leeway::fast_math                          ? Likeness::value
                                  : leeway == Leeway::functions && storage.approximate ? Likeness::rough
                                                                                       : Likeness::bits;
        const auto size = static_cast<std::size_t>(size_of(storage.type));
        for (std::size_t byte = 0; byte < actual[number].size(); byte += size) {
            for (const Member& member : members_of(storage.type)) {
                const Number got = read_number(member.type, &actual[number][byte + member.offset]);
                const Number wanted = read_number(member.type, &expected[number][byte + member.offset]);
                if (agree(got, wanted, likeness)) continue;
                throw Failure{failure.kind, fmt::format("a{}[{}]{}{} is {} and not {}, {}", number, byte / size,
                                                        member.path.empty() ? "" : ".", member.path, print(got),
                                                        print(wanted), failure.details)};
            }
        }
    }
}

/// An OpenCL device may refuse a lock, and any device more shared memory than it has.
struct Refused {};

bool takes_lock(const Block& block) {
    return std::ranges::any_of(block, [](const Statement& statement) {
        return statement.intrinsic == Intrinsic::locked_add || takes_lock(statement.body) ||
               takes_lock(statement.otherwise);
    });
}

Outcome run_or_fail(const std::string& device, const Program& program) {
    try {
        return run_on(device, program);
    } catch (const std::exception& error) {
        const std::string message = error.what();
        if (device.starts_with("opencl") && takes_lock(program.body) &&
            message.find("may wait for another thread") != std::string::npos) {
            throw Refused{};
        }
        if (message.find("bytes of shared memory for each block, and") != std::string::npos) throw Refused{};
        const std::size_t gist = std::min<std::size_t>(24, message.find_first_of("\n0123456789"));
        throw Failure{fmt::format("{} throws \"{}...\"", device, message.substr(0, gist)), message.substr(0, 600)};
    }
}

/// What each device gives.
std::vector<Contents> run_everywhere(const Program& program, const Evaluation& plain,
                                     std::span<const std::string> devices, const std::string& when) {
    const Contents referee = run_or_fail("check", program).contents;
    compare(program, referee, plain.contents, Leeway::functions, {"check differs from plain C++", when});
    std::vector<Contents> results;
    for (const std::string& device : devices) {
        results.push_back(run_or_fail(device, program).contents);
        if (!plain.is_the_only_one) continue;
        compare(program, results.back(), referee, program.math == Math::fast ? Leeway::fast_math : Leeway::functions,
                {device + " differs from check", when});
    }
    return results;
}

/// The contents with all that lies outside every window as it was at the start.
Contents with_guards_intact(const Program& program, const Contents& contents) {
    Contents intact(contents.size());
    for (std::size_t number = 0; number < contents.size(); ++number) {
        if (!contents[number].empty()) intact[number] = program.storages[number].bytes;
    }
    for (const Window& window : program.windows) {
        if (contents[window.storage].empty()) continue;
        const Cut rows = window.rank() == 2 ? window.cuts.front() : Cut{}, columns = window.cuts.back();
        for (std::int64_t k = 0; k < rows.count * columns.count; ++k) {
            const std::int64_t row = rows.first + (k / columns.count * rows.step);
            const std::int64_t column = columns.first + (k % columns.count * columns.step);
            const std::int64_t byte = ((row * columns.length) + column) * size_of(window.type);
            std::copy_n(&contents[window.storage][byte], size_of(window.type), &intact[window.storage][byte]);
        }
    }
    return intact;
}

/// Plain C++ has results only for a program that stays in bounds.
void compare_with_plain(const Program& program, const Outcome& referee, const std::string& when) {
    try {
        const Contents plain = evaluate(program).contents;
        if (!referee.reports.empty()) throw Failure{"check reports what plain C++ does not", referee.reports};
        compare(program, referee.contents, plain, Leeway::none, {"check differs from plain C++", when});
    } catch (const Invalid&) {
        return;
    }
}

Verdict::Extent judge_stray(const Program& program, std::span<const std::string> devices, const std::string& when) {
    const Outcome referee = run_or_fail("check", program);
    // There `check` stops, and other devices only have to stay inside their arrays.
    const bool overflows = referee.reports.find("index overflow") != std::string::npos;
    if (referee.reports.find("race on") != std::string::npos) throw Invalid(referee.reports);
    if (!overflows) compare_with_plain(program, referee, when);
    for (const std::string& device : devices) {
        const Outcome outcome = run_or_fail(device, program);
        compare(program, outcome.contents, with_guards_intact(program, outcome.contents), Leeway::none,
                {device + " writes outside an array", when});
        if (overflows) continue;
        if (outcome.reports != referee.reports) {
            throw Failure{device + " reports otherwise than check",
                          fmt::format("{}\n{}and not\n{}", when, outcome.reports, referee.reports)};
        }
        compare(program, outcome.contents, referee.contents, Leeway::none, {device + " differs from check", when});
    }
    using enum Verdict::Extent;
    return overflows ? ran : referee.reports.empty() ? compared : reported;
}

} // namespace

Verdict judge(const Program& program, std::span<const std::string> devices) {
    try {
        const Program changed = with_other_constants(program);
        if (program.strays) {
            return {.extent = std::max({judge_stray(program, devices, "with the first constants"),
                                        judge_stray(changed, devices, "with the second constants"),
                                        judge_stray(program, devices, "once the first constants are parameters")})};
        }
        const Evaluation plain = evaluate(program);
        const Evaluation plain_changed = evaluate(changed);
        const std::vector<Contents> compiled_in = run_everywhere(program, plain, devices, "with the first constants");
        run_everywhere(changed, plain_changed, devices, "with the second constants");
        if (!plain.is_the_only_one) return {.extent = Verdict::Extent::ran};
        for (std::size_t k = 0; k < devices.size(); ++k) {
            compare(program, run_or_fail(devices[k], program).contents, compiled_in[k],
                    program.math == Math::fast ? Leeway::fast_math : Leeway::none,
                    {devices[k] + " differs from itself", "once the first constants are parameters"});
        }
        return {};
    } catch (const Refused&) {
        return {.extent = Verdict::Extent::refused};
    } catch (const Invalid& invalid) {
        return {Failure{"the program is invalid", invalid.what()}};
    } catch (const Failure& failure) {
        return {failure};
    }
}

} // namespace fuzz
