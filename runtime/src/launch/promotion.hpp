#pragma once

#include "cache/src/key.hpp"
#include "dsl/src/build.hpp"

namespace lambent::detail {

/// Which host numbers of one shape of trace are parameters. The rest are compiled in, with the values kept here.
///
/// The disk cache keeps the first values and which of them changed first. That decides every stage, so a later process
/// passes through the very same stages, and finds each of their kernels stored.
struct Promotion {
    /// Each stage keeps the parameters of the one before, so one shape is compiled at most four times.
    enum class Stage : std::uint8_t { constants, changed, named, all };

    Stage stage = Stage::constants;
    std::vector<bool> is_parameter;
    std::vector<std::uint64_t> values;
    std::vector<std::int64_t> changed; ///< The positions that Stage::changed promotes, once they are known.
    std::optional<cache::Key> key;     ///< Under which the disk cache keeps it, if it does.

    /// For the first launch in this process. It need not fit that launch.
    static Promotion first(const dsl::Tape& tape, const dsl::BuildOptions& options);

    /// Whether the numbers that are compiled in still have these values.
    bool fits(std::span<const dsl::HostNumber> numbers) const;

    /// The next promotion that fits these numbers.
    Promotion widened(std::span<const dsl::HostNumber> numbers) const;
};

} // namespace lambent::detail
