#pragma once

#include "numbers.hpp"

#include <initializer_list>
#include <random>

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

private:
    std::mt19937_64 engine_;
};

} // namespace fuzz
