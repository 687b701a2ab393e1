#pragma once

#include "dsl/src/tape.hpp"

namespace lambent::dsl {

/// Throws TraceError if one of the tape's `$if`s holds a plain `continue`, which only ends that branch. No trace can
/// see one, so this reads the source files. Where they are absent, it warns of an `$if` that records nothing.
void refuse_plain_continue(const Tape& tape);

} // namespace lambent::dsl
