// The program on plain C++ numbers. The threads of a block take each statement together, which is one of the schedules
// that the language allows and is unlike that of `check`.

#include "duals.hpp"
#include "program.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <unordered_map>

namespace fuzz {
namespace {

constexpr int warp_size = 32;
constexpr int turn_limit = 64;

/// Up to here every whole number is exact in every real type, and a few of them combine exactly in a `float`.
constexpr double largest_small_whole = 256;

/// A number, or the bytes of a record and the change of its `double`.
struct Value : Number {
    Value(Number number = {}) : Number(number) {}

    static Value read(Type of_type, const std::uint8_t* bytes) {
        if (of_type != Type::record) return read_number(of_type, bytes);
        Value result(Number(of_type, 0));
        std::memcpy(result.record.data(), bytes, sizeof(Record));
        return result;
    }

    void write(std::uint8_t* bytes) const {
        if (type != Type::record) return write_number(*this, bytes);
        std::memcpy(bytes, record.data(), sizeof(Record));
    }

    std::array<std::uint8_t, sizeof(Record)> record{};
};

struct Thread {
    enum class State : std::uint8_t { running, broke, continued, returned, exited };

    int number = 0; ///< In its block.
    State state = State::running;
    std::vector<Value> variables;
    std::vector<Bytes> locals; ///< For each storage.
    Value returned{};
};

using Threads = std::vector<Thread*>;
using State = Thread::State;

std::int64_t component(std::int64_t number, const std::array<std::int64_t, 3>& shape, int axis) {
    for (int faster = 0; faster < axis; ++faster) number /= shape[faster];
    return number % shape[axis];
}

Number updated(Intrinsic atomic, Number old, Number value, Number second, Rounding& rounding) {
    switch (atomic) {
    case Intrinsic::locked_add:
    case Intrinsic::atomic_add: return rounding.loosen(apply_dual(Operation::add, old, value));
    case Intrinsic::atomic_min: return apply_dual(Operation::min, old, value);
    case Intrinsic::atomic_max: return apply_dual(Operation::max, old, value);
    case Intrinsic::atomic_and: return apply(Operation::bit_and, old, value);
    case Intrinsic::atomic_or: return apply(Operation::bit_or, old, value);
    case Intrinsic::atomic_xor: return apply(Operation::bit_xor, old, value);
    case Intrinsic::atomic_compare_exchange: return old.bits == value.bits ? second : old;
    case Intrinsic::atomic_load: return old;
    default: return value;
    }
}

/// What each thread of a block brings to a collective operation; nothing if it is absent.
using Offers = std::vector<std::optional<Number>>;

std::optional<Number> sum_of(const std::optional<Number>& a, const std::optional<Number>& b) {
    if (a && b) return apply_dual(Operation::add, *a, *b);
    return a ? a : b;
}

std::optional<Number> tree_sum(const Offers& offers, int first, int count) {
    if (count == 1) return offers[first];
    return sum_of(tree_sum(offers, first, count / 2), tree_sum(offers, first + (count / 2), count / 2));
}

Number collect(Intrinsic intrinsic, const Offers& offers, int thread, int amount, Rounding& rounding) {
    const int lane = thread % warp_size;
    const int first = thread - lane;
    const auto from = [&](int source) {
        return source >= 0 && source < warp_size ? offers[first + source].value_or(*offers[thread]) : *offers[thread];
    };
    const auto votes = [&](bool wanted) {
        std::uint32_t bits = 0;
        for (int k = 0; k < warp_size; ++k)
            bits |= offers[first + k] && offers[first + k]->as<bool>() == wanted ? 1U << k : 0;
        return bits;
    };
    const auto sum_before = [&](int end, int group) {
        std::optional<Number> total;
        for (int k = 0; k < end; k += group) {
            total = sum_of(total, tree_sum(offers, k, group));
            // A scan adds in another order on a device.
            if (total && group == 1) total = rounding.loosen(*total);
        }
        return total.value_or(Number(offers[thread]->type, 0));
    };
    if (intrinsic != Intrinsic::shuffle && (amount < 0 || amount >= warp_size))
        throw Invalid("a distance beyond a warp");
    switch (intrinsic) {
    case Intrinsic::shuffle: return from(amount & (warp_size - 1));
    case Intrinsic::shuffle_up: return from(lane - amount);
    case Intrinsic::shuffle_down: return from(lane + amount);
    case Intrinsic::shuffle_xor: return from(lane ^ amount);
    case Intrinsic::ballot: return Number(votes(true));
    case Intrinsic::warp_any: return Number(votes(true) != 0);
    case Intrinsic::warp_all: return Number(votes(false) == 0);
    case Intrinsic::warp_sum: return *tree_sum(offers, first, warp_size);
    case Intrinsic::block_sum: return sum_before(static_cast<int>(offers.size()), warp_size);
    case Intrinsic::block_inclusive_scan: return sum_before(thread + 1, 1);
    case Intrinsic::block_exclusive_scan: return sum_before(thread, 1);
    default: return **std::ranges::find_if(offers, [](const auto& offer) { return offer.has_value(); });
    }
}

class Evaluator {
public:
    Evaluator(const Program& program, int nudge) : program_(program), rounding_(nudge) {
        for (const Storage& storage : program.storages) memory_.push_back(storage.bytes);
        for (std::size_t storage = 0; storage < memory_.size(); ++storage) {
            for (std::size_t k = 0; program.storages[storage].is_input && k < program.storages[storage].count(); ++k)
                change_of_element(storage, k) = {direction(storage, k), std::abs(direction(storage, k))};
        }
    }

    Evaluation run() {
        for (int replay = 0; replay < std::max(program_.replays, 1); ++replay) {
            for (call_ = 0; call_ < program_.calls; ++call_) launch();
        }
        const std::vector<bool> used = used_arrays(program_);
        std::vector<std::vector<Change>> changes(used.size());
        for (std::size_t storage = 0; storage < used.size(); ++storage) {
            if (!used[storage]) memory_[storage].clear();
            if (!used[storage] || !carries_change(program_.storages[storage].type)) continue;
            for (std::size_t k = 0; k < program_.storages[storage].count(); ++k)
                changes[storage].push_back(change_of_element(storage, k));
        }
        return {std::move(memory_), is_the_only_one_, std::move(changes), rounding_.is_exact()};
    }

private:
    bool carries_change(Type type) const { return program_.is_smooth && has_double(type); }

    Change& change_at(const std::uint8_t* bytes, Type type) { return changes_[bytes + offset_of_double(type)]; }

    Change& change_of_element(std::size_t storage, std::size_t element) {
        const Type type = program_.storages[storage].type;
        return change_at(&memory_[storage][element * size_of(type)], type);
    }

    void launch() {
        std::vector<Thread> threads(program_.block_threads());
        for (block_ = 0; block_ < program_.items() / program_.block_threads(); ++block_) {
            Threads all;
            for (Thread& thread : threads) {
                thread.number = static_cast<int>(all.size());
                thread.state = State::running;
                thread.variables.resize(program_.variable_count);
                thread.locals.resize(program_.storages.size());
                all.push_back(&thread);
            }
            run(program_.body, all);
        }
    }

    Number coordinate(Coordinate which, int axis, const Thread& thread) const {
        const std::int64_t in_block = component(thread.number, program_.threads, axis);
        const std::int64_t block = component(block_, program_.size, axis);
        switch (which) {
        case Coordinate::item:
            return Number(component(block_, {program_.size[2], program_.size[1], program_.size[0]}, 2 - axis));
        case Coordinate::thread_idx: return Number(int(in_block));
        case Coordinate::block_idx: return Number(int(block));
        case Coordinate::block_dim: return Number(int(program_.threads[axis]));
        case Coordinate::grid_dim: return Number(int(program_.size[axis]));
        case Coordinate::global_idx: return Number((block * program_.threads[axis]) + in_block);
        default: return Number(thread.number % warp_size);
        }
    }

    std::size_t offset_of(const Expression& member, Thread& thread) {
        const int index = member.operands.size() > 1 ? value(member.operands[1], thread).as<int>() : 0;
        if (index < 0 || index > 1) throw Invalid("an index out of bounds");
        return members_of(Type::record)[member.number + index].offset;
    }

    /// Of an element, or of a member of an element or a variable.
    std::uint8_t* locate(const Expression& element, Thread& thread) {
        if (element.kind == Expression::Kind::variable) return thread.variables[element.number].record.data();
        if (element.kind == Expression::Kind::member) {
            return locate(element.operands[0], thread) + offset_of(element, thread);
        }
        const bool first = element.alternative < 0 || holds(element.operands.back(), thread);
        const Window& window = program_.windows[first ? element.number : element.alternative];
        std::int64_t position = 0;
        for (int axis = 0; axis < window.rank(); ++axis) {
            auto index = value_of<std::int64_t>(value(element.operands[window.cut_of(axis)], thread));
            const Cut& cut = window.cuts[axis];
            if (index < 0 && window.is_by_row(static_cast<int>(window.cut_of(axis)))) index += cut.count;
            if (index < 0 || index >= cut.count) throw Invalid("an index out of bounds");
            position = (position * cut.length) + cut.first + (index * cut.step);
        }
        const bool is_local = program_.storages[window.storage].space == Space::local;
        return &(is_local ? thread.locals : memory_)[window.storage].at(position * size_of(window.type));
    }

    Value load(const Expression& element, Thread& thread) {
        const std::uint8_t* bytes = locate(element, thread);
        Value result = Value::read(element.type, bytes);
        if (carries_change(element.type)) result.change = change_at(bytes, element.type);
        return result;
    }

    void store(const Expression& target, const Value& stored, Thread& thread) {
        std::uint8_t* bytes = locate(target, thread);
        stored.write(bytes);
        if (!carries_change(target.type)) return;
        const Expression& whole = target.kind == Expression::Kind::member ? target.operands[0] : target;
        const bool is_variable = whole.kind == Expression::Kind::variable;
        (is_variable ? thread.variables[whole.number].change : change_at(bytes, target.type)) = stored.change;
    }

    Value member(const Expression& expression, Thread& thread) {
        const Value whole = value(expression.operands[0], thread);
        Value result = read_number(expression.type, &whole.record[offset_of(expression, thread)]);
        if (expression.number == double_member) result.change = whole.change;
        return result;
    }

    bool holds(const Expression& condition, Thread& thread) { return value_of<bool>(value(condition, thread)); }

    /// Math::fast keeps a program's meaning only while its reals are small whole numbers.
    void note(Number number) {
        if (program_.math != Math::fast || !is_real(number.type)) return;
        const auto real = value_of<double>(number);
        if (!(std::abs(real) <= largest_small_whole) || real != std::trunc(real)) is_the_only_one_ = false;
    }

    /// A sum or difference fuses with an operand that is written as a product of its type; with the left one first.
    std::optional<Number> fused(const Expression& sum, Thread& thread) {
        if (program_.math == Math::strict || sum.type < Type::f32 || sum.operation > Operation::subtract) return {};
        for (const int side : {0, 1}) {
            const Expression& product = sum.operands[side];
            if (product.kind != Expression::Kind::operation || product.operation != Operation::multiply ||
                product.type != sum.type) {
                continue;
            }
            const auto term = [&](const Expression& part, bool is_right) {
                const Number number = convert(value(part, thread), sum.type);
                note(number);
                return is_right && sum.operation == Operation::subtract ? apply_dual(Operation::negate, number)
                                                                        : number;
            };
            return apply_dual(Operation::fma, term(product.operands[0], side == 1), term(product.operands[1], false),
                              term(sum.operands[1 - side], side == 0));
        }
        return {};
    }

    Number operate(const Expression& expression, Thread& thread) {
        if (const std::optional<Number> result = fused(expression, thread)) return *result;
        std::array<Number, 3> operands;
        for (std::size_t k = 0; k < expression.operands.size(); ++k)
            operands[k] = value(expression.operands[k], thread);
        const auto& [a, b, c] = operands;
        const Operation operation = expression.operation;
        if (program_.math == Math::fast && (is_real(a.type) || is_real(b.type)) &&
            !is_inexact(info(operation).family)) {
            is_the_only_one_ = is_the_only_one_ && is_exact_on_whole_numbers(operation);
            for (const Number operand : operands) note(convert(operand, Type::f64));
        }
        const Number result = apply_dual(operation, a, b, c);
        return is_inexact(info(operation).family) ? rounding_.loosen(result) : result;
    }

    Value braces(const Expression& expression, Thread& thread) {
        Value result(Number(Type::record, 0));
        for (std::size_t k = 0; k < expression.operands.size(); ++k) {
            const Value part = value(expression.operands[k], thread);
            part.write(&result.record[members_of(Type::record)[k].offset]);
            if (k == double_member) result.change = part.change;
        }
        return result;
    }

    Value value(const Expression& expression, Thread& thread) {
        const Value result = compute(expression, thread);
        // Nothing reads what a transcendental function gives.
        if (!is_inexact(info(expression.operation).family)) note(result);
        return result;
    }

    Value compute(const Expression& expression, Thread& thread) {
        using Kind = Expression::Kind;
        const auto operand = [&](int k) { return value(expression.operands[k], thread); };
        const auto test = [&](int k) { return holds(expression.operands[k], thread); };
        switch (expression.kind) {
        case Kind::constant: return Number(expression.type, expression.bits);
        case Kind::variable: return thread.variables[expression.number];
        case Kind::coordinate: return coordinate(Coordinate(expression.number), expression.axis, thread);
        case Kind::extent: return Number(program_.windows[expression.number].extent(expression.axis));
        case Kind::element: return load(expression, thread);
        case Kind::argument: return Value::read(expression.type, program_.argument(call_, expression.type).data());
        case Kind::member: return member(expression, thread);
        case Kind::braces: return braces(expression, thread);
        case Kind::operation: return operate(expression, thread);
        case Kind::cast: {
            const Value source = operand(0);
            if (source.change.varies() && is_real(expression.type)) throw Invalid("the derivative of a narrow real");
            return convert(source, expression.type);
        }
        case Kind::bit_cast: {
            const Value source = operand(0);
            if (is_nan(source)) throw Invalid("the bits of a NaN");
            if (program_.math == Math::fast && is_real(source.type)) is_the_only_one_ = false;
            return Number(expression.type, source.bits);
        }
        case Kind::select:
        case Kind::lazy_select: return operand(test(0) ? 1 : 2);
        case Kind::both: return Number(test(0) && test(1));
        case Kind::either: return Number(test(0) || test(1));
        case Kind::logical_not: return Number(!test(0));
        case Kind::detach: {
            Value constant = operand(0);
            constant.change = {};
            return constant;
        }
        case Kind::linked:
        case Kind::slope: break;
        }
        throw std::logic_error("no such expression");
    }

    static void wake(const Threads& threads, State from) {
        for (Thread* thread : threads) {
            if (thread->state == from) thread->state = State::running;
        }
    }

    void run(const Block& block, Threads threads) {
        for (const Statement& statement : block) {
            std::erase_if(threads, [](const Thread* thread) { return thread->state != State::running; });
            if (threads.empty()) return;
            run(statement, threads);
        }
    }

    void run(const Statement& statement, const Threads& threads) {
        using Kind = Statement::Kind;
        switch (statement.kind) {
        case Kind::collective: return run_collective(statement, threads);
        case Kind::range:
        case Kind::repeat: return run_loop(statement, threads);
        case Kind::branch: {
            std::array<Threads, 2> sides;
            for (Thread* thread : threads) sides[holds(statement.values[0], *thread) ? 0 : 1].push_back(thread);
            run(statement.body, sides[0]);
            return run(statement.otherwise, sides[1]);
        }
        case Kind::call:
            run(statement.body, threads);
            for (Thread* thread : threads) {
                if (thread->state == State::running) thread->returned = value(statement.values[0], *thread);
                thread->variables[statement.number] = thread->returned;
            }
            return wake(threads, State::returned);
        default:
            for (Thread* thread : threads) run_alone(statement, *thread);
        }
    }

    void run_alone(const Statement& statement, Thread& thread) {
        using Kind = Statement::Kind;
        const auto operand = [&](std::size_t k) -> Value {
            return k < statement.values.size() ? value(statement.values[k], thread) : Value(Number(statement.type, 0));
        };
        switch (statement.kind) {
        case Kind::let:
        case Kind::declare: thread.variables[statement.number] = operand(0); break;
        case Kind::atomic:
            thread.variables[statement.number] = operand(0);
            if (carries_change(statement.type)) thread.variables[statement.number].change = unknown_change;
            store(statement.values[0], updated(statement.intrinsic, operand(0), operand(1), operand(2), rounding_),
                  thread);
            break;
        case Kind::local: {
            const int storage = program_.windows[statement.number].storage;
            thread.locals[storage].assign(memory_[storage].size(), 0);
            const Type type = program_.storages[storage].type;
            for (std::size_t k = 0; carries_change(type) && k < program_.storages[storage].count(); ++k)
                change_at(&thread.locals[storage][k * size_of(type)], type) = {};
            break;
        }
        case Kind::assign:
            if (statement.values[0].kind != Expression::Kind::variable)
                return store(statement.values[0], operand(1), thread);
            thread.variables[statement.values[0].number] = operand(1);
            break;
        case Kind::break_loop: thread.state = State::broke; break;
        case Kind::continue_loop: thread.state = State::continued; break;
        case Kind::return_early:
            thread.returned = operand(0);
            thread.state = State::returned;
            break;
        case Kind::exit: thread.state = State::exited; break;
        default: break;
        }
    }

    void run_collective(const Statement& statement, const Threads& threads) {
        Offers offers((program_.block_threads() + warp_size - 1) / warp_size * warp_size);
        std::vector<Value> values(offers.size());
        // For a record, a shuffle moves the number of the thread that has it.
        const bool by_number = statement.type == Type::record;
        for (Thread* thread : threads) {
            values[thread->number] = value(statement.values[0], *thread);
            offers[thread->number] =
                by_number ? Number(thread->number) : static_cast<const Number&>(values[thread->number]);
        }
        for (Thread* thread : threads) {
            const int amount = statement.values.size() > 1 ? value(statement.values[1], *thread).as<int>() : 0;
            const Number result = collect(statement.intrinsic, offers, thread->number, amount, rounding_);
            thread->variables[statement.number] = by_number ? values[result.bits] : Value(result);
        }
    }

    /// The counter of a `range` never wraps round.
    struct Progression {
        __int128_t begin = 0, end = 0, step = 1;
    };

    void run_loop(const Statement& loop, const Threads& threads) {
        std::vector<Progression> progressions(program_.block_threads());
        const bool is_range = loop.kind == Statement::Kind::range;
        for (Thread* thread : is_range ? threads : Threads{}) {
            const auto bound = [&](int k) { return whole_value(value(loop.values[k], *thread)); };
            progressions[thread->number] = {bound(0), bound(1), bound(2)};
            if (bound(2) == 0) throw Invalid("a step of zero");
        }
        Threads inside = threads;
        for (int turn = 0; !inside.empty(); ++turn) {
            if (turn > turn_limit) throw Invalid("a long loop");
            std::erase_if(inside, [&](Thread* thread) {
                if (thread->state != State::running) return true;
                const auto [begin, end, step] = progressions[thread->number];
                const __int128_t counter = begin + (turn * step);
                thread->variables[loop.number] = convert(Number(std::uint64_t(counter)), loop.type);
                if (!is_range) return !holds(loop.values[0], *thread);
                return step > 0 ? counter >= end : counter <= end;
            });
            run(loop.body, inside);
            wake(inside, State::continued);
        }
        wake(threads, State::broke);
    }

    const Program& program_;
    Contents memory_;
    std::unordered_map<const std::uint8_t*, Change> changes_; ///< Of the `double`s in memory.
    Rounding rounding_;
    std::int64_t block_ = 0; ///< An item of an extent is a block of one thread.
    int call_ = 0;
    bool is_the_only_one_ = true;
};

} // namespace

Evaluation evaluate(const Program& program, int nudge) { return Evaluator(program, nudge).run(); }

} // namespace fuzz
