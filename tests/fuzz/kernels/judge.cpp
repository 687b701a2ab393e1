#include "judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace fuzz {
namespace {

/// How far a transcendental function may be out. The test of accuracy has the real bounds.
constexpr double tolerance = 1e-4;

bool agree(Number a, Number b, bool roughly) {
    if (a.bits == b.bits || (is_nan(a) && is_nan(b))) return true;
    if (!roughly) return false;
    // An infinity is only one step from the largest number.
    const double most = a.type == Type::f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    const double x = std::clamp(value_of<double>(a), -most, most);
    const double y = std::clamp(value_of<double>(b), -most, most);
    return std::abs(x - y) <= tolerance * (1 + std::min(std::abs(x), std::abs(y)));
}

/// Throws a Failure at the first difference.
void compare(const Program& program, const Contents& actual, const Contents& expected, bool one_device,
             const Failure& failure) {
    for (std::size_t number = 0; number < actual.size(); ++number) {
        if (actual[number] == expected[number]) continue;
        const Storage& storage = program.storages[number];
        const auto size = static_cast<std::size_t>(size_of(storage.type));
        for (std::size_t byte = 0; byte < actual[number].size(); byte += size) {
            const Number got = read_number(storage.type, &actual[number][byte]);
            const Number wanted = read_number(storage.type, &expected[number][byte]);
            if (agree(got, wanted, storage.approximate && !one_device)) continue;
            throw Failure{failure.kind, fmt::format("a{}[{}] is {} and not {}, {}", number, byte / size, print(got),
                                                    print(wanted), failure.details)};
        }
    }
}

Contents run_or_fail(const std::string& device, const Program& program) {
    try {
        return run_on(device, program);
    } catch (const std::exception& error) {
        const std::string message = error.what();
        const std::size_t gist = std::min<std::size_t>(24, message.find_first_of("\n0123456789"));
        throw Failure{fmt::format("{} throws \"{}...\"", device, message.substr(0, gist)), message.substr(0, 600)};
    }
}

/// What each device gives.
std::vector<Contents> run_everywhere(const Program& program, const Evaluation& plain,
                                     std::span<const std::string> devices, const std::string& when) {
    const Contents referee = run_or_fail("check", program);
    if (plain.is_certain) compare(program, referee, plain.contents, false, {"check differs from plain C++", when});
    std::vector<Contents> results;
    for (const std::string& device : devices) {
        results.push_back(run_or_fail(device, program));
        compare(program, results.back(), referee, false, {device + " differs from check", when});
    }
    return results;
}

} // namespace

std::optional<Failure> judge(const Program& program, std::span<const std::string> devices) {
    try {
        const Program changed = with_other_constants(program);
        const Evaluation plain = evaluate(program);
        const Evaluation plain_changed = evaluate(changed);
        const std::vector<Contents> compiled_in = run_everywhere(program, plain, devices, "with the first constants");
        run_everywhere(changed, plain_changed, devices, "with the second constants");
        for (std::size_t k = 0; k < devices.size(); ++k) {
            compare(program, run_or_fail(devices[k], program), compiled_in[k], true,
                    {devices[k] + " differs from itself", "once the first constants are parameters"});
        }
        return std::nullopt;
    } catch (const Invalid& invalid) {
        return Failure{"the program is invalid", invalid.what()};
    } catch (const Failure& failure) {
        return failure;
    }
}

} // namespace fuzz
