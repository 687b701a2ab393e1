#include "backends/src/cuda/compiler/loops.hpp"

#include "jit/src/passes/cost.hpp"
#include "jit/src/ranges.hpp"
#include "jit/src/regions.hpp"
#include "jit/src/slots.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace lambent::backends::cuda {
namespace {

using namespace jit;

// Costs are in cost_of's units, and bound compile time.
constexpr int group_budget = 350;     ///< For the rounds of one loop that run together.
constexpr int whole_budget = 3000;    ///< For all the loops of a kernel that are written out.
constexpr int short_loop_cost = 2000; ///< For all the rounds of a loop that the assembler would write out.

constexpr int most_kept_bytes = 256; ///< What a loop that is written out may leave in registers for the next.
constexpr int bytes_in_flight = 64;  ///< What a thread should ask of memory at once.

/// What one round of a loop does.
struct Round {
    int cost = 1;
    int loaded_bytes = 0; ///< From global memory.
    int exits = 0;
    Value last_access = 0;
    std::set<std::uint32_t> read_buffers;
};

class Chooser {
public:
    explicit Chooser(const Kernel& kernel)
        : kernel_(kernel), regions_(kernel.code), slots_(kernel), ranges_(find_ranges(kernel)),
          written_(written_buffers(kernel)), reading_loops_(kernel.buffers.size()) {}

    std::map<Value, CountedLoop> run() {
        std::map<Value, Round> rounds;
        for (Value loop = 0; loop < kernel_.code.size(); ++loop) {
            if (kernel_[loop].op != Op::begin_loop || kernel_[loop].immediate == keep_rolled) continue;
            const std::optional<Round> round = measure(loop);
            if (!round) continue;
            for (const std::uint32_t buffer : round->read_buffers) ++reading_loops_[buffer];
            rounds.emplace(loop, *round);
        }
        std::map<Value, CountedLoop> chosen;
        for (const auto& [loop, round] : rounds) {
            std::optional<CountedLoop> counted;
            for (Value value = loop + 1; !counted && value < regions_.end(loop); ++value)
                counted = as_test(loop, value);
            if (counted && decide(loop, round, *counted)) chosen.emplace(loop, *counted);
        }
        return chosen;
    }

private:
    /// Nothing for a loop that holds another, or a place where threads meet, which must not have several copies.
    std::optional<Round> measure(Value loop) const {
        Round round;
        for (Value value = loop + 1; value < regions_.end(loop); ++value) {
            const Instruction& instruction = kernel_[value];
            const Op op = instruction.op;
            if (op == Op::begin_loop || info(op).effect == Effect::syncs || info(op).effect == Effect::gathers) {
                return std::nullopt;
            }
            round.cost += cost_of(op);
            if (op == Op::exit || (op == Op::leave && instruction.operands[0] <= loop)) ++round.exits;
            if (info(op).typing == Typing::memory) round.last_access = value;
            const std::uint32_t buffer = instruction.access.buffer;
            if (op != Op::load || kernel_.buffers[buffer].space != Space::global) continue;
            round.loaded_bytes += size_of(instruction.type);
            if (!written_[buffer] && !kernel_.buffers[buffer].aliased) round.read_buffers.insert(buffer);
        }
        return round;
    }

    std::optional<CountedLoop> as_test(Value loop, Value test) const {
        if (kernel_[test].op != Op::less && kernel_[test].op != Op::less_equal) return std::nullopt;
        const auto [bound, counter] = std::minmax(kernel_[test].operands[0], kernel_[test].operands[1]);
        const Instruction& phi = kernel_[counter];
        if (bound > loop || phi.op != Op::phi || !is_integer(phi.type) || slots_.point(phi.immediate) != loop) {
            return std::nullopt;
        }
        const std::span<const Value> feeds = slots_.feeds(phi.immediate);
        const Value increment = kernel_[feeds.back()].operands[0];
        if (feeds.size() != 2 || kernel_[increment].op != Op::add) return std::nullopt;
        const auto [step, source] = std::minmax(kernel_[increment].operands[0], kernel_[increment].operands[1]);
        if (step > loop || source != counter || ranges_[step].highest <= 0) return std::nullopt;
        return CountedLoop{counter, increment, test};
    }

    Value start_of(const CountedLoop& counted) const {
        return kernel_[slots_.feeds(kernel_[counted.counter].immediate).front()].operands[0];
    }

    bool is_constant(Value value) const { return kernel_[value].op == Op::constant; }

    /// Whether every round has `if (bound <= counter) leave`, or the same with `<`.
    bool test_ends(Value loop, const CountedLoop& counted) const {
        const Value guard = counted.test + 1;
        const Instruction& branch = kernel_[guard];
        if (branch.op != Op::begin_if || branch.operands[0] != counted.test || regions_.parent(guard) != loop) {
            return false;
        }
        const Instruction& last = kernel_[regions_.middle(guard) - 1];
        return last.op == Op::leave && kernel_[counted.test].operands[1] == counted.counter;
    }

    /// The fewest and the most rounds in which the counter can be below its bound.
    std::optional<std::pair<std::int64_t, std::int64_t>> count_passes(const CountedLoop& counted) const {
        constexpr std::int64_t modest = small_limit / 4; // so that the counter cannot wrap
        const Range& start = ranges_[start_of(counted)];
        const Range& bound = ranges_[fixed_operand(kernel_[counted.test])];
        const Range& step = ranges_[fixed_operand(kernel_[counted.increment])];
        if (!start.within(-modest, modest) || !bound.within(-modest, modest) || !step.within(1, modest)) {
            return std::nullopt;
        }
        const std::int64_t inclusive = kernel_[counted.test].op == Op::less ? 1 : 0;
        const auto passes = [inclusive](std::int64_t distance, std::int64_t stride) {
            return std::max<std::int64_t>(distance + inclusive + stride - 1, 0) / stride;
        };
        return std::pair(passes(bound.lowest - start.highest, step.highest),
                         passes(bound.highest - start.lowest, step.lowest));
    }

    bool decide(Value loop, const Round& round, CountedLoop& counted) {
        const bool is_plain = test_ends(loop, counted);
        counted.loads = round.loaded_bytes != 0;
        counted.tests_last = is_plain && round.last_access != 0 && round.last_access < counted.test;
        if (const auto known = is_plain ? count_passes(counted) : std::nullopt) {
            const auto [fewest, most] = *known;
            if (fewest == most) counted.passes = fewest;
            // Loops that go over the same elements, once written out, load them once and share what they compute.
            const bool shares =
                std::ranges::any_of(round.read_buffers, [&](auto read) { return reading_loops_[read] > 1; });
            const std::int64_t trips = most + (counted.tests_last ? 1 : 0);
            if (shares && round.exits == 1 && most <= fewest + 1 && trips * round.loaded_bytes <= most_kept_bytes &&
                trips * round.cost <= whole_budget - spent_) {
                spent_ += trips * round.cost;
                counted.is_whole = true;
                counted.rounds = static_cast<int>(fewest);
                return true;
            }
        }

        // The assembler schedules a loop with one exit and an even pace better when it unrolls it itself.
        const bool is_even = is_constant(start_of(counted)) && is_constant(fixed_operand(kernel_[counted.increment]));
        // But it writes a short one out in full, which takes long and runs no faster.
        const bool is_short = counted.passes && *counted.passes * round.cost <= short_loop_cost;
        if (is_plain && round.exits == 1 && is_even && !(is_short && counted.loads)) return false;
        const int wanted = round.loaded_bytes == 0 ? 8 : std::clamp(bytes_in_flight / round.loaded_bytes, 4, 16);
        const std::int64_t most = counted.passes.value_or(wanted) + 1;
        counted.rounds = static_cast<int>(
            std::bit_floor<std::uint64_t>(std::min<std::int64_t>({wanted, most, group_budget / round.cost})));
        return counted.rounds > 1;
    }

    const Kernel& kernel_;
    Regions regions_;
    Slots slots_;
    std::vector<Range> ranges_;
    std::vector<bool> written_;
    std::vector<int> reading_loops_; ///< By buffer.
    std::int64_t spent_ = 0;
};

} // namespace

std::map<Value, CountedLoop> choose_loops(const Kernel& kernel) {
    if (!uses(kernel, Op::begin_loop)) return {};
    return Chooser(kernel).run();
}

} // namespace lambent::backends::cuda
