#include "jit/src/passes/derivatives/activity.hpp"

#include "jit/src/passes/derivatives/rules.hpp"
#include "jit/src/waits.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lambent::jit::derivatives {

std::vector<Value> ordered_atomics(const Kernel& kernel, Span span) {
    std::set<Value> found;
    for (Value value = span.begin; value < span.end; ++value) {
        const Op op = kernel[value].op;
        if (is_atomic(op) && !is_combining(op)) found.insert(value);
        for (const Value operand : kernel[value].inputs()) {
            if (is_atomic(kernel[operand].op)) found.insert(operand);
        }
    }
    return {found.begin(), found.end()};
}

Activity::Activity(const Kernel& whole, const Source& lines, Span part, const Givens* known)
    : kernel(whole), source(lines), span(part), givens(known), regions(kernel.code), slots(kernel),
      traffic(kernel, regions, span, givens), owners(kernel, givens), varies_(kernel.code.size()),
      is_used_(kernel.code.size()), has_work_(kernel.code.size()),
      has_handshakes_(uses(kernel, Op::fence) && !ordered_atomics(kernel, span).empty()) {
    for (const auto& [group, accesses] : traffic.accesses()) {
        Fields& fields = varying_[group];
        for (const Value access : accesses) {
            const Givens::Array* array = array_given(kernel.buffers[kernel[access].access.buffer], givens);
            if (array == nullptr) continue;
            for (const Field& field : array->varied) fields.insert(field.shifted(array->distance));
            used_.insert(group);
        }
    }
    while (std::exchange(has_changed_, false)) {
        for (Value value = span.begin; value < span.end; ++value) {
            if (find_varying(value) && !varies_[value]) has_changed_ = varies_[value] = true;
        }
    }
    const auto use = [&](Value value) {
        if (!is_used_[value]) has_changed_ = is_used_[value] = true;
    };
    do {
        has_changed_ = false;
        for (Value value = span.end; value-- > span.begin;) note_uses(value, use);
    } while (has_changed_);
    for (Value value = span.begin; value < span.end; ++value) has_work_[value] = find_work(value);
    for (const auto& [group, accesses] : traffic.accesses()) settle_group(group);
}

void Activity::refuse(Value value, std::string_view what) const {
    throw TraceError(fmt::format("{}: {} has no derivative. If no gradient should pass this way, use detach() on the "
                                 "value; or give the step a rule of its own, by with_gradient()",
                                 describe(source, kernel[value].site), what));
}

bool Activity::reads_varying(Value access) const {
    if (!is_whole() && traffic.space(access) == Space::global && !traffic.is_preceded(access)) return false;
    bool varies = false;
    for (const Field& field : varying_.at(traffic.group(access))) {
        if (!traffic.meets(access, {field})) continue;
        if (field.type != kernel[access].type) refuse(access, "taking the bytes of a varying real as another type");
        varies = true;
    }
    if (varies && !is_whole() && traffic.space(access) == Space::global)
        refuse(access, "inside jvp() or gradient(), a value that goes through global memory, and not local(),");
    return varies;
}

bool Activity::find_varying(Value value) {
    const Instruction& instruction = kernel[value];
    const Op op = instruction.op;
    if (op == Op::vary) return true;
    if (op == Op::phi) {
        return std::ranges::any_of(slots.feeds(instruction.immediate),
                                   [&](Value feed) { return varies_[kernel[feed].operands[0]]; });
    }
    if (info(op).typing == Typing::memory) {
        if (is_write(op) && varies_[instruction.operands[1]]) {
            for (const Field& field : traffic.fields(value))
                has_changed_ |= varying_[traffic.group(value)].insert(field).second;
        }
        return instruction.type != Type::none && reads_varying(value);
    }
    if (op == Op::bit_cast && varies_[instruction.operands[0]] && !is_real(instruction.type))
        refuse(value, "a bit_cast, or an atomic exchange, of a varying real");
    if ((op == Op::to_half || op == Op::to_bfloat16) && varies_[instruction.operands[0]])
        refuse(value, "a varying Half or BFloat16");
    for (int k = 0; k < info(op).operand_count; ++k) {
        if (varies_[instruction.operands[k]] && passes_change(kernel, instruction, k)) return true;
    }
    return false;
}

void Activity::note_uses(Value value, const std::function<void(Value)>& use) {
    const Instruction& instruction = kernel[value];
    const Op op = instruction.op;
    if (op == Op::slope || op == Op::slope_by) return use(instruction.operands[0]);
    if (is_write(op) && used_.contains(traffic.group(value))) use(instruction.operands[1]);
    if (!is_active(value)) return;
    if (op == Op::phi) {
        for (const Value feed : slots.feeds(instruction.immediate)) use(kernel[feed].operands[0]);
    } else if (info(op).typing == Typing::memory) {
        if (is_write(op))
            refuse(value, "the old value that an atomic operation gives, which other threads may change,");
        has_changed_ |= used_.insert(traffic.group(value)).second;
    } else {
        for (int k = 0; k < info(op).operand_count; ++k) {
            if (passes_change(kernel, instruction, k)) use(instruction.operands[k]);
        }
    }
}

bool Activity::find_work(Value value) const {
    const Instruction& instruction = kernel[value];
    const Op op = instruction.op;
    if (op == Op::feed) return is_active(instruction.operands[0]) && is_active(slots.phi(instruction.immediate));
    if (!is_write(op)) return op != Op::phi && op != Op::vary && is_active(value);
    if (!used_.contains(traffic.group(value))) return false;
    if (op == Op::atomic_add) return is_active(instruction.operands[1]);
    bool overwrites = false;
    for (const Field& field : varying_.at(traffic.group(value))) {
        if (!traffic.meets(value, {field})) continue;
        if (size_of(accessed_type(kernel, instruction)) < size_of(field.type))
            refuse(value, "writing over some of the bytes of a varying real");
        overwrites = true;
    }
    return overwrites;
}

std::vector<Value> Activity::working(Traffic::Group group, Span within) const {
    std::vector<Value> found;
    std::ranges::copy_if(traffic.accesses(group), std::back_inserter(found),
                         [&](Value access) { return within.contains(access) && has_work(access); });
    return found;
}

/// The reverse sweep has the barriers that order threads, but not the fences.
bool Activity::may_be_handed_over(Value access) const {
    const Traffic::Group group = traffic.group(access);
    if (!has_handshakes_ || !traffic.is_written(group) || is_owned(group)) return false;
    const auto has_fence = [&](Value begin, Value end) {
        return std::ranges::count(std::span(kernel.code).subspan(begin, end - begin), Op::fence, &Instruction::op) != 0;
    };
    // One thread's access must come before a fence, and the other's after one.
    const auto precedes_fence = [&](Value other) { return has_fence(traffic.reach(other).begin, span.end); };
    const auto follows_fence = [&](Value other) { return has_fence(span.begin, traffic.reach(other).end); };
    const auto may_pair = [&](Value other) {
        return (is_write(kernel[access].op) || is_write(kernel[other].op)) &&
               ((precedes_fence(access) && follows_fence(other)) || (precedes_fence(other) && follows_fence(access)));
    };
    if (std::ranges::none_of(traffic.accesses(group), may_pair)) return false;
    if (traffic.space(access) != Space::shared) return true;
    // It is safe between two barriers, if no way from one to the other meets a fence.
    for (const int step : {-1, 1}) {
        Value anchor = access;
        for (Value value = access; span.contains(value); value += step) {
            const Instruction& next = kernel[value];
            const Value parent = regions.parent(value);
            if (next.op == Op::fence) return true;
            if (next.op == Op::barrier &&
                (parent == no_value || (parent != anchor && regions.contains(parent, anchor))))
                break;
            if (step > 0 && next.op == Op::leave) anchor = std::min(anchor, next.operands[0]);
            const Value loop = step < 0 ? value : parent;
            const bool may_go_round =
                loop != no_value && kernel[loop].op == Op::begin_loop && (step < 0 || value + 1 == regions.end(loop));
            if (may_go_round && has_fence(loop, regions.end(loop))) return true;
        }
    }
    return false;
}

void Activity::check_atomics(Traffic::Group group, std::span<const Value> accesses) const {
    const auto is_extreme = [&](Value access) {
        return kernel[access].op == Op::atomic_min || kernel[access].op == Op::atomic_max;
    };
    const auto extreme = std::ranges::find_if(accesses, is_extreme);
    const bool has_atomic_writes =
        std::ranges::any_of(accesses, [&](Value access) { return is_combining(kernel[access].op); });
    for (const Value access : accesses) {
        const Op op = kernel[access].op;
        if (op == Op::atomic_store || (op == Op::atomic_load && has_atomic_writes))
            refuse(access, fmt::format("an {} of a varying real, which other threads may change,", info(op).name));
        if (!is_atomic(op) && may_be_handed_over(access))
            refuse(access, "a varying real that threads may hand to each other with fence()");
    }
    if (extreme == accesses.end()) return;
    // The winner is known by the value that the element has at the end.
    const Value last = *std::find_if(accesses.rbegin(), accesses.rend(), is_extreme);
    for (const Value access : traffic.accesses(group)) {
        const Op op = kernel[access].op;
        const bool is_later = traffic.reach(access).end > *extreme;
        const bool disturbs = is_write(op) ? is_later || is_atomic(op) : is_later && traffic.reach(access).begin < last;
        if (op != kernel[*extreme].op && disturbs && traffic.meets(access, traffic.fields(*extreme))) {
            refuse(*extreme, fmt::format("an {} of a real that the same kernel also updates in other ways",
                                         info(kernel[*extreme].op).name));
        }
    }
}

void Activity::settle_group(Traffic::Group group) {
    const std::vector<Value> accesses = working(group, span);
    if (accesses.empty()) return;
    const bool is_shared = traffic.space(accesses.front()) == Space::shared;
    for (Value value = 0; is_shared && !is_whole() && value < kernel.code.size(); ++value) {
        if (!span.contains(value) && info(kernel[value].op).typing == Typing::memory && traffic.group(value) == group)
            refuse(accesses.front(),
                   "a varying real in shared memory that is also used outside of jvp() or gradient()");
    }
    if (owners.threads_keep_apart(accesses)) owned_.insert(group);
    check_atomics(group, accesses);
    // Changes pass from thread to thread here, so the reverse sweep needs the barriers too.
    if (is_owned(group) || std::ranges::none_of(accesses, [&](Value access) { return is_write(kernel[access].op); }))
        return;
    for (Value value = span.begin; value < span.end; ++value) {
        if (kernel[value].op == Op::barrier || kernel[value].op == Op::warp_barrier) has_work_[value] = true;
    }
}

bool Activity::has_work(Span within) const {
    return std::find(has_work_.begin() + within.begin, has_work_.begin() + within.end, true) !=
           has_work_.begin() + within.end;
}

Fields Activity::made_to_vary(std::uint32_t buffer) const {
    Fields fields;
    for (Value value = span.begin; value < span.end; ++value) {
        const Instruction& write = kernel[value];
        if (is_write(write.op) && write.access.buffer == buffer && varies_[write.operands[1]])
            fields.insert(traffic.fields(value).begin(), traffic.fields(value).end());
    }
    return fields;
}

} // namespace lambent::jit::derivatives
