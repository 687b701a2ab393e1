// A kernel that is one grid-stride loop does the same work under any number of blocks, if no round depends on another.
// With a thread for each round, a core walks through memory in order, and even a Grid of one block keeps all cores
// busy.

#include "backends/src/cpu/compiler/plan.hpp"

#include "jit/src/loops.hpp"

#include <algorithm>

namespace lambent::backends::cpu {
namespace {

using namespace jit;

/// An integer as a sum of multiples of these. The bound is a parameter.
enum Term : std::uint8_t { one, thread, block, grid, counter, bound, term_count };
using Sum = std::array<std::int64_t, term_count>;

Sum combined(Sum a, const Sum& b, std::int64_t times) {
    for (int term = 0; term < term_count; ++term) a[term] += times * b[term];
    return a;
}

Sum only(Term term, std::int64_t times = 1) {
    Sum sum{};
    sum[term] = times;
    return sum;
}

class Finder {
public:
    Finder(const Kernel& kernel, std::span<const Range> ranges, Value loop)
        : kernel_(kernel), ranges_(ranges), loops_(kernel, ranges), loop_(loop) {}

    std::optional<GridStride> run() {
        const std::optional<CountedLoop> counted = loops_.counted(loop_);
        if (!counted || counted->guard == no_value || counted->phi != loop_ + 1 || kernel_[loop_ + 2].op == Op::phi ||
            kernel_[counted->next].op != Op::add || !ranges_[counted->next].exact)
            return std::nullopt;
        const Sum first = combined(only(thread), only(block), kernel_.block[0]), step = only(grid, kernel_.block[0]);
        if (sum_of(counted->start) != first || sum_of(counted->step) != step) return std::nullopt;

        // Either each round starts with its test, or it ends with that of the next and the first is before the loop.
        const Value entry = loops_.regions.parent(loop_);
        const Sum tested = entry == no_value ? only(counter) : combined(only(counter), step, 1);
        const std::optional<Sum> end = limit_of(counted->test, Op::less_equal, tested);
        if (!end || (entry != no_value && (kernel_[entry].op != Op::begin_if ||
                                           limit_of(kernel_[entry].operands[0], Op::less, first) != end)))
            return std::nullopt;
        if (!has_free_rounds(*counted, entry) || !keeps_rounds_apart()) return std::nullopt;
        if (*end == only(bound)) return GridStride{.parameter = static_cast<std::int64_t>(kernel_[bound_].immediate)};
        return *end == only(one, (*end)[one]) ? std::optional(GridStride{.rounds = (*end)[one]}) : std::nullopt;
    }

private:
    std::optional<Sum> sum_of(Value value, int depth = 6) {
        const Instruction& made = kernel_[value];
        if (!is_integer(made.type) || depth == 0) return std::nullopt;
        if (made.op == Op::constant)
            return ranges_[value].within(-small_limit, small_limit) ? std::optional(only(one, ranges_[value].lowest))
                                                                    : std::nullopt;
        if (value == loop_ + 1) return only(counter);
        if (made.op == Op::parameter && bound_ == no_value) bound_ = value;
        if (value == bound_) return only(bound);
        if (is_position(made) && made.immediate == 0)
            return only(made.op == Op::thread_index ? thread : made.op == Op::block_index ? block : grid);
        if (!ranges_[value].exact) return std::nullopt;
        const std::optional<Sum> a = sum_of(made.operands[0], depth - 1);
        if (!a || made.inputs().size() == 1) return made.op == Op::cast ? a : std::nullopt;
        const std::optional<Sum> b = sum_of(made.operands[1], depth - 1);
        if (b && (made.op == Op::add || made.op == Op::subtract)) return combined(*a, *b, made.op == Op::add ? 1 : -1);
        if (made.op != Op::multiply || b != only(one, kernel_.block[0]) || (a != only(block) && a != only(grid)))
            return std::nullopt;
        return combined({}, *a, kernel_.block[0]);
    }

    /// The number below which `tested` must be for `less` to hold, or for `less_equal` to fail.
    std::optional<Sum> limit_of(Value test, Op op, const Sum& tested) {
        if (kernel_[test].op != op) return std::nullopt;
        const int low = op == Op::less ? 0 : 1;
        const std::optional<Sum> a = sum_of(kernel_[test].operands[low]), b = sum_of(kernel_[test].operands[1 - low]);
        return a && b ? std::optional(combined(combined(tested, *a, -1), *b, 1)) : std::nullopt;
    }

    static bool is_position(const Instruction& made) {
        return made.op == Op::thread_index || made.op == Op::block_index || made.op == Op::grid_size;
    }

    /// Whether all that the kernel does lies in the rounds, which know of their thread only through the counter.
    bool has_free_rounds(const CountedLoop& counted, Value entry) const {
        const Value end = loops_.regions.end(loop_), guard_end = loops_.regions.end(counted.guard);
        const auto [first, last] =
            entry == no_value ? std::pair(guard_end, end) : std::pair(counted.phi, counted.guard);
        if (guard_end != counted.guard + 2 || kernel_[guard_end - 1].operands[0] != loop_) return false;
        std::vector<bool> knows_thread(kernel_.code.size());
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            const Instruction& made = kernel_[value];
            const Effect effect = info(made.op).effect;
            knows_thread[value] = is_position(made) || std::ranges::any_of(made.inputs(), [&](Value in) -> bool {
                                      return knows_thread[in];
                                  });
            const bool is_frame = value == entry || (entry != no_value && value == loops_.regions.end(entry)) ||
                                  (loop_ - 1 <= value && value <= counted.phi) || (end - 1 <= value && value <= end) ||
                                  (counted.guard <= value && value <= guard_end);
            if (effect == Effect::none || is_frame) continue;
            const bool leaves = made.op == Op::exit || (made.op == Op::leave && made.operands[0] <= loop_);
            const bool only_reads = made.op == Op::load && value < loop_;
            if (knows_thread[value] || leaves || effect == Effect::syncs || effect == Effect::gathers ||
                (!only_reads && (value < first || value > last)))
                return false;
        }
        return true;
    }

    /// Whether what a round writes is its own element, or an integer that all only add to, or the like.
    bool keeps_rounds_apart() const {
        const std::vector<bool> written = written_buffers(kernel_);
        std::vector<const Instruction*> first_access(kernel_.buffers.size());
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            const Instruction& made = kernel_[value];
            if (info(made.op).typing != Typing::memory || !written[made.access.buffer]) continue;
            const Buffer& buffer = kernel_.buffers[made.access.buffer];
            const Instruction*& first = first_access[made.access.buffer];
            if (first == nullptr) first = &made;
            Value index = made.operands[0];
            if (kernel_[index].op == Op::cast) index = kernel_[index].operands[0];
            const bool is_own = index == loop_ + 1 && made.access.scale == first->access.scale && !is_atomic(made.op) &&
                                !is_atomic(first->op) && made.access.offset >= 0 &&
                                made.access.offset + size_of(accessed_type(kernel_, made)) <= made.access.scale;
            const auto reads_it = [&](const Instruction& user) {
                return std::ranges::count(user.inputs(), value) != 0;
            };
            const bool only_combines = is_combining(made.op) && made.op == first->op && is_integer(made.type) &&
                                       made.type == first->type && std::ranges::none_of(kernel_.code, reads_it);
            if (buffer.space != Space::global || buffer.aliased || !(is_own || only_combines)) return false;
        }
        return true;
    }

    const Kernel& kernel_;
    std::span<const Range> ranges_;
    Loops loops_;
    Value loop_, bound_ = no_value;
};

} // namespace

std::optional<GridStride> find_grid_stride(const Kernel& kernel, std::span<const Range> ranges) {
    const auto loop = std::ranges::find(kernel.code, Op::begin_loop, &Instruction::op);
    if (!kernel.is_grid() || !kernel.small_extent || kernel.block_threads() != kernel.block[0] ||
        loop == kernel.code.end())
        return std::nullopt;
    return Finder(kernel, ranges, static_cast<Value>(loop - kernel.code.begin())).run();
}

} // namespace lambent::backends::cpu
