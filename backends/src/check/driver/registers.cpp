#include "backends/src/check/driver/script.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>

namespace lambent::backends::check {
namespace {

using jit::Op;
using jit::Value;

/// For each value, the last instruction that needs it. A use in a loop needs it until that loop's end.
std::vector<Value> find_last_uses(const jit::Kernel& kernel, const jit::Regions& regions,
                                  std::span<const Value> outer_loop) {
    std::vector<Value> last(kernel.code.size());
    for (Value value = 0; value < last.size(); ++value) {
        last[value] = kernel[value].op == Op::begin_loop ? regions.end(value) : value;
        for (const Value operand : kernel[value].inputs()) {
            Value until = value;
            for (Value loop = outer_loop[value]; loop != jit::no_value && loop > operand; loop = outer_loop[loop]) {
                until = regions.end(loop);
            }
            last[operand] = std::max(last[operand], until);
        }
    }
    return last;
}

} // namespace

Registers::Registers(const jit::Kernel& kernel, const jit::Regions& regions, std::span<const Value> outer_loop)
    : of(kernel.code.size()), count(kernel.slot_count) {
    const std::vector<Value> last = find_last_uses(kernel, regions, outer_loop);
    std::map<std::tuple<Op, jit::Type, std::uint64_t>, Register> numbers;
    using Lease = std::pair<Value, Register>;
    std::priority_queue<Lease, std::vector<Lease>, std::greater<>> leases;

    for (Value value = 0; value < of.size(); ++value) {
        const jit::Instruction& instruction = kernel[value];
        if (instruction.op == Op::constant || instruction.op == Op::parameter) {
            const auto [entry, is_new] =
                numbers.try_emplace({instruction.op, instruction.type, instruction.immediate}, count);
            of[value] = entry->second;
            if (!is_new) continue;
            fixed.push_back(value);
            ++count;
        } else if (instruction.type != jit::Type::none || instruction.op == Op::begin_loop) {
            const bool reuses = !leases.empty() && leases.top().first < value;
            of[value] = reuses ? leases.top().second : count++;
            if (reuses) leases.pop();
            leases.emplace(last[value], of[value]);
        }
    }
    // An operand that an instruction does not have is read from register 0.
    count = std::max<Register>(count, 1);
}

} // namespace lambent::backends::check
