#pragma once

#include "jit/src/ir.hpp"

namespace lambent::jit {

/// What is known of an integer or boolean value, in every item that reaches its instruction, in every launch.
struct Range {
    // The whole of int64 means that nothing is known, which is also how a u64 that may pass 2^63 appears.
    std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
    std::int64_t highest = std::numeric_limits<std::int64_t>::max();
    int zero_bits = 0;  ///< This many low bits are zero.
    bool exact = false; ///< It is a sum, difference, product or conversion of integers that does not wrap.

    bool within(std::int64_t low, std::int64_t high) const { return low <= lowest && highest <= high; }
    bool is_natural() const { return lowest >= 0; }
};

Range whole(Type type);
/// The numbers of a type that a Range can describe.
Range limits(Type type);
/// Whether the range's bounds are in the order of the type's own comparisons.
bool is_ordered(Type type, const Range& range);
Range join(const Range& a, const Range& b);

/// The range of an effect-free operation on one or two integers or booleans of type `from`.
Range range_of(const Instruction& instruction, Type from, const Range& a, const Range& b);

/// The comparisons of integers whose results follow from that of a condition, with those results.
std::vector<std::pair<Value, bool>> comparisons_in(const Kernel& kernel, Value condition, bool holds);

/// A range for each value, from the launch facts, the constants, and the tests that guard branches and loops.
std::vector<Range> find_ranges(const Kernel& kernel);

} // namespace lambent::jit
