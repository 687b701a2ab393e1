#pragma once

#include "dsl/src/recorder.hpp"

namespace lambent::dsl {

/// Traces a body again, with its blocks skipped and with its loops recorded twice. A body whose blocks change no host
/// variable records the same each time; for any other this throws TraceError. `tape` is its real trace.
void probe_host_variables(const Tape& tape, Recorder::Captures captures, void (*run)(const void*), const void* closure);

} // namespace lambent::dsl
