#pragma once

#include "runtime/src/submit.hpp"

namespace lambent::detail {

/// The loaded program for a kernel that is ready for the device's compiler. It is compiled once, however many threads
/// ask, and lasts as long as the process.
const backends::Program& program_for(DeviceState& device, const jit::Kernel& kernel, const jit::Source& source);

} // namespace lambent::detail
