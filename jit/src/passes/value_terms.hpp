#pragma once

#include "jit/src/loops.hpp"
#include "jit/src/passes/terms.hpp"

#include <functional>

namespace lambent::jit {

/// The term for an integer at one place in the code, under the tests that lead there.
using TermOf = std::function<Terms::Id(Value)>;

/// Goes through the code, and calls `visit` with each checked index and each instruction that begins or ends an arm.
/// It is find_ranges over again, but its ranges are terms of a launch's numbers, and it knows only what indices need.
void walk_with_terms(const Kernel& kernel, Terms& terms, const std::function<void(Value, const TermOf&)>& visit);

} // namespace lambent::jit
