#pragma once

#include "dsl/src/tape.hpp"

#include <lambent/grid.hpp>

namespace lambent::detail {

/// The tapes that a thread has traced lately. Comparing with one is several times quicker than hashing it again.
class ShapeMemory {
public:
    /// As shape_of. `body` tells where to look, and any will do.
    dsl::Hash recall(const dsl::Tape& tape, const LaunchOptions& options, const void* body);

private:
    /// All that shape_of looks at.
    struct Known {
        std::vector<dsl::Step> steps;
        std::vector<Location> sites;
        std::string text, name;
        std::tuple<int, bool, Math, bool> manner;
        dsl::Hash shape{};
    };

    std::array<Known, 16> known_;
};

} // namespace lambent::detail
