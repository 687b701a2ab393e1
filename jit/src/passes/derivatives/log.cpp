#include "jit/src/passes/derivatives/log.hpp"

#include "jit/src/passes/derivatives/derivatives.hpp"
#include "jit/src/passes/derivatives/emit.hpp"

#include <algorithm>

namespace lambent::jit::derivatives {
namespace {

Value given(Builder& out, std::uint32_t source) { return add_parameter(out, {.type = Type::i64, .source = source}); }

/// The number of this item, or of this thread's block, among those that have columns.
Value unit_number(Builder& out) {
    const int rank = out.kernel().rank;
    Value number = out.integer(Type::i64, 0);
    for (int step = 0; step < (rank > 0 ? rank : 3); ++step) {
        const auto of_grid = [&](Op op) { return out.cast(Type::i64, out.emit(op, Type::i32, {}, 2 - step)); };
        const Value extent = rank > 0 ? given(out, step) : of_grid(Op::grid_size);
        const Value index = rank > 0 ? out.emit(Op::item_index, Type::i64, {}, step) : of_grid(Op::block_index);
        number = out.compute(Op::add, {out.compute(Op::multiply, {number, extent}), index});
    }
    return out.compute(Op::subtract, {number, given(out, log_first)});
}

Access add_buffer(Kernel& kernel, Part part, int word) {
    kernel.buffers.push_back({.source = source_for(part, 0)});
    return {static_cast<std::uint32_t>(kernel.buffers.size() - 1), static_cast<std::uint32_t>(word), word};
}

/// This thread's column.
struct Column {
    Column(Builder& builder, int word)
        : out(builder), entries(add_buffer(out.kernel(), Part::log, word)), depth(given(out, log_depth)),
          width(compute_with(out, Op::multiply, given(out, log_count), out.kernel().block_threads())),
          own(compute_with(out, Op::multiply, unit_number(out), out.kernel().block_threads())), used(out, Type::i64) {
        if (out.kernel().is_grid()) own = out.compute(Op::add, {own, out.cast(Type::i64, thread_number(out))});
    }

    Value index_of(Value entry) const { return out.compute(Op::add, {out.compute(Op::multiply, {entry, width}), own}); }
    void move_on() const { used.write(compute_with(out, Op::add, used.read(), 1)); }

    Builder& out;
    Access entries;
    Value depth, width, own;
    Variable used;
};

} // namespace

int log_word(const Kernel& kernel, std::span<const Value> reads) {
    return std::ranges::any_of(reads, [&](Value read) { return size_of(kernel[read].type) == 8; }) ? 8 : 4;
}

std::optional<int> log_depth_for(const Activity& activity, std::span<const Value> reads) {
    constexpr double deepest = 1 << 20, spare = 16;
    double sure = 0, possible = 0;
    for (const Value read : reads) {
        double fewest = 1, most = 1;
        bool is_conditional = false;
        for (Value loop = activity.regions.parent(read); loop != no_value; loop = activity.regions.parent(loop)) {
            if (activity.kernel[loop].op != Op::begin_loop) {
                is_conditional = true;
                continue;
            }
            const std::optional<Trip> trip = activity.owners.trip(loop);
            if (!trip) return std::nullopt;
            fewest *= is_conditional ? 0 : static_cast<double>(trip->fewest);
            most *= static_cast<double>(trip->most + (read < activity.regions.end(trip->guard) ? 1 : 0));
        }
        sure += fewest;
        possible += most;
    }
    if (!(possible <= std::min((2 * sure) + spare, deepest))) return std::nullopt;
    return std::max(static_cast<int>(possible), 1);
}

void write_log(Kernel& kernel, std::span<const Value> reads, bool may_overflow) {
    const int word = log_word(kernel, reads);
    Rewriter out(kernel);
    const Column column(out, word);
    const Access needed = add_buffer(kernel, Part::depth, 4);
    const auto tell_of_overflow = [&] {
        if (!may_overflow) return;
        when(out, out.compute(Op::less, {column.depth, column.used.read()}), [&] {
            const Value used = compute_with(out, Op::min, column.used.read(), std::numeric_limits<int>::max());
            out.access(Op::atomic_max, Type::i32, needed, {out.integer(Type::i64, 0), out.cast(Type::i32, used)});
        });
    };
    for (Value value = 0; value < out.old().size(); ++value) {
        if (out.old()[value].op == Op::exit) tell_of_overflow();
        const Value kept = out.keep(value);
        if (!std::ranges::binary_search(reads, value)) continue;
        when(out,
             may_overflow ? out.compute(Op::less, {column.used.read(), column.depth}) : out.constant(Type::boolean, 1),
             [&] { out.access(Op::store, Type::none, column.entries, {column.index_of(column.used.read()), kept}); });
        column.move_on();
    }
    if (kernel.code.back().op != Op::exit) tell_of_overflow();
}

void read_log(Kernel& kernel, std::span<const Value> reads, bool may_overflow) {
    const int word = log_word(kernel, reads);
    Rewriter out(kernel);
    const Column column(out, word);
    for (Value value = 0; value < out.old().size(); ++value) {
        const Value kept = out.keep(value);
        if (!std::ranges::binary_search(reads, value)) continue;
        Value entry = column.used.read();
        // Under Math::fast a thread might take another way this time.
        if (may_overflow) entry = out.compute(Op::min, {entry, compute_with(out, Op::add, column.depth, -1)});
        const Type type = out.type_of(kept);
        const Value logged = out.access(Op::load, type, column.entries, {column.index_of(entry)});
        out.map(value, is_real(type) ? out.compute(Op::stand_in, {logged, kept}) : logged);
        column.move_on();
    }
}

void confine_to_log(Kernel& kernel) {
    Rewriter out(kernel);
    const Value count = out.cast(Type::u64, given(out, log_count));
    when(out, out.compute(Op::less_equal, {count, out.cast(Type::u64, unit_number(out))}), [&] { out.emit(Op::exit); });
    for (Value value = 0; value < out.old().size(); ++value) out.keep(value);
}

} // namespace lambent::jit::derivatives
