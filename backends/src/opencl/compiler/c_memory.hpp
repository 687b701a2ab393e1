#pragma once

#include "backends/src/opencl/compiler/c_expression.hpp"
#include "backends/src/opencl/compiler/prepare.hpp"

#include <set>

namespace lambent::backends::opencl {

/// The built-in function for an atomic operation that gives the old value.
std::string atomic_function(jit::Op op, jit::Type type);

/// A kernel's arguments and buffers in OpenCL C. A buffer that is always accessed as one type is an array of that
/// type; any other is an array of bytes.
class CMemory {
public:
    CMemory(const Prepared& prepared, const Target& target);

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
    struct Storage {
        std::string name;
        jit::Type element = jit::Type::none; ///< none for bytes.
        std::string pointee;                 ///< Its qualifiers, such as "__global const ".
        bool is_restricted = false;
    };

    /// The alignment that is worth stating for an access, or 0.
    std::uint32_t stated_alignment(const jit::Instruction& instruction) const;
    std::string type_name(const jit::Instruction& instruction) const;
    std::string element(const jit::Instruction& instruction, const Expression& index) const;
    std::string address(const jit::Instruction& instruction, const Expression& index) const;
    std::string array(std::uint32_t buffer) const;

    const Prepared& prepared_;
    const jit::Kernel& kernel_;
    const Target& target_;
    std::vector<Storage> storage_;
    std::vector<std::string> parameter_names_;
    std::set<std::string> type_definitions_;
};

} // namespace lambent::backends::opencl
