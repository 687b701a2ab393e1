#pragma once

#include "record.hpp"

#include <initializer_list>
#include <random>
#include <vector>

namespace fuzz {

/// Seeded choices. Compilers evaluate a call's arguments in different orders, so no two of them may both roll.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : engine_(seed) {}

    int below(std::int64_t count) { return static_cast<int>(engine_() % count); }
    int between(int low, int high) { return low + below(high - low + 1); }
    bool chance(int percent) { return below(100) < percent; }

    template <class T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[below(std::ssize(choices))];
    }

    const auto& pick(const auto& choices) { return choices[below(std::ssize(choices))]; }

    /// Mostly small, and often at an edge of the type or of a narrower one.
    Number number(Type type);

    /// Mostly one at which every function has a derivative. Some are whole, and so give ties, and a few are any number.
    Number mild_double();

    /// The bytes of `count` values. With `any_truth`, a true `bool` need not be 1.
    std::vector<std::uint8_t> values(Type type, std::int64_t count, bool any_truth = false);

private:
    std::mt19937_64 engine_;
};

} // namespace fuzz
