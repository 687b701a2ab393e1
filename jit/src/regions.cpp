#include "jit/src/regions.hpp"

namespace lambent::jit {

Regions::Regions(std::span<const Instruction> code)
    : parent_(code.size(), no_value), middle_(code.size(), no_value), end_(code.size(), no_value) {
    Value open = no_value;
    for (Value value = 0; value < code.size(); ++value) {
        parent_[value] = open;
        if (begins_region(code[value].op)) {
            open = value;
        } else if (code[value].op == Op::begin_else) {
            middle_[open] = value;
        } else if (code[value].op == Op::end) {
            end_[open] = value;
            if (middle_[open] == no_value) middle_[open] = value;
            open = parent_[open];
        }
    }
}

} // namespace lambent::jit
