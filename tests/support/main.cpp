#define DOCTEST_CONFIG_IMPLEMENT
#include <lambent/device.hpp>
#include <lambent/error.hpp>

#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
    constexpr int skipped = 77;           // CTest's SKIP_RETURN_CODE
    setenv("LAMBENT_CACHE_SIZE", "0", 1); // Tests count compiles, also when they are run without CTest.
    try {
        if (std::getenv("LAMBENT_DEVICE") != nullptr) lambent::Device::preferred();
    } catch (const lambent::DeviceError& error) {
        std::printf("skipped: %s\n", error.what());
        return skipped;
    }
    return doctest::Context(argc, argv).run();
}
