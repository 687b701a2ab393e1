// PoCL under the layer that makes it lack things.

#include "tests/support/support.hpp"

#include <cstdlib>

using namespace lambent;
using namespace lambent::test;

namespace {

Device lacking() {
    for (const Device& device : Device::all()) {
        if (device.info().driver.starts_with("Portable") && !device.info().has_double) return device;
    }
    std::puts("skipped: it takes PoCL, and an OpenCL loader that has layers");
    std::exit(77);
}

std::string deviations() {
    const std::vector<std::string>& all = lacking().info().deviations;
    return std::accumulate(all.begin(), all.end(), std::string());
}

} // namespace

TEST_CASE("without a fast fma, a sum of floats does not fuse, and fma() is still exact") {
    const Array<float> in(std::vector{1 + 0x1p-12F, -(1 + 0x1p-11F)}, lacking());
    const Array<float> out(2, lacking());
    launch(1, [&](Index) {
        out[0] = in[0] * in[0] + in[1];
        out[1] = fma(in[0], in[0], in[1]);
    });
    CHECK(out.to_vector() == std::vector{0.0F, 0x1p-24F});
    CHECK_HAS(deviations(), "A product of floats is rounded before it is added");
}

TEST_CASE("a device whose fences end at the work-group says so, whatever its atomics can do") {
    CHECK_HAS(deviations(), "fence() may order accesses only as the same block sees them");
}

TEST_CASE("the error for double names its line and another device") {
    const Array<float> values(1, lacking());
    const std::string place = line(1);
    const auto body = [&](Index i) { values[i] = cast<float>(cast<double>(values[i]) * 0.1); };
    const std::string message = message_of<DeviceError>([&] { launch(1, body); });
    CHECK_HAS(message, place);
    CHECK_HAS(message, "LAMBENT_DEVICE=cpu");
}
