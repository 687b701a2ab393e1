#include "jit/src/waits.hpp"

#include "jit/src/lanes.hpp"
#include "jit/src/loops.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

/// What holds for every thread that reaches an instruction.
struct Standing {
    Value barrier = 0;                                         ///< The last one that it is sure to have passed, or 0.
    Value meeting = 0;                                         ///< Likewise, of barriers and warp operations.
    std::array<Value, 3> thread{no_value, no_value, no_value}; ///< The constant that each of its indices equals.
    bool in_first_warp = false;
};

bool is_meeting(Op op) { return op == Op::barrier || is_warp_operation(op); }

class Finder {
public:
    explicit Finder(const Kernel& kernel) : kernel_(kernel), regions_(kernel.code) {}

    std::vector<Wait> run(bool all_stand_still) {
        std::vector<Spin> spins = find_spins(kernel_, regions_);
        for (Spin& spin : spins) spin.may_stand_still |= all_stand_still;
        std::erase_if(spins, [&](const Spin& spin) { return !spin.may_stand_still && counts_to_a_bound(spin.loop); });
        if (spins.empty()) return {};
        find_standings();
        divergence_ = find_divergence(kernel_);
        std::vector<Wait> waits;
        for (const Spin& spin : spins) {
            for (const Value write : writes_) {
                const auto frees = [&](Value read) { return may_free(spin, kernel_[read], kernel_[write]); };
                if (!std::ranges::any_of(spin.reads, frees) || is_one_thread(spin.loop, write)) continue;
                if (!may_be_held_up(spin, write, &Standing::barrier)) continue;
                if (may_be_held_up(spin, write, &Standing::meeting)) {
                    waits.push_back({spin.loop, write});
                } else if (!standings_[spin.loop].in_first_warp || !standings_[write].in_first_warp) {
                    waits.push_back({spin.loop, write, true});
                }
            }
        }
        return waits;
    }

private:
    bool counts_to_a_bound(Value loop) const {
        const Loops loops(kernel_);
        return std::ranges::any_of(loops.cursors(loop),
                                   [&](const Cursor& cursor) { return loops.step_of(loop, cursor.phi) == 1; });
    }

    void find_standings() {
        Standing now{.in_first_warp = kernel_.block_threads() <= warp_size};
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            const Instruction& instruction = kernel_[value];
            standings_.push_back(now);
            if (is_write(instruction.op)) writes_.push_back(value);
            if (is_meeting(instruction.op)) now.meeting = value;
            if (instruction.op == Op::barrier) now.barrier = value;
            if (instruction.op == Op::begin_if) learn(now, instruction.operands[0], true);
            if (instruction.op != Op::begin_else && instruction.op != Op::end) continue;
            const Value region = regions_.parent(value);
            now = standings_[region];
            if (kernel_[region].op == Op::begin_if &&
                (instruction.op == Op::begin_else || is_terminator(kernel_[regions_.middle(region) - 1].op))) {
                learn(now, kernel_[region].operands[0], false);
            }
        }
    }

    /// Notes what the outcome of a test says about the thread's index.
    void learn(Standing& standing, Value condition, bool holds, int depth = 0) const {
        constexpr int deepest = 4;
        const Instruction& test = kernel_[condition];
        if (depth < deepest && (test.op == Op::bit_not || test.op == (holds ? Op::bit_and : Op::bit_or))) {
            for (const Value part : test.inputs()) learn(standing, part, holds != (test.op == Op::bit_not), depth + 1);
        }
        if (info(test.op).typing != Typing::compare) return;
        const Instruction& index = kernel_[test.operands[0]];
        const Instruction& bound = kernel_[test.operands[1]];
        if (index.op != Op::thread_index || bound.op != Op::constant) return;
        if (test.op == (holds ? Op::equal : Op::not_equal)) standing.thread[index.immediate] = test.operands[1];
        const bool is_below = holds && (test.op == Op::less || test.op == Op::less_equal || test.op == Op::equal);
        standing.in_first_warp |= is_below && kernel_.block[index.immediate] == kernel_.block_threads() &&
                                  bound.immediate < warp_size + (test.op == Op::less ? 1U : 0U);
    }

    /// Whether only one thread of a block, and the same one, reaches two instructions.
    bool is_one_thread(Value a, Value b) const {
        for (int axis = 0; axis < 3; ++axis) {
            const Value index = standings_[a].thread[axis];
            if (kernel_.block[axis] > 1 && (index == no_value || index != standings_[b].thread[axis])) return false;
        }
        return kernel_.is_grid();
    }

    /// A loop that keeps moving waits only if it polls several flags in turn, or looks for a free lock, in which case
    /// the write undoes what the read did.
    bool may_free(const Spin& spin, const Instruction& read, const Instruction& write) const {
        if (!may_collide(kernel_, read, write)) return false;
        if (spin.may_stand_still) return true;
        if (read.op == Op::atomic_or && write.op == Op::atomic_and) return true;
        const bool swaps = write.op == Op::atomic_compare_exchange;
        const auto only_looks = [&](Value value) { return kernel_[value].op == Op::atomic_load; };
        if (read.op == Op::atomic_load) return spin.may_circle && !swaps && std::ranges::all_of(spin.reads, only_looks);
        if (!swaps && write.op != Op::store && write.op != Op::atomic_store && write.op != Op::atomic_exchange) {
            return false;
        }
        const Value written = write.operands[swaps ? 2 : 1];
        if (kernel_[written].op != Op::constant) return false;
        return (written == read.operands[1]) == (read.op == Op::atomic_compare_exchange);
    }

    /// Whether one thread may stand before the write while another is in the loop, with no `stop` that both must reach
    /// before the write is done.
    bool may_be_held_up(const Spin& spin, Value write, Value Standing::* stop) const {
        const Value loop = spin.loop;
        const Value passed = standings_[write].*stop;
        if (write > loop && !std::ranges::binary_search(spin.reads, write)) {
            return passed < loop && !(stop == &Standing::meeting && is_left_together(spin, write));
        }
        // A compiler may put an arm that does not lead to the loop after it.
        for (Value region = regions_.parent(write); write < loop && region != no_value;
             region = regions_.parent(region)) {
            const Value middle = regions_.middle(region);
            const Value arm_end = write < middle ? middle : regions_.end(region);
            if (arm_end > loop) break;
            const Instruction& last = kernel_[arm_end - 1];
            const bool avoids = regions_.contains(region, loop) || last.op == Op::exit ||
                                (last.op == Op::leave && regions_.contains(last.operands[0], loop));
            if (avoids && divergence_.parts(region) && passed < region) return true;
        }
        // The writer may be a turn ahead in an outer loop.
        Value outer = regions_.parent(loop);
        while (outer != no_value && (kernel_[outer].op != Op::begin_loop || !regions_.contains(outer, write))) {
            outer = regions_.parent(outer);
        }
        return outer != no_value && passed < outer && standings_[regions_.end(outer)].*stop < loop;
    }

    /// Whether threads in step all see the same in a loop, through which the writer has to go too.
    bool is_left_together(const Spin& spin, Value write) const {
        const Value region = regions_.parent(spin.loop);
        const Value middle = region == no_value ? no_value : regions_.middle(region);
        const bool is_on_the_way = region == no_value || write < (spin.loop < middle ? middle : regions_.end(region));
        return is_on_the_way && write > regions_.end(spin.loop) &&
               std::ranges::all_of(spin.reads, [&](Value read) { return kernel_[read].op == Op::atomic_load; }) &&
               std::ranges::none_of(spin.inputs, [&](Value input) { return divergence_.varies(input); });
    }

    const Kernel& kernel_;
    Regions regions_;
    Lanes divergence_;
    std::vector<Standing> standings_; ///< By value.
    std::vector<Value> writes_;
};

} // namespace

std::vector<Wait> find_waits(const Kernel& kernel) { return Finder(kernel).run(false); }

std::vector<Wait> find_conceivable_waits(const Kernel& kernel) { return Finder(kernel).run(true); }

Value find_wait_for_neighbour(const Kernel& kernel) {
    const std::vector<Wait> waits = find_waits(kernel);
    const auto found = std::ranges::find(waits, false, &Wait::is_between_warps);
    return found == waits.end() ? no_value : found->loop;
}

bool may_wait(const Kernel& kernel) {
    return std::ranges::any_of(find_spins(kernel, Regions(kernel.code)), &Spin::may_stand_still);
}

EndlessWait::EndlessWait(const Kernel& kernel, Value loop, const std::string& reason)
    : DeviceError("a loop may wait for another thread's write, as for a lock, but " + reason +
                  "\n  use an atomic update or a compare-exchange that retries, put sync_threads() between the write "
                  "and the read, or launch a Grid in which only thread 0 of each block waits and writes"),
      site_(kernel[loop].site) {}

DeviceError EndlessWait::with_line(const Source& source) const {
    const std::string_view message = what();
    return DeviceError(describe(source, site_) + ", " + std::string(message.substr(message.find(' ') + 1)));
}

} // namespace lambent::jit
