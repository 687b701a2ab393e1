// A target for libFuzzer: any bytes are refused as a capture, or else are a kernel that the passes can take.

#include "tests/capture/forgery.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string file(reinterpret_cast<const char*>(data), size);
    if (!lambent::test::survives(file)) lambent::test::survives(lambent::test::resealed(file));
    return 0;
}
