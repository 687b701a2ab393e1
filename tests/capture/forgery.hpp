#pragma once

// What the tests and the fuzzer of captures share.

#include "runtime/src/capture/capture.hpp"

namespace lambent::test {

capture::Capture read_capture(const std::string& file);
std::string write_capture(const capture::Capture& capture);

/// The file with its size and its record's checksum made right, as docs/debugging.md lays them out.
std::string resealed(std::string file);

/// Gives whether the bytes are a capture. If so, its IR has to get through the passes.
bool survives(const std::string& file);

} // namespace lambent::test
