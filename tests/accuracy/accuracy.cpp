// Measures each math function against the C library's `long double` one, and prints the table of docs/accuracy.md.
// It fails if a function exceeds its bound.
//
//   accuracy SAMPLES DEVICE...

#include <lambent/lambent.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cfenv>
#include <limits>
#include <numbers>
#include <random>
#include <span>

using namespace lambent;

namespace {

using Exact = long double;

/// In ULP. A library's own bound counts only where it is above the language's 4.
struct Bounds {
    double everywhere = 4, cuda = 0, opencl = 0;
    double opencl_denormal = 0; ///< Where a driver is known to exceed OpenCL's bound, for results this small.
};

constexpr double unbounded = std::numeric_limits<double>::infinity();

constexpr Bounds exact{0};
constexpr Bounds rounded{0.501}; // The reference is itself rounded, to 11 more bits.

struct Function {
    std::string_view name;
    Bounds bounds;
    Exact (*reference)(Exact, Exact);
    Var<float> (*on_float)(const Var<float>&, const Var<float>&);
    Var<double> (*on_double)(const Var<double>&, const Var<double>&);
};

template <class F>
Function function(std::string_view name, F body, Bounds bounds = {}) {
    return {name, bounds, [](Exact x, Exact y) { return F{}(x, y); }, body, body};
}

#define UNARY(name, ...) function(#name, [](const auto& x, const auto&) { return name(x); } __VA_OPT__(, ) __VA_ARGS__)
#define BINARY(name, ...)                                                                                              \
    function(#name, [](const auto& x, const auto& y) { return name(x, y); } __VA_OPT__(, ) __VA_ARGS__)

// clang-format off
const std::vector<Function> functions{
    function("x / y", [](const auto& x, const auto& y) { return x / y; }, rounded),
    UNARY(sqrt, rounded), BINARY(fmod, exact), BINARY(remainder, exact),
    UNARY(floor, exact), UNARY(ceil, exact), UNARY(trunc, exact), UNARY(round, exact), UNARY(rint, exact),
    UNARY(rsqrt), UNARY(cbrt), BINARY(hypot), BINARY(pow, {.opencl = 16}),
    UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(log), UNARY(log2), UNARY(log10), UNARY(log1p),
    UNARY(sin), UNARY(cos), UNARY(tan, {.opencl = 5}),
    UNARY(asin), UNARY(acos), UNARY(atan, {.opencl = 5}), BINARY(atan2, {.opencl = 6}),
    UNARY(sinh), UNARY(cosh), UNARY(tanh, {.opencl = 5}), UNARY(asinh), UNARY(acosh), UNARY(atanh, {.opencl = 5}),
    UNARY(erf, {.opencl = 16}), UNARY(erfc, {.cuda = 5, .opencl = 16}),
    UNARY(tgamma, {.cuda = 10, .opencl = 16, .opencl_denormal = unbounded}),
    UNARY(lgamma, {.cuda = 6, .opencl = unbounded}),
};
// clang-format on

/// Every pair of special values, and then `count` random pairs.
template <class T>
std::array<std::vector<T>, 2> arguments(int count) {
    using Limits = std::numeric_limits<T>;
    std::vector<T> specials{Limits::quiet_NaN()};
    for (const T value : {T(0), Limits::denorm_min(), Limits::min(), T(0.5), T(1), T(2), T(2.5), T(3), Limits::max(),
                          Limits::infinity()}) {
        specials.insert(specials.end(), {value, -value});
    }
    std::array<std::vector<T>, 2> result;
    for (const T x : specials) {
        result[0].insert(result[0].end(), specials.size(), x);
        result[1].insert(result[1].end(), specials.begin(), specials.end());
    }

    std::mt19937_64 random(1);
    const auto within = [&](double limit) { return limit * std::ldexp(double(std::int64_t(random())), -63); };
    constexpr int half = Limits::digits / 2;
    const auto sample = [&]() -> double {
        const int digits = static_cast<int>(random() % Limits::digits);
        switch (random() % 8) {
        case 0: return within(1);
        case 1: return within(8);
        case 2: return within(40);
        case 3: return within(1.2 * Limits::max_exponent); // on both sides of overflow and underflow
        case 4: return std::round(within(4)) + std::ldexp(within(1), -digits);
        case 5: return std::round(std::ldexp(within(1), digits)) * std::numbers::pi / 2;
        case 6: return std::ldexp(within(1), -digits);
        default: return std::ldexp(within(1), static_cast<int>(within(Limits::max_exponent + half)) - half);
        }
    };
    for (std::vector<T>& values : result) {
        for (int k = 0; k < count; ++k) values.push_back(static_cast<T>(sample()));
    }
    return result;
}

/// In units of the last place of `scale`. It is infinite for a wrong NaN, infinity or sign of an exact zero.
template <class T>
double error_of(T result, Exact reference, Exact scale) {
    using Limits = std::numeric_limits<T>;
    constexpr double wrong = std::numeric_limits<double>::infinity();
    if (std::isnan(result) || std::isnan(reference)) return std::isnan(result) && std::isnan(reference) ? 0 : wrong;
    if (std::isinf(reference)) return result == reference ? 0 : wrong;
    if (reference == 0 && result == 0) return std::signbit(result) == std::signbit(reference) ? 0 : wrong;
    const Exact beyond = std::ldexp(Exact{1}, Limits::max_exponent);
    const auto capped = [&](Exact value) { return std::clamp(value, -beyond, beyond); };
    const int exponent = std::clamp(std::ilogb(scale), Limits::min_exponent - 1, Limits::max_exponent - 1);
    return static_cast<double>(std::ldexp(std::abs(capped(result) - capped(reference)), Limits::digits - 1 - exponent));
}

double bound_on(const Device& device, const Bounds& bounds, bool is_denormal) {
    if (device.name().starts_with("cuda")) return max(bounds.everywhere, bounds.cuda);
    if (!device.name().starts_with("opencl")) return bounds.everywhere;
    return std::max({bounds.everywhere, bounds.opencl, is_denormal ? bounds.opencl_denormal : 0});
}

struct Worst {
    double error = 0;
    std::string failure; ///< The worst result that is beyond the bound, if any.
};

/// For each function.
template <class T>
std::vector<Worst> measure(const Device& device, int samples) {
    const auto [first, second] = arguments<T>(samples);
    const Array<T> x(first, device);
    const Array<T> y(second, device);
    const Array<T, 2> results({functions.size(), first.size()}, device);
    launch(x.size(), [&](Index i) {
        for (std::size_t row = 0; row < functions.size(); ++row) {
            if constexpr (std::is_same_v<T, float>) {
                results(row, i) = functions[row].on_float(x[i], y[i]);
            } else {
                results(row, i) = functions[row].on_double(x[i], y[i]);
            }
        }
    });

    std::vector<Worst> worst(functions.size());
    for (std::size_t row = 0; row < functions.size(); ++row) {
        const std::vector<T> values = results.row(row).to_vector();
        const std::array bounds{bound_on(device, functions[row].bounds, false),
                                bound_on(device, functions[row].bounds, true)};
        double failed_by = 0;
        for (std::size_t k = 0; k < values.size(); ++k) {
            std::feclearexcept(FE_UNDERFLOW);
            Exact reference = functions[row].reference(first[k], second[k]);
            if (reference == 0 && std::fetestexcept(FE_UNDERFLOW)) reference = std::numeric_limits<Exact>::min();
            // Below zero, lgamma has roots near which no library bounds its relative error.
            const bool absolute = functions[row].name == "lgamma" && first[k] < 0;
            const double error =
                error_of(values[k], reference, absolute ? max(std::abs(double(reference)), 16.0) : reference);
            worst[row].error = max(worst[row].error, error);
            const bool is_denormal = std::abs(reference) < std::numeric_limits<T>::min();
            if (error <= max(failed_by, bounds[is_denormal])) continue;
            failed_by = error;
            worst[row].failure = fmt::format("{}({}, {}) gives {} for {}, which is {:.3g} ULP out", functions[row].name,
                                             first[k], second[k], values[k], reference, error);
        }
    }
    return worst;
}

} // namespace

int main(int count, char** words) {
    if (count < 3) return fmt::print(stderr, "usage: accuracy SAMPLES DEVICE...\n"), 2;
    std::vector<Device> devices;
    try {
        for (const char* name : std::span(words + 2, words + count)) devices.emplace_back(name);
    } catch (const DeviceError& error) {
        return fmt::print(stderr, "skipped: {}\n", error.what()), 77;
    }

    std::vector<std::string> lines{"| Function |", "|---|"};
    for (const Function& each : functions) lines.push_back(fmt::format("| `{}` |", each.name));
    int failures = 0;
    for (const Device& device : devices) {
        fmt::print("{}: {}, {}\n", device.name(), device.info().model, device.info().driver);
        const int samples = std::stoi(words[1]);
        const std::array columns{measure<float>(device, samples),
                                 device.info().has_double ? measure<double>(device, samples) : std::vector<Worst>()};
        lines[0] += fmt::format(" `{}` |", device.name());
        lines[1] += "---|";
        for (std::size_t row = 0; row < functions.size(); ++row) {
            std::vector<double> errors;
            for (const std::vector<Worst>& column : columns) {
                if (column.empty()) continue;
                errors.push_back(column[row].error);
                if (column[row].failure.empty()) continue;
                fmt::print("FAILED: {}\n", column[row].failure);
                ++failures;
            }
            lines[row + 2] += fmt::format(" {:.1f} |", fmt::join(errors, " / "));
        }
    }
    fmt::print("\n{}\n", fmt::join(lines, "\n"));
    return failures == 0 ? 0 : 1;
}
