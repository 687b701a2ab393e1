#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"

#include <map>
#include <set>
#include <tuple>

namespace lambent::jit {

void remove_dead_stores(Kernel& kernel) {
    using Place = std::tuple<std::uint32_t, Value, std::int64_t, std::int64_t, int>;
    std::map<std::uint32_t, std::set<Place>> overwritten; // The buffers that may overlap share one entry.
    std::vector<bool> dead(kernel.code.size());
    std::vector<bool> is_read(kernel.buffers.size());
    for (const Instruction& instruction : kernel.code) {
        if (info(instruction.op).typing == Typing::memory && instruction.op != Op::store)
            is_read[instruction.access.buffer] = true;
    }
    for (auto value = static_cast<Value>(kernel.code.size()); value-- > 0;) {
        const Instruction& instruction = kernel[value];
        if (info(instruction.op).typing != Typing::memory) {
            if (info(instruction.op).effect != Effect::none) overwritten.clear();
            continue;
        }
        const Access& access = instruction.access;
        std::set<Place>& places = overwritten[kernel.buffers[access.buffer].aliased ? no_value : access.buffer];
        if (instruction.op == Op::store) {
            const int bytes = size_of(kernel[instruction.operands[1]].type);
            dead[value] =
                !places.emplace(access.buffer, instruction.operands[0], access.scale, access.offset, bytes).second ||
                (kernel.buffers[access.buffer].space == Space::local && !is_read[access.buffer]);
        } else {
            places.clear();
        }
    }

    Rewriter out(kernel);
    for (Value value = 0; value < dead.size(); ++value) {
        if (!dead[value]) out.keep(value);
    }
}

} // namespace lambent::jit
