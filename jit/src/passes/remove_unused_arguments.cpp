#include "jit/src/passes/passes.hpp"

namespace lambent::jit {
namespace {

/// Keeps the items that are used, in their order, and returns each one's new position.
template <class Item>
std::vector<std::uint32_t> compact(std::vector<Item>& items, const std::vector<bool>& used) {
    std::vector<std::uint32_t> positions(items.size());
    std::vector<Item> kept;
    for (std::size_t index = 0; index < items.size(); ++index) {
        positions[index] = static_cast<std::uint32_t>(kept.size());
        if (used[index]) kept.push_back(std::move(items[index]));
    }
    items = std::move(kept);
    return positions;
}

bool names_buffer(Op op) { return is_access(op) || op == Op::forget; }

} // namespace

void remove_unused_arguments(Kernel& kernel) {
    std::vector<bool> used_parameters(kernel.parameters.size());
    std::vector<bool> used_buffers(kernel.buffers.size());
    for (const Instruction& instruction : kernel.code) {
        if (instruction.op == Op::parameter) used_parameters[instruction.immediate] = true;
        if (names_buffer(instruction.op)) used_buffers[instruction.access.buffer] = true;
    }
    const std::vector<std::uint32_t> parameters = compact(kernel.parameters, used_parameters);
    const std::vector<std::uint32_t> buffers = compact(kernel.buffers, used_buffers);
    for (Instruction& instruction : kernel.code) {
        if (instruction.op == Op::parameter) instruction.immediate = parameters[instruction.immediate];
        if (names_buffer(instruction.op)) instruction.access.buffer = buffers[instruction.access.buffer];
    }
}

} // namespace lambent::jit
