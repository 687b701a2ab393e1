// What comes round a loop is found by induction. One sweep guesses at each phi's range, and gets a term for what is fed
// back. That term holds if it lies within the guess, which is itself a term, and the next sweep builds on it.

#include "jit/src/passes/value_terms.hpp"

#include <algorithm>
#include <bit>

namespace lambent::jit {
namespace {

using Id = Terms::Id;
using Kind = Term::Kind;

constexpr Id no_term = no_value;

/// How many instructions one question may look at. Knowing less is always right.
constexpr int most_visits = 160;
constexpr int deepest_inference = 3;

bool is_invertible(Op op) { return op == Op::cast || op == Op::add || op == Op::subtract || op == Op::bit_not; }

/// The integers from which indices are computed, and those that a test can tell something of them by.
std::vector<bool> find_relevant(const Kernel& kernel, const Slots& slots) {
    std::vector<bool> relevant(kernel.code.size());
    std::vector<Value> pending;
    const auto note = [&](Value value) {
        if (relevant[value] || !is_integer(kernel[value].type)) return;
        relevant[value] = true;
        pending.push_back(value);
    };
    for (const Instruction& instruction : kernel.code) {
        if (is_check(instruction.op)) note(instruction.operands[0]);
        // A bound may come from anywhere.
        if (info(instruction.op).typing == Typing::compare) std::ranges::for_each(instruction.inputs(), note);
    }
    while (!pending.empty()) {
        const Instruction& instruction = kernel[pending.back()];
        pending.pop_back();
        if (info(instruction.op).effect == Effect::none) std::ranges::for_each(instruction.inputs(), note);
        if (instruction.op != Op::phi) continue;
        for (const Value feed : slots.feeds(instruction.immediate)) note(kernel[feed].operands[0]);
    }
    return relevant;
}

class Walk {
public:
    Walk(const Kernel& kernel, Terms& terms)
        : kernel_(kernel), terms_(terms), ranges_(find_ranges(kernel)), loops_(kernel, ranges_),
          relevant_(find_relevant(kernel, loops_.slots)), values_(kernel.code.size()), slots_(kernel.slot_count) {}

    void run(const std::function<void(Value, const TermOf&)>& visit) {
        for (const Guessing guessing : {Guessing::counters, Guessing::intervals}) {
            if (!uses(kernel_, Op::begin_loop) || (guessing == Guessing::intervals && !has_open_pair_)) break;
            guessing_ = guessing;
            sweep({});
            conclude();
        }
        guessing_ = Guessing::nothing;
        sweep(visit);
    }

private:
    enum class Guessing : std::uint8_t {
        counters,  ///< That each goes on as it starts.
        intervals, ///< That the other phis of a loop stay between their starts, as the ends of a search do.
        nothing,
    };

    struct Known {
        Id phi = no_term;
        Id tested = no_term; ///< What the tests on the way here leave of it.
        Id latest = no_term;
        std::uint64_t epoch = 0; ///< In which `latest` was found.
    };

    struct Slot {
        Id entering = no_term, repeated = no_term; ///< What the feeds before and after the phi give in this sweep.
        Id proved = no_term;                       ///< Holds for all that comes round the loop.
    };

    struct Mark {
        std::size_t tests = 0, orders = 0;
    };

    struct Arm {
        Value region;
        Mark mark;
        bool is_else = false;
        bool other_escapes = false;
    };

    struct Order {
        Value low, high;
        int gap;
    };

    Id make(Kind kind, Type type, std::array<Id, 3> operands, std::int64_t number = 0) {
        return terms_.add({kind, type, operands, number});
    }
    Id either(Type type, Id a, Id b) {
        return a == no_term || a == b ? b : b == no_term ? a : make(Kind::either, type, {a, b});
    }
    Id both(Type type, Id a, Id b) { return a == b ? a : make(Kind::both, type, {a, b}); }

    Id anything(Value value) {
        const Op op = kernel_[value].op;
        const bool may_wrap = op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::negate ||
                              (op == Op::cast && kernel_[kernel_[value].operands[0]].type == Type::i32);
        return terms_.fixed(kernel_[value].type, {ranges_[value], may_wrap});
    }

    Id launch_size(std::uint64_t axis, const Range& always) {
        return terms_.input(Type::i64, static_cast<std::uint32_t>(axis), always);
    }

    Id ask(Value value) {
        visits_ = 0;
        return term_of(value);
    }

    Id term_of(Value value) {
        if (values_[value].epoch == epoch_) return values_[value].latest;
        const Id found = ++visits_ > most_visits ? anything(value) : derive(value);
        Known& known = values_[value];
        known.latest = known.tested == no_term ? found : both(kernel_[value].type, found, known.tested);
        known.epoch = epoch_;
        return known.latest;
    }

    Id derive(Value value) {
        const Instruction& made = kernel_[value];
        const Type type = made.type;
        const auto [first, second, third, fourth] = made.operands;
        const Range sizes{1, std::numeric_limits<std::int64_t>::max()};
        switch (made.op) {
        case Op::constant: return terms_.fixed(type, bounds_of(type, made.immediate));
        case Op::parameter: return terms_.input(type, kernel_.parameters[made.immediate].source, ranges_[value]);
        case Op::item_index:
        case Op::block_index:
            return both(type, anything(value), make(Kind::below, Type::i64, {launch_size(made.immediate, sizes)}));
        case Op::grid_size: return both(type, anything(value), launch_size(made.immediate, sizes));
        case Op::phi: return values_[value].phi != no_term ? values_[value].phi : anything(value);
        case Op::select: {
            const Id then = term_if(first, true, second);
            return either(type, then, term_if(first, false, third));
        }
        default: break;
        }
        if (info(made.op).effect != Effect::none || made.inputs().empty() || made.op == Op::result ||
            !is_integer(kernel_[first].type))
            return anything(value);
        const Id a = term_of(first), b = made.inputs().size() > 1 ? term_of(second) : a;
        const auto is_its_order = [&](const Order& order) {
            return order.high == made.operands[0] && order.low == made.operands[1];
        };
        const auto recent = std::span(orders_).last(std::min<std::size_t>(orders_.size(), most_visits));
        if (const auto order = std::ranges::find_if(recent, is_its_order);
            made.op == Op::subtract && order != recent.end()) {
            return make(Kind::difference, type, {a, b}, order->gap);
        }
        return terms_.add({Kind::computed, type, {a, b}, 0, made.op, kernel_[first].type, made.no_overflow});
    }

    Id term_if(Value condition, bool holds, Value value) {
        const Mark before = mark();
        assume(condition, holds);
        const Id term = term_of(value);
        restore(before);
        return term;
    }

    Mark mark() const { return {tests_.size(), orders_.size()}; }

    void restore(Mark to) {
        if (tests_.size() != to.tests || orders_.size() != to.orders) ++epoch_;
        for (; tests_.size() > to.tests; tests_.pop_back()) values_[tests_.back().first].tested = tests_.back().second;
        orders_.resize(to.orders);
    }

    void assume(Value condition, bool holds) {
        for (const auto& [test, is_true] : comparisons_in(kernel_, condition, holds)) {
            const Op op = kernel_[test].op;
            const Value a = kernel_[test].operands[0], b = kernel_[test].operands[1];
            if (op == Op::less || op == Op::less_equal) {
                assume_order({is_true ? a : b, is_true ? b : a, (op == Op::less) == is_true ? 1 : 0});
            } else {
                const Kind kind = (op == Op::equal) == is_true ? Kind::both : Kind::unequal;
                compare(a, kind, b, kind, 0);
            }
        }
    }

    void assume_order(Order order) {
        compare(order.low, Kind::at_most, order.high, Kind::at_least, order.gap);
        orders_.push_back(order);
        ++epoch_;
    }

    void compare(Value a, Kind for_a, Value b, Kind for_b, int gap) {
        const Type type = kernel_[a].type;
        const Id left = term_of(a), right = term_of(b);
        narrow(a, make(for_a, type, {left, right}, gap), deepest_inference);
        narrow(b, make(for_b, type, {right, left}, gap), deepest_inference);
    }

    /// From here on the value is known to lie in `term`, which may tell something of its operands too.
    void narrow(Value value, Id term, int depth) {
        const Instruction& made = kernel_[value];
        if (made.op == Op::constant) return;
        const Value operand = made.operands[0];
        if (depth > 0 && is_invertible(made.op) && is_integer(kernel_[operand].type)) {
            const Type type = kernel_[operand].type;
            const Id a = term_of(operand);
            if (made.op == Op::bit_not) {
                narrow(operand, both(type, a, terms_.add({Kind::computed, type, {term, term}, 0, made.op, type})),
                       depth - 1);
            } else if (made.op != Op::cast) {
                const Id b = term_of(made.operands[1]);
                narrow(operand, terms_.add({Kind::before_sum, type, {a, b, term}, 0, made.op}), depth - 1);
                if (made.op == Op::add)
                    narrow(made.operands[1], terms_.add({Kind::before_sum, type, {b, a, term}, 0, made.op}), depth - 1);
            } else if (size_of(made.type) >= size_of(type)) {
                narrow(operand, terms_.add({Kind::before_cast, type, {a, term}, 0, made.op, made.type}), depth - 1);
            }
        }
        Id& tested = values_[value].tested;
        tests_.emplace_back(value, tested);
        tested = tested == no_term ? term : both(made.type, term, tested);
        ++epoch_;
    }

    void sweep(const std::function<void(Value, const TermOf&)>& visit) {
        for (Slot& slot : slots_) slot.entering = slot.repeated = no_term;
        const TermOf answer = [this](Value value) { return ask(value); };
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            const Instruction& instruction = kernel_[value];
            const Op op = instruction.op;
            visits_ = 0;
            if (begins_region(op)) {
                arms_.push_back({value, mark()});
                if (op == Op::begin_if) assume(instruction.operands[0], true);
            } else if (op == Op::begin_else || op == Op::end) {
                end_arm(value);
            } else if (op == Op::feed) {
                const Value phi = loops_.slots.phi(instruction.immediate);
                if (phi == no_value || !relevant_[phi]) continue;
                Id& fed = value < phi ? slots_[instruction.immediate].entering : slots_[instruction.immediate].repeated;
                fed = either(kernel_[phi].type, fed, term_of(instruction.operands[0]));
            } else if (op == Op::phi && relevant_[value]) {
                values_[value].phi = merge(value);
                ++epoch_;
            }
            if (visit && (is_check(op) || begins_region(op) || op == Op::begin_else || op == Op::end))
                visit(value, answer);
        }
        restore({});
    }

    void end_arm(Value value) {
        const Arm arm = arms_.back();
        restore(arm.mark);
        const Instruction& begin = kernel_[arm.region];
        const bool escapes = is_terminator(kernel_[value - 1].op);
        if (kernel_[value].op == Op::begin_else) {
            arms_.back() = {arm.region, arm.mark, true, escapes};
            return assume(begin.operands[0], false);
        }
        arms_.pop_back();
        if (begin.op == Op::begin_if && (escapes || arm.other_escapes))
            assume(begin.operands[0], escapes && arm.is_else);
    }

    Id merge(Value phi) {
        const Type type = kernel_[phi].type;
        const Slot& slot = slots_[kernel_[phi].immediate];
        const Value loop = loops_.slots.point(kernel_[phi].immediate);
        if (slot.entering == no_term) return anything(phi);
        if (kernel_[loop].op != Op::begin_loop) return both(type, anything(phi), slot.entering);

        const std::optional<Counter> counter = loops_.counter(phi);
        Id known = slot.proved == no_term ? anything(phi)
                                          : both(type, anything(phi), either(type, slot.entering, slot.proved));
        if (!counter) {
            const Id hull = is_modest(terms_[known].sample) ? no_term : hull_of_starts(loop, type);
            has_open_pair_ |= hull != no_term;
            return guessing_ == Guessing::intervals && hull != no_term ? guess(phi, {Kind::both, type, {hull, hull}})
                                                                       : known;
        }
        const Instruction& next = kernel_[counter->next];
        const Id step = term_of(counter->step);
        if (next.op == Op::add && next.no_overflow && terms_[step].always.range.is_natural())
            orders_.push_back({counter->start, phi, 0});
        if (guessing_ == Guessing::counters) return guess(phi, {Kind::onward, type, {slot.entering, step}, 0, next.op});
        return next.op == Op::add ? make(Kind::in_steps, type, {known, slot.entering, step}) : known;
    }

    /// Of the loop's phis of that type that are no counters, if there are two.
    Id hull_of_starts(Value loop, Type type) {
        Id hull = no_term;
        int count = 0;
        for (Value phi = loop + 1; kernel_[phi].op == Op::phi && count < 3; ++phi) {
            if (!relevant_[phi] || kernel_[phi].type != type || loops_.counter(phi)) continue;
            hull = either(type, hull, slots_[kernel_[phi].immediate].entering);
            ++count;
        }
        // Their low bits are theirs to change.
        return count == 2 ? both(type, terms_.fixed(type, {whole(type)}), hull) : no_term;
    }

    /// The term has to hold the phi's start.
    Id guess(Value phi, const Term& term) {
        if (guesses_.size() == std::numeric_limits<Terms::Guesses>::digits) return anything(phi);
        const Id id = terms_.add(term, Terms::Guesses{1} << guesses_.size());
        guesses_.emplace_back(phi, id);
        return id;
    }

    /// Turns what a sweep found to come round each loop into terms that rest on no guess.
    void conclude() {
        std::vector<Id> held;
        for (const auto& [phi, guessed] : guesses_) {
            const Id repeated = slots_[kernel_[phi].immediate].repeated;
            held.push_back(make(Kind::inside, Type::boolean, {repeated != no_term ? repeated : guessed, guessed}));
        }
        for (std::uint32_t number = 0; number < slots_.size(); ++number) {
            Slot& slot = slots_[number];
            if (slot.repeated == no_term) continue;
            Id all = terms_.fixed(Type::boolean, {{1, 1}});
            for (Terms::Guesses seen = 0, open = terms_[slot.repeated].guesses; open != 0; open &= ~seen) {
                const int next = std::countr_zero(open);
                seen |= Terms::Guesses{1} << next;
                open |= terms_[held[next]].guesses;
                all = terms_.add({Kind::computed, Type::boolean, {all, held[next]}, 0, Op::bit_and, Type::boolean});
            }
            const Type type = kernel_[loops_.slots.phi(number)].type;
            const Id proved = make(Kind::given, type, {slot.repeated, all});
            slot.proved = slot.proved == no_term ? proved : both(type, slot.proved, proved);
        }
        guesses_.clear();
    }

    const Kernel& kernel_;
    Terms& terms_;
    const std::vector<Range> ranges_;
    const Loops loops_;
    const std::vector<bool> relevant_;
    std::vector<Known> values_;
    std::vector<Slot> slots_;
    std::vector<Arm> arms_;
    std::vector<std::pair<Value, Id>> tests_; ///< What to put back as `tested` when their arms end.
    std::vector<Order> orders_;
    std::vector<std::pair<Value, Id>> guesses_; ///< A phi, and what it is taken to lie in.
    Guessing guessing_ = Guessing::nothing;
    bool has_open_pair_ = false;
    std::uint64_t epoch_ = 1; ///< Changes whenever anything that is known does.
    int visits_ = 0;
};

} // namespace

void walk_with_terms(const Kernel& kernel, Terms& terms, const std::function<void(Value, const TermOf&)>& visit) {
    Walk(kernel, terms).run(visit);
}

} // namespace lambent::jit
