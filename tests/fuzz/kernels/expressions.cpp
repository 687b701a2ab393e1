// The expressions of a random program.

#include "scene.hpp"

#include <bit>

namespace fuzz {
namespace {

using Kind = Expression::Kind;

Expression without_nan(Expression value) {
    return is_real(value.type) ? operation(Operation::without_nan, {std::move(value)}) : value;
}

bool is_readable(const Memory& memory, Spread spread) {
    if (memory.use == Memory::Use::input && !memory.open_to) return true;
    return memory.use != Memory::Use::counters && spread == Spread::thread;
}

} // namespace

Expression fixed(Type type, std::int64_t value) {
    const std::uint64_t bits = convert(Number(value), type).bits;
    return {.type = type, .bits = bits, .other_bits = bits};
}

Expression variable(int number, Type type) { return {.kind = Kind::variable, .type = type, .number = number}; }

Expression cast(Type type, Expression value) {
    return value.type == type ? value : Expression{Kind::cast, type, {std::move(value)}};
}

Expression detached(Expression value) {
    const Type type = value.type;
    return {Kind::detach, type, {std::move(value)}};
}

Expression operation(Operation which, std::vector<Expression> operands) {
    const Type type = result_of(which, operands.front().type, operands.back().type);
    return {Kind::operation, type, std::move(operands), which};
}

Expression operation(Operation which, Expression left, std::int64_t right) {
    const Type type = left.type;
    return operation(which, {std::move(left), fixed(type, right)});
}

Expression indirect(Expression value) { return operation(Operation::bit_xor, std::move(value), 0); }

Expression is_below(const Expression& value, std::int64_t bound) {
    return {Kind::both,
            Type::boolean,
            {operation(Operation::greater_equal, value, 0), operation(Operation::less, value, bound)}};
}

Expression Scene::constant(Type type) {
    const auto roll = [&] {
        return (program.is_smooth && type == Type::f64 ? dice.mild_double() : dice.number(type)).bits;
    };
    Expression result{.type = type, .bits = roll()};
    result.other_bits = dice.chance(15) ? result.bits : roll();
    return result;
}

Expression Scene::record(Spread spread, int depth) {
    constexpr Type type = Type::record;
    const int kind = dice.below(100);
    if (depth > 0 && kind < 25) {
        return {kind < 19 ? Kind::select : Kind::lazy_select,
                type,
                {condition(spread, depth - 1), record(spread, depth - 1), record(spread, depth - 1)}};
    }
    for (int attempt = 0; kind < 60 && attempt < 6 && !variables.empty(); ++attempt) {
        const Variable& candidate = dice.pick(variables);
        if (candidate.name.type == type && candidate.spread <= spread) return candidate.name;
    }
    const Memory* memory = find_memory(
        [&](const Memory& candidate) { return window_of(candidate).type == type && is_readable(candidate, spread); });
    if (memory != nullptr && kind < 80) return element(*memory, spread, depth);
    if (program.is_kernel && kind % 2 == 0) return {.kind = Kind::argument, .type = type};
    Expression result{.type = type};
    if (depth == 0) return result;
    result.kind = Kind::braces;
    for (const Member& member : members_of(type).first(dice.pick({2, 8, 8}))) {
        result.operands.push_back(leaf(member.type, spread));
    }
    return result;
}

Expression Scene::number_in(Expression value, Spread spread) {
    if (value.type != Type::record) return value;
    const int number =
        program.is_smooth && dice.chance(60) ? double_member : dice.below(std::ssize(members_of(Type::record)));
    Expression result{
        .kind = Kind::member, .type = members_of(Type::record)[number].type, .operands = {value}, .number = number};
    if ((number == first_count || number == first_component) && dice.chance(60)) {
        result.operands.push_back(operation(Operation::bit_and, below(program.items(), Type::i32, spread, 0), 1));
    }
    return result;
}

Expression Scene::small_whole(Type type, Spread spread) {
    const Expression bits = operation(Operation::bit_and, expression(Type::i32, spread, dice.between(1, 2)), 3);
    return cast(type, operation(Operation::subtract, bits, 1));
}

Expression Scene::leaf(Type type, Spread spread) {
    if (program.is_kernel && dice.chance(15)) return {.kind = Kind::argument, .type = type};
    const int kind = dice.below(100);
    for (int attempt = 0; kind < 45 && attempt < 6 && !variables.empty(); ++attempt) {
        // Mostly recent ones, so that few values go unused.
        const auto& candidate = variables.rbegin()[dice.below(dice.below(std::ssize(variables)) + 1)];
        if (candidate.spread <= spread && (candidate.name.type == type || attempt > 1))
            return cast(type, number_in(candidate.name, spread));
    }
    if (kind < (program.is_smooth && is_real(type) ? 85 : 58)) return load(type, spread, 0);
    if (const Bounded& index = dice.pick(indices); kind < 74 && index.spread <= spread) return cast(type, index.value);
    if (const int window = dice.pick(memories).windows.front(); kind > 96) {
        return cast(type, {.kind = Kind::extent, .type = Type::i64, .number = window});
    }
    return constant(type);
}

Expression Scene::load(Type type, Spread spread, int depth) {
    const auto may_read = [&](const Memory& memory) { return is_readable(memory, spread); };
    const Memory* memory = find_memory(may_read);
    if (window_of(*memory).type != type && !memory->open_to) memory = find_memory(may_read);
    return cast(type, number_in(element(*memory, spread, depth), spread));
}

/// A load whose index is out of bounds wherever its value is not needed.
Expression Scene::guarded_load(Spread spread) {
    const Memory* memory = find_memory([&](const Memory& candidate) {
        return candidate.use == Memory::Use::input && !candidate.open_to && window_of(candidate).rank() == 1;
    });
    if (memory == nullptr) return leaf(any_type(), spread);
    const int window = memory->windows.front();
    const auto load_at = [&](const Expression& index) {
        return number_in(
            {.kind = Kind::element, .type = window_of(*memory).type, .operands = {index}, .number = window}, spread);
    };
    if (const std::int64_t limit = window_of(*memory).extent(0) / 3; limit > 0 && dice.chance(40)) {
        // The same arithmetic may wrap where it is no index.
        const Expression wild = indirect(leaf(index_type(), spread));
        const Expression scaled = operation(Operation::multiply, wild, dice.between(1, 3));
        const Expression index = operation(Operation::add, scaled, dice.between(0, 2));
        const Expression loaded = load_at(index);
        const Type type = loaded.type;
        const Expression other = dice.chance(50) ? index : operation(Operation::greater_equal, {index, wild});
        return {Kind::select, type, {is_below(wild, limit), loaded, cast(type, other)}};
    }

    Expression index = below(program.items(), Type::i64, spread, 0);
    index = operation(Operation::add, index, dice.between(-3, 3));
    if (dice.chance(30)) index = operation(Operation::multiply, index, 1'000'003);
    const Expression extent{.kind = Kind::extent, .type = Type::i64, .number = window};
    const Expression inside{
        Kind::both,
        Type::boolean,
        {operation(Operation::greater_equal, index, 0), operation(Operation::less, {index, extent})}};
    const Expression loaded = load_at(index);
    const Type type = loaded.type;
    if (dice.chance(60)) return {Kind::select, type, {inside, loaded, constant(type)}};
    return {Kind::both, Type::boolean, {inside, operation(Operation::greater, {loaded, constant(type)})}};
}

Expression Scene::below(std::int64_t bound, Type type, Spread spread, int depth) {
    for (int attempt = 0; attempt < (depth > 0 ? 2 : 6); ++attempt) {
        const Bounded& known = dice.pick(indices);
        if (known.spread > spread || known.bound > bound) continue;
        Expression index = cast(type, known.value);
        const int factor = 2 * known.bound <= bound && dice.chance(30) ? 2 : 1;
        if (factor > 1) index = operation(Operation::multiply, index, factor);
        const int offset = dice.below(std::min<std::int64_t>(bound - (factor * (known.bound - 1)), 4));
        if (dice.chance(12)) return operation(Operation::subtract, {fixed(type, bound - 1 - offset), index});
        return offset == 0 ? index : operation(Operation::add, index, offset);
    }
    if (depth == 0 || dice.chance(20)) return fixed(type, dice.below(bound));

    switch (dice.below(3)) {
    case 0: return cast(type, operation(Operation::modulo, expression(Type::u32, spread, depth - 1), bound));
    case 1: {
        const auto mask = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bound))) - 1;
        return operation(Operation::bit_and, expression(type, spread, depth - 1), mask);
    }
    default:
        return operation(Operation::min, operation(Operation::max, expression(type, spread, depth - 1), 0), bound - 1);
    }
}

/// An index that belongs to some thread of the same block or warp.
Expression Scene::neighbour(const Memory& memory, const Expression& own, int depth) {
    const std::int64_t threads = program.block_threads();
    Expression other = below(memory.open_to == Spread::block ? threads : 32, Type::i32, Spread::thread, depth + 1);
    if (memory.open_to == Spread::warp) {
        other = operation(Operation::add, {operation(Operation::bit_and, thread_, ~31), other});
        other = operation(Operation::min, other, threads - 1);
    }
    if (space_of(memory) == Space::shared) return other;
    return operation(Operation::add, {operation(Operation::subtract, {cast(Type::i32, own), thread_}), other});
}

Expression Scene::element(const Memory& memory, Spread spread, int depth) {
    // Atomic operations of two sizes or signs on one element would not commute.
    const int number = memory.use == Memory::Use::counters ? memory.windows.front() : dice.pick(memory.windows);
    const Window window = program.windows[number];
    Expression result{.kind = Kind::element, .type = window.type, .number = number};

    Type type = index_type();
    for (const auto& own : memory.owner) type = own ? own->type : type;
    for (int axis = 0; axis < window.rank(); ++axis) {
        if (const auto& own = memory.owner[axis]) {
            result.operands.push_back(cast(type, memory.open_to ? neighbour(memory, *own, depth) : *own));
        } else {
            result.operands.push_back(below(window.extent(axis), type, spread, depth));
        }
    }
    if (window.is_by_row(0) && is_signed(type) && dice.chance(40)) {
        result.operands[0] = operation(Operation::subtract, result.operands[0], window.extent(0));
    }
    const int other = memory.windows.front() + memory.windows.back() - number;
    if (other != number && program.windows[other].type == window.type && dice.chance(25)) {
        result.alternative = other;
        result.operands.push_back(depth > 0 ? condition(spread, depth - 1) : constant(Type::boolean));
    }
    return result;
}

Expression Scene::slot_of(const Memory& memory, std::int64_t slot) const {
    Expression result{.kind = Kind::element, .type = window_of(memory).type, .number = memory.windows.front()};
    const Type type = memory.owner[memory.owner[0] ? 0 : 1].value_or(Expression{}).type;
    for (int axis = 0; axis < window_of(memory).rank(); ++axis) {
        result.operands.push_back(memory.owner[axis].value_or(fixed(type, slot)));
    }
    return result;
}

Expression Scene::compute(Operation which, Type type, Spread spread, int depth) {
    const Group family = info(which).family;
    if (dice.chance(12) || !accepts(family, type)) type = any_type();
    while (!accepts(family, type)) type = Type(dice.below(type_count));
    if (program.is_smooth && is_real(type)) type = Type::f64;

    Type second = family == Group::rotation || family == Group::scaling ? Type::i32 : type;
    if (mixes(which, type) && dice.chance(chooses(family) ? 40 : 15)) second = partner_of(type);
    std::vector<Expression> operands{expression(type, spread, depth - 1)};
    while (std::ssize(operands) < operand_count(family)) {
        const int kind = dice.below(100);
        if (kind < 6) {
            operands.push_back(cast(second, operands.front()));
        } else {
            operands.push_back(kind < 36 ? constant(second) : expression(second, spread, depth - 1));
        }
    }
    if (which <= Operation::subtract && type >= Type::f32) {
        // So that it fuses, on either side or on both.
        for (Expression& operand : operands) {
            if (dice.chance(35)) operand = operation(Operation::multiply, {operand, leaf(operand.type, spread)});
        }
    }
    if (which == Operation::copysign || which == Operation::signbit) operands.back() = without_nan(operands.back());
    return operation(which, std::move(operands));
}

Expression Scene::transcendental(Type type) {
    Operation which{};
    while (!is_inexact(info(which).family)) which = Operation(dice.below(std::ssize(operation_table)));
    std::vector<Expression> operands;
    while (std::ssize(operands) < operand_count(info(which).family)) {
        const Spread spread = dice.pick({Spread::block, Spread::thread, Spread::thread});
        operands.push_back(without_nan(expression(type, spread, dice.below(2))));
    }
    return operation(which, std::move(operands));
}

Expression Scene::reinterpret(Type type, Spread spread, int depth) {
    Type source = Type::boolean;
    while (source == Type::boolean || size_of(source) != size_of(type)) source = Type(dice.below(type_count));
    return {Kind::bit_cast, type, {without_nan(expression(source, spread, depth - 1))}};
}

Expression Scene::condition(Spread spread, int depth) {
    const int kind = dice.below(100);
    if (depth > 0 && kind < 16) {
        return {kind < 9 ? Kind::both : Kind::either,
                Type::boolean,
                {condition(spread, depth - 1), condition(spread, depth - 1)}};
    }
    if (depth > 0 && kind < 20) return {Kind::logical_not, Type::boolean, {condition(spread, depth - 1)}};
    if (kind < 26) return cast(Type::boolean, leaf(any_type(), spread));

    // Conditions on an index are the ones that are sure to divide the threads.
    const auto comparison = Operation(dice.between(int(Operation::equal), int(Operation::greater_equal)));
    if (const Bounded& index = dice.pick(indices); kind < 60 && index.spread <= spread) {
        if (kind < 38) return operation(comparison, operation(Operation::modulo, index.value, dice.between(2, 5)), 1);
        Expression limit = fixed(index.value.type, dice.below(index.bound + 1));
        limit.other_bits = dice.below(index.bound + 1);
        return operation(comparison, {index.value, limit});
    }
    return compute(comparison, any_type(), spread, std::max(depth, 1));
}

Expression Scene::expression(Type type, Spread spread, int depth) {
    if (spread == Spread::thread && dice.chance(8)) spread = Spread::block;
    if (type == Type::record) return record(spread, depth);
    if (has_records_ && depth > 0 && dice.chance(8)) return cast(type, number_in(record(spread, depth - 1), spread));
    const int kind = dice.below(100);
    if (depth <= 0 || kind < 10) return leaf(type, spread);
    if (type == Type::boolean && kind < 70) return condition(spread, depth - 1);
    if (kind < 18) return load(type, spread, depth);
    if (kind < 21) return cast(type, guarded_load(spread));
    if (kind < 28) return cast(type, expression(any_type(), spread, depth - 1));
    if (kind < 31 && !program.is_smooth) return reinterpret(type, spread, depth);
    if (kind < 39) {
        return {
            kind < 37 ? Kind::select : Kind::lazy_select,
            type,
            {condition(spread, depth - 1), expression(type, spread, depth - 1), expression(type, spread, depth - 1)}};
    }
    Operation which = dice.pick(operations_);
    if (!accepts(info(which).family, type)) which = dice.pick(operations_);
    return cast(type, compute(which, type, spread, depth));
}

} // namespace fuzz
