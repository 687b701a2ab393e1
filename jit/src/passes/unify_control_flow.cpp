// A "meeting" is an operation that the whole block must reach together. A region that holds one, and that threads may
// not all run alike, is "flattened": every thread walks through all of it, and a variable says where a thread that is
// only passing through takes up its work again. Between meetings the code runs under a test of that variable.
//
//     if (c) { a; barrier; b; }      resume = c ? 0 : 7;
//                                    if (resume == 0) { a; }  barrier;  if (resume == 0) { b; }
//                                    resume = resume == 7 ? 0 : resume;
//
// A flattened loop stays a loop, which the block leaves together once no thread is at work in it.

#include "jit/src/lanes.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace lambent::jit {
namespace {

/// What becomes of an instruction.
enum class Role : std::uint8_t {
    plain,    ///< All threads are at work here, or none arrives.
    guarded,  ///< It runs only in threads that are at work.
    boundary, ///< A meeting among guarded code, or the beginning, middle or end of a flattened region.
};

struct Roles {
    std::vector<Role> roles;
    Slots slots;
    Value horizon = 0; ///< No meeting follows an instruction after this one.

    bool is_flattened(Value region) const { return region != no_value && roles[region] == Role::boundary; }
};

Roles find_roles(const Kernel& kernel, const Regions& regions, Unify extent) {
    const auto size = static_cast<Value>(kernel.code.size());
    Roles plan{.roles = std::vector<Role>(size, Role::plain), .slots = Slots(kernel)};

    std::vector<bool> meets(size);
    for (Value value = size; value-- > 0;) {
        const Op op = kernel[value].op;
        if (op == Op::barrier || (extent == Unify::warps && is_warp_operation(op))) meets[value] = true;
        if (!meets[value]) continue;
        plan.horizon = std::max(plan.horizon, begins_region(op) ? regions.end(value) : value);
        if (regions.parent(value) != no_value) meets[regions.parent(value)] = true;
    }

    const Lanes divergence = find_divergence(kernel);
    // An outermost region that loses threads does so by `exit`.
    Value thinned_from = 0;
    while (thinned_from < plan.horizon &&
           !(divergence.flows[thinned_from].loses && regions.parent(thinned_from) == no_value))
        ++thinned_from;
    if (thinned_from == plan.horizon) thinned_from = size;
    if (extent == Unify::straight) thinned_from = 0;
    // Without exits or warp operations, the language's own rule has every thread reach each barrier.
    if (extent == Unify::exits && thinned_from == size) return plan;
    while (thinned_from < size && thinned_from > 0 && kernel[thinned_from - 1].op == Op::feed) --thinned_from;

    for (Value value = 0; value < size; ++value) {
        const Op op = kernel[value].op;
        const Value parent = regions.parent(value);
        const bool thinned = value >= thinned_from || (parent != no_value && plan.roles[parent] != Role::plain);
        if (op == Op::begin_else || op == Op::end) {
            plan.roles[value] = plan.roles[parent];
        } else if (meets[value] && (thinned || divergence.parts(value))) {
            plan.roles[value] = Role::boundary;
        } else if (thinned) {
            plan.roles[value] = Role::guarded;
        }
    }
    return plan;
}

/// Asks whether a condition holds in any thread of the block, with one barrier.
///
/// Those in which it does write the number of the vote to one of two words, taken in turn, so nothing needs clearing.
class Poll {
public:
    explicit Poll(Builder& out)
        : out_(out), count_(out, Type::i32), words_(add_array(out.kernel(), Space::shared, Type::i32, 2)) {
        const Value zero = out.constant(Type::i32, 0);
        out.emit(Op::begin_if, Type::none, {out.compute(Op::equal, {thread_number(out), zero})});
        for (const int word : {0, 1}) out.access(Op::store, Type::i32, words_, {out.integer(Type::i32, word), zero});
        out.emit(Op::end);
        out.emit(Op::barrier);
    }

    Value none(Value condition) {
        const Value number = compute_with(out_, Op::add, count_.read(), 1);
        count_.write(number);
        const Value word = compute_with(out_, Op::bit_and, number, 1);
        out_.emit(Op::begin_if, Type::none, {condition});
        out_.access(Op::atomic_store, Type::i32, words_, {word, number});
        out_.emit(Op::end);
        out_.emit(Op::barrier);
        return out_.compute(Op::not_equal, {out_.access(Op::load, Type::i32, words_, {word}), number});
    }

private:
    Builder& out_;
    Variable count_;
    Access words_;
};

class Flattener {
public:
    Flattener(Kernel& kernel, const Regions& regions, const Roles& plan)
        : out_(kernel), old_(out_.old()), regions_(regions), plan_(plan), last_uses_(old_.size(), 0),
          resume_(out_, Type::i32) {
        for (Value value = 0; value < old_.size(); ++value) {
            const Instruction& instruction = old_[value];
            for (const Value input : instruction.inputs()) last_uses_[input] = value;
            if (instruction.op == Op::phi && plan.is_flattened(plan.slots.region(instruction.immediate, regions))) {
                slots_.try_emplace(instruction.immediate, out_, instruction.type);
            }
            if (instruction.op == Op::begin_loop && plan.is_flattened(value) && !poll_) poll_.emplace(out_);
        }
    }

    void run() {
        for (Value value = 0; value < old_.size();) {
            switch (plan_.roles[value]) {
            case Role::plain: copy(value++); break;
            case Role::boundary: cross(value++); break;
            case Role::guarded: {
                const Value begin = value;
                while (value < old_.size() && plan_.roles[value] == Role::guarded) ++value;
                guard(begin, value);
            }
            }
        }
    }

private:
    Value waits_for(Value place) { return compute_with(out_, Op::equal, resume_.read(), place); }
    Value at_work() { return waits_for(0); }
    Value place(Value position) { return out_.constant(Type::i32, position); }

    /// The variable that replaces the slot of a feed or phi, if any does.
    const Variable* variable_of(const Instruction& instruction) const {
        if (instruction.op != Op::feed && instruction.op != Op::phi) return nullptr;
        const auto found = slots_.find(instruction.immediate);
        return found == slots_.end() ? nullptr : &found->second;
    }

    void copy(Value value) {
        const Instruction& instruction = old_[value];
        const Variable* variable = variable_of(instruction);
        if (variable == nullptr) {
            out_.keep(value);
        } else if (instruction.op == Op::phi) {
            out_.map(value, variable->read());
        } else {
            variable->write(out_.mapped(instruction.operands[0]));
        }
    }

    /// Where a guarded instruction sends its thread to wait, or 0 if it is not a jump out of the guarded code.
    Value destination(Value value) const {
        const Instruction& instruction = old_[value];
        if (instruction.op == Op::exit && value < plan_.horizon) return static_cast<Value>(old_.size());
        if (instruction.op != Op::leave || !plan_.is_flattened(instruction.operands[0])) return 0;
        return regions_.end(instruction.operands[0]);
    }

    bool needs_no_guard(Value value) const {
        const Instruction& instruction = old_[value];
        if (instruction.op == Op::phi) return variable_of(instruction) != nullptr;
        return instruction.inputs().empty() && info(instruction.op).effect == Effect::none;
    }

    void guard(Value begin, Value end) {
        std::vector<Value> body;
        std::vector<std::pair<Value, Variable>> results;
        for (Value value = begin; value < end; ++value) {
            if (needs_no_guard(value)) {
                copy(value);
                continue;
            }
            body.push_back(value);
            if (last_uses_[value] >= end) results.emplace_back(value, Variable(out_, old_[value].type));
        }
        if (body.empty()) return;

        out_.emit(Op::begin_if, Type::none, {at_work()});
        const bool jumps = std::ranges::any_of(body, [&](Value value) { return destination(value) != 0; });
        const Value block = jumps ? out_.emit(Op::begin_block) : no_value;
        for (const Value value : body) {
            if (destination(value) == 0) {
                copy(value);
            } else {
                resume_.write(place(destination(value)));
                out_.emit(Op::leave, Type::none, {block});
            }
        }
        for (const auto& [value, variable] : results) variable.write(out_.mapped(value));
        if (jumps) out_.emit(Op::end);
        out_.emit(Op::end);
        for (const auto& [value, variable] : results) out_.map(value, variable.read());
    }

    void cross(Value value) {
        leave_idle_loop();
        Instruction instruction = out_.translate(value);
        Value& first = instruction.operands[0];
        switch (instruction.op) {
        case Op::begin_if: {
            const Value arm = out_.select(first, place(0), place(regions_.middle(value)));
            resume_.write(out_.select(at_work(), arm, resume_.read()));
            break;
        }
        case Op::begin_else:
            resume_.write(out_.select(at_work(), place(regions_.end(regions_.parent(value))), resume_.read()));
            wake(value);
            break;
        case Op::begin_block: break;
        case Op::begin_loop: unpolled_loop_ = out_.keep(value); break;
        case Op::end:
            if (old_[regions_.parent(value)].op == Op::begin_loop) out_.keep(value);
            wake(value);
            break;
        case Op::ballot:
            first = out_.select(at_work(), first, out_.constant(Type::boolean, 0));
            out_.map(value, out_.append(instruction));
            break;
        default: out_.keep(value);
        }
    }

    void wake(Value position) { resume_.write(out_.select(waits_for(position), place(0), resume_.read())); }

    /// The poll stands before a loop's first meeting, which is after the test that most loops begin with.
    void leave_idle_loop() {
        if (unpolled_loop_ == no_value) return;
        out_.emit(Op::begin_if, Type::none, {poll_->none(at_work())});
        out_.emit(Op::leave, Type::none, {unpolled_loop_});
        out_.emit(Op::end);
        unpolled_loop_ = no_value;
    }

    Rewriter out_;
    const std::vector<Instruction>& old_;
    const Regions& regions_;
    const Roles& plan_;
    std::vector<Value> last_uses_;
    Variable resume_; ///< The old position at which this thread takes up its work again, or 0 while it is at work.
    std::map<std::uint64_t, Variable> slots_;
    std::optional<Poll> poll_;
    Value unpolled_loop_ = no_value;
};

} // namespace

void unify_control_flow(Kernel& kernel, Unify extent) {
    const Regions regions(kernel.code);
    const Roles plan = find_roles(kernel, regions, extent);
    if (std::ranges::count(plan.roles, Role::boundary) > 0) Flattener(kernel, regions, plan).run();
}

} // namespace lambent::jit
