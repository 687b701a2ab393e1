#include "backends/src/opencl/compiler/compiler.hpp"

#include "backends/src/opencl/compiler/c_memory.hpp"

#include <fmt/format.h>

#include <set>

namespace lambent::backends::opencl {
namespace {

using namespace jit;

constexpr std::string_view always = R"(#define PURE __attribute__((overloadable, const))
size_t PURE get_global_id(uint);
size_t PURE get_local_id(uint);
size_t PURE get_group_id(uint);
size_t PURE get_num_groups(uint);
void __attribute__((overloadable, convergent)) barrier(cl_mem_fence_flags);
void __attribute__((overloadable)) mem_fence(cl_mem_fence_flags);
)";

std::string declaration(const Kernel& kernel, const Instruction& instruction) {
    const Op op = instruction.op;
    const std::string_view type = c_type(instruction.type);
    std::string values;
    for (const Value operand : instruction.inputs().subspan(info(op).typing == Typing::memory ? 1 : 0)) {
        values += fmt::format("{}{}", values.empty() ? "" : ", ", c_type(kernel[operand].type));
    }
    if (info(op).typing == Typing::memory) {
        if (info(op).effect == Effect::reads || instruction.type == Type::none) return "";
        const bool is_shared = kernel.buffers[instruction.access.buffer].space == Space::shared;
        return fmt::format("{0} __attribute__((overloadable)) {1}(volatile {2} {0}*, {3});\n", type,
                           atomic_function(op, instruction.type), is_shared ? "__local" : "__global", values);
    }
    const std::string function = c_function(kernel, instruction);
    return function.empty() ? "" : fmt::format("{} PURE {}({});\n", type, function, values);
}

} // namespace

std::string c_declarations(const Kernel& kernel) {
    std::set<std::string> lines;
    for (const Instruction& instruction : kernel.code) lines.insert(declaration(kernel, instruction));
    std::string text(always);
    for (const std::string& line : lines) text += line;
    return text;
}

} // namespace lambent::backends::opencl
