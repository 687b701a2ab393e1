#include "jit/src/slots.hpp"

#include <numeric>

namespace lambent::jit {

Slots::Slots(const Kernel& kernel)
    : phis_(kernel.slot_count, no_value), points_(kernel.slot_count, no_value), starts_(kernel.slot_count + 1) {
    Value point = no_value;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        if (instruction.op == Op::phi) {
            phis_[instruction.immediate] = value;
            points_[instruction.immediate] = point;
        } else {
            point = value;
            if (instruction.op == Op::feed) ++starts_[instruction.immediate];
        }
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    feeds_.resize(starts_.back());
    for (auto value = static_cast<Value>(kernel.code.size()); value-- > 0;) {
        if (kernel[value].op == Op::feed) feeds_[--starts_[kernel[value].immediate]] = value;
    }
}

} // namespace lambent::jit
