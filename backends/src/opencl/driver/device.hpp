#pragma once

#include "backends/src/opencl/driver/api.hpp"
#include "backends/src/opencl/quirks.hpp"

#include <lambent/device_info.hpp>

namespace lambent::backends::opencl {

/// What LAMBENT_OPENCL_FORMAT asks for.
enum class Format : std::uint8_t { automatic, c, spirv };

/// Throws Error if the setting has a value that is not understood.
Format format_setting();

/// All that the back end needs to know of a device.
struct Properties {
    cl_device_id id = nullptr;
    cl_platform_id platform = nullptr;
    DeviceInfo info;
    Target target;

    bool takes_spirv = false;
    bool has_exact_division_option = false;
    bool is_intel_cpu = false;
    bool has_fast_fma = false;           ///< For floats. OpenCL requires it for doubles.
    std::string newer_c;                 ///< The build option for its newest OpenCL C, if that is past 1.2.
    std::int64_t largest_allocation = 0; ///< In bytes.
    std::int64_t group_local_bytes = 0;  ///< The most local memory for all of a work-group's threads together.
};

/// Whether the device has a compiler, the host's byte order, and the full profile of OpenCL 1.2 or later.
bool is_usable(cl_device_id device);

Properties query_properties(cl_device_id device, Format format);

} // namespace lambent::backends::opencl
