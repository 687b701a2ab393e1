// Launches each kernel that has a slowness planted in it, and its mended form.

#include "bench/kernels/planted.hpp"

int main() {
    const lambent::Device device = lambent::Device::preferred();
    for (const bench::planted::Fault& fault : bench::planted::faults()) {
        fault.prepare({device, 64, fault.name, false}).run();
        fault.prepare({device, 64, fault.name + " mended", true}).run();
    }
    device.wait();
}
