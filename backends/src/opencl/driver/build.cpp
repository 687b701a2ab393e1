#include "backends/src/opencl/driver/program.hpp"

#include "jit/src/evaluate.hpp"
#include "jit/src/source.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent::backends::opencl {
namespace {

std::string build_options(const Properties& device, const Executable& executable) {
    std::string options;
    if (!device.target.spirv)
        options = (executable.figure(figure::newer_c) != 0 ? device.newer_c : "-cl-std=CL1.2") + " -w";
    // -cl-fast-relaxed-math would also give up infinities and NaNs.
    if (executable.figure(figure::fast_math) != 0) return options + " -cl-mad-enable -cl-unsafe-math-optimizations";
    return device.has_exact_division_option ? options + " -cl-fp32-correctly-rounded-divide-sqrt" : options;
}

Owned<cl_program> create_program(cl_context context, const Properties& device, const Executable& executable) {
    const char* code = executable.code.data();
    const std::size_t size = executable.code.size();
    if (is_device_binary(executable)) {
        const auto* bytes = reinterpret_cast<const unsigned char*>(code);
        return create("load a binary", api().clCreateProgramWithBinary, context, 1, &device.id, &size, &bytes, nullptr);
    }
    if (!device.target.spirv) return create("read OpenCL C", api().clCreateProgramWithSource, context, 1, &code, &size);
    if (!device.takes_spirv) {
        throw DeviceError(
            fmt::format("LAMBENT_OPENCL_FORMAT asks for SPIR-V, but {} takes only OpenCL C", describe(device.target)));
    }
    return create("read SPIR-V", api().clCreateProgramWithIL, context, code, size);
}

cl_int compile(cl_program program, const Properties& device, const std::string& options) {
    return api().clBuildProgram(program, 1, &device.id, options.c_str(), nullptr, nullptr);
}

/// PoCL spends most of a small build on reading the declarations of all built-in functions. Defining that header's
/// guard skips them. The result is null if this PoCL cannot do without them, or the kernel has a fault of its own.
Owned<cl_program> build_lean(cl_context context, const Properties& device, Executable executable) {
    executable.code.insert(0, executable.prelude);
    Owned<cl_program> program = create_program(context, device, executable);
    if (compile(program.get(), device, build_options(device, executable) + " -D_OPENCL_H_") != CL_SUCCESS)
        program.reset();
    return program;
}

/// The start of the log, with each line indented and safe to show.
std::string build_log(cl_program program, const Properties& device) {
    constexpr std::size_t longest = 2000;
    const std::string log = query_text(api().clGetProgramBuildInfo, program, device.id, CL_PROGRAM_BUILD_LOG);
    std::string shown;
    for (std::size_t start = 0; start < std::min(log.size(), longest);) {
        const std::size_t end = std::min({log.find('\n', start), log.size(), longest});
        shown += "\n  " + support::printable(std::string_view(log).substr(start, end - start));
        start = end + 1;
    }
    return shown;
}

} // namespace

Owned<cl_program> build(cl_context context, const Properties& device, const Executable& executable) {
    const jit::StandardFloatMode mode; // the driver's compiler folds constants on this thread
    if (!executable.prelude.empty() && !is_device_binary(executable)) {
        if (Owned<cl_program> program = build_lean(context, device, executable)) return program;
    }
    Owned<cl_program> program = create_program(context, device, executable);
    const cl_int status = compile(program.get(), device, build_options(device, executable));
    if (status != CL_SUCCESS) {
        throw DeviceError(fmt::format("{} could not build {}: {}{}", describe(device.target),
                                      describe_kernel(executable.source.name), describe_status(status),
                                      build_log(program.get(), device)));
    }
    return program;
}

Executable device_binary(cl_program program, const Properties& device, Executable executable) {
    const jit::StandardFloatMode mode; // some drivers generate code only now
    // A program has an entry for each device of its context, which may be a user's.
    const auto devices = query_list<cl_device_id>(api().clGetProgramInfo, program, CL_PROGRAM_DEVICES);
    const auto ours = static_cast<std::size_t>(std::ranges::find(devices, device.id) - devices.begin());
    const auto sizes = query_list<std::size_t>(api().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    if (ours >= sizes.size() || sizes[ours] == 0) return executable; // OpenCL lets a driver have none

    std::vector<std::string> codes;
    std::vector<char*> places;
    codes.reserve(sizes.size());
    places.reserve(sizes.size());
    for (const std::size_t size : sizes) places.push_back(codes.emplace_back(size, '\0').data());
    check(api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, places.size() * sizeof(char*),
                                 static_cast<void*>(places.data()), nullptr),
          "give a program's binary");
    executable.code = std::move(codes[ours]);
    executable.figures[figure::device_binary] = 1;
    return executable;
}

bool is_device_binary(const Executable& executable) { return executable.figures.contains(figure::device_binary); }

} // namespace lambent::backends::opencl
