#include "jit/src/ranges.hpp"

#include <algorithm>
#include <bit>

namespace lambent::jit {

std::vector<Range> find_ranges(const Kernel& kernel) {
    std::vector<Range> ranges(kernel.code.size());
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        if (instruction.op != Op::constant || !is_integer(instruction.type)) continue;
        const std::int64_t number = integer_value(instruction.type, instruction.immediate);
        if (number >= 0 || is_signed(instruction.type)) {
            ranges[value] = {number, number, std::countr_zero(instruction.immediate)};
        }
    }
    return ranges;
}

} // namespace lambent::jit
