#pragma once

#include "backends/src/opencl/target.hpp"
#include "jit/src/passes/expand.hpp"

namespace lambent::backends::opencl {

/// One argument of an OpenCL kernel. There are no sub-buffers, whose offsets must be aligned, so each array arrives as
/// its whole allocation and an offset.
struct Argument {
    enum class Kind : std::uint8_t {
        memory,    ///< The allocation that holds the launch's buffer `index`.
        offset,    ///< Where in it that buffer starts, in bytes.
        parameter, ///< The launch's parameter `index`.
        extent,    ///< The launch's size along axis `index`.
        first,     ///< Where this part of a large launch starts along the prepared kernel's axis `index`.
        run,       ///< How many items each thread takes, with Cover::runs.
        zero,      ///< A zero that the driver's compiler cannot see.
        table,     ///< The contents of constant buffer `index`, which does not fit in constant memory.
        words,     ///< A buffer with a u64 for each of Prepared::words.
    };

    Kind kind = Kind::memory;
    std::uint32_t index = 0;
    jit::Type type = jit::Type::none; ///< Of a number; none for a pointer.
    std::uint32_t place = 0;          ///< The parameter or buffer of the prepared kernel that it supplies.

    bool is_pointer() const { return type == jit::Type::none; }
};

/// A kernel that uses only what its target has, and how to call it.
struct Prepared {
    jit::Kernel kernel;
    std::vector<Argument> arguments;
    /// The numbers, if they are too many to be arguments. They are then in the kernel's last buffer.
    std::vector<Argument> words;
    std::int64_t local_bytes = 0; ///< Of each thread's own arrays, without the variables that the passes add.
    bool uses_sub_groups = false;
    jit::Cover cover = jit::Cover::exact;
    int extent_rank = 0; ///< Of the launch; the prepared kernel may have fewer axes.
};

/// Runs the passes that a target needs. Throws DeviceError if the kernel needs something that none can supply, and
/// LaunchError if it passes a limit.
Prepared prepare(const jit::Kernel& kernel, const Target& target);

/// Whether any instruction makes a value of that type.
bool uses(const jit::Kernel& kernel, jit::Type type);

/// Whether any atomic operation works on 64 bits.
bool uses_wide_atomics(const jit::Kernel& kernel);

/// For each buffer, whether its argument may be declared `restrict`.
std::vector<bool> restricted_buffers(const jit::Kernel& kernel);

/// The type that a memory operation reads or writes.
jit::Type accessed_type(const jit::Kernel& kernel, const jit::Instruction& access);

/// `the kernel "blur"`, or `a kernel`.
std::string describe(const jit::Kernel& kernel);

} // namespace lambent::backends::opencl
