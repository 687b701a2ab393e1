#pragma once

#include "jit/src/conditions.hpp"

#include <map>

namespace lambent::jit {

/// Collects the terms of Conditions. It makes none twice, and works each out as far as it can without a launch.
class Terms {
public:
    using Id = std::uint32_t;
    /// Guesses about loops, as bits. A term holds only if those that it rests on do.
    using Guesses = std::uint64_t;

    struct Entry {
        Term term;
        Bounds always; ///< In every launch.
        Bounds sample; ///< In a launch whose numbers are all modest. It shows what a test could hope for.
        Guesses guesses = 0;
        bool has_inputs = false;
        bool has_data = false; ///< It depends on a signed number that is wholly unknown.
    };

    Terms();

    const Entry& operator[](Id id) const { return entries_[id]; }

    /// `guesses` are those that it rests on besides its operands'. Term::Kind::given settles all of those.
    Id add(const Term& term, Guesses guesses = 0);
    Id fixed(Type type, const Bounds& bounds) { return add({.type = type, .fixed = bounds}); }
    Id input(Type type, std::uint32_t source, const Range& always);

    /// The conditions that these terms are true, with only the terms that they need.
    Conditions conditions(std::vector<std::pair<Id, Failures>> tests) const;

private:
    Id keep(const Entry& entry);

    std::vector<Entry> entries_;
    std::vector<Bounds> always_, samples_; ///< As in the entries.
    std::map<std::array<std::int64_t, 7>, Id> known_;
};

/// Whether both ends are well inside 32 bits, or there is no number between them.
bool is_modest(const Bounds& bounds);

} // namespace lambent::jit
