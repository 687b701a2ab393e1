// Compiles each kernel in the disk cache for GPUs, under every schedule, and writes the PTX here. It needs no device.

#include "backends/src/compiler.hpp"
#include "cache/src/disk_cache.hpp"
#include "jit/src/text.hpp"
#include "jit/src/waits.hpp"

#include <fstream>
#include <iostream>

using namespace lambent;

int main() {
    const auto cuda = backends::make_compiler("cuda", "sm_90");
    const auto opencl =
        backends::make_compiler("opencl", "doubles wide_atomics ptx argument_bytes=4096 shared_bytes=49152 device=GPU");
    const cache::Folder folder(*cache::configured_path(), cache::Folder::Trust::own_files);
    int count = 0;
    for (const cache::File& file : folder.list()) {
        if (file.name.kind != cache::Kind::kernel) continue;
        jit::Kernel kernel = jit::parse(cache::decode<cache::Entry>(file.name.key, *folder.read(file.name)).ir);
        kernel.fills_device = true;
        for (const jit::Schedule& schedule : cuda->schedules(kernel)) {
            std::cout << kernel.name << ": " << print(schedule) << '\n' << std::flush;
            try {
                std::ofstream(std::to_string(count++) + ".ptx") << cuda->compile(kernel, schedule).code;
            } catch (const DeviceError& error) {
                if (std::string_view(error.what()).find("libdevice") == std::string_view::npos) throw;
            }
            if (find_waits(kernel).empty()) opencl->compile(kernel, schedule);
        }
    }
}
