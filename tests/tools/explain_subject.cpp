// Launches each kernel that has a slowness planted in it, and its mended form.

#include "bench/kernels/planted.hpp"

#include <cstdio>

int main() try {
    const lambent::Device device = lambent::Device::preferred();
    for (const bench::planted::Fault& fault : bench::planted::faults()) {
        fault.prepare({device, 64, fault.name, false}).run();
        fault.prepare({device, 64, fault.name + " mended", true}).run();
    }
    device.wait();
} catch (const lambent::DeviceError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return std::string_view(error.what()).find("there is no device") != std::string_view::npos ? 77 : 1;
}
