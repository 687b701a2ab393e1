#pragma once

#include "dsl/src/tape.hpp"

namespace lambent::detail {

/// Which host numbers of one shape of trace are parameters. The rest are compiled in, with the values kept here.
struct Promotion {
    /// Each stage keeps the parameters of the one before, so one shape is compiled at most four times.
    enum class Stage : std::uint8_t { constants, changed, named, all };

    Stage stage = Stage::constants;
    std::vector<bool> is_parameter;
    std::vector<std::uint64_t> values;

    /// For the first launch.
    static Promotion first(std::span<const dsl::HostNumber> numbers);

    /// Whether the numbers that are compiled in still have these values.
    bool fits(std::span<const dsl::HostNumber> numbers) const;

    /// The next promotion that fits these numbers.
    Promotion widened(std::span<const dsl::HostNumber> numbers) const;
};

} // namespace lambent::detail
