#pragma once

#include "dsl/src/recorder.hpp"
#include "dsl/src/tape.hpp"

namespace lambent::dsl {

/// Throws TraceError for the mistakes in a body's branches and loops that one trace cannot show. `tape` is its real
/// trace. It is traced again with its blocks skipped and with its loops recorded twice, and unless they change a host
/// variable it records the same each time. Its source is searched for a plain `continue`.
void inspect_blocks(const Tape& tape, Recorder::Captures captures, void (*run)(const void*), const void* closure);

/// Throws TraceError if one of the tape's `$if`s holds a plain `continue`, which only ends that branch. No trace can
/// see one, so this reads the source files. Where they are absent, it warns of an `$if` that records nothing.
void refuse_plain_continue(const Tape& tape);

// A body's parameter may have another type than its argument. The values that it cannot hold are refused.

/// Adds to Tape::conversions, unless every value fits.
void note_conversion(Tape& tape, StepId argument, Scalar to);

/// Throws LaunchError, which starts with `who`, if a number or the last index along an axis does not fit its
/// parameter. An integer must be exact, and a real may be rounded but may not overflow.
void check_conversions(const Tape& tape, std::span<const std::uint64_t> numbers, std::span<const std::int64_t> extent,
                       const std::string& who);

} // namespace lambent::dsl
