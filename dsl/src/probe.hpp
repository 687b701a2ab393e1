#pragma once

#include "dsl/src/recorder.hpp"

namespace lambent::dsl {

/// Throws TraceError for the mistakes in a body's branches and loops that one trace cannot show. `tape` is its real
/// trace. It is traced again with its blocks skipped and with its loops recorded twice, and unless they change a host
/// variable it records the same each time. Its source is searched for a plain `continue`.
void inspect_blocks(const Tape& tape, Recorder::Captures captures, void (*run)(const void*), const void* closure);

} // namespace lambent::dsl
