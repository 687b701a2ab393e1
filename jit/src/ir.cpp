#include "jit/src/ir.hpp"

#include <algorithm>

namespace lambent::jit {

std::string symbol_name(const Kernel& kernel) {
    constexpr std::size_t longest = 64;
    std::string symbol = "lambent_";
    for (const char c : kernel.name.empty() ? std::string("kernel") : kernel.name.substr(0, longest)) {
        const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
        symbol += plain ? c : '_';
    }
    return symbol;
}

bool uses(const Kernel& kernel, Op op) {
    return std::ranges::any_of(kernel.code, [op](const Instruction& instruction) { return instruction.op == op; });
}

bool has_tiles(const Kernel& kernel) { return std::ranges::any_of(kernel.code, is_tile_operation, &Instruction::op); }

std::vector<bool> written_buffers(const Kernel& kernel) {
    std::vector<bool> written(kernel.buffers.size());
    for (const Instruction& instruction : kernel.code) {
        if (writes_memory(instruction.op)) written[instruction.access.buffer] = true;
    }
    return written;
}

std::int64_t bytes_in(const Kernel& kernel, Space space) {
    std::int64_t total = 0;
    for (const Buffer& buffer : kernel.buffers) {
        if (buffer.space != space) continue;
        const std::int64_t alignment = std::max<std::int64_t>(buffer.alignment, 16);
        total = ((total + alignment - 1) / alignment * alignment) + ((buffer.bytes + 15) / 16 * 16);
    }
    return total;
}

} // namespace lambent::jit
