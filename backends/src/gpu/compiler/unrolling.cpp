#include "backends/src/gpu/compiler/gpu.hpp"
#include "jit/src/passes/packets.hpp"
#include "jit/src/passes/passes.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace lambent::backends::gpu {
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
    bool walks_rows = false;
    bool is_nested = false;
    Value last_access = 0;
    std::set<std::uint32_t> read_buffers;
};

class Chooser {
public:
    Chooser(const Kernel& kernel, int most_rounds)
        : kernel_(kernel), most_rounds_(most_rounds), ranges_(find_ranges(kernel)), loops_(kernel, ranges_),
          written_(written_buffers(kernel)), walks_(find_row_walks(kernel)), rare_(find_rare_code(kernel)),
          reading_loops_(kernel.buffers.size()) {}

    std::map<Value, Unrolling> run() {
        std::map<Value, Round> rounds;
        for (Value loop = 0, outer_end = 0; loop < kernel_.code.size(); ++loop) {
            if (kernel_[loop].op != Op::begin_loop) continue;
            const bool is_nested = loop < outer_end;
            outer_end = std::max(outer_end, loops_.regions.end(loop));
            std::optional<Round> round = kernel_[loop].immediate == keep_rolled ? std::nullopt : measure(loop);
            if (!round) continue;
            round->is_nested = is_nested;
            for (const std::uint32_t buffer : round->read_buffers) ++reading_loops_[buffer];
            rounds.emplace(loop, *round);
        }
        std::map<Value, Unrolling> chosen;
        for (const auto& [loop, round] : rounds) {
            const std::optional<CountedLoop> counted = loops_.counted(loop);
            if (!counted || !counted->rises) continue;
            if (Unrolling unrolling{*counted}; decide(round, unrolling)) chosen.emplace(loop, unrolling);
        }
        return chosen;
    }

private:
    /// Nothing for a loop that holds another, or a place where threads meet, which must not have several copies.
    std::optional<Round> measure(Value loop) const {
        Round round;
        for (Value value = loop + 1; value < loops_.regions.end(loop); ++value) {
            const Instruction& instruction = kernel_[value];
            const Op op = instruction.op;
            if (op == Op::begin_loop || info(op).effect == Effect::syncs || info(op).effect == Effect::gathers) {
                return std::nullopt;
            }
            if (rare_[value] && op != Op::exit) continue;
            round.cost += cost_of(op);
            round.walks_rows |= walks_[value];
            if (op == Op::exit || (op == Op::leave && instruction.operands[0] <= loop)) ++round.exits;
            if (info(op).typing == Typing::memory) round.last_access = value;
            const std::uint32_t buffer = instruction.access.buffer;
            if (op != Op::load || kernel_.buffers[buffer].space != Space::global) continue;
            round.loaded_bytes += size_of(instruction.type);
            if (!written_[buffer] && !kernel_.buffers[buffer].aliased) round.read_buffers.insert(buffer);
        }
        return round;
    }

    bool decide(const Round& round, Unrolling& counted) {
        const bool ends = counted.guard != no_value;
        counted.tests_last = ends && round.last_access != 0 && round.last_access < counted.test;
        if (counted.never_wraps && most_rounds_ >= whole_loops) {
            const auto [fewest, most] = *counted.passes;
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
        const bool is_even = kernel_[counted.start].op == Op::constant && kernel_[counted.step].op == Op::constant;
        // But it writes a short one out in full, which takes long and runs no faster.
        const bool is_short = counted.is_exact() && counted.passes->first * round.cost <= short_loop_cost;
        if (ends && round.exits == 1 && is_even && !round.walks_rows && !(is_short && round.loaded_bytes != 0))
            return false;
        // Inside another loop that does pay, since what the outer one does not change is then loaded once.
        if (is_short && round.is_nested && round.exits == 1) return false;
        // Where threads start apart they end apart too, and each then runs what is left over one round at a time.
        const int deepest = is_even || !round.walks_rows ? 16 : 4;
        const int wanted = most_rounds_ >= whole_loops ? 16
                           : round.loaded_bytes == 0   ? 8
                                                       : std::clamp(bytes_in_flight / round.loaded_bytes, 4, deepest);
        const std::int64_t most = counted.is_exact() ? counted.passes->first + 1 : wanted;
        counted.rounds = static_cast<int>(std::bit_floor<std::uint64_t>(
            std::min<std::int64_t>({wanted, most, most_rounds_, group_budget / round.cost})));
        return counted.rounds > 1;
    }

    const Kernel& kernel_;
    int most_rounds_;
    std::vector<Range> ranges_;
    Loops loops_;
    std::vector<bool> written_, walks_, rare_;
    std::vector<int> reading_loops_; ///< By buffer.
    std::int64_t spent_ = 0;
};

} // namespace

std::vector<bool> find_row_walks(const Kernel& kernel) {
    std::vector<bool> walks(kernel.code.size());
    if (!uses(kernel, Op::begin_loop)) return walks;
    const Lanes warp = find_lanes(kernel, Packet{.axis = kernel.is_grid() ? 0 : kernel.rank - 1, .width = 2});
    const Loops loops(kernel);
    std::vector<Value> open;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& access = kernel[value];
        if (access.op == Op::begin_loop) open.push_back(value);
        if (open.empty()) continue;
        if (info(access.op).typing == Typing::memory && kernel.buffers[access.access.buffer].space == Space::global) {
            const Shape index = warp.shapes[access.operands[0]];
            walks[value] = (!index.is_strided() || std::abs(index.stride) > 1) && loops.walks(open.back(), access);
        }
        if (value == loops.regions.end(open.back())) open.pop_back();
    }
    return walks;
}

std::map<Value, Unrolling> choose_loops(const Kernel& kernel, int most_rounds) {
    if (most_rounds == 1 || !uses(kernel, Op::begin_loop)) return {};
    return Chooser(kernel, most_rounds).run();
}

} // namespace lambent::backends::gpu
