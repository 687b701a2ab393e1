#include "duals.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace fuzz {
namespace {

/// Between these, no product of partial derivatives overflows, in whichever order it is taken.
constexpr double least_size = 1e-100, greatest_size = 1e100;

constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

/// From 1/2 to 1.
double scrambled(std::uint64_t key) {
    for (int round = 0; round < 3; ++round) key = (key ^ (key >> 29) ^ 1) * 0x9e3779b97f4a7c15;
    return 0.5 + std::ldexp(static_cast<double>(key >> 12), -53);
}

double digamma(long double x) {
    constexpr long double pi = std::numbers::pi_v<long double>;
    if (x < 0) return static_cast<double>(digamma(1 - x) - (pi / std::tan(pi * (x - std::round(x)))));
    constexpr int shift = 40;
    const long double y = x + shift;
    long double sum =
        std::log(y) - (1 / (2 * y)) - (1 / (12 * y * y)) + (1 / (120 * std::pow(y, 4))) - (1 / (252 * std::pow(y, 6)));
    for (int k = 0; k < shift; ++k) sum -= 1 / (x + k);
    return static_cast<double>(sum);
}

/// The derivatives of `r`, the result, by each operand.
std::array<double, 3> partials(Operation operation, double a, double b, double r) {
    using std::numbers::inv_sqrtpi, std::numbers::ln2, std::numbers::log10e, std::numbers::log2e;
    const auto sign = [](double x) { return std::copysign(1.0, x); };
    switch (operation) {
    case Operation::add: return {1, 1};
    case Operation::subtract: return {1, -1};
    case Operation::negate: return {-1};
    case Operation::multiply: return {b, a};
    case Operation::fma: return {b, a, 1};
    case Operation::divide: return {1 / b, -a / b / b};
    case Operation::abs: return {a == 0 ? 0 : sign(a)};
    case Operation::copysign: return {a == 0 ? no_number : sign(a) * sign(b)};
    case Operation::fmod:
    case Operation::remainder: return {1, -std::round((a - r) / b)};
    case Operation::fdim: return a > b ? std::array<double, 3>{1, -1} : std::array<double, 3>{};
    case Operation::nextafter:
    case Operation::without_nan: return {1};
    case Operation::ldexp: return {std::exp2(b)};
    case Operation::sqrt: return {1 / (2 * r)};
    case Operation::rsqrt: return {-r / (2 * a)};
    case Operation::cbrt: return {r / (3 * a)};
    case Operation::hypot: return {a / r, b / r};
    case Operation::pow: return {b * std::pow(a, b - 1), r * std::log(a)};
    case Operation::exp: return {r};
    case Operation::exp2: return {ln2 * r};
    case Operation::expm1: return {std::exp(a)};
    case Operation::log: return {1 / a};
    case Operation::log2: return {log2e / a};
    case Operation::log10: return {log10e / a};
    case Operation::log1p: return {1 / (a + 1)};
    case Operation::sin: return {std::cos(a)};
    case Operation::cos: return {-std::sin(a)};
    case Operation::tan: return {std::pow(std::cos(a), -2)};
    case Operation::asin: return {1 / std::sqrt(std::fma(-a, a, 1))};
    case Operation::acos: return {-1 / std::sqrt(std::fma(-a, a, 1))};
    case Operation::atan: return {1 / std::fma(a, a, 1)};
    case Operation::atan2: return {b / ((a * a) + (b * b)), -a / ((a * a) + (b * b))};
    case Operation::sinh: return {std::cosh(a)};
    case Operation::cosh: return {std::sinh(a)};
    case Operation::tanh: return {std::pow(std::cosh(a), -2)};
    case Operation::asinh: return {1 / std::sqrt(std::fma(a, a, 1))};
    case Operation::acosh: return {1 / std::sqrt(std::fma(a, a, -1))};
    case Operation::atanh: return {1 / std::fma(-a, a, 1)};
    case Operation::erf: return {2 * inv_sqrtpi * std::exp(-a * a)};
    case Operation::erfc: return {-2 * inv_sqrtpi * std::exp(-a * a)};
    case Operation::tgamma: return {r * digamma(a)};
    case Operation::lgamma: return {digamma(a)};
    default: throw std::logic_error("an operation without a derivative");
    }
}

/// The size of the terms that may cancel inside a partial derivative.
double hidden_terms(Operation operation, double result) {
    if (operation == Operation::tgamma) return std::abs(result);
    return operation == Operation::tanh || operation == Operation::lgamma ? 1 : 0;
}

/// At a tie, either operand may be chosen.
Change change_of_extreme(Operation operation, Number a, Number b) {
    const double x = a.as<double>(), y = b.as<double>();
    if (std::isnan(x) || std::isnan(y)) return unknown_change;
    if (x != y) return (x < y) == (operation == Operation::min) ? a.change : b.change;
    return a.change.slope == b.change.slope ? Change{a.change.slope, a.change.size + b.change.size} : unknown_change;
}

Change change_of(Operation operation, const std::array<Number, 3>& operands, double result) {
    const auto& [a, b, c] = operands;
    if (operation == Operation::clamp && is_nan(a)) return unknown_change;
    if (operation == Operation::clamp) return apply_dual(Operation::min, apply_dual(Operation::max, a, b), c).change;
    if (chooses(info(operation).family)) return change_of_extreme(operation, a, b);
    if (operation >= Operation::floor && operation <= Operation::logb) return {};

    const auto x = value_of<double>(a), y = value_of<double>(b);
    const auto is_modest = [](double value) { return std::abs(value) <= greatest_size; };
    if (operation > Operation::subtract && !(is_modest(x) && is_modest(y) && is_modest(result))) return unknown_change;
    if (operation == Operation::fdim && x == y) return unknown_change;

    const std::array factors = partials(operation, x, y, result);
    Change sum{0, least_size};
    for (std::size_t k = 0; k < operands.size(); ++k) {
        if (!operands[k].change.varies()) continue;
        sum.slope += factors[k] * operands[k].change.slope;
        sum.size += (std::abs(factors[k]) + hidden_terms(operation, result)) * operands[k].change.size;
        if (!is_modest(factors[k])) return unknown_change;
    }
    return is_modest(sum.size) ? sum : unknown_change;
}

} // namespace

double direction(std::size_t storage, std::size_t element) {
    const std::uint64_t key = (storage << 32) + (2 * element);
    return std::copysign(scrambled(key), scrambled(key + 1) - 0.75);
}

Number apply_dual(Operation operation, Number a, Number b, Number c) {
    Number result = apply(operation, a, b, c);
    const bool varies = result.type == Type::f64 && (a.change.varies() || b.change.varies() || c.change.varies());
    result.change = varies ? change_of(operation, {a, b, c}, result.as<double>()) : Change{};
    return result;
}

Number Rounding::loosen(Number result) {
    if (result.type != Type::f64) return result;
    is_exact_ = false;
    if (nudge_ != 0) result.bits = Number(result.as<double>() * (1 + (nudge_ * 0x1p-46 * scrambled(result.bits)))).bits;
    return result;
}

} // namespace fuzz
