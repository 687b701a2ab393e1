#include "judge.hpp"

#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fuzz {
namespace {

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
        if (program.is_smooth) return judge_derivatives(program, devices);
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
