// Random programs about indices. Most indices are confined to their axes, in the ways that people write, and often
// the confinement is out by one. Any index is free of races: all stores to an array store one value.

#include "scene.hpp"

#include <algorithm>

namespace fuzz {
namespace {

using Kind = Statement::Kind;
using Op = Operation;
using Use = Memory::Use;

Expression both(Expression a, Expression b) {
    return {Expression::Kind::both, Type::boolean, {std::move(a), std::move(b)}};
}

Expression select(std::vector<Expression> operands) {
    const Type type = operands[1].type;
    return {Expression::Kind::select, type, std::move(operands)};
}

Statement assignment(Expression place, Expression value) {
    value = cast(place.type, std::move(value));
    return {.kind = Kind::assign, .values = {std::move(place), std::move(value)}};
}

class Strayer : Scene {
public:
    using Scene::Scene;

    Program run() {
        program.strays = program.bounds_check = true;
        program.math = Math::standard;
        slips_ = dice.pick({0, 10, 10, 40});
        for (const Bounded& index : indices) known_.push_back(index.value);
        const bool has_shared = is_grid() && dice.chance(50);
        program.body.erase(std::ranges::find(program.body, Kind::assign, &Statement::kind), program.body.end());

        table_ = add_array(Use::input, Space::global, dice.pick({Type::i32, Type::i32, Type::i64, Type::u8}), 1);
        for (int count = dice.between(1, 2); count > 0; --count) {
            targets_.push_back(add_array(Use::input, Space::global, Type::i32, dice.pick({1, 1, 2})));
        }
        if (dice.chance(50)) targets_.push_back(add_array(Use::owned, Space::global, Type::i32, dice.pick({1, 1, 2})));
        if (dice.chance(25)) targets_.push_back(add_array(Use::counters, Space::global, Type::u32, 1));
        if (dice.chance(15)) targets_.push_back(add_array(Use::input, Space::constant, Type::i32, 1));
        if (dice.chance(20)) {
            targets_.push_back(add_array(Use::owned, Space::local, Type::i32, 1));
            program.body.push_back({.kind = Kind::local, .number = targets_.back().windows.front()});
        }
        if (has_shared) add_shared();

        sum_ = add(program.body, {.kind = Kind::declare, .values = {fixed(Type::u32, 0)}, .type = Type::u32});
        for (remaining_ = dice.between(1, 6); remaining_ > 0;) statement(program.body, 0);
        const Memory sums = make_owned(Space::global, Type::u32, false);
        if (slips()) {
            Cut& cut = program.windows[sums.windows.front()].cuts[0];
            if (window_of(sums).style != Window::Style::by_rows) cut.other_count = cut.count - 1;
        }
        program.body.push_back(assignment(slot_of(sums, 0), sum_));
        return std::move(program);
    }

private:
    bool slips() { return dice.chance(slips_); }
    int slip() { return slips() ? dice.pick({-1, 1}) : 0; }

    Expression add(Block& block, Statement statement) {
        statement.number = program.variable_count++;
        block.push_back(std::move(statement));
        return variable(block.back().number, block.back().type);
    }

    /// In global memory it has guards on every side, and may shrink, as far as to nothing.
    Memory add_array(Use use, Space space, Type type, int rank) {
        const bool is_global = space == Space::global;
        Window window{.storage = static_cast<int>(program.storages.size()), .type = type, .cuts = {}};
        std::int64_t count = 1;
        for (int axis = 0; axis < rank; ++axis) {
            const std::int64_t along = is_grid() ? program.items() : program.size[std::min(axis, program.rank - 1)];
            const std::int64_t small = dice.between(1, 12);
            const std::int64_t extent = is_global && along * count < 2000 && dice.chance(60) ? along + slip() : small;
            const std::int64_t guard = is_global ? 4 : 0, step = is_global ? dice.pick({1, 1, 1, 2, -1}) : 1;
            const std::int64_t span = extent * std::abs(step);
            Cut cut{span + (2 * guard), step > 0 ? guard : guard + span - 1, extent, step};
            if (is_global && extent > 2 && dice.chance(30)) cut.other_count = extent - dice.between(1, 2);
            if (is_global && slips() && dice.chance(30)) cut.other_count = 0;
            if (dice.chance(30) && cut.other_count >= 0) std::swap(cut.count, cut.other_count);
            window.cuts.push_back(cut);
            count *= cut.length;
        }
        window.transposed = rank == 2 && dice.chance(20);
        if (!is_global || dice.chance(15)) window.style = Window::Style::in_kernel;
        Storage storage{space, type, Bytes(count * size_of(type))};
        const int most = dice.pick({3, 9, 30});
        for (std::int64_t k = 0; k < count; ++k) {
            const int number = dice.below(most);
            write_number(convert(Number(number + slip()), type), &storage.bytes[k * size_of(type)]);
        }
        program.storages.push_back(std::move(storage));
        program.windows.push_back(window);
        return {.use = use, .windows = {static_cast<int>(program.windows.size()) - 1}};
    }

    void add_shared() {
        Memory memory = make_owned(Space::shared, Type::i32, false);
        program.body.push_back(assignment(slot_of(memory, 0), known_.back()));
        program.body.push_back({.kind = Kind::sync_threads});
        memory.use = Use::input;
        targets_.push_back(memory);
    }

    static Expression extent(const Memory& memory, int axis, Type type) {
        return cast(type,
                    {.kind = Expression::Kind::extent, .type = Type::i64, .number = memory.windows[0], .axis = axis});
    }

    /// It is likely to become a parameter.
    Expression changing(Type type, int low, int high) {
        Expression number = fixed(type, dice.between(low, high));
        if (dice.chance(50)) number.other_bits = fixed(type, dice.between(low, high)).bits;
        return number;
    }

    Expression far(Type type) {
        const std::int64_t edge = std::int64_t{1} << dice.pick({8, 16, 20, 30, 31, 31, 32, 32, 44, 62});
        Expression number = changing(type, 0, 3);
        const std::int64_t sign = dice.pick({1, -1});
        (dice.chance(50) ? number.bits : number.other_bits) = fixed(type, (sign * edge) + dice.between(-3, 3)).bits;
        return number;
    }

    Expression looked_up(Type type, Expression index) {
        const Expression place = confined(std::move(index), extent(table_, 0, type));
        return cast(type, {.kind = Expression::Kind::element,
                           .type = window_of(table_).type,
                           .operands = {place},
                           .number = table_.windows[0]});
    }

    /// Small enough for the bound of a loop.
    Expression modest(Type type) {
        const int kind = dice.below(100);
        if (kind < 25) return changing(type, 0, 9);
        if (kind < 45) return operation(Op::min, extent(dice.pick(targets_), 0, type), 40);
        const Expression known = cast(type, dice.pick(known_));
        return kind < 70 ? looked_up(type, known) : operation(Op::bit_and, known, dice.pick({3, 7, 15}));
    }

    Expression integer(Type type, int depth) {
        const int kind = dice.below(100);
        if (depth == 0 || kind < 25) {
            const int leaf = dice.below(100);
            // Mostly recent ones: the counters of the loops that it is in.
            if (leaf < 65) return cast(type, known_.rbegin()[dice.below(dice.below(std::ssize(known_)) + 1)]);
            if (leaf < 70 && program.is_kernel) return {.kind = Expression::Kind::argument, .type = type};
            return modest(type);
        }
        const Expression a = integer(type, depth - 1);
        const auto with = [&](const std::pair<Op, Expression>& step) {
            return operation(step.first, {a, step.second});
        };
        if (kind < 45) return with({dice.pick({Op::add, Op::subtract}), changing(type, 0, 2)});
        if (kind < 57) return with({dice.pick({Op::add, Op::add, Op::subtract}), integer(type, depth - 1)});
        if (kind < 63) return with({Op::multiply, changing(type, -1, 3)});
        if (kind < 70)
            return with({dice.pick({Op::divide, Op::modulo, Op::shift_right, Op::shift_left}), changing(type, 0, 4)});
        if (kind < 77)
            return with(
                {dice.pick({Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor}), integer(type, depth - 1)});
        if (kind < 80) return cast(type, operation(dice.pick({Op::negate, Op::abs, Op::bit_not}), {a}));
        if (kind < 85)
            return cast(type, cast(dice.pick({Type::i8, Type::u8, Type::i16, Type::i32, Type::u32, Type::u64}), a));
        if (kind < 90) return select({test(type), a, integer(type, depth - 1)});
        if (kind < 94) return looked_up(type, a);
        // Arithmetic that wraps, and may come back.
        const Expression step = far(type);
        Expression wrapped = with({dice.pick({Op::add, Op::multiply}), step});
        if (dice.chance(50)) wrapped = operation(Op::subtract, {wrapped, step});
        return dice.chance(80) ? indirect(wrapped) : wrapped;
    }

    Expression test(Type type) {
        const Expression a = integer(type, dice.below(2));
        const auto comparison = Op(dice.between(int(Op::equal), int(Op::greater_equal)));
        return operation(comparison, {a, integer(type, 0)});
    }

    Expression plus(const Expression& value, int amount) {
        return amount == 0 ? value : operation(Op::add, value, amount);
    }

    Expression is_inside(const Expression& index, const Expression& length) {
        const int low = slip(), high = slip();
        if (dice.chance(20)) return operation(Op::less, {cast(Type::u64, index), cast(Type::u64, plus(length, high))});
        return both(operation(Op::greater_equal, index, low), operation(Op::less, {index, plus(length, high)}));
    }

    Expression confined(Expression index, const Expression& length) {
        const Type type = index.type;
        const int kind = dice.below(100);
        if (slips()) return index;
        if (kind < 50) {
            const Expression last = plus(length, slip() - 1);
            return operation(Op::min, {operation(Op::max, std::move(index), slip()), last});
        }
        if (kind < 65) return select({is_inside(index, length), index, fixed(type, 0)});
        if (kind < 80) return operation(Op::modulo, {operation(Op::abs, {std::move(index)}), plus(length, slip())});
        return cast(type, operation(Op::modulo, {cast(Type::u32, std::move(index)), cast(Type::u32, length)}));
    }

    void use(Block& block, const Memory& memory, std::vector<Expression> index) {
        const Expression element{.kind = Expression::Kind::element,
                                 .type = window_of(memory).type,
                                 .operands = std::move(index),
                                 .number = memory.windows[0]};
        const bool is_local = space_of(memory) == Space::local;
        if (memory.use == Use::counters) {
            add(block, {.kind = Kind::atomic, .values = {element, fixed(element.type, 1)}, .type = element.type});
        } else if (memory.use == Use::owned && (!is_local || dice.chance(50))) {
            block.push_back(assignment(element, is_local ? sum_ : fixed(Type::i32, 77)));
        } else {
            const Expression scaled = operation(Op::multiply, sum_, 31);
            block.push_back(assignment(sum_, operation(Op::add, {scaled, cast(Type::u32, element)})));
        }
    }

    void access(Block& block) {
        const Memory memory = dice.pick(targets_);
        const Type type = index_type();
        const int way = dice.below(100);
        std::vector<Expression> index;
        std::optional<Expression> guard;
        for (int axis = 0; axis < window_of(memory).rank(); ++axis) {
            const Expression length = extent(memory, axis, type);
            index.push_back(integer(type, dice.below(way < 25 ? 2 : 4)));
            if (way >= 60) index.back() = confined(index.back(), length);
            if (way < 25 || way >= 60) continue;
            const Expression inside = is_inside(index.back(), length);
            guard = guard ? both(*guard, inside) : inside;
        }
        // Its neighbours too, as in interpolation.
        for (int count = guard ? 0 : dice.pick({0, 0, 0, 1, 2}); count > 0; --count) {
            std::vector<Expression> beside = index;
            beside.back() = plus(index.back(), dice.between(-1, 2));
            use(block, memory, std::move(beside));
        }
        if (!guard) return use(block, memory, std::move(index));
        Statement choice{.kind = Kind::branch, .values = {*guard}};
        const bool leaves = way < 33;
        if (leaves) choice.otherwise = {way_out()};
        if (!leaves) use(choice.body, memory, index);
        block.push_back(std::move(choice));
        if (leaves) use(block, memory, std::move(index));
    }

    Statement way_out() {
        if (loops_ == 0 || jumps_ == jump_limit) return {.kind = Kind::exit};
        return {.kind = dice.pick({Kind::break_loop, Kind::continue_loop}), .number = jumps_++};
    }

    Block nested(int depth) {
        const std::array sizes{known_.size(), mutables_.size()};
        Block block;
        while (remaining_ > 1 && dice.chance(50)) statement(block, depth + 1);
        access(block);
        known_.resize(sizes[0]);
        mutables_.resize(sizes[1]);
        return block;
    }

    std::vector<Expression> bounds(Type type) {
        const int kind = dice.below(100);
        const Expression step = dice.chance(60) ? fixed(type, 1) : changing(type, 1, 3);
        if (kind < 10) {
            const Expression begin = far(type);
            return {begin, operation(Op::add, begin, dice.between(1, 6)), step};
        }
        // An unsigned bound must not be one that was negative.
        const auto bound = [&] { return cast(type, operation(Op::max, modest(Type::i32), is_signed(type) ? -9 : 0)); };
        const Expression begin = dice.chance(40) ? fixed(type, 0) : bound();
        const Expression end = bound();
        if (kind >= 30 || !is_signed(type)) return {begin, end, step};
        return {operation(Op::subtract, end, 1), operation(Op::subtract, begin, 1 + slip()),
                operation(Op::negate, {step})};
    }

    void loop(Block& block, int depth) {
        Statement result{.kind = dice.chance(75) ? Kind::range : Kind::repeat, .number = program.variable_count++};
        if (result.kind == Kind::range) result.type = index_type();
        const Expression counter = variable(result.number, result.type);
        if (result.kind == Kind::range) result.values = bounds(result.type);
        known_.push_back(counter);
        if (result.kind == Kind::repeat) {
            const Expression fuel = operation(Op::less, counter, dice.between(1, 9));
            result.values = {both(fuel, test(index_type()))};
        }
        ++loops_;
        result.body = nested(depth);
        if (!mutables_.empty()) change(result.body);
        --loops_;
        known_.pop_back();
        block.push_back(std::move(result));
    }

    /// Halves an interval, with the ends and the middle that binary searches have, right and wrong.
    void search(Block& block) {
        const Memory memory = targets_.front();
        const Type type = dice.pick({Type::i32, Type::i64});
        if (window_of(memory).rank() != 1) return;
        const auto declare = [&](Block& in, Kind kind, Expression value) {
            return add(in, {.kind = kind, .values = {std::move(value)}, .type = type});
        };
        const int closed = dice.below(2);
        const Expression low = declare(block, Kind::declare, fixed(type, slip()));
        const Expression high = declare(block, Kind::declare, plus(extent(memory, 0, type), slip() - closed));
        Statement result{.kind = Kind::repeat, .number = program.variable_count++};
        const Expression goes_on = operation(slips() ? Op::less_equal : Op::less, {low, high});
        result.values = {both(operation(Op::less, variable(result.number, Type::i32), 20), goes_on)};
        const Expression half = operation(Op::divide, operation(Op::subtract, {high, low}), 2);
        const Expression middle = declare(result.body, Kind::let,
                                          dice.chance(50) ? operation(Op::add, {low, half})
                                                          : operation(Op::divide, operation(Op::add, {low, high}), 2));
        const Expression found{.kind = Expression::Kind::element, .operands = {middle}, .number = memory.windows[0]};
        result.body.push_back({.kind = Kind::branch,
                               .values = {operation(Op::less, {found, modest(Type::i32)})},
                               .body = {assignment(low, plus(middle, 1 + slip()))},
                               .otherwise = {assignment(high, plus(middle, slip()))}});
        block.push_back(std::move(result));
        known_.push_back(low);
        if (closed == 1) use(block, memory, {low});
    }

    /// Moves a cursor towards a bound by steps that depend on the data, as a merge does. A few go back, or wrap.
    void merge(Block& block) {
        const Type type = index_type();
        const std::vector<Expression> ends = bounds(type);
        const Expression cursor = add(block, {.kind = Kind::declare, .values = {ends[0]}, .type = type});
        const Expression end = add(block, {.kind = Kind::let, .values = {ends[1]}, .type = type});
        Statement result{.kind = Kind::repeat, .number = program.variable_count++};
        const Expression goes_on = operation(slips() ? Op::less_equal : Op::less, {cursor, end});
        result.values = {both(operation(Op::less, variable(result.number, Type::i32), 12), goes_on)};
        const Memory memory = dice.pick(targets_);
        const Expression index = dice.chance(70) ? cursor : operation(Op::subtract, {cursor, ends[0]});
        use(result.body, memory, std::vector(window_of(memory).rank(), plus(index, slip())));
        known_.push_back(cursor);
        result.body.push_back({.kind = Kind::branch,
                               .values = {test(type)},
                               .body = {assignment(cursor, plus(cursor, dice.pick({1, 1, 2, 5})))},
                               .otherwise = {assignment(cursor, plus(cursor, dice.below(2) + slip()))}});
        block.push_back(std::move(result));
    }

    void change(Block& block) {
        const Expression target = dice.pick(mutables_);
        const Op op = dice.pick({Op::add, Op::add, Op::subtract, Op::multiply, Op::divide, Op::shift_right});
        const Expression step = dice.chance(10) ? far(target.type) : changing(target.type, 0, 3);
        block.push_back(assignment(target, dice.chance(75) ? operation(op, {target, step}) : integer(target.type, 2)));
    }

    void statement(Block& block, int depth) {
        --remaining_;
        const int kind = dice.below(depth < 3 ? 100 : 50);
        if (kind < 30) return access(block);
        if (kind < 45) {
            const Type type = index_type();
            known_.push_back(
                add(block, {.kind = Kind::declare, .values = {integer(type, dice.below(3))}, .type = type}));
            mutables_.push_back(known_.back());
        } else if (kind < 50) {
            if (!mutables_.empty()) change(block);
        } else if (kind < 65) {
            Statement choice{.kind = Kind::branch, .values = {test(index_type())}};
            choice.body = dice.chance(30) ? Block{way_out()} : nested(depth);
            if (dice.chance(30)) choice.otherwise = nested(depth);
            block.push_back(std::move(choice));
        } else if (kind < 70) {
            search(block);
        } else if (kind < 76) {
            merge(block);
        } else if (loops_ < 2) {
            loop(block, depth);
        }
    }

    int slips_ = 0; ///< How often in a hundred a bound is wrong.
    int remaining_ = 0, loops_ = 0, jumps_ = 0;
    Memory table_;
    std::vector<Memory> targets_;
    std::vector<Expression> known_, mutables_; ///< The integers in scope.
    Expression sum_;
};

} // namespace

Program generate_stray(std::uint64_t seed) {
    Program program = Strayer(seed).run();
    program.schedule = std::mt19937(seed)() % 1000;
    return program;
}

} // namespace fuzz
