#include "jit/src/passes/derivatives/traffic.hpp"

#include <algorithm>
#include <utility>

namespace lambent::jit::derivatives {
namespace {

/// For each offset, a number that it is a multiple of. That is 0 if it is zero.
std::vector<std::int64_t> find_multiples(const Kernel& kernel) {
    constexpr std::int64_t largest = 1 << 20;
    std::vector<std::int64_t> multiples(kernel.code.size(), 1);
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        if (instruction.type != Type::i64) continue;
        const auto of = [&](int operand) { return multiples[instruction.operands[operand]]; };
        std::int64_t multiple = 1;
        switch (instruction.op) {
        case Op::constant: multiple = integer_value(Type::i64, instruction.immediate); break;
        case Op::add:
        case Op::subtract: multiple = std::gcd(of(0), of(1)); break;
        case Op::multiply: multiple = of(0) * of(1); break;
        case Op::select: multiple = std::gcd(of(1), of(2)); break;
        case Op::subscript: multiple = std::gcd(of(0), of(2)); break;
        default: break;
        }
        if (-largest <= multiple && multiple <= largest) multiples[value] = std::abs(multiple);
    }
    return multiples;
}

Fields fields_of(const Kernel& kernel, const Instruction& access, const std::vector<std::int64_t>& multiples) {
    const Instruction& index = kernel[access.operands[0]];
    const Type type = accessed_type(kernel, access);
    const auto field = [&](std::int64_t multiple, std::int64_t position) {
        const std::int64_t scale = std::max<std::int64_t>(access.access.scale, 1);
        return Field{scale * std::max<std::int64_t>(multiple, 1), 0, type}.shifted(access.access.offset +
                                                                                   (scale * position));
    };
    if (index.op != Op::subscript) return {field(1, 0)};
    // A traced index into a short array in a struct reaches only some of its members.
    constexpr std::uint64_t most_members = 256;
    const Instruction &stride = kernel[index.operands[2]], &extent = kernel[index.operands[3]];
    const std::int64_t period = multiples[index.operands[0]];
    if (stride.op != Op::constant || extent.op != Op::constant ||
        std::max(stride.immediate, extent.immediate) > most_members ||
        std::cmp_greater_equal(stride.immediate * extent.immediate, period)) {
        return {field(multiples[access.operands[0]], 0)};
    }
    Fields members;
    for (std::uint64_t k = 0; k < extent.immediate; ++k) members.insert(field(period, k * stride.immediate));
    return members;
}

} // namespace

const Givens::Array* array_given(const Buffer& buffer, const Givens* givens) {
    const bool is_array =
        givens != nullptr && buffer.space == Space::global && array_of(buffer.source) < givens->arrays.size();
    return is_array ? &givens->arrays[array_of(buffer.source)] : nullptr;
}

Traffic::Traffic(const Kernel& kernel, const Regions& regions, Span span, const Givens* givens)
    : kernel_(kernel), regions_(regions), span_(span) {
    find_groups(givens);
    const std::vector<std::int64_t> multiples = find_multiples(kernel);
    Span loop;
    for (Value value = span.begin; value < span.end; ++value) {
        const Instruction& instruction = kernel[value];
        if (!loop.contains(value)) loop = {value, (instruction.op == Op::begin_loop ? regions.end(value) : value) + 1};
        reaches_.push_back(loop);
        if (info(instruction.op).typing != Typing::memory && instruction.op != Op::forget) continue;

        accesses_[group(value)].push_back(value);
        Fields& fields = fields_[value];
        const std::optional<std::int64_t> distance = distances_[instruction.access.buffer];
        if (instruction.op == Op::forget || !distance) {
            fields = {{.type = instruction.op == Op::forget ? Type::u8 : accessed_type(kernel, instruction)}};
        } else {
            for (const Field& field : fields_of(kernel, instruction, multiples))
                fields.insert(field.shifted(*distance));
        }
        if (info(instruction.op).effect != Effect::writes) continue;
        for (const Field& field : fields) writes_[group(value)].try_emplace(field, loop).first->second.end = loop.end;
    }
}

void Traffic::find_groups(const Givens* givens) {
    std::map<std::uint32_t, Group> firsts;
    for (const Buffer& buffer : kernel_.buffers) {
        const auto own = static_cast<Group>(groups_.size());
        if (const Givens::Array* array = array_given(buffer, givens)) {
            groups_.push_back(firsts.try_emplace(array->group, own).first->second);
            distances_.emplace_back(array->distance);
        } else if (givens == nullptr && buffer.aliased) {
            groups_.push_back(firsts.try_emplace(0, own).first->second);
            distances_.emplace_back();
        } else {
            groups_.push_back(own);
            distances_.emplace_back(0);
        }
    }
}

bool Traffic::meets(Value access, const Fields& others) const {
    return std::ranges::any_of(fields(access), [&](const Field& own) {
        return std::ranges::any_of(others, [&](const Field& other) { return may_overlap(own, other); });
    });
}

bool Traffic::is_preceded(Value read) const {
    return is_written(group(read)) && std::ranges::any_of(writes_.at(group(read)), [&](const auto& write) {
               return write.second.begin < read && meets(read, {write.first});
           });
}

bool Traffic::is_followed(Value read) const {
    return is_written(group(read)) && std::ranges::any_of(writes_.at(group(read)), [&](const auto& write) {
               return write.second.end > read && meets(read, {write.first});
           });
}

bool Traffic::may_run_both(Value first, Value second) const {
    for (Value inner = first; regions_.parent(inner) != no_value; inner = regions_.parent(inner)) {
        const Value last = regions_.end_of_arm(inner) - 1;
        if (second <= last) return true;
        const auto leaves = [&](const Instruction& later) { return later.op == Op::leave; };
        if (std::any_of(&kernel_[first], &kernel_[last] + 1, leaves)) return true;
        if (kernel_[last].op == Op::exit || regions_.contains(regions_.parent(inner), second)) return false;
    }
    return true;
}

} // namespace lambent::jit::derivatives
