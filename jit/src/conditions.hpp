#pragma once

// What the host tests at each launch, so that a kernel need not check its indices.
//
// It is a list of terms, each of which works out a range from earlier ones and from the launch's numbers. The last
// step for an index asks whether its range lies within its axis. A compiler works the same terms out for all launches
// at once, and so finds the checks that need no test at all.

#include "jit/src/ranges.hpp"

namespace lambent::jit {

/// The numbers that a value can be. There are none, in code that does not run.
struct Bounds {
    Range range{};
    bool may_wrap = false; ///< In the signed sums and products that lead directly to it.

    bool is_empty() const { return range.lowest > range.highest; }
    bool is_point() const { return range.lowest == range.highest; }
    bool is_true() const { return range.lowest == 1; }
};

struct Term {
    /// The operands are a, b and c.
    enum class Kind : std::uint8_t {
        fixed,      ///< `fixed`.
        input,      ///< The launch's number `number`.
        below,      ///< From 0 up to a.
        computed,   ///< By `op`, from operands of type `from`.
        difference, ///< a - b, which is known to be at least `number`.
        either,
        both,
        at_most,        ///< Those of a for which a + `number` <= b can hold.
        at_least,       ///< Those of a for which a >= b + `number` can.
        unequal,        ///< Those of a that can differ from b.
        before_cast,    ///< Those of a that a conversion to type `from` can turn into b.
        before_sum,     ///< Those of a for which a `op` b can be c.
        onward,         ///< A guess at where a counter goes from a, by `op` with b.
        in_steps,       ///< Those of a that a counter reaches from b by adding c.
        inside,         ///< Whether a has no number that b lacks.
        given,          ///< a, if b is true, and otherwise any number.
        indexes,        ///< Whether a lies within an axis of length b.
        indexes_exactly ///< And nothing wraps on the way there.
    };

    Kind kind = Kind::fixed;
    Type type = Type::i64;
    std::array<std::uint32_t, 3> operands{}; ///< Those that it does not use are 0.
    std::int64_t number = 0;
    Op op = Op::constant;
    Type from = Type::none;
    bool no_overflow = false;
    Bounds fixed{};
};

/// `earlier` has the bounds of the terms before it. An input is not for this function to know.
Bounds bounds_of(const Term& term, std::span<const Bounds> earlier);

/// The bounds of a number that is known, given as in a Parameter.
Bounds bounds_of(Type type, std::uint64_t bits);

/// Conditions in 64 classes, as bits. If one fails, a launch runs a kernel that checks the indices of its class.
using Failures = std::uint64_t;

struct Conditions {
    std::vector<std::uint32_t> inputs; ///< As Parameter::source.
    std::vector<Term> terms;
    std::vector<std::pair<std::uint32_t, Failures>> tests; ///< A term that has to be true, and its class.

    /// `work` is only memory to work in.
    Failures test(std::span<const std::uint64_t> numbers, std::vector<Bounds>& work) const;
};

} // namespace lambent::jit
