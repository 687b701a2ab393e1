// Branches, loops, calls and the short-circuit operators.

#include "dsl/src/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lambent::detail {

using dsl::bool_scalar;
using dsl::Frame;
using dsl::Kind;
using dsl::Mark;
using dsl::Probe;
using dsl::Recorder;
using dsl::StepId;
using Role = Frame::Role;

namespace {

/// How often one of the user's blocks is to be recorded, which only a probe makes other than once.
int passes_wanted(Recorder& recorder, bool is_loop) {
    const Probe* probe = recorder.probe;
    if (probe == nullptr || recorder.library_depth > 0 || probe->depth != recorder.user_depth + 1) return 1;
    if (probe->mode == Probe::Mode::skip) {
        // What encloses the block is recorded as if the block were there, and might leave it.
        ++recorder.effects;
        ++recorder.departures;
        return 0;
    }
    return probe->mode == Probe::Mode::repeat && is_loop ? 2 : 1;
}

void begin_user_block(Recorder& recorder) {
    if (recorder.library_depth > 0) return;
    recorder.tape.has_blocks = true;
    ++recorder.user_depth;
}

void end_user_block(Recorder& recorder, StepId first, bool is_loop) {
    if (recorder.library_depth > 0) return;
    if (recorder.probe != nullptr)
        recorder.probe->spans.push_back({first, recorder.next(), recorder.user_depth, is_loop});
    --recorder.user_depth;
}

/// For a scope that C++ has left while its region was open. `depth` is how many frames there were outside it.
void abandon(std::size_t depth) noexcept {
    Recorder* recorder = Recorder::current_or_null();
    if (recorder == nullptr || recorder->frames.size() <= depth) return;
    recorder->fail_later("a plain `break`, `return`, `goto` or exception leaves this traced block, and the device "
                         "cannot follow it. Use $break to leave a loop, $exit to end the item, or $return in a helper "
                         "that is run by call()",
                         (*recorder)[recorder->frames[depth].begin].site);
    while (recorder->frames.size() > depth) recorder->drop();
}

void leave(Recorder& recorder, StepId region) {
    recorder.tape.steps[region].mark = Mark::left;
    recorder.control(Op::leave, region);
}

void leave_unless(Recorder& recorder, StepId condition, StepId region) {
    recorder.open(Op::begin_if, Role::plain, recorder.compute(Op::bit_not, bool_scalar, condition));
    leave(recorder, region);
    recorder.close();
}

Frame* innermost(Recorder& recorder, Role role) {
    const auto found = std::ranges::find(recorder.frames.rbegin(), recorder.frames.rend(), role, &Frame::role);
    return found == recorder.frames.rend() ? nullptr : &*found;
}

StepId open_loop(Recorder& recorder) {
    Frame& loop = recorder.open(Op::begin_loop, Role::loop);
    loop.saved = recorder.statements.size();
    return loop.begin;
}

void close_loop(Recorder& recorder) {
    recorder.statements.resize(recorder.frames.back().saved);
    recorder.close();
}

void set_results(Recorder& recorder, const Frame& call, std::span<const Operand> values) {
    for (std::size_t k = 0; k < values.size(); ++k) {
        const StepId value = recorder.resolve(values[k]);
        recorder.add({.kind = Kind::assign, .operands = {recorder.resolve(call.results[k]), value}});
    }
}

} // namespace

IfScope::IfScope(Condition condition, Location location) {
    locate(location);
    Recorder& recorder = Recorder::current();
    const StepId test = recorder.resolve(condition.value);
    depth_ = recorder.frames.size();
    if (passes_wanted(recorder, false) == 0) {
        pass_ = 2;
        return;
    }
    recorder.open(Op::begin_if, Role::plain, test, recorder.library_depth == 0 ? Mark::users_if : Mark::none);
    begin_user_block(recorder);
}

IfScope::~IfScope() {
    if (pass_ < 2) abandon(depth_);
}

void IfScope::next() {
    Recorder& recorder = Recorder::current();
    if (pass_ == 0) {
        recorder.control(Op::begin_else);
        recorder.renew_scope();
    } else {
        const StepId first = recorder.frames.back().begin;
        recorder.close();
        end_user_block(recorder, first, false);
    }
    ++pass_;
}

LoopScope::~LoopScope() {
    if (open_) abandon(depth_);
}

bool LoopScope::enter() {
    Recorder& recorder = Recorder::current("a loop on the device");
    if (passes_++ >= passes_wanted(recorder, true)) return false;
    recorder.locate(location_);
    depth_ = recorder.frames.size();
    first_step_ = recorder.next();
    open_ = true;
    begin_user_block(recorder);
    return true;
}

void LoopScope::finish() {
    open_ = false;
    end_user_block(Recorder::current(), first_step_, true);
}

bool LoopScope::begin() {
    if (!enter()) return false;
    open_loop(Recorder::current());
    return true;
}

bool LoopScope::test(Condition condition) {
    Recorder& recorder = Recorder::current();
    always_ = condition.value.origin != Origin::place && condition.value.bits != 0;
    departures_ = recorder.departures;
    leave_unless(recorder, recorder.resolve(condition.value), recorder.frames.back().begin);
    recorder.open(Op::begin_block, Role::loop_body);
    return true;
}

void LoopScope::end_body() {
    Recorder& recorder = Recorder::current();
    recorder.close();
    recorder.locate(location_);
    if (always_ && departures_ == recorder.departures) {
        recorder.fail("this loop never ends: its condition is a host value, and nothing leaves it. A counter of $for "
                      "or $while must be a Var");
    }
}

void LoopScope::end() {
    close_loop(Recorder::current());
    finish();
}

CountedLoop::CountedLoop(Scalar type, Operand begin, Operand end, Operand step, Location location)
    : loop_(location), type_(type), wide_(jit::size_of(type.type) < 4 ? dsl::int_scalar : type) {
    locate(location);
    Recorder& recorder = Recorder::current();
    const auto bound = [&](Operand operand) {
        StepId value = recorder.resolve(operand);
        if (operand.type.type == Type::u64 && type == dsl::index_scalar) {
            const StepId highest = recorder.constant(operand.type, std::numeric_limits<std::int64_t>::max());
            value = recorder.compute(Op::min, operand.type, value, highest);
        }
        value = recorder.copy(type, value);
        return wide_ == type ? value : recorder.copy(wide_, value);
    };
    const bool is_host = step.origin != Origin::place;
    const std::int64_t host_step = jit::integer_value(step.type.type, step.bits);
    const bool may_descend = jit::is_signed(type.type);
    if (is_host && (host_step == 0 || (host_step < 0 && !may_descend))) {
        recorder.fail(host_step == 0 ? "the step of a range cannot be 0"
                                     : "a range that counts down needs signed bounds, and these are unsigned");
    }
    const bool step_fits = is_host
                               ? host_step == static_cast<std::int32_t>(host_step)
                               : jit::size_of(step.type.type) < 4 || step.type == dsl::int_scalar || step.type == wide_;
    if (!step_fits && jit::size_of(wide_.type) < 8) wide_ = dsl::index_scalar;

    begin_ = bound(begin);
    end_ = bound(end);
    if (step.origin == Origin::fixed && host_step == 1) return;

    // With its bits flipped, a counter that goes down goes up, so one comparison serves both ways.
    const StepId given = recorder.resolve(step);
    const auto integer = [&](Scalar of, std::int64_t value) {
        return recorder.constant(of, jit::truncate(of.type, static_cast<std::uint64_t>(value)));
    };
    step_ = recorder.copy(wide_, given);
    flip_ = integer(wide_, is_host && host_step < 0 ? -1 : 0);
    StepId valid = recorder.constant(bool_scalar, 1);
    if (!is_host) {
        const StepId zero = integer(step.type, 0);
        valid = recorder.compute(may_descend ? Op::not_equal : Op::less, step.type, zero, given);
        recorder.require(valid, "the step of a range is {}; it cannot be 0, nor negative with unsigned bounds", {given},
                         Mark::when_checking);
        if (may_descend) {
            flip_ = recorder.compute(Op::select, wide_, recorder.compute(Op::less, step.type, given, zero),
                                     integer(wide_, -1), flip_);
        }
    }
    const auto flipped = [&](StepId value) { return recorder.compute(Op::bit_xor, wide_, value, flip_); };
    const StepId stride = recorder.compute(Op::subtract, wide_, flipped(step_), flip_);
    const StepId last = flipped(end_);
    runs_ = recorder.compute(Op::bit_and, bool_scalar, valid, recorder.compute(Op::less, wide_, flipped(begin_), last));
    // The loop goes on while the counter is below `end - step`, which saturates, so the counter never wraps.
    const std::uint64_t lowest =
        jit::is_signed(wide_.type) ? std::uint64_t{1} << ((8 * jit::size_of(wide_.type)) - 1) : 0;
    const StepId floor = recorder.compute(Op::add, wide_, recorder.constant(wide_, lowest), stride);
    end_ = recorder.compute(Op::subtract, wide_, recorder.compute(Op::max, wide_, last, floor), stride);
}

bool CountedLoop::begin() {
    if (!loop_.enter()) return false;
    Recorder& recorder = Recorder::current();
    const bool is_unit = step_ == 0;
    if (!is_unit) recorder.open(Op::begin_if, Role::plain, runs_);
    counter_ = recorder.copy(wide_, begin_);
    const StepId loop = open_loop(recorder);
    if (is_unit) leave_unless(recorder, recorder.compute(Op::less, wide_, counter_, end_), loop);
    recorder.open(Op::begin_block, Role::loop_body);
    return true;
}

Place CountedLoop::counter() const {
    Recorder& recorder = Recorder::current();
    return recorder.place(
        recorder.add({.kind = Kind::copy, .type = type_, .mark = Mark::read_only, .operands = {counter_}}));
}

void CountedLoop::end() {
    Recorder& recorder = Recorder::current();
    const bool is_unit = step_ == 0;
    recorder.close();
    const StepId loop = recorder.frames.back().begin;
    recorder.site = recorder[loop].site;
    if (!is_unit) {
        const StepId position = recorder.compute(Op::bit_xor, wide_, counter_, flip_);
        leave_unless(recorder, recorder.compute(Op::less, wide_, position, end_), loop);
    }
    const StepId next = recorder.compute(Op::add, wide_, counter_, is_unit ? recorder.constant(wide_, 1) : step_);
    if (jit::is_signed(wide_.type)) recorder.tape.steps[next].mark = Mark::no_overflow;
    recorder.add({.kind = Kind::assign, .operands = {counter_, next}});
    close_loop(recorder);
    if (!is_unit) recorder.close();
    loop_.finish();
}

void leave_loop(bool is_break, const void* statement, Location location) {
    const std::string_view name = is_break ? "$break" : "$continue";
    Recorder& recorder = Recorder::current(name);
    recorder.locate(location);
    const Frame* loop = innermost(recorder, Role::loop);
    const bool in_body = loop != nullptr && loop != &recorder.frames.back() && loop[1].role == Role::loop_body;
    if (!in_body) {
        recorder.fail(fmt::format("{} needs a loop on the device: $while, $for or range(). A plain loop is unrolled as "
                                  "it is traced, and cannot be left by a traced condition",
                                  name));
    }
    const auto seen = std::span(recorder.statements).subspan(loop->saved);
    if (std::ranges::find(seen, statement) != seen.end()) {
        recorder.fail(fmt::format("this {} is reached twice in one loop on the device, so it stands in a plain loop, "
                                  "which it cannot leave. Make the inner loop a range() too",
                                  name));
    }
    recorder.statements.push_back(statement);
    if (is_break) ++recorder.departures;
    leave(recorder, loop[is_break ? 0 : 1].begin);
}

void exit_item(Location location) {
    Recorder& recorder = Recorder::current("$exit");
    recorder.locate(location);
    ++recorder.departures;
    recorder.control(Op::exit);
}

CallScope::CallScope(const Operand* results, std::size_t count) {
    Recorder& recorder = Recorder::current("call()");
    depth_ = recorder.frames.size();
    recorder.open(Op::begin_block, Role::call).results = {results, count};
}

CallScope::~CallScope() {
    if (open_) abandon(depth_);
}

void CallScope::close(const Operand* values) {
    Recorder& recorder = Recorder::current();
    const Frame& call = recorder.frames.back();
    set_results(recorder, call, {values, call.results.size()});
    recorder.close();
    open_ = false;
}

void leave_call(const Operand* values, std::size_t count, Location location) {
    Recorder& recorder = Recorder::current("$return");
    recorder.locate(location);
    const Frame* call = innermost(recorder, Role::call);
    if (call == nullptr) {
        recorder.fail("$return needs a helper that is run by call(helper, arguments...). Use $exit to end the item, "
                      "or $break to leave a loop");
    }
    if (count != call->results.size()) {
        recorder.fail(fmt::format("$return gives {} numbers, but the plain `return` at the end of the helper gives {}",
                                  count, call->results.size()));
    }
    set_results(recorder, *call, {values, count});
    ++recorder.departures;
    leave(recorder, call->begin);
}

ShortCircuit::ShortCircuit(Operand left, bool is_and, Location location) : is_and_(is_and) {
    locate(location);
    Recorder& recorder = Recorder::current();
    left_ = recorder.copy(bool_scalar, recorder.resolve(left));
    depth_ = recorder.frames.size();
    const StepId needed = is_and ? left_ : recorder.compute(Op::bit_not, bool_scalar, left_);
    Frame& guard = recorder.open(Op::begin_if, Role::guard, needed);
    guard.saved = recorder.effects;
    guard.outer_floor = std::exchange(recorder.write_floor, guard.begin);
}

ShortCircuit::~ShortCircuit() {
    if (open_) abandon(depth_);
}

void ShortCircuit::allow_effects() {
    Recorder& recorder = Recorder::current();
    recorder.write_floor = recorder.frames.back().outer_floor;
}

Place ShortCircuit::close(Operand right) {
    Recorder& recorder = Recorder::current();
    const StepId value = recorder.resolve(right);
    const Frame guard = recorder.frames.back();
    recorder.write_floor = guard.outer_floor;
    open_ = false;
    if (recorder.effects != guard.saved) {
        recorder.add({.kind = Kind::assign, .operands = {left_, value}});
        recorder.close();
        return recorder.place(left_);
    }
    // The right side only computes and loads, so it needs no branch: lowering guards the loads of a select's arm.
    recorder.drop();
    --recorder.effects;
    recorder.tape.steps[guard.begin].kind = Kind::nothing;
    const StepId other = recorder.constant(bool_scalar, is_and_ ? 0 : 1);
    return recorder.place(
        recorder.compute(Op::select, bool_scalar, left_, is_and_ ? value : other, is_and_ ? other : value));
}

} // namespace lambent::detail
