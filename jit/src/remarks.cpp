#include "jit/src/remarks.hpp"

#include "jit/src/loops.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/pressure.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <set>

namespace lambent::jit {
namespace {

using Cause = Remark::Cause;
using Kind = Shape::Kind;

// Costs, in the units of cost_of.
constexpr double access_cost = 4, check_cost = 4, long_division_cost = 60, contention_cost = 200;

constexpr double guessed_rounds = 32; ///< Of a loop whose bound comes with the launch or from memory.
constexpr std::int64_t most_rounds = std::int64_t{1} << 20;
constexpr double most_repeats = 1e15;
constexpr double least_share = 0.02;            ///< Of the work. A loss below it is not worth a remark.
constexpr double least_arm = 16;                ///< Shorter arms cost no more than a branch.
constexpr std::int64_t cached_bytes = 32 << 10; ///< A table this small stays in the nearest cache.
constexpr std::int64_t few_elements = 8;
constexpr int banks = 32, bank_bytes = 4;

/// The turns in which shared memory serves lanes that each take `size` bytes, `step` bytes apart.
int bank_turns(std::int64_t step, std::int64_t size, int width) {
    std::array<std::set<std::int64_t>, banks> words;
    const std::int64_t together = banks * bank_bytes / std::max<std::int64_t>(size, bank_bytes);
    for (std::int64_t lane = 0; lane < std::min<std::int64_t>(width, together); ++lane) {
        const std::int64_t word = lane * step / bank_bytes;
        words[word % banks].insert(word);
    }
    return static_cast<int>(std::ranges::max(words, {}, &std::set<std::int64_t>::size).size());
}

class Critic {
public:
    Critic(const Kernel& kernel, const Execution& execution)
        : kernel_(kernel), execution_(execution), shapes_(execution.lanes.shapes), ranges_(find_ranges(kernel)),
          loops_(kernel, ranges_), regions_(loops_.regions), rare_(find_rare_code(kernel)) {
        weigh();
    }

    std::vector<Remark> run(std::optional<bool> spills) && {
        judge_accesses();
        judge_atomics();
        judge_promotions();
        judge_pressure(spills);
        judge_checks();
        for (Value value = 0; value < size(); ++value) {
            if (rare_[value]) continue;
            judge_division(value);
            if (!execution_.runs_singly) judge_divergence(value);
        }
        return ranked();
    }

private:
    Value size() const { return static_cast<Value>(kernel_.code.size()); }
    bool is_access(Value value) const { return !rare_[value] && info(kernel_[value].op).typing == Typing::memory; }
    const Buffer& buffer_of(Value access) const { return kernel_.buffers[kernel_[access].access.buffer]; }
    double work_in(Value first, Value end) const { return work_before_[end] - work_before_[first]; }

    void weigh() {
        work_before_.push_back(0);
        for (Value value = 0; value < size(); ++value) {
            const Value region = regions_.parent(value);
            double repeats = region == no_value ? 1 : repeats_[region];
            innermost_.push_back(region == no_value ? no_value : innermost_[region]);
            if (kernel_[value].op == Op::begin_loop) {
                const std::optional<CountedLoop> counted = loops_.counted(value);
                const bool is_known = counted && counted->passes && counted->passes->second <= most_rounds;
                repeats *= is_known ? std::max<double>(counted->passes->second, 1) : guessed_rounds;
                innermost_.back() = value;
            }
            repeats_.push_back(std::min(repeats, most_repeats));
            const double cost = is_access(value) ? access_cost : rare_[value] ? 0 : cost_of(kernel_[value].op);
            work_before_.push_back(work_before_.back() + (cost * repeats_.back()));
        }
    }

    /// `cost` is what one pass of the instruction loses.
    void add(Value value, Remark remark, double cost) {
        remark.site = kernel_[value].site;
        remark.weight = cost * repeats_[value];
        auto& [heaviest, total] = found_[{remark.site, remark.cause}];
        if (remark.weight > heaviest.weight) heaviest = remark;
        total += remark.weight;
    }

    std::vector<Remark> ranked() const {
        double whole = work_before_.back();
        for (const auto& [place, sum] : found_) whole += sum.second;
        std::vector<Remark> remarks;
        for (auto [place, sum] : found_) {
            sum.first.weight = sum.second / whole;
            if (place.second == Cause::bounds_check || sum.second >= least_share * work_before_.back())
                remarks.push_back(sum.first);
        }
        std::ranges::sort(remarks, {},
                          [](const Remark& remark) { return std::tuple(-remark.weight, remark.site, remark.cause); });
        return remarks;
    }

    /// Whether a varying index still moves evenly, by a step that is too long for a Shape or is not known until launch.
    bool moves_evenly(Value index, int depth = 8) const {
        if (shapes_[index].kind != Kind::varying) return true;
        const Instruction& instruction = kernel_[index];
        const Op op = instruction.op;
        const auto is_uniform = [&](Value operand) { return shapes_[operand].is_uniform(); };
        const bool is_linear = op == Op::add || op == Op::subtract || op == Op::negate || op == Op::cast ||
                               (op == Op::shift_left && is_uniform(instruction.operands[1])) ||
                               (op == Op::multiply && std::ranges::any_of(instruction.inputs(), is_uniform));
        return is_linear && depth > 0 && std::ranges::all_of(instruction.inputs(), [&](Value operand) {
                   return moves_evenly(operand, depth - 1);
               });
    }

    /// How many elements an access can reach, or nothing if they are very many.
    std::optional<std::int64_t> reach_of(Value access) const {
        const Range& range = ranges_[kernel_[access].operands[0]];
        if (!range.within(-small_limit, small_limit)) return std::nullopt;
        return range.highest - range.lowest + 1;
    }

    /// Accesses with one index, such as those to the members of a struct, share their transfers.
    void judge_accesses() {
        std::map<std::tuple<std::uint32_t, Value, Op>, std::map<std::int64_t, Value>> groups;
        for (Value value = 0; value < size(); ++value) {
            const Instruction& access = kernel_[value];
            if (!is_access(value) || is_atomic(access.op) || shapes_[access.operands[0]].is_uniform()) continue;
            // A store to global memory finds the line that a load has fetched.
            const Op op = buffer_of(value).space == Space::global ? Op::load : access.op;
            groups[{access.access.buffer, access.operands[0], op}].emplace(access.access.offset, value);
        }
        for (const auto& [key, members] : groups) {
            const std::int64_t line = execution_.is_gpu ? 32 : 64;
            std::int64_t used = 0, adjoining = 0;
            std::set<std::int64_t> lines;
            for (const auto& [offset, value] : members) {
                const std::int64_t distance = offset - members.begin()->first;
                used += size_of(accessed_type(kernel_, kernel_[value]));
                if (distance == adjoining) adjoining = used;
                lines.insert(distance / line);
            }
            const Value first = members.begin()->second;
            if (buffer_of(first).space == Space::global) judge_global(first, used, line * std::ssize(lines));
            if (buffer_of(first).space == Space::shared && execution_.is_gpu) judge_shared(first, used, adjoining);
        }
    }

    std::int64_t step_of(Value access) const {
        return std::abs(shapes_[kernel_[access].operands[0]].stride * kernel_[access].access.scale);
    }

    /// Of the bytes that are `fetched` for a lane that is far from the next, it has `used` these.
    void judge_global(Value value, std::int64_t used, std::int64_t fetched) {
        const Instruction& access = kernel_[value];
        const Value index = access.operands[0];
        // A CPU's cache keeps the rest of the line for the next rounds.
        if (!execution_.is_gpu && innermost_[value] != no_value && loops_.walks(innermost_[value], access)) return;
        Remark remark{.writes = access.op == Op::store, .element_bytes = size_of(accessed_type(kernel_, access))};
        if (shapes_[index].kind != Kind::varying) {
            remark.figure = step_of(value);
            fetched = std::min(fetched, remark.figure);
        } else if (!moves_evenly(index)) {
            remark.cause = Cause::gather;
            if (const auto reach = reach_of(value); reach && *reach * access.access.scale <= cached_bytes)
                fetched = 2 * used;
        }
        if (fetched >= 2 * used) add(value, remark, access_cost * static_cast<double>(fetched - used) / 4);
    }

    /// The first bytes, which are `adjoining`, may be taken in one wide access.
    void judge_shared(Value value, std::int64_t used, std::int64_t adjoining) {
        const Instruction& access = kernel_[value];
        if (shapes_[access.operands[0]].kind == Kind::varying) return;
        const int element = size_of(accessed_type(kernel_, access));
        const std::int64_t step = step_of(value);
        const std::int64_t widest = std::gcd<std::int64_t>(std::gcd<std::int64_t>(adjoining, 16), step);
        const int turns = bank_turns(step, std::max<std::int64_t>(widest, element), execution_.width);
        if (turns == 1) return;
        add(value, {.cause = Cause::bank_conflict, .writes = access.op == Op::store, .figure = turns},
            static_cast<double>((turns - 1) * used) / element * 2);
    }

    /// An atomic is left alone where a test such as `thread_idx().x == 0` has picked out one thread.
    void judge_atomics() {
        enum class From : std::uint8_t { launch, position, data };
        std::vector<From> origins(size());
        std::vector<bool> picks(size());
        Value picked_until = 0;
        for (Value value = 0; value < size(); ++value) {
            const Instruction& instruction = kernel_[value];
            const Op op = instruction.op;
            From& from = origins[value];
            if (op == Op::thread_index || op == Op::item_index) from = From::position;
            if (info(op).effect != Effect::none) from = From::data;
            for (const Value operand : instruction.inputs()) {
                from = std::max(from, origins[operand]);
                picks[value] = picks[value] || (picks[operand] && kernel_[operand].type == Type::boolean);
            }
            if (op == Op::equal || op == Op::not_equal) picks[value] = from == From::position;
            if (op == Op::begin_if && picks[value]) {
                const bool escapes = is_terminator(kernel_[regions_.middle(value) - 1].op);
                picked_until = std::max(picked_until, escapes ? size() : regions_.end(value));
            }
            if (value >= picked_until && is_access(value) && is_atomic(op) && op != Op::atomic_load)
                judge_atomic(value);
        }
    }

    void judge_atomic(Value value) {
        const Instruction& atomic = kernel_[value];
        const Buffer& buffer = buffer_of(value);
        const bool is_tallied = !execution_.tallied.empty() && execution_.tallied[atomic.access.buffer];
        if (buffer.space != Space::global || buffer.internal || is_tallied || execution_.width == 1) return;
        const std::optional<std::int64_t> elements = shapes_[atomic.operands[0]].is_uniform() ? 1 : reach_of(value);
        if (!elements || *elements < 1 || *elements > few_elements) return;
        add(value, {.cause = Cause::contended_atomic, .writes = true, .figure = *elements},
            contention_cost / static_cast<double>(*elements));
    }

    /// Arithmetic on a `double` host number, whose result ends as a float and owes nothing to doubles in memory or in
    /// a loop's variable.
    void judge_promotions() {
        const auto computes = [&](Value value) {
            return kernel_[value].type == Type::f64 && info(kernel_[value].op).effect == Effect::none;
        };
        std::vector<bool> is_narrowed(size()), is_meant(size()), has_number(size());
        for (Value value = size(); value-- > 0;) {
            const Instruction& instruction = kernel_[value];
            const bool narrows = instruction.op == Op::cast && instruction.type == Type::f32;
            if (!narrows && !(computes(value) && is_narrowed[value])) continue;
            for (const Value operand : instruction.inputs()) is_narrowed[operand] = true;
        }
        for (Value value = 0; value < size(); ++value) {
            const Instruction& instruction = kernel_[value];
            if (instruction.type != Type::f64) continue;
            is_meant[value] = !computes(value) || instruction.op == Op::bit_cast;
            has_number[value] = instruction.op == Op::constant || instruction.op == Op::parameter;
            for (const Value operand : instruction.inputs()) {
                is_meant[value] = is_meant[value] || is_meant[operand];
                has_number[value] = has_number[value] || has_number[operand];
            }
            if (is_narrowed[value] && has_number[value] && !is_meant[value] && !rare_[value] &&
                !shapes_[value].is_uniform())
                add(value, {.cause = Cause::promotion}, 2 + cost_of(instruction.op)); // with the conversions round it
        }
    }

    void judge_division(Value value) {
        const Instruction& instruction = kernel_[value];
        const Op op = instruction.op;
        if (op != Op::divide && op != Op::modulo && op != Op::divide_with_rest) return;
        if (!is_integer(instruction.type) || size_of(instruction.type) != 8) return;
        if (kernel_[instruction.operands[1]].op == Op::constant) return;
        if (shapes_[value].is_uniform() && !execution_.is_gpu) return; // once for the whole vector
        add(value, {.cause = Cause::long_division}, long_division_cost);
    }

    /// Lanes that count between bounds which follow from their positions, as in a grid-stride loop, end almost
    /// together.
    bool ends_unevenly(Value loop) const {
        const std::optional<CountedLoop> counted = loops_.counted(loop);
        const bool is_even = counted && moves_evenly(counted->start) && moves_evenly(counted->bound);
        for (Value value = loop; value < regions_.end(loop); ++value) {
            if (kernel_[value].op != Op::leave || kernel_[value].operands[0] > loop || rare_[value]) continue;
            for (Value region = regions_.parent(value); region != loop; region = regions_.parent(region)) {
                if (execution_.lanes.flows[region].diverges && !(is_even && region == counted->guard)) return true;
            }
        }
        return false;
    }

    void judge_divergence(Value region) {
        if (!execution_.lanes.flows[region].diverges) return;
        const Value middle = regions_.middle(region), end = regions_.end(region);
        if (kernel_[region].op == Op::begin_loop && ends_unevenly(region))
            add(region, {.cause = Cause::divergent_loop}, work_in(region, end) / repeats_[region] / 2);
        if (kernel_[region].op != Op::begin_if) return;
        const double shorter = std::min(work_in(region, middle), work_in(middle, end)) / repeats_[region];
        if (shorter >= least_arm) add(region, {.cause = Cause::divergent_branch}, shorter);
    }

    bool starts_rare_arm(Value value) const {
        const Value around = regions_.parent(value);
        const bool is_within = around != no_value && rare_[around] && value < regions_.middle(around);
        return kernel_[value].op == Op::begin_if && kernel_[value].immediate == rarely && !is_within;
    }

    /// A check is a rare arm that reports. Or it lies in the slow copy of a loop, and the quick copy forces the index
    /// into bounds with a `min`, and notes with a `less` whether that changed it.
    void judge_checks() {
        std::set<std::uint32_t> copied_sites;
        for (Value region = 0; region < size(); ++region) {
            if (!starts_rare_arm(region)) continue;
            const auto arm = std::span(kernel_.code).subspan(region, regions_.middle(region) - region);
            const bool is_copy = std::ranges::count(arm, Op::begin_loop, &Instruction::op) != 0;
            for (Value value = region; value < regions_.middle(region); ++value) {
                if (!starts_failure(kernel_, kernel_[value])) continue;
                if (is_copy)
                    copied_sites.insert(kernel_[value].site);
                else
                    add(value, {.cause = Cause::bounds_check}, check_cost);
            }
        }
        std::map<std::pair<Value, Value>, Op> seen;
        for (Value value = 0; value < size(); ++value) {
            const Instruction& instruction = kernel_[value];
            const Op op = instruction.op;
            if (rare_[value] || (op != Op::min && op != Op::less) || !copied_sites.contains(instruction.site)) continue;
            if (seen.try_emplace(std::minmax(instruction.operands[0], instruction.operands[1]), op).first->second != op)
                add(value, {.cause = Cause::bounds_check}, check_cost);
        }
    }

    void judge_pressure(std::optional<bool> spills) {
        const auto [values, where] = find_pressure(kernel_, execution_.lanes);
        const int registers = execution_.registers;
        // The code generator's own order of instructions may need somewhat fewer.
        const bool is_likely = registers != 0 && !execution_.runs_singly && 2 * values > 3 * registers;
        if (values == 0 || !spills.value_or(is_likely)) return;
        // A value that a loop carries is alive from before it, but is stored and loaded in each round.
        Value at = where;
        for (Value value = where; value < size() && at == where && innermost_[where] == no_value; ++value) {
            if (kernel_[value].op == Op::begin_loop) at = value;
            if (info(kernel_[value].op).effect == Effect::writes) break;
        }
        if (innermost_[at] != no_value) at = innermost_[at];
        const double least = work_before_.back() / repeats_[at] / 10;
        add(at, {.cause = Cause::spill, .figure = values}, std::max(2.0 * (values - registers), least));
    }

    const Kernel& kernel_;
    const Execution& execution_;
    const std::vector<Shape>& shapes_;
    const std::vector<Range> ranges_;
    const Loops loops_;
    const Regions& regions_;
    const std::vector<bool> rare_;
    std::vector<double> repeats_;     ///< How often one item or thread passes each instruction.
    std::vector<double> work_before_; ///< The cost of all that comes before each instruction, and before the end.
    std::vector<Value> innermost_;    ///< The loop that each instruction begins or lies in.
    std::map<std::pair<std::uint32_t, Cause>, std::pair<Remark, double>> found_; ///< The heaviest, and the total.
};

} // namespace

std::vector<Remark> find_remarks(const Kernel& kernel, const Execution& execution, std::optional<bool> spills) {
    return Critic(kernel, execution).run(spills);
}

} // namespace lambent::jit
