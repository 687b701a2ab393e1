#include "jit/src/passes/derivatives/replay.hpp"

#include <algorithm>

namespace lambent::jit::derivatives {

Statement statement_at(const Kernel& kernel, const Regions& regions, Span rest) {
    Value head = rest.begin;
    while (head + 1 < rest.end && kernel[head].op == Op::feed) ++head;
    if (!begins_region(kernel[head].op)) return {{rest.begin, rest.begin + 1}};
    Value end = regions.end(head) + 1;
    while (end < rest.end && kernel[end].op == Op::phi) ++end;
    return {{rest.begin, end}, head};
}

std::vector<Statement> statements_of(const Activity& activity, Span arm) {
    std::vector<Statement> statements;
    for (Value value = arm.begin; value < arm.end; value = statements.back().end)
        statements.push_back(statement_at(activity.kernel, activity.regions, {value, arm.end}));
    return statements;
}

Replay::Replay(Rewriter& out, const Activity& activity, const Mirrors& mirrors, const Wanted& wanted)
    : out_(out), activity_(activity), old_(activity.kernel), mirrors_(mirrors) {
    for (const Value read : reads_of(activity, wanted, activity.span, Origin::kept))
        kept_.try_emplace(read, out, old_[read].type);
    for (const Value read : reads_of(activity, wanted, activity.span, Origin::rolled)) {
        const std::uint32_t buffer = old_[read].access.buffer;
        if (!working_.contains(buffer)) working_[buffer] = Words::of(old_, buffer).make_room(out);
    }
}

void Replay::copy_access(Value value, Instruction instruction, Pass pass) {
    const auto kept = kept_.find(value);
    const auto working = working_.find(instruction.access.buffer);
    const bool writes = info(instruction.op).effect == Effect::writes;
    // A buffer that is copied whole must never be undefined.
    if (instruction.op == Op::forget && working != working_.end()) return;
    if (pass.is_first) {
        out_.map(value, out_.append(instruction));
        if (kept != kept_.end()) kept->second.write(out_.mapped(value));
    } else if (kept != kept_.end()) {
        out_.map(value, kept->second.read());
    } else if (working != working_.end() && (writes || origin_of(activity_, value) == Origin::rolled)) {
        instruction.access.buffer = working->second.buffer;
        out_.map(value, out_.append(instruction));
    } else if (!writes) {
        out_.map(value, out_.append(instruction));
    }
}

void Replay::copy_merge(Value value, Instruction instruction, Span span, Value target) {
    const std::uint64_t slot = instruction.immediate;
    if (!span.contains(activity_.slots.point(slot))) {
        if (target == no_value) out_.append(instruction);
        return;
    }
    const auto [renamed, is_new] = renamed_.try_emplace(slot);
    if (is_new) renamed->second = out_.new_slot();
    instruction.immediate = renamed->second;
    out_.map(value, out_.append(instruction));
}

void Replay::copy(Span span, Pass pass, Value target) {
    const bool is_the_real_run = pass.is_first && !activity_.is_whole();
    for (Value value = span.begin; value < span.end; ++value) {
        const Op op = old_[value].op;
        if (const auto insertion = insertions_.extract(value)) insertion.mapped()();
        const bool clears_mirror = pass.is_first && op == Op::store && activity_.has_work(value) &&
                                   activity_.traffic.space(value) == Space::shared;
        if (clears_mirror) mirrors_.prepare(value);
        if (!pass.wanted[value] && !is_the_real_run) continue;

        Instruction instruction = out_.translate(value);
        const bool drops_rule = (op == Op::stand_in || op == Op::with_slope) && activity_.is_whole();
        if (op == Op::vary || drops_rule) {
            out_.map(value, instruction.operands[0]);
        } else if (op == Op::feed || op == Op::phi) {
            copy_merge(value, instruction, span, target);
        } else if (target != no_value && escapes(old_[value], span)) {
            out_.emit(Op::leave, Type::none, {target});
        } else if (info(op).typing == Typing::memory || op == Op::forget) {
            copy_access(value, instruction, pass);
        } else if (pass.is_first || info(op).effect != Effect::syncs) {
            if (op == Op::begin_loop && !is_the_real_run) instruction.immediate = sure_to_end;
            out_.map(value, out_.append(instruction));
        }
    }
    renamed_.clear();
}

Value Replay::copy_within(Statement statement, Pass pass) {
    bool may_escape = false;
    for (Value value = statement.begin; value < statement.end; ++value)
        may_escape |= pass.wanted[value] && escapes(old_[value], statement);
    if (!may_escape) {
        copy(statement, pass, statement.begin);
        return no_value;
    }
    const Variable has_passed(out_, Type::boolean);
    std::map<Value, Variable> results;
    for (Value phi = activity_.regions.end(statement.region) + 1; phi < statement.end; ++phi) {
        if (pass.wanted[phi]) results.try_emplace(phi, out_, old_[phi].type);
    }
    copy(statement, pass, out_.emit(Op::begin_block));
    for (const auto& [phi, result] : results) result.write(out_.mapped(phi));
    has_passed.write(out_.constant(Type::boolean, 1));
    out_.emit(Op::end);
    for (const auto& [phi, result] : results) out_.map(phi, result.read());
    return has_passed.read();
}

bool Replay::has_effects(Span span, Pass pass) const {
    for (Value value = span.begin; value < span.end; ++value) {
        const Instruction& instruction = old_[value];
        const Effect effect = info(instruction.op).effect;
        if (pass.is_first && instruction.op == Op::store && activity_.has_work(value) &&
            activity_.traffic.space(value) == Space::shared) {
            return true;
        }
        if (!pass.wanted[value]) continue;
        if (pass.is_first ? effect == Effect::writes || effect == Effect::syncs || kept_.contains(value)
                          : instruction.op == Op::store && working_.contains(instruction.access.buffer)) {
            return true;
        }
    }
    return false;
}

std::vector<Words> Replay::working_copies(Span span, const Wanted& wanted) const {
    std::vector<Words> copies;
    for (const auto& [buffer, working] : working_) {
        const auto reads_it = [&](Value access) {
            return span.contains(access) && wanted[access] && old_[access].op == Op::load &&
                   origin_of(activity_, access) == Origin::rolled;
        };
        if (std::ranges::any_of(activity_.traffic.accesses(buffer), reads_it)) copies.push_back(working);
    }
    return copies;
}

Emit Replay::set_aside(Span span, Pass pass) const {
    std::vector<std::pair<Words, Words>> copies;
    for (const Words& working : working_copies(span, pass.wanted)) {
        Words current = working;
        const auto is_its_own = [&](const auto& entry) { return entry.second.buffer == working.buffer; };
        if (pass.is_first) current.buffer = std::ranges::find_if(working_, is_its_own)->first;
        copies.emplace_back(working, working.make_room(out_));
        copy_words(out_, copies.back().second, no_value, current, no_value);
    }
    return [this, copies] {
        for (const auto& [working, aside] : copies) copy_words(out_, working, no_value, aside, no_value);
    };
}

} // namespace lambent::jit::derivatives
