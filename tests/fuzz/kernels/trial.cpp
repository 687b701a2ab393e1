#include "trial.hpp"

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

bool takes_lock(const Block& block) {
    return std::ranges::any_of(block, [](const Statement& statement) {
        return statement.intrinsic == Intrinsic::locked_add || takes_lock(statement.body) ||
               takes_lock(statement.otherwise);
    });
}

} // namespace

void compare(const Program& program, const Contents& actual, const Contents& expected, Leeway leeway,
             const Failure& failure) {
    for (std::size_t number = 0; number < actual.size(); ++number) {
        const Storage& storage = program.storages[number];
        if (actual[number] == expected[number] || (storage.approximate && leeway == Leeway::fast_math)) continue;
        const bool is_rough = leeway == Leeway::rounding || (leeway == Leeway::functions && storage.approximate);
        const Likeness likeness = leeway == Leeway::fast_math ? Likeness::value
                                  : is_rough                  ? Likeness::rough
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

Outcome run_or_fail(const std::string& device, const Program& program) {
    try {
        return run_on(device, program);
    } catch (const std::exception& error) {
        const std::string message = error.what();
        const bool may_wait =
            device.starts_with("opencl") && message.find("may wait for another thread") != std::string::npos;
        if (may_wait && takes_lock(program.body)) throw Refused{};
        // A constant stored beside an atomic sum, as a slope of zero is, can look like the release of a lock.
        if (may_wait && program.derivative != Derivative::none)
            throw NoDerivative{message.substr(0, message.find('\n'))};
        if (message.find("bytes of shared memory for each block, and") != std::string::npos) throw Refused{};
        if (program.derivative != Derivative::none && message.find("detach()") != std::string::npos)
            throw NoDerivative{message};
        const std::size_t gist = std::min<std::size_t>(24, message.find_first_of("\n0123456789"));
        throw Failure{fmt::format("{} throws \"{}...\"", device, message.substr(0, gist)), message.substr(0, 600)};
    }
}

} // namespace fuzz
