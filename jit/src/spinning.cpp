// A loop stands still if there is a way round it that can be taken again and again while memory stays as it is. On such
// a way every variable gets back the value that it had, and all reads of one element agree.

#include "jit/src/evaluate.hpp"
#include "jit/src/waits.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>

namespace lambent::jit {
namespace {

/// A loop with more branches to try than this is taken to stand still.
constexpr int most_branches = 4096;
constexpr int deepest_expression = 16;

bool is_access(const Instruction& instruction) { return info(instruction.op).typing == Typing::memory; }

bool is_atomic_read(const Instruction& instruction) {
    return is_access(instruction) && instruction.op != Op::load && instruction.type != Type::none;
}

/// The operands that decide an instruction's result. What an atomic operation gives is what it found.
std::span<const Value> sources_of(const Instruction& instruction) {
    return is_access(instruction) ? instruction.inputs().first(1) : instruction.inputs();
}

class Loop {
public:
    Loop(const Kernel& kernel, const Regions& regions, const Slots& slots, Value begin)
        : kernel_(kernel), regions_(regions), slots_(slots), begin_(begin), end_(regions.end(begin)) {}

    Spin examine() {
        find_slice();
        Spin spin{.loop = begin_};
        for (const Value value : slice_) {
            const Op op = kernel_[value].op;
            if (value < begin_ || op == Op::item_index || op == Op::thread_index || op == Op::load)
                spin.inputs.push_back(value);
            if (value > begin_ && is_atomic_read(kernel_[value])) spin.reads.push_back(value);
        }
        if (spin.reads.empty()) return spin;
        spin.may_stand_still = can_stand_still(begin_ + 1, {});
        allows_wrapping_ = true;
        branches_ = 0;
        spin.may_circle = spin.may_stand_still || can_stand_still(begin_ + 1, {});
        return spin;
    }

private:
    /// What is known on one way round.
    struct Way {
        std::map<std::uint64_t, Value> fed; ///< By slot.
        std::map<Value, Value> same;
        std::vector<std::pair<Value, bool>> tests;
        std::vector<Value> reads;
    };

    /// Gathers the values and the regions that decide whether the loop ends.
    void find_slice() {
        std::vector<Value> work;
        const auto add = [&](Value value) {
            if (slice_.insert(value).second && value > begin_) work.push_back(value);
        };
        for (Value value = begin_ + 1; value < end_; ++value) {
            const Instruction& jump = kernel_[value];
            if (!is_terminator(jump.op)) continue;
            const Value target = jump.op == Op::exit ? begin_ : jump.operands[0];
            if (target <= begin_ && !ends_a_report(value)) add(value);
            if (target > begin_) jumps_[target].push_back(value);
        }
        while (!work.empty()) {
            const Value value = work.back();
            work.pop_back();
            const Instruction& instruction = kernel_[value];
            if (regions_.parent(value) > begin_) add(regions_.parent(value));
            if (instruction.op == Op::phi) {
                std::ranges::for_each(slots_.feeds(instruction.immediate), add);
            } else if (instruction.op != Op::leave) {
                std::ranges::for_each(instruction.op == Op::store ? instruction.inputs() : sources_of(instruction),
                                      add);
            }
            if (instruction.op == Op::load) std::ranges::for_each(writes_to(instruction), add);
            if (begins_region(instruction.op)) std::ranges::for_each(jumps_[value], add);
        }
        // The feeds on the way in stand for their values.
        for (Value feed = begin_; feed-- > 0 && kernel_[feed].op == Op::feed;) {
            if (slice_.erase(feed) != 0) slice_.insert(kernel_[feed].operands[0]);
        }
    }

    /// A failed assertion or bounds check is no way for a loop to end.
    bool ends_a_report(Value jump) const {
        if (kernel_[jump].op != Op::exit) return false;
        const Value arm = regions_.parent(jump);
        for (Value value = jump - 1; value > arm && value != regions_.middle(arm); --value) {
            const Instruction& update = kernel_[value];
            if (starts_failure(kernel_, update)) return true;
        }
        return false;
    }

    /// Whether a counter matters only by a remainder, as in `flags[k % n]`.
    bool is_seen_wrapped(Value phi) const {
        std::set<Value> counts{phi};
        for (auto user = slice_.upper_bound(phi); user != slice_.end(); ++user) {
            const Instruction& use = kernel_[*user];
            if (std::ranges::none_of(use.inputs(), [&](Value input) { return counts.contains(input); })) continue;
            if (use.op == Op::add || use.op == Op::cast) {
                counts.insert(*user);
            } else if (use.op != Op::modulo && use.op != Op::bit_and &&
                       (use.op != Op::feed || use.immediate != kernel_[phi].immediate)) {
                return false;
            }
        }
        return counts.size() > 1;
    }

    std::vector<Value> writes_to(const Instruction& access) const {
        std::vector<Value> writes;
        for (Value value = begin_ + 1; value < end_; ++value) {
            if (is_write(kernel_[value].op) && may_collide(kernel_, access, kernel_[value])) writes.push_back(value);
        }
        return writes;
    }

    /// Follows every way from `at` to the loop's end. An inner loop is taken once, with its variables unknown.
    bool can_stand_still(Value at, Way way) {
        for (; at < end_; ++at) {
            const Instruction& instruction = kernel_[at];
            const Value first = instruction.operands[0];
            if (begins_region(instruction.op) && !slice_.contains(at)) {
                at = regions_.end(at);
                continue;
            }
            switch (instruction.op) {
            case Op::begin_if: {
                if (++branches_ > most_branches) return true;
                Way taken = way;
                taken.tests.emplace_back(first, true);
                if (can_stand_still(at + 1, std::move(taken))) return true;
                way.tests.emplace_back(first, false);
                at = regions_.middle(at);
                break;
            }
            case Op::begin_else: at = regions_.end(regions_.parent(at)); break;
            case Op::end:
                if (kernel_[regions_.parent(at)].op == Op::begin_loop) return false;
                break;
            case Op::exit: return false;
            case Op::leave:
                if (first <= begin_) return false;
                at = regions_.end(first);
                break;
            case Op::feed: way.fed[instruction.immediate] = first; break;
            case Op::phi:
                if (kernel_[slots_.point(instruction.immediate)].op == Op::end && slice_.contains(at)) {
                    way.same[at] = way.fed.at(instruction.immediate);
                }
                break;
            default:
                if (is_access(instruction) && instruction.type != Type::none && slice_.contains(at)) {
                    way.reads.push_back(at);
                }
            }
        }
        return settle_variables(way) && settle_memory(way) && std::ranges::all_of(way.tests, [&](const auto& test) {
                   return truth(test.first, way, 0).value_or(test.second) == test.second;
               });
    }

    /// Equates each variable with what it is fed. False if one has to change.
    bool settle_variables(Way& way) const {
        for (Value phi = begin_ + 1; kernel_[phi].op == Op::phi; ++phi) {
            if (!slice_.contains(phi) || (allows_wrapping_ && is_seen_wrapped(phi))) continue;
            const Value next = root(way.fed.at(kernel_[phi].immediate), way);
            if (!depends(next, way, [phi](Value value) { return value == phi; })) {
                way.same[phi] = next;
            } else if (!may_keep(next, phi, way, 0)) {
                return false;
            }
        }
        return true;
    }

    /// Equates the reads of each element. False if one of them has to change it.
    bool settle_memory(Way& way) const {
        for (const Value read : way.reads) {
            const Value first = *std::ranges::find_if(way.reads, [&](Value other) {
                return kernel_[other].access == kernel_[read].access &&
                       root(kernel_[other].operands[0], way) == root(kernel_[read].operands[0], way);
            });
            if (first != read) way.same[read] = first;
        }
        return std::ranges::none_of(way.reads, [&](Value read) {
            const Instruction& update = kernel_[read];
            if (update.op == Op::atomic_add) {
                const Instruction& term = kernel_[root(update.operands[1], way)];
                return (term.op != Op::constant || term.immediate != 0) && writes_to(update).size() == 1;
            }
            if (update.op != Op::atomic_compare_exchange) return false;
            const Op desired = kernel_[root(update.operands[2], way)].op;
            return root(update.operands[1], way) == root(read, way) && desired != Op::constant && desired != Op::bit_or;
        });
    }

    /// The one value that stands for all those with the same bits.
    Value root(Value value, const Way& way) const {
        while (true) {
            const Instruction& instruction = kernel_[value];
            const Value source = instruction.operands[0];
            const bool keeps_bits =
                instruction.op == Op::bit_cast ||
                (instruction.op == Op::cast && is_integer(instruction.type) && is_integer(kernel_[source].type) &&
                 size_of(instruction.type) == size_of(kernel_[source].type));
            const auto known = way.same.find(value);
            if (!keeps_bits && known == way.same.end()) return value;
            value = keeps_bits ? source : known->second;
        }
    }

    /// Whether a value is computed, within one turn, from one that passes the test.
    bool depends(Value value, const Way& way, const auto& test) const {
        std::set<Value> seen;
        for (std::vector<Value> work{value}; !work.empty();) {
            const Value next = root(work.back(), way);
            work.pop_back();
            if (next < begin_ || !seen.insert(next).second) continue;
            if (test(next)) return true;
            const Instruction& instruction = kernel_[next];
            const bool is_inner = instruction.op == Op::phi && slots_.point(instruction.immediate) != begin_;
            const auto sources = is_inner ? slots_.feeds(instruction.immediate) : sources_of(instruction);
            work.insert(work.end(), sources.begin(), sources.end());
        }
        return false;
    }

    /// Whether `next`, which is computed from a variable, may go on giving it the value that it has.
    bool may_keep(Value next, Value phi, const Way& way, int depth) const {
        next = root(next, way);
        if (next == phi || depth == deepest_expression) return true;
        const Instruction& instruction = kernel_[next];
        const auto keeps = [&](int k) { return may_keep(instruction.operands[k], phi, way, depth + 1); };
        const auto is_read = [&](int k) {
            return depends(instruction.operands[k], way, [&](Value value) { return is_atomic_read(kernel_[value]); });
        };
        const Op op = instruction.op;
        const bool wraps = op == Op::modulo || op == Op::bit_and || op == Op::bit_xor || op == Op::select ||
                           (op == Op::subtract && keeps(1));
        if (wraps && allows_wrapping_) return true;
        switch (op) {
        case Op::select: return keeps(1) || keeps(2);
        case Op::add: return (keeps(0) && is_read(1)) || (keeps(1) && is_read(0));
        case Op::subtract: return keeps(0) && is_read(1);
        case Op::cast: return keeps(0);
        case Op::min:
        case Op::max:
        case Op::bit_and:
        case Op::bit_or: return keeps(0) || keeps(1);
        default: return false;
        }
    }

    /// A condition, if the equalities or the tests on the way decide it.
    std::optional<bool> truth(Value condition, const Way& way, int depth) const {
        if (depth == deepest_expression) return std::nullopt;
        condition = root(condition, way);
        if (const std::optional<bool> computed = compute_truth(kernel_[condition], way, depth)) return computed;
        for (const auto& [tested, outcome] : way.tests) {
            if (root(tested, way) == condition) return outcome;
        }
        return std::nullopt;
    }

    /// An integer, if it is a constant or stands for a condition that is decided.
    std::optional<std::uint64_t> number(Value value, const Way& way, int depth) const {
        const Instruction& instruction = kernel_[root(value, way)];
        if (instruction.op == Op::constant) return instruction.immediate;
        if (instruction.op != Op::cast || kernel_[instruction.operands[0]].type != Type::boolean) return std::nullopt;
        return truth(instruction.operands[0], way, depth + 1);
    }

    std::optional<bool> compute_truth(const Instruction& instruction, const Way& way, int depth) const {
        const auto operand = [&](int k) { return truth(instruction.operands[k], way, depth + 1); };
        const auto integer = [&](int k) { return number(instruction.operands[k], way, depth); };
        switch (instruction.op) {
        case Op::constant: return instruction.immediate != 0;
        case Op::cast:
            if (const std::optional<std::uint64_t> source = integer(0)) return *source != 0;
            return std::nullopt;
        case Op::equal:
        case Op::not_equal:
            if (root(instruction.operands[0], way) == root(instruction.operands[1], way))
                return instruction.op == Op::equal;
            [[fallthrough]];
        case Op::less:
        case Op::less_equal: {
            const Type type = kernel_[instruction.operands[0]].type;
            const std::optional<std::uint64_t> a = integer(0);
            const std::optional<std::uint64_t> b = integer(1);
            if (a && b) return evaluator(instruction.op, Type::boolean, type)(*a, *b, 0) != 0;
            return std::nullopt;
        }
        case Op::bit_not:
            if (const std::optional<bool> inner = operand(0)) return !*inner;
            return std::nullopt;
        case Op::bit_and:
        case Op::bit_or:
        case Op::select: {
            const bool selects = instruction.op == Op::select;
            if (const std::optional<bool> choice = selects ? operand(0) : std::nullopt) return operand(*choice ? 1 : 2);
            const std::optional<bool> a = operand(selects ? 2 : 0);
            const std::optional<bool> b = operand(1);
            const bool decisive = instruction.op == Op::bit_or;
            if (!selects && (a == decisive || b == decisive)) return decisive;
            return a == b ? a : std::nullopt;
        }
        default: return std::nullopt;
        }
    }

    const Kernel& kernel_;
    const Regions& regions_;
    const Slots& slots_;
    Value begin_, end_;
    std::set<Value> slice_;
    std::map<Value, std::vector<Value>> jumps_; ///< For each inner region, the `leave`s that name it.
    int branches_ = 0;
    bool allows_wrapping_ = false;
};

} // namespace

std::vector<Spin> find_spins(const Kernel& kernel, const Regions& regions) {
    std::set<Value> loops;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (!is_atomic_read(kernel[value]) || kernel.buffers[kernel[value].access.buffer].internal) continue;
        for (Value region = regions.parent(value); region != no_value; region = regions.parent(region)) {
            if (kernel[region].op == Op::begin_loop && !loops.insert(region).second) break;
        }
    }
    if (loops.empty()) return {};
    const Slots slots(kernel);
    std::vector<Spin> spins;
    for (const Value loop : loops) {
        Spin spin = Loop(kernel, regions, slots, loop).examine();
        std::erase_if(spin.reads, [&](Value read) {
            const Buffer& buffer = kernel.buffers[kernel[read].access.buffer];
            return buffer.internal || buffer.space == Space::local;
        });
        if (!spin.reads.empty()) spins.push_back(std::move(spin));
    }
    return spins;
}

bool may_collide(const Kernel& kernel, const Instruction& a, const Instruction& b) {
    if (a.access.buffer != b.access.buffer) {
        return kernel.buffers[a.access.buffer].aliased && kernel.buffers[b.access.buffer].aliased;
    }
    // Their addresses differ by `distance` and a multiple of `period`.
    std::int64_t distance = 0;
    std::int64_t period = 0;
    for (const Instruction* access : {&a, &b}) {
        const Instruction& index = kernel[access->operands[0]];
        const bool is_fixed = index.op == Op::constant && size_of(index.type) == 4;
        distance = access->access.offset - distance;
        if (is_fixed) distance += integer_value(index.type, index.immediate) * access->access.scale;
        if (!is_fixed) period = std::gcd(period, access->access.scale);
    }
    const auto bytes = [&](const Instruction& access) { return size_of(accessed_type(kernel, access)); };
    if (period == 0) return distance < bytes(a) && -distance < bytes(b);
    distance = ((distance % period) + period) % period;
    return distance < bytes(a) || period - distance < bytes(b);
}

} // namespace lambent::jit
