// Built in place of the folder `driver` where there are no OpenCL headers.

#include "backends/src/opencl/opencl.hpp"

#include <lambent/error.hpp>

namespace lambent::backends::opencl {

Discovery discover() {
    return {.drivers = {},
            .absence =
                "this build of Lambent has no OpenCL. Install OpenCL's headers (on Debian or Ubuntu: apt install "
                "opencl-c-headers), and build it again with LAMBENT_OPENCL=ON"};
}

std::unique_ptr<Driver> adopt(void* /*context*/, void* /*device*/) { throw DeviceError(discover().absence); }

} // namespace lambent::backends::opencl
