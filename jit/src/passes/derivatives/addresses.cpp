#include "jit/src/passes/derivatives/addresses.hpp"

#include "jit/src/evaluate.hpp"
#include "jit/src/passes/passes.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

namespace lambent::jit::derivatives {

void place_addresses(Kernel& kernel) {
    Rewriter out(kernel);
    std::vector<bool> is_chained(out.old().size());
    std::map<Value, Value> placed; // since the last branch or meeting
    const auto place = [&](Value index) {
        std::vector<Instruction> links;
        while (is_chained[index]) {
            Instruction& link = links.emplace_back(out.old()[index]);
            if (link.op != Op::subscript && !is_chained[link.operands[0]])
                std::swap(link.operands[0], link.operands[1]);
            index = link.operands[0];
        }
        Value result = out.mapped(index);
        for (Instruction link : links | std::views::reverse) {
            for (Value& operand : link.inputs()) operand = out.mapped(operand);
            link.operands[0] = result;
            result = out.append(link);
        }
        return result;
    };
    for (Value value = 0; value < out.old().size(); ++value) {
        const Instruction& old = out.old()[value];
        const bool links = old.op == Op::add || old.op == Op::multiply;
        is_chained[value] =
            old.op == Op::subscript || (links && (is_chained[old.operands[0]] || is_chained[old.operands[1]]));
        if (info(old.op).effect >= Effect::syncs) placed.clear();
        Instruction instruction = out.translate(value);
        if (info(old.op).typing == Typing::memory) {
            if (!placed.contains(old.operands[0])) placed[old.operands[0]] = place(old.operands[0]);
            instruction.operands[0] = placed[old.operands[0]];
        }
        out.map(value, out.append(instruction));
    }
    remove_dead_code(kernel);
}

Ancestry::Ancestry(const Kernel& kernel, const Givens* givens) : kernel_(kernel), values_(kernel.code.size()) {
    std::map<std::tuple<Op, Type, std::uint64_t, std::array<std::uint32_t, 4>>, std::uint32_t> names;
    for (Value value = 0; value < values_.size(); ++value) {
        const Instruction& instruction = kernel[value];
        const Op op = instruction.op;
        Facts& facts = values_[value];
        if (info(op).effect != Effect::none) {
            facts = {.name = value, .settled = value + 1};
            continue;
        }
        std::array<std::uint32_t, 4> operands{};
        for (std::size_t k = 0; const Value operand : instruction.inputs()) {
            operands[k++] = name(operand);
            facts.coordinates |= coordinates(operand);
            facts.settled = std::max(facts.settled, values_[operand].settled);
        }
        facts.name = names.try_emplace({op, instruction.type, instruction.immediate, operands}, value).first->second;
        if (op == Op::item_index || op == Op::thread_index) facts.coordinates = 1U << instruction.immediate;
        if (op == Op::block_index) facts.coordinates = 1U << (first_block_axis + instruction.immediate);
        facts.bits = find_bits(instruction, givens);
        facts.is_chained = op == Op::subscript ||
                           ((op == Op::add || op == Op::multiply) && values_[instruction.operands[0]].is_chained);
    }
}

std::optional<std::uint64_t> Ancestry::find_bits(const Instruction& instruction, const Givens* givens) const {
    if (is_real(instruction.type)) return std::nullopt;
    if (instruction.op == Op::constant) return instruction.immediate;
    if (instruction.op == Op::grid_size && givens != nullptr && !givens->is_for_any_size)
        return givens->size.at(instruction.immediate);
    if (instruction.op == Op::parameter && givens != nullptr) {
        const std::uint32_t source = kernel_.parameters[instruction.immediate].source;
        if (source < givens->numbers.size()) return givens->numbers[source];
    }
    std::array<std::uint64_t, 4> operands{};
    for (std::size_t k = 0; const Value operand : instruction.inputs()) {
        if (!bits(operand)) return std::nullopt;
        operands[k++] = *bits(operand);
    }
    if (instruction.inputs().empty()) return std::nullopt;
    const Evaluator meaning = evaluator(instruction.op, instruction.type, kernel_[instruction.operands[0]].type);
    return meaning != nullptr ? std::optional(meaning(operands[0], operands[1], operands[2])) : std::nullopt;
}

std::optional<std::int64_t> Ancestry::number(Value value) const {
    return bits(value) ? std::optional(integer_value(kernel_[value].type, *bits(value))) : std::nullopt;
}

std::vector<Value> Ancestry::chain(Value access) const {
    std::vector<Value> links;
    for (Value link = kernel_[access].operands[0]; values_[link].is_chained; link = kernel_[link].operands[0])
        links.push_back(link);
    std::ranges::reverse(links);
    return links;
}

} // namespace lambent::jit::derivatives
