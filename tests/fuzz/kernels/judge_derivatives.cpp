// Dual numbers give Jv, for the program's Jacobian J and its inputs' directions v. Forward mode must give the same, and
// reverse mode must give a J'w such that <J'w, v> = <w, Jv>.

#include "derive.hpp"
#include "duals.hpp"
#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fuzz {
namespace {

/// How far a slope may be out, as a part of the sum of its absolute terms.
constexpr double precision = 1e-9;

/// Compiling takes nearly all the time. So a device that compiles runs each of these for one program in so many.
enum class Extra : std::uint8_t { second_constants, gradient_inside };
constexpr std::uint64_t extras_turn = 8;

/// What an element of Jv must be.
struct Slope {
    double value = 0, tolerance = 0;
    double seed = 0; ///< Its element of w. All that are known count about equally, and the others not at all.

    bool is_known() const { return seed != 0; }
};

struct Reference {
    explicit Reference(const Program& program) : plain(evaluate(program)), slopes(plain.changes.size()) {
        const Evaluation above = plain.is_exact ? plain : evaluate(program, 1);
        const Evaluation below = plain.is_exact ? plain : evaluate(program, -1);
        for (std::size_t storage = 0; storage < slopes.size(); ++storage) {
            for (std::size_t k = 0; k < plain.changes[storage].size(); ++k) {
                const Change change = plain.changes[storage][k];
                const Change up = above.changes[storage][k], down = below.changes[storage][k];
                const double least = precision * (1 + change.size);
                const double doubt = 16 * (std::abs(up.slope - change.slope) + std::abs(down.slope - change.slope));
                Slope& slope = slopes[storage].emplace_back(Slope{change.slope, least + doubt});
                if (!(doubt <= 1000 * least) || std::isnan(up.size + down.size)) continue;
                slope.seed = direction(slopes.size() + storage, k) * precision / slope.tolerance;
                has_computed_slope |= change.slope != 0 && change.slope != direction(storage, k);
            }
        }
    }

    Evaluation plain;
    std::vector<std::vector<Slope>> slopes; ///< As `plain.changes`.
    bool has_computed_slope = false;        ///< One that is known is neither zero nor that of an untouched input.
};

double double_at(const Bytes& bytes, Type type, std::size_t element) {
    return read_number(Type::f64, &bytes[(element * size_of(type)) + offset_of_double(type)]).as<double>();
}

/// `product` is <J'w, v>, where w is zero outside these storages.
void compare_products(double product, std::span<const std::vector<Slope>> storages, const Failure& failure) {
    double expected = 0, tolerance = 0;
    for (const std::vector<Slope>& slopes : storages) {
        for (const Slope& slope : slopes) {
            if (!slope.is_known()) continue;
            expected += slope.seed * slope.value;
            tolerance += std::abs(slope.seed) * slope.tolerance;
        }
    }
    if (!(std::abs(product - expected) <= tolerance))
        throw Failure{failure.kind, fmt::format("<J'w, v> is {} and not {}, {}", product, expected, failure.details)};
}

/// Whether a derived program gave the values of the plain one. If devices may round otherwise, it may have taken
/// another path, and then its derivatives are those of another function.
bool has_same_values(const Program& program, Contents contents, const Evaluation& plain, const std::string& who) {
    for (std::size_t storage = 0; storage < contents.size(); ++storage)
        contents[storage].resize(std::min(contents[storage].size(), plain.contents[storage].size()));
    // The plain `atomic_min` hides the sign of a zero.
    const bool is_exact = plain.is_exact && std::ranges::count(contested_arrays(program), true) == 0;
    try {
        compare(program, contents, plain.contents, is_exact ? Leeway::none : Leeway::rounding,
                {who + " changes a value", "beside its derivative"});
        return true;
    } catch (const Failure&) {
        if (plain.is_exact) throw;
        return false;
    }
}

// Each of these gives whether it could compare.

bool try_jvp(const std::string& device, const Program& program, const Reference& reference) {
    const Contents contents = run_or_fail(device, under_jvp(program)).contents;
    if (!has_same_values(program, contents, reference.plain, "jvp on " + device)) return false;
    const std::vector<bool> contested = contested_arrays(program);
    for (std::size_t storage = 0; storage < contents.size(); ++storage) {
        const std::vector<Slope>& slopes = reference.slopes[storage];
        for (std::size_t k = 0; k < slopes.size() && !contested[storage]; ++k) {
            const double got = double_at(contents[storage], program.storages[storage].type, slopes.size() + k);
            if (!slopes[k].is_known() || std::abs(got - slopes[k].value) <= slopes[k].tolerance) continue;
            throw Failure{fmt::format("jvp on {} differs from dual numbers", device),
                          fmt::format("the slope of a{}[{}] is {} and not {}", storage, k, got, slopes[k].value)};
        }
    }
    return true;
}

/// `summed` is from `with_sums`.
bool try_gradient(const std::string& device, Program summed, const Reference& reference) {
    const std::vector<Slope>& slopes = reference.slopes.back();
    for (std::size_t k = 0; k < slopes.size(); ++k)
        write_number(Number(slopes[k].seed), &summed.storages.back().bytes[k * sizeof(double)]);
    Contents contents;
    try {
        contents = run_or_fail(device, under_gradient(summed)).contents;
    } catch (const NoDerivative& refusal) {
        if (refusal.message.find("unlike on a GradientTape") == std::string::npos) throw;
        return false;
    }
    double product = 0;
    for (std::size_t k = 0; k < slopes.size(); ++k) product += double_at(contents.back(), Type::f64, k);
    contents.pop_back();
    if (!has_same_values(summed, contents, reference.plain, "gradient on " + device)) return false;
    compare_products(
        product, std::span(&slopes, 1),
        {fmt::format("gradient on {} differs from dual numbers", device), "for the sums of what is stored"});
    return true;
}

bool try_tape(const std::string& device, Program program, const Reference& reference, const std::string& when) {
    program.derivative = Derivative::tape;
    for (std::size_t storage = 0; storage < reference.slopes.size(); ++storage) {
        for (const Slope& slope : reference.slopes[storage]) program.storages[storage].seeds.push_back(slope.seed);
    }
    const Outcome outcome = run_or_fail(device, program);
    if (!has_same_values(program, outcome.contents, reference.plain, "a tape on " + device)) return false;
    double product = 0;
    for (std::size_t storage = 0; storage < outcome.gradients.size(); ++storage) {
        for (std::size_t k = 0; k < outcome.gradients[storage].size(); ++k)
            product += outcome.gradients[storage][k] * direction(storage, k);
    }
    compare_products(product, reference.slopes, {fmt::format("a tape on {} differs from dual numbers", device), when});
    return true;
}

bool has_input(const Program& program) {
    const std::vector<bool> used = used_arrays(program);
    for (std::size_t storage = 0; storage < used.size(); ++storage) {
        if (used[storage] && program.storages[storage].is_input) return true;
    }
    return false;
}

} // namespace

Verdict judge_derivatives(const Program& program, std::span<const std::string> devices) {
    if (!has_input(program)) return {.extent = Verdict::Extent::ran};
    const Program changed = with_other_constants(program);
    const std::optional<Program> summed = with_sums(program);
    const Reference reference(program), reference_changed(changed);
    const auto reference_summed = summed ? std::optional(Reference(*summed)) : std::nullopt;

    // So a race that `check` finds later is in a derived kernel.
    Program plain = program;
    plain.name += " alone";
    try {
        run_or_fail("check", plain);
        run_or_fail("check", with_other_constants(plain));
    } catch (const Failure& failure) {
        throw Invalid(failure.details);
    }

    Verdict verdict;
    const auto attempt = [&](const auto& trial) {
        try {
            return trial();
        } catch (const NoDerivative& refusal) {
            verdict.refusal = refusal.message;
            return false;
        }
    };
    std::vector<std::string> all{"check"};
    all.insert(all.end(), devices.begin(), devices.end());
    bool is_compared = reference.has_computed_slope;
    for (const std::string& device : all) {
        is_compared &= attempt([&] { return try_jvp(device, program, reference); });
        is_compared &= attempt([&] { return try_tape(device, program, reference, "with the first constants"); });
        const auto takes = [&](Extra extra) {
            return device == "check" || program.schedule / 8 % extras_turn == static_cast<std::uint64_t>(extra);
        };
        if (takes(Extra::second_constants))
            attempt([&] { return try_tape(device, changed, reference_changed, "with the second constants"); });
        verdict.has_gradient_inside = attempt([&] {
            return takes(Extra::gradient_inside) && summed && reference_summed &&
                   reference_summed->has_computed_slope && try_gradient(device, *summed, *reference_summed);
        });
    }
    using enum Verdict::Extent;
    verdict.extent = !verdict.refusal.empty() ? has_no_derivative : is_compared ? compared : ran;
    return verdict;
}

} // namespace fuzz
