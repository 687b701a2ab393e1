#include "jit/src/passes/derivatives/recall.hpp"

#include "jit/src/passes/derivatives/rules.hpp"

namespace lambent::jit::derivatives {
namespace {

/// Past this, a log costs less than a copy of a local array for each round.
constexpr std::int64_t most_rolled_bytes = 256;

bool is_read(const Instruction& instruction) {
    return info(instruction.op).typing == Typing::memory && instruction.type != Type::none;
}

/// The operands that give a value. Code inside a kernel may be differentiated again, so it keeps its rules.
std::span<const Value> needed_by(const Activity& activity, const Instruction& instruction) {
    const bool drops_rule = (instruction.op == Op::stand_in || instruction.op == Op::with_slope) && activity.is_whole();
    return drops_rule ? instruction.inputs().first(1) : instruction.inputs();
}

class Closure {
public:
    Closure(const Activity& activity, Span span, bool is_first)
        : activity_(activity), kernel_(activity.kernel), span_(span), is_first_(is_first),
          wanted_(kernel_.code.size()) {}

    Wanted run() && {
        Value last_work = span_.begin;
        for (Value value = span_.begin; value < span_.end; ++value) {
            if (kernel_[value].op == Op::leave) leaves_.emplace(kernel_[value].operands[0], value);
            if (!activity_.has_work(value)) continue;
            want_for_work(value);
            last_work = value;
        }
        for (Value value = span_.begin; value < span_.end; ++value) {
            const bool matters = !is_first_ || activity_.traffic.reach(value).begin < last_work;
            if (matters && escapes(kernel_[value], span_)) want(value);
        }
        while (!pending_.empty()) {
            const Value value = pending_.back();
            pending_.pop_back();
            follow(value);
        }
        return std::move(wanted_);
    }

private:
    void want(Value value) {
        if (!span_.contains(value) || wanted_[value]) return;
        wanted_[value] = true;
        pending_.push_back(value);
    }

    void want_for_work(Value value) {
        const Instruction& instruction = kernel_[value];
        want(activity_.regions.parent(value));
        if (instruction.op == Op::feed) {
            // An entry is reversed with its loop.
            const Value point = activity_.slots.point(instruction.immediate);
            if (kernel_[point].op == Op::begin_loop) want(point);
        } else if (info(instruction.op).effect == Effect::syncs) {
            want(value);
        } else if (info(instruction.op).typing == Typing::memory) {
            want(instruction.operands[0]);
            if (instruction.op == Op::atomic_min || instruction.op == Op::atomic_max) {
                want(instruction.operands[1]);
                want_writes(value, Origin::memory);
            }
        } else {
            for (int k = 0; k < info(instruction.op).operand_count; ++k) {
                if (!activity_.is_active(instruction.operands[k]) || !passes_change(kernel_, instruction, k)) continue;
                for (const Value needed : values_for_rule(kernel_, value, k)) want(needed);
            }
        }
    }

    void want_writes(Value read, Origin origin) {
        const Space space = activity_.traffic.space(read);
        const bool runs_them = is_first_ ? space != Space::global && origin != Origin::lost : origin == Origin::rolled;
        if (!runs_them || !written_.insert(activity_.traffic.group(read)).second) return;
        for (const Value access : activity_.traffic.accesses(activity_.traffic.group(read))) {
            if (info(kernel_[access].op).effect == Effect::writes) want(access);
        }
        for (Value value = span_.begin; space == Space::shared && value < span_.end; ++value) {
            if (info(kernel_[value].op).effect == Effect::syncs) want(value);
        }
    }

    void follow(Value value) {
        const Instruction& instruction = kernel_[value];
        const Op op = instruction.op;
        want(activity_.regions.parent(value));
        for (const Value operand : needed_by(activity_, instruction)) want(operand);
        if (is_read(instruction)) want_writes(value, origin_of(activity_, value));
        if (begins_region(op)) {
            want(activity_.regions.middle(value));
            want(activity_.regions.end(value));
            for (auto [leave, end] = leaves_.equal_range(value); leave != end; ++leave) want(leave->second);
        } else if (op == Op::phi) {
            want(activity_.slots.point(instruction.immediate));
            for (const Value feed : activity_.slots.feeds(instruction.immediate)) want(feed);
        }
    }

    const Activity& activity_;
    const Kernel& kernel_;
    Span span_;
    bool is_first_;
    Wanted wanted_;
    std::vector<Value> pending_;
    std::multimap<Value, Value> leaves_; ///< By their target.
    std::set<Traffic::Group> written_;
};

} // namespace

Origin origin_of(const Activity& activity, Value read) {
    const Traffic& traffic = activity.traffic;
    const Instruction& instruction = activity.kernel[read];
    const Buffer& buffer = activity.kernel.buffers[instruction.access.buffer];
    if (activity.is_whole() && (buffer.space == Space::global || is_atomic(instruction.op))) {
        // The first sweep of a whole kernel writes no global memory, which is as it was before the launch.
        const bool may_differ = is_atomic(instruction.op) || traffic.is_preceded(read) ||
                                (activity.has_handshakes() && traffic.is_written(traffic.group(read)));
        return may_differ ? Origin::lost : Origin::memory;
    }
    if (instruction.op == Op::load && !traffic.is_followed(read)) return Origin::memory;
    if (!traffic.is_in_loop(read)) return Origin::kept;
    const bool may_roll = buffer.space == Space::local && (!activity.is_whole() || buffer.bytes <= most_rolled_bytes);
    return may_roll ? Origin::rolled : Origin::lost;
}

Wanted wanted_for_all(const Activity& activity) { return Closure(activity, activity.span, true).run(); }

Wanted wanted_for_rounds(const Activity& activity, Value loop) {
    return Closure(activity, {loop, activity.regions.end(loop) + 1}, false).run();
}

std::vector<Value> reads_of(const Activity& activity, const Wanted& wanted, Span span, Origin origin) {
    std::vector<bool> is_used(span.end);
    for (Value value = span.begin; value < span.end; ++value) {
        const Instruction& user = activity.kernel[value];
        if (!wanted[value] && !activity.has_work(value)) continue;
        // The slope of a `with_slope` counts too.
        const bool takes_all = user.op == Op::with_slope && activity.has_work(value);
        for (const Value operand : takes_all ? user.inputs() : needed_by(activity, user)) is_used[operand] = true;
    }
    std::vector<Value> reads;
    for (Value value = span.begin; value < span.end; ++value) {
        // An atomic operation may be wanted only for what it writes.
        const Instruction& instruction = activity.kernel[value];
        if (wanted[value] && is_read(instruction) && (is_used[value] || instruction.op == Op::load) &&
            origin_of(activity, value) == origin) {
            reads.push_back(value);
        }
    }
    return reads;
}

bool escapes(const Instruction& instruction, Span span) {
    return instruction.op == Op::exit || (instruction.op == Op::leave && instruction.operands[0] < span.begin);
}

} // namespace lambent::jit::derivatives
