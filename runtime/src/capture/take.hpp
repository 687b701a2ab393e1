#pragma once

#include "runtime/src/capture/capture.hpp"
#include "runtime/src/launch/capturing.hpp"

namespace lambent::capture {

/// It waits for the work that writes the launch's arrays, and leaves that work's errors for the program's own wait.
Capture take(const detail::Imminent& launch);

} // namespace lambent::capture
