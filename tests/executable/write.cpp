// Compiles one kernel for the preferred device, and writes its Executable to a file.

#include "backends/src/compiler.hpp"
#include "jit/src/text.hpp"
#include "runtime/src/memory/device_state.hpp"

#include <lambent/error.hpp>

#include <cstdio>
#include <fstream>

using namespace lambent;

int main(int /*argc*/, char** argv) try {
    const jit::Kernel kernel = jit::parse(R"(kernel "scale" rank=1 small_extent
        parameter 0 f32
        buffer 0 global small
        %item = item_index i32
        %factor = parameter f32 index=0
        %old = load f32 %item buffer=0 scale=4 alignment=4
        %rest = fmod f32 %old %factor
        %new = multiply f32 %rest %factor
        store %item %new buffer=0 scale=4 alignment=4)");
    backends::Driver& driver = *detail::state_of(Device::preferred()).driver;
    std::ofstream(argv[1], std::ios::binary)
        << jit::encode({driver.assemble(backends::compiler_of(driver).compile(kernel))});
} catch (const DeviceError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return std::string_view(error.what()).find("there is no device") != std::string_view::npos ? 77 : 1;
}
