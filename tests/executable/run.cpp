// Loads the Executable in a file, and runs it on the preferred device. This program links no LLVM.

#include "runtime/src/memory/device_state.hpp"

#include <lambent/error.hpp>
#include <lambent/launch.hpp>

#include <bit>
#include <cstdio>
#include <fstream>
#include <sstream>

using namespace lambent;

int main(int /*argc*/, char** argv) {
    std::ostringstream bytes;
    bytes << std::ifstream(argv[1], std::ios::binary).rdbuf();
    const jit::Executable executable = jit::decode(bytes.view()).guess;
    backends::Driver& driver = *detail::state_of(Device::preferred()).driver;
    const auto program = driver.load(executable);

    std::array values{1.0F, 6.0F, 7.5F};
    const std::array buffers{backends::Pointer{driver.allocate(sizeof values)}};
    const std::array parameters{std::uint64_t{std::bit_cast<std::uint32_t>(4.0F)}};
    const auto stream = driver.make_stream();
    stream->upload(buffers[0], values.data(), sizeof values);
    stream->launch({program.get(), {3, 1, 1, 1, 1, 1}, parameters, buffers, &executable.source});
    stream->download(values.data(), buffers[0], sizeof values);
    stream->finish();
    driver.release(buffers[0].memory, sizeof values);
    std::printf("%g %g %g\n", values[0], values[1], values[2]);

    try {
        launch(1, [](Index) {});
    } catch (const DeviceError& error) {
        std::printf("%s\n", error.what());
    }
}
