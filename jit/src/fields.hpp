#pragma once

// Memory has no types, so what lies where in an array of structs is known only by the accesses to it.

#include "jit/src/ir.hpp"

#include <numeric>
#include <set>

namespace lambent::jit {

/// Numbers of one type, whose first bytes lie at `phase` modulo `period`.
struct Field {
    std::int64_t period = 1, phase = 0;
    Type type = Type::u8;

    Field shifted(std::int64_t bytes) const { return {period, (((phase + bytes) % period) + period) % period, type}; }

    friend auto operator<=>(const Field&, const Field&) = default;
};

using Fields = std::set<Field>;

inline bool may_overlap(const Field& a, const Field& b) {
    const std::int64_t period = std::gcd(a.period, b.period);
    const std::int64_t gap = Field{period, b.phase}.shifted(-a.phase).phase;
    return gap < size_of(a.type) || period - gap < size_of(b.type);
}

} // namespace lambent::jit
