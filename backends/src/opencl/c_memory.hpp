#pragma once

#include "backends/src/opencl/c_expression.hpp"
#include "backends/src/opencl/prepare.hpp"

namespace lambent::backends::opencl {

/// The built-in function for an atomic operation that gives the old value.
std::string atomic_function(jit::Op op, jit::Type type);

/// A kernel's arguments and buffers in OpenCL C. A buffer that is always accessed as one type is an array of that
/// type; any other is an array of bytes.
class CMemory {
public:
    explicit CMemory(const Prepared& prepared);

    /// The lines that come before the kernel: type names and constant tables.
    std::vector<std::string> globals() const;
    /// One declaration for each argument.
    std::vector<std::string> arguments() const;
    /// The lines that the kernel's body starts with.
    std::vector<std::string> locals() const;

    std::string parameter(std::uint64_t index) const { return parameter_names_[index]; }

    /// A load, store or atomic operation, given its index and values.
    std::string access(const jit::Instruction& instruction, std::span<const Expression> operands) const;

private:
    struct Layout {
        std::string name;
        jit::Type element = jit::Type::none; ///< none for bytes.
        std::string pointee;                 ///< Its qualifiers, such as "__global const ".
        bool is_restricted = false;
    };

    std::string element(const jit::Instruction& instruction, const Expression& index) const;
    std::string address(const jit::Instruction& instruction, const Expression& index) const;
    std::string array(std::uint32_t buffer) const;

    const Prepared& prepared_;
    const jit::Kernel& kernel_;
    std::vector<Layout> layouts_;
    std::vector<std::string> parameter_names_;
    std::array<bool, jit::type_table.size()> accessed_in_bytes_{};
};

} // namespace lambent::backends::opencl
