#include "jit/src/builder.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/reports.hpp"

#include <utility>

namespace lambent::jit {
namespace {

using namespace report_layout;

class Lowering {
public:
    Lowering(Kernel& kernel, const Source& source)
        : rewriter_(kernel), source_(source), buffer_(static_cast<std::uint32_t>(kernel.buffers.size())),
          first_parameter_(kernel.parameters.size()) {
        kernel.buffers.push_back({.source = reports_source, .alignment = 16, .small = true, .internal = true});
        for (std::uint32_t axis = 0; axis < max_rank; ++axis)
            kernel.parameters.push_back({.source = axis, .lowest = 1});
        kernel.parameters.push_back({.type = Type::u32, .source = serial_source});
    }

    void run() {
        for (Value value = 0; value < rewriter_.old().size(); ++value) {
            const Instruction instruction = rewriter_.translate(value);
            if (instruction.op == Op::report_value)
                values_.push_back(instruction.operands[0]);
            else if (instruction.op == Op::report)
                report(instruction.immediate);
            else
                rewriter_.keep(value);
        }
    }

private:
    Value word(std::int64_t number) { return rewriter_.integer(Type::u32, number); }

    Value parameter(std::uint32_t source) {
        const std::size_t index = first_parameter_ + source;
        return rewriter_.emit(Op::parameter, rewriter_.kernel().parameters[index].type, {}, index);
    }

    /// A memory operation on the word at `index + offset`.
    Value access(Op op, Value index, std::int64_t offset, Value value) {
        return rewriter_.access(op, Type::u32, {.buffer = buffer_, .alignment = 4, .scale = 4, .offset = 4 * offset},
                                {index, value});
    }

    Value header(Op op, std::int64_t field, Value value = no_value) {
        return access(op, rewriter_.integer(Type::i32, 0), field, value);
    }

    void begin_if(Op comparison, Value a, Value b) {
        rewriter_.emit(Op::begin_if, Type::none, {rewriter_.compute(comparison, {a, b})});
    }

    /// As describe_item and describe_thread read it.
    Value item_number() {
        const Kernel& kernel = rewriter_.kernel();
        Value number = rewriter_.integer(Type::i64, 0);
        const auto append_digit = [&](Value base, Value digit) {
            const Value shifted = rewriter_.compute(Op::multiply, {number, rewriter_.cast(Type::i64, base)});
            number = rewriter_.compute(Op::add, {shifted, rewriter_.cast(Type::i64, digit)});
        };
        const auto coordinate = [&](Op op, std::uint32_t axis) {
            return rewriter_.emit(op, op == Op::item_index ? Type::i64 : Type::i32, {}, axis);
        };
        for (std::uint32_t axis = 0; std::cmp_less(axis, kernel.rank); ++axis) {
            const Value extent = parameter(axis);
            append_digit(extent, coordinate(Op::item_index, axis));
        }
        if (!kernel.is_grid()) return number;
        for (std::uint32_t axis = 3; axis-- > 0;) {
            const Value blocks = coordinate(Op::grid_size, axis);
            append_digit(blocks, coordinate(Op::block_index, axis));
        }
        for (std::uint32_t axis = 3; axis-- > 0;) {
            const Value threads = rewriter_.integer(Type::i64, kernel.block[axis]);
            append_digit(threads, coordinate(Op::thread_index, axis));
        }
        return number;
    }

    void split(Value value, std::vector<Value>& words) {
        const Type type = rewriter_.type_of(value);
        if (is_real(type)) value = rewriter_.emit(Op::bit_cast, type == Type::f32 ? Type::u32 : Type::u64, {value});
        words.push_back(rewriter_.cast(Type::u32, value));
        if (size_of(type) < 8) return;
        const Value high = rewriter_.compute(Op::shift_right, {value, rewriter_.integer(rewriter_.type_of(value), 32)});
        words.push_back(rewriter_.cast(Type::u32, high));
    }

    void report(std::uint64_t number) {
        const bool prints = source_.messages[number].kind == Message::Kind::print;
        const std::int64_t cursor = prints ? print_cursor : failure_cursor;
        const std::int64_t capacity = prints ? print_words : failure_words;
        const Value item = item_number();
        if (prints) {
            // Once the area is full the cursor stops, so it never wraps.
            const Value claimed = header(Op::atomic_load, cursor);
            begin_if(Op::less_equal, claimed, word(capacity));
        } else {
            // Only an item below all that have failed so far takes room, so that the lowest has room too.
            const Value capped = rewriter_.compute(Op::min, {item, rewriter_.integer(Type::i64, 0xfffffffe)});
            const Value key = rewriter_.compute(Op::bit_not, {rewriter_.cast(Type::u32, capped)});
            begin_if(Op::less, header(Op::atomic_max, lowest_failure, key), key);
        }

        std::vector<Value> words{word(static_cast<std::int64_t>(number) + 1), parameter(serial_source)};
        split(item, words);
        for (const Value value : std::exchange(values_, {})) split(value, words);
        const Value first = header(Op::atomic_add, cursor, word(std::ssize(words)));
        begin_if(Op::less_equal, first, word(capacity - std::ssize(words)));
        const Value index = rewriter_.cast(Type::i32, first);
        std::int64_t offset = header_words + (prints ? failure_words : 0);
        for (const Value value : words) access(Op::store, index, offset++, value);
        rewriter_.emit(Op::end);
        rewriter_.emit(Op::end);
    }

    Rewriter rewriter_;
    const Source& source_;
    std::uint32_t buffer_;
    std::size_t first_parameter_;
    std::vector<Value> values_;
};

} // namespace

void lower_reports(Kernel& kernel, const Source& source) {
    if (uses(kernel, Op::report)) Lowering(kernel, source).run();
}

} // namespace lambent::jit
