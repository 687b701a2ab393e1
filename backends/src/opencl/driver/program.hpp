#pragma once

#include "backends/src/driver.hpp"
#include "backends/src/opencl/driver/device.hpp"
#include "backends/src/opencl/driver/tiling.hpp"
#include "backends/src/opencl/opencl.hpp"

#include <mutex>
#include <set>

namespace lambent::backends::opencl {

class OpenclProgram final : public Program {
public:
    /// Throws LaunchError if the kernel passes a limit of the device.
    OpenclProgram(cl_context context, const Properties& device, const Executable& executable,
                  Owned<cl_program> program);

    /// On PoCL, the first launch of each Shape returns only once it has started. PoCL compiles it on a thread of its
    /// own, with statics that an `exit` on another thread would destroy meanwhile.
    void enqueue(cl_command_queue queue, const Launch& launch) const;

private:
    /// The part of a launch that one command runs.
    struct Part {
        Sizes first, threads, group;
        std::size_t run;
        const gpu::Threads& all;
    };

    /// What PoCL compiles a kernel anew for.
    struct Shape {
        Sizes group;
        bool has_offset, is_wide;

        auto operator<=>(const Shape&) const = default;
    };

    struct FirstLaunch {
        Shape shape;
        Owned<cl_event> event;
    };

    Shape shape_of(const Part& part) const;
    void require_access(const Launch& launch) const;
    std::vector<FirstLaunch> enqueue_parts(cl_command_queue queue, const Launch& launch) const;
    std::uint64_t bits_of(const jit::Argument& number, const Launch& launch, const Part& part) const;
    /// The buffer of words, if the kernel has one, must last until the launch is in the queue.
    [[nodiscard]] Owned<cl_mem> set_arguments(const Launch& launch, const Part& part) const;
    void enqueue_part(cl_command_queue queue, const Launch& launch, const Part& part, cl_event* event) const;

    cl_context context_;
    const Properties& device_;
    std::string name_;
    jit::Geometry geometry_;
    int axes_; ///< Along which the threads are numbered.
    std::vector<jit::Argument> arguments_, words_;
    Owned<cl_program> program_;
    Owned<cl_kernel> kernel_;
    std::map<std::uint32_t, Owned<cl_mem>> tables_; ///< By buffer.
    std::vector<cl_mem_flags> forbidden_flags_;     ///< By buffer: those that rule out what the kernel does with it.
    GroupLimits limits_;
    mutable std::mutex mutex_; ///< A kernel holds its arguments, so one thread may use it at a time.
    mutable std::set<Shape> compiled_;
};

/// Has the driver build the compiler's output, or what `device_binary` gave. Throws DeviceError, with the driver's log.
Owned<cl_program> build(cl_context context, const Properties& device, const Executable& executable);

/// `binary` with its code replaced by the driver's own form of the program that was built from it.
Executable device_binary(cl_program program, const Properties& device, Executable executable);
bool is_device_binary(const Executable& executable);

/// A stream on a command queue that runs in order.
std::unique_ptr<Stream> make_stream(Owned<cl_command_queue> queue, const Properties& device);

} // namespace lambent::backends::opencl
