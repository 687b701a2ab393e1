// Makes the quick and the slow copy of a loop that loop_checks.hpp describes.

#include "jit/src/lanes.hpp"
#include "jit/src/passes/checks.hpp"
#include "jit/src/passes/loop_checks.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

using Plan = LoopChecks;

class Splitter {
public:
    Splitter(Kernel& kernel, const Loops& loops, std::span<const Range> ranges)
        : loops_(loops), ranges_(ranges), out_(kernel), old_(out_.old()) {}

    void run(std::span<const Plan> plans) {
        Value value = 0;
        for (const Plan& plan : plans) {
            plan_ = &plan;
            for (first_ = plan.loop; first_ > 0 && old_[first_ - 1].op == Op::feed;) --first_;
            for (last_ = plan.end + 1; last_ < old_.size() && old_[last_].op == Op::phi;) ++last_;
            for (; value < first_; ++value) out_.keep(value);
            split();
            value = last_;
        }
        for (; value < old_.size(); ++value) out_.keep(value);
    }

private:
    using Values = std::vector<Value>;

    /// Where the note of forced indices passes through a region.
    struct Passage {
        Value entered;
        std::uint32_t round, after; ///< Slots.
    };

    /// A phi of a loop that writes, and its value in the last round that began with no note.
    struct Held {
        Value phi, entry;           ///< In the old code; the second is a feed.
        std::uint32_t round, after; ///< Slots.
        Value value = no_value;
    };

    void split() {
        out_.set_site(old_[plan_->loop].site);
        const Value doubtful = out_.compute(Op::bit_not, {is_safe()});
        Values results;
        if (plan_->forced.empty()) {
            results = choose(doubtful, [&] { return copy(false); }, [&] { return copy(true); });
        } else {
            held_.clear();
            for (Value phi = plan_->loop + 1; plan_->writes && old_[phi].op == Op::phi; ++phi)
                held_.push_back(
                    {phi, loops_.slots.feeds(old_[phi].immediate).front(), out_.new_slot(), out_.new_slot()});
            const auto skip = [&] {
                Values none;
                for (Value phi = plan_->end + 1; phi < last_; ++phi) none.push_back(out_.constant(old_[phi].type, 0));
                for (const Held& held : held_) none.push_back(out_.translate(held.entry).operands[0]);
                none.push_back(out_.constant(Type::boolean, 1));
                return none;
            };
            Values quick = choose(doubtful, skip, [&] { return copy(true); });
            const Value strayed = quick.back();
            quick.pop_back();
            std::map<Value, Value> entries;
            for (auto held = held_.rbegin(); held != held_.rend(); ++held, quick.pop_back())
                entries[held->entry] = quick.back();
            results = choose(strayed, [&] { return copy(false, entries); }, [&] { return quick; });
        }
        for (Value phi = plan_->end + 1; phi < last_; ++phi) out_.map(phi, results[phi - plan_->end - 1]);
    }

    Values choose(Value condition, const auto& rare, const auto& usual) {
        out_.emit(Op::begin_if, Type::none, {condition}, rarely);
        Values results = rare();
        std::vector<std::uint32_t> slots;
        for (const Value result : results) out_.feed(slots.emplace_back(out_.new_slot()), result);
        out_.emit(Op::begin_else);
        results = usual();
        for (std::size_t k = 0; k < slots.size(); ++k) out_.feed(slots[k], results[k]);
        out_.emit(Op::end);
        for (std::size_t k = 0; k < slots.size(); ++k) results[k] = out_.phi(slots[k], out_.type_of(results[k]));
        return results;
    }

    /// A value of the loop, worked out before it, for the round in which the counter is `counter`.
    Value ahead(Value value, Value counter = no_value) {
        if (value < first_) return out_.mapped(value);
        if (old_[value].op == Op::phi) return counter;
        Instruction instruction = old_[value];
        for (Value& operand : instruction.inputs()) operand = ahead(operand, counter);
        instruction.no_overflow = false;
        return out_.append(instruction);
    }

    Value is_safe() {
        const auto both = [&](Value a, Value b) { return out_.compute(Op::bit_and, {a, b}); };
        Value safe = out_.constant(Type::boolean, 1);
        const auto wide = [&](Value value, Value counter = no_value) {
            return out_.cast(Type::u64, ahead(value, counter));
        };
        for (const Value check : plan_->before) {
            const auto [index, extent, direct, unused] = old_[check].operands;
            if (!plan_->walking.contains(check)) {
                safe = both(safe, out_.compute(Op::less, {wide(index), wide(extent)}));
                continue;
            }
            const Cursor& cursor = plan_->walking.at(check);
            const Value bound = ahead(cursor.bound);
            if (cursor.longest_step > 1) {
                const Value beyond = out_.integer(out_.type_of(bound), cursor.longest_step - 1);
                safe = both(safe, out_.compute(Op::less, {bound, out_.compute(Op::add, {bound, beyond})}));
            }
            const Value low = wide(index, ahead(cursor.start)), past = wide(index, bound);
            const Value fits = out_.compute(Op::less_equal, {past, wide(extent)});
            safe = both(safe, both(fits, out_.compute(Op::less_equal, {low, past})));
        }
        for (const Cluster& cluster : plan_->clusters) {
            const Value span = out_.integer(Type::i64, cluster.highest - cluster.lowest);
            safe = both(safe, out_.compute(Op::less, {span, ahead(old_[cluster.first].operands[1])}));
        }
        return safe;
    }

    /// The loop with its feeds and phis, and other values for the feeds in `entries`. Gives those phis, and if it
    /// forces indices, then what it holds and its note.
    Values copy(bool is_quick, const std::map<Value, Value>& entries = {}) {
        const bool notes = is_quick && !plan_->forced.empty();
        if (notes) note_ = out_.constant(Type::boolean, 0);
        std::map<std::uint64_t, std::uint32_t> slots;
        for (Value value = first_; value < last_; ++value) {
            if (old_[value].op == Op::phi) slots.emplace(old_[value].immediate, out_.new_slot());
        }
        for (Value value = first_; value < last_; ++value) {
            Instruction instruction = out_.translate(value);
            const Op op = instruction.op;
            if (const auto own = slots.find(instruction.immediate);
                (op == Op::feed || op == Op::phi) && own != slots.end())
                instruction.immediate = own->second;
            if (entries.contains(value)) instruction.operands[0] = entries.at(value);
            // A GPU keeps local memory in registers only if every loop over it is written out.
            if (op == Op::begin_loop && !is_quick && !plan_->has_local_memory) instruction.immediate = keep_rolled;
            if (is_quick && plan_->forced.contains(value)) force(value, instruction);
            instruction.no_overflow |= is_quick && plan_->before.contains(value);
            out_.map(value, notes ? append_noting(value, instruction) : out_.append(instruction));
        }
        Values results;
        for (Value phi = plan_->end + 1; phi < last_; ++phi) results.push_back(out_.mapped(phi));
        if (!notes) return results;
        for (const Held& held : held_) results.push_back(held.value);
        results.push_back(note_);
        return results;
    }

    Value append_noting(Value value, const Instruction& instruction) {
        const Op op = instruction.op;
        if (op != Op::phi && value > plan_->loop && value - 1 <= plan_->loop + held_.size()) {
            for (Held& held : held_) held.value = out_.select(note_, held.value, out_.mapped(held.phi));
        }
        if (info(op).effect == Effect::control) return pass_note(value, instruction);
        if (info(op).effect != Effect::writes || is_check(op)) return out_.append(instruction);
        const Value is_sound = out_.compute(Op::bit_not, {note_});
        if (instruction.type != Type::none)
            return out_.branch(is_sound, out_.constant(instruction.type, 0), [&] { return out_.append(instruction); });
        out_.emit(Op::begin_if, Type::none, {is_sound});
        const Value made = out_.append(instruction);
        out_.emit(Op::end);
        return made;
    }

    void force(Value value, Instruction& check) {
        const auto [number, distance] = plan_->forced.at(value);
        const Cluster& cluster = plan_->clusters[number];
        const Type type = comparison_type(old_[value], ranges_);
        const auto plus = [&](Type of, Value index, std::int64_t amount) {
            return out_.compute(Op::add, {out_.cast(of, index), out_.integer(of, amount)});
        };
        if (value == cluster.first) {
            const Value given = plus(type, check.operands[0], cluster.lowest);
            const Value last = plus(type, check.operands[1], cluster.lowest - cluster.highest - 1);
            starts_[number] = out_.compute(Op::min, {given, last});
            note_ = out_.compute(Op::bit_or, {note_, out_.compute(Op::less, {last, given})});
        }
        check.operands[0] = check.operands[2] = plus(Type::i64, starts_.at(number), distance - cluster.lowest);
        check.no_overflow = true;
    }

    /// Appends a control instruction, with the feeds and phis that take the note past it.
    Value pass_note(Value value, const Instruction& instruction) {
        const Op op = instruction.op;
        const Value region = begins_region(op) ? value
                             : op == Op::leave ? old_[value].operands[0]
                                               : loops_.regions.parent(value);
        if (begins_region(op)) passages_[region] = {note_, out_.new_slot(), out_.new_slot()};
        if (op == Op::feed || op == Op::phi) return out_.append(instruction);
        const Passage passage = passages_.at(region);
        const bool is_loop = old_[region].op == Op::begin_loop;
        const bool arrives = !begins_region(op) && !is_terminator(old_[value - 1].op);
        if (op == Op::begin_loop || arrives)
            out_.feed(is_loop && op != Op::leave ? passage.round : passage.after, note_);
        if (op == Op::end && old_[region].op == Op::begin_if && loops_.regions.middle(region) == value) {
            out_.emit(Op::begin_else);
            out_.feed(passage.after, passage.entered);
        }
        const std::span<Held> passing = std::span(held_).first(region == plan_->loop ? held_.size() : 0);
        for (const Held& held : passing) {
            out_.feed(op == Op::leave ? held.after : held.round,
                      op == Op::begin_loop ? out_.translate(held.entry).operands[0] : held.value);
        }
        const Value made = out_.append(instruction);
        for (Held& held : passing) {
            if (op != Op::leave) held.value = out_.phi(op == Op::end ? held.after : held.round, old_[held.phi].type);
        }
        if (op == Op::begin_else) note_ = passage.entered;
        if (op == Op::begin_loop || op == Op::end)
            note_ = out_.phi(op == Op::end ? passage.after : passage.round, Type::boolean);
        return made;
    }

    const Loops& loops_;
    std::span<const Range> ranges_;
    Rewriter out_;
    const std::vector<Instruction>& old_;
    const Plan* plan_ = nullptr;
    Value first_ = 0, last_ = 0; ///< The loop with its first feeds and its last phis.
    Value note_ = no_value;      ///< True once an index has been changed.
    std::vector<Held> held_;
    std::map<Value, Passage> passages_;
    std::map<std::size_t, Value> starts_; ///< By cluster: its lowest index, once forced.
};

} // namespace

bool check_around_loops(Kernel& kernel, bool speculates) {
    if (!uses(kernel, Op::begin_loop) || std::ranges::none_of(kernel.code, [](const Instruction& check) {
            return is_check(check.op) && !check.no_overflow;
        })) {
        return false;
    }
    const std::vector<Range> ranges = find_ranges(kernel);
    const Loops loops(kernel, ranges);
    const std::vector<bool> rare = find_rare_code(kernel);
    const Lanes lanes = speculates ? find_divergence(kernel) : Lanes{};
    std::vector<Plan> plans;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op != Op::begin_loop || rare[value]) continue;
        // A CPU runs such a loop for one item at a time, or under a mask, and a branch then costs less than forcing.
        const bool may_force = !speculates || !lanes.flows[value].diverges;
        if (std::optional<Plan> plan = plan_loop_checks(kernel, loops, ranges, value, may_force))
            value = plans.emplace_back(*std::move(plan)).end;
    }
    if (!plans.empty()) Splitter(kernel, loops, ranges).run(plans);
    return !plans.empty();
}

} // namespace lambent::jit
