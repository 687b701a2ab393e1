#pragma once

// Whether threads, or the rounds of a loop, keep to elements of their own. Each index is read as a sum of multiples of
// coordinates and counters, and asked whether it gives them away as the digits of a number do.

#include "jit/src/passes/derivatives/addresses.hpp"
#include "jit/src/passes/derivatives/trips.hpp"

#include <map>

namespace lambent::jit::derivatives {

class Owners {
public:
    Owners(const Kernel& kernel, const Givens* givens);
    Owners(const Owners&) = delete;
    Owners& operator=(const Owners&) = delete;

    /// Whether no two threads can meet in these accesses, which are to one group of buffers.
    bool threads_keep_apart(std::span<const Value> accesses) const;
    /// Likewise for two rounds of a loop that holds them, in one thread.
    bool rounds_keep_apart(Value loop, std::span<const Value> accesses) const;
    /// Whether two accesses of one thread, in one round, go to different elements.
    bool differ(Value a, Value b) const;

    // These two use the numbers of this launch.
    bool always_holds(Value condition) const { return ranges_[condition].lowest == 1; }
    std::optional<Trip> trip(Value loop) const { return find_trip(kernel_, loops_, ranges_, loop); }

private:
    /// What is to be told from the indices: some coordinates, or the round of a loop.
    struct Question {
        Ancestry::Coordinates coordinates = 0;
        Value loop = 0;
    };

    enum class Role : std::uint8_t { fixed, asked, free };

    /// A multiple of something that lies between two numbers, if it is bounded.
    struct Term {
        Role role = Role::free;
        std::int64_t factor = 0;
        std::optional<std::pair<std::int64_t, std::int64_t>> bounds{};
    };

    struct Sum {
        std::map<std::uint32_t, Term> terms; ///< By Ancestry::name.
        std::int64_t constant = 0;
        bool may_wrap = false; ///< At 32 bits.
        int budget = 200;      ///< Of values to look into.
    };

    using Axis = std::vector<Sum>; ///< The index that each access has on it.

    bool is_fixed(Value value, Question question) const;
    std::vector<Axis> common_axes(std::span<const Value> accesses, Question question) const;
    void add(Sum& sum, Value value, std::int64_t factor, Value access, Question question) const;
    bool add_counter(Sum& sum, Value phi, std::int64_t factor, Value access, Question question) const;
    Term term_for(Value value, Question question) const;
    std::int64_t extent_of(int coordinate) const;
    static bool gives_away(const Axis& axis, std::uint32_t name, const std::set<std::uint32_t>& known);
    static std::set<std::uint32_t> given_away(const std::vector<Axis>& axes);

    const Givens* givens_;
    const Kernel kernel_; ///< With the numbers of this launch as the bounds of its parameters.
    const Ancestry ancestry_;
    const std::vector<Range> ranges_;
    const Loops loops_;
};

} // namespace lambent::jit::derivatives
