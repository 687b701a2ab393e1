#pragma once

// How far the language lets two devices differ in what a kernel writes.

#include "jit/src/ir.hpp"

namespace lambent::tools {

struct Leeway {
    /// Each allows what those before it do. The sign and payload of a NaN are always free.
    enum class Level : std::uint8_t { none, sign_of_zero, double_rounding, float_rounding, anything };

    Level level = Level::none;
    jit::Value cause = jit::no_value; ///< The instruction that it goes back to.
};

/// For each buffer of a kernel as it was traced, from what flows into its stores and what decides them.
std::vector<Leeway> find_leeway(const jit::Kernel& kernel);

/// "exp", "the order of atomic_add" or "Math::fast"
std::string describe_cause(const jit::Kernel& kernel, const Leeway& leeway);

} // namespace lambent::tools
