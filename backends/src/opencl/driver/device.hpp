#pragma once

#include "backends/src/opencl/driver/api.hpp"
#include "backends/src/opencl/quirks.hpp"

#include <lambent/device_info.hpp>

#include <deque>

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

// Faulty passes of some drivers can be switched off only through the environment, and Intel's CPU runtime reads that
// once, when the process makes its first context. So in a program that links OpenCL itself, this is also done as the
// library loads, for the drivers that the loader's files name.

void switch_off_faulty_passes(const Properties& device);

// The waits that the back end makes on its own account, so that the host does not get too far ahead of a queue.

/// Says that the user's own code can reach a queue. It may then hold work back with an event that it will complete only
/// after our call has returned, so from here on these waits give up on a command that stays behind others for a second.
void note_shared_queue();

/// Waits until PoCL has compiled a launch of a flushed queue.
void wait_until_compiled(cl_event launch);

/// An event that follows the commands so far, in a queue that is now flushed.
Owned<cl_event> enqueue_marker(cl_command_queue queue);

/// Bounds the commands that wait in one queue, for each of which the driver keeps memory.
class Backlog {
public:
    /// Counts one command, and may wait for one that is some thousands before it.
    void add(cl_command_queue queue);

private:
    int since_marker_ = 0;
    std::deque<Owned<cl_event>> markers_;
};

} // namespace lambent::backends::opencl
