#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lambent::backends::opencl {

/// What the compiler knows of a device. The defaults are the least that OpenCL 1.2 promises.
struct Target {
    std::string device; ///< Its name, for messages.

    bool spirv = false;          ///< The output is SPIR-V, and not OpenCL C.
    bool spirv_1_4 = false;      ///< It takes that version, which can say that a sum does not overflow.
    bool doubles = false;        ///< `cl_khr_fp64`
    bool wide_atomics = false;   ///< Atomic operations on 64 bits.
    bool exact_division = false; ///< Quotients and square roots of floats can be had correctly rounded.
    bool sub_groups = false;     ///< It has sub-groups of 32, which shuffle and vote even when some lanes are absent.
    bool scoped_fence = false;   ///< It has a sequentially consistent fence for the whole device.
    bool ptx = false;            ///< Its OpenCL C takes inline PTX.
    bool pocl = false;           ///< The driver is PoCL. Only quirks.hpp, and what sets the driver's options, may ask.
    bool cpu = false;            ///< Its compiler turns a work-group into a loop, and vectorises that.

    std::int64_t argument_bytes = 1024; ///< For all of a kernel's arguments.
    std::int64_t shared_bytes = 32768;  ///< For one block.
};

/// Such as "spirv doubles argument_bytes=1024 shared_bytes=32768 device=Arc A770".
std::string print(const Target& target);

/// The target that `print` gave this text for. Throws Error on any other text.
Target parse_target(std::string_view text);

/// `the OpenCL device "Arc A770"`
std::string describe(const Target& target);

/// `the kernel "blur"`, or `a kernel`.
std::string describe_kernel(const std::string& name);

} // namespace lambent::backends::opencl
