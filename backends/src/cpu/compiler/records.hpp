#pragma once

#include "jit/src/lanes.hpp"

namespace lambent::backends::cpu {

/// Loads, or stores, of one size that lie side by side for each lane, as the members of a struct do. They are done as
/// one access.
struct Record {
    std::vector<jit::Value> fields; ///< From the lowest address. Two or four, or three that fill the stride.
    jit::Value place = 0;           ///< Where in the code they are all done: the first load, or the last store.
};

/// The records of a kernel.
class Records {
public:
    Records() = default;
    Records(const jit::Kernel& kernel, const jit::Lanes& lanes);

    /// The record that an access is a field of, or null.
    const Record* of(jit::Value access) const {
        return numbers_[access] == jit::no_value ? nullptr : &records_[numbers_[access]];
    }

private:
    void divide(const jit::Kernel& kernel, jit::Shape index, std::span<const jit::Value> neighbours);

    std::vector<Record> records_;
    std::vector<std::uint32_t> numbers_;
};

/// The type that a memory operation moves.
inline jit::Type accessed_type(const jit::Kernel& kernel, const jit::Instruction& access) {
    return access.type == jit::Type::none ? kernel[access.operands[1]].type : access.type;
}

} // namespace lambent::backends::cpu
