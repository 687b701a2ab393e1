// Variables, arithmetic, atomics and reports.

#include "dsl/src/probe.hpp"
#include "dsl/src/recorder.hpp"

#include <lambent/atomic.hpp>
#include <lambent/error.hpp>
#include <lambent/print.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace lambent::detail {

using dsl::Kind;
using dsl::Recorder;
using dsl::Step;
using dsl::StepId;

namespace {

/// Evenly spaced members of one element in memory need no choice between them, only an offset.
std::optional<StepId> pick_address(Recorder& recorder, StepId index, const Place* places, std::size_t count) {
    const Step first = recorder[places[0].step];
    if (first.kind != Kind::address || count < 2) return std::nullopt;
    const std::uint64_t spacing = recorder[places[1].step].immediate - first.immediate;
    for (std::size_t k = 1; k < count; ++k) {
        const Step& other = recorder[places[k].step];
        if (other.kind != Kind::address || other.operands[0] != first.operands[0] ||
            other.operands[1] != first.operands[1] || other.immediate != first.immediate + (k * spacing)) {
            return std::nullopt;
        }
    }
    const auto fixed_index = [&](std::uint64_t value) { return recorder.constant(dsl::index_scalar, value); };
    const auto unit = static_cast<StepId>(std::gcd(std::uint64_t{first.operands[2]}, spacing));
    const StepId base =
        recorder.compute(Op::multiply, dsl::index_scalar, first.operands[1], fixed_index(first.operands[2] / unit));
    const StepId offset = recorder.add({.kind = Kind::compute,
                                        .op = Op::subscript,
                                        .type = dsl::index_scalar,
                                        .operands = {base, index, fixed_index(spacing / unit), fixed_index(count)}});
    recorder.tape.has_fine_units = true;
    Step picked = first;
    picked.operands = {first.operands[0], offset, unit, std::gcd(first.operands[3], static_cast<StepId>(spacing))};
    return recorder.add(picked);
}

bool is_shared_or_global(const Recorder& recorder, StepId id) {
    const Step& step = recorder[id];
    switch (step.kind) {
    case Kind::pick: return is_shared_or_global(recorder, recorder[id - 1].operands[0]);
    case Kind::address: {
        const jit::Space space = dsl::space_of(recorder[step.operands[0]]);
        return space == jit::Space::global || space == jit::Space::shared;
    }
    default: return false;
    }
}

/// Whether a step is a bool, or `&`, `|` or `^` of bools, which C++ makes an int.
bool is_truth_value(const Recorder& recorder, StepId id) {
    const Step& step = recorder[id];
    if (dsl::result_of(step) == dsl::bool_scalar) return true;
    const bool is_logic = step.kind == Kind::compute && step.op >= Op::bit_and && step.op <= Op::bit_xor;
    const bool is_copy = step.kind == Kind::copy && dsl::result_of(recorder[step.operands[0]]) == step.type;
    if (step.type != dsl::int_scalar || !(is_logic || is_copy)) return false;
    if (is_logic && !is_truth_value(recorder, step.operands[1])) return false;
    const auto assigns_it = [id](const Step& later) { return later.kind == Kind::assign && later.operands[0] == id; };
    return is_truth_value(recorder, step.operands[0]) &&
           std::ranges::none_of(std::span(recorder.tape.steps).subspan(id), assigns_it);
}

/// An atomic write that is a temporary in the expression that gives a step, or null. That of a select's arm has been
/// refused already.
const Step* atomic_within(const Recorder& recorder, StepId id) {
    const Step& step = recorder[id];
    if (id < recorder.first_atomic) return nullptr;
    if (step.kind == Kind::address && recorder[step.operands[1]].op == Op::subscript)
        return atomic_within(recorder, recorder[step.operands[1]].operands[1]);
    if (step.mark != dsl::Mark::temporary && step.mark != dsl::Mark::none) return nullptr;
    if (step.kind == Kind::atomic) return step.op == Op::atomic_load ? nullptr : &step;
    if (step.kind != Kind::compute && step.kind != Kind::copy) return nullptr;
    for (const StepId operand : std::span(step.operands).first(step.op == Op::select ? 1 : 3)) {
        if (const Step* found = atomic_within(recorder, operand)) return found;
    }
    return nullptr;
}

/// C++ has evaluated the arm already, so an atomic operation in it would run whichever way the condition went.
void refuse_atomic_in_arm(const Recorder& recorder, StepId arm) {
    const Step* atomic = atomic_within(recorder, arm);
    if (atomic == nullptr) return;
    recorder.fail(fmt::format("this {} would run even where its value is not needed: in an arm of select, or after a "
                              "host bool in && or ||. Use $if, or make that operand a lambda: `[&] {{ return ...; }}`",
                              jit::info(atomic->op).name));
}

} // namespace

void locate(Location location) {
    if (Recorder* recorder = Recorder::current_or_null())
        recorder->locate(location);
    else
        Recorder::current(fmt::format("at {}: a Var or View", dsl::describe(location)));
}

Place declare(Scalar type, Operand value) {
    Recorder& recorder = Recorder::current();
    const StepId source = recorder.resolve(value);
    const bool is_fresh = value.origin != Origin::place && value.type == type;
    return recorder.place(is_fresh ? source : recorder.copy(type, source));
}

Place declare_from(Scalar type, const void* number) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, number, jit::size_of(type.type));
    return declare(type, {bits, type, Origin::fixed});
}

Place declare_at(Location location, Scalar type, Operand value) {
    Recorder* recorder = Recorder::current_or_null();
    if (recorder == nullptr || location.file != recorder->caller) {
        locate(location);
    } else if (value.type != type) {
        dsl::note_conversion(recorder->tape, std::bit_cast<Place>(value.bits).step, type);
    }
    return declare(type, value);
}

void note_host_read(const volatile void* first, std::size_t bytes) {
    const Recorder* recorder = Recorder::current_or_null();
    if (recorder != nullptr && recorder->statics != nullptr)
        recorder->statics->note(const_cast<const void*>(first), bytes);
}

void forget_host_reads(const void* first, std::size_t bytes) {
    if (dsl::StaticNumbers* statics = Recorder::current().statics) statics->forget(first, bytes);
}

void clear_bytes(void* first, std::size_t bytes) { std::memset(first, 0, bytes); }

void assign(Place target, Operand value) {
    Recorder& recorder = Recorder::current();
    const StepId source = recorder.resolve(value);
    const StepId destination = recorder.resolve(target);
    recorder.require_writable(destination);
    const Kind kind = recorder[destination].kind;
    if (kind == Kind::address || kind == Kind::pick ||
        (!recorder.frames.empty() && destination < recorder.frames.back().begin)) {
        ++recorder.effects;
    }
    recorder.add({.kind = Kind::assign, .operands = {destination, source}});
}

Place compute(Op op, Scalar type, Operand a) {
    Recorder& recorder = Recorder::current();
    const StepId first = recorder.resolve(a);
    if (op == Op::bit_not && type == dsl::int_scalar && is_truth_value(recorder, first)) {
        recorder.fail("~ flips every bit of a condition, so the result is always true; use ! to negate it");
    }
    return recorder.place(recorder.compute(op, type, first));
}

Place compute(Op op, Scalar type, Operand a, Operand b) {
    Recorder& recorder = Recorder::current();
    const StepId first = recorder.resolve(a);
    return recorder.place(recorder.compute(op, type, first, recorder.resolve(b)));
}

Place compute(Op op, Scalar type, Operand a, Operand b, Operand c) {
    Recorder& recorder = Recorder::current();
    const StepId first = recorder.resolve(a);
    const StepId second = recorder.resolve(b);
    const StepId third = recorder.resolve(c);
    if (op == Op::select && recorder.first_atomic < recorder.next()) {
        const bool is_traced = a.origin == Origin::place;
        if (is_traced || a.bits == 0) refuse_atomic_in_arm(recorder, second);
        if (is_traced || a.bits != 0) refuse_atomic_in_arm(recorder, third);
    }
    return recorder.place(recorder.compute(op, type, first, second, third));
}

Place pick(Operand index, const Place* places, std::size_t count) {
    Recorder& recorder = Recorder::current();
    const StepId chosen = recorder.copy(dsl::index_scalar, recorder.resolve(index));
    for (const Place place : std::span(places, count)) recorder.resolve(place);
    if (const auto address = pick_address(recorder, chosen, places, count)) return recorder.place(*address);
    for (const Place place : std::span(places, count)) recorder.add({.kind = Kind::item, .operands = {place.step}});
    return recorder.place(recorder.add({.kind = Kind::pick,
                                        .type = dsl::result_of(recorder[places[0].step]),
                                        .operands = {chosen},
                                        .immediate = count}));
}

std::size_t host_index(Operand index, std::size_t count) {
    const std::int64_t value = jit::integer_value(index.type.type, index.bits);
    if (static_cast<std::uint64_t>(value) >= count) throw_bad_component(value, count);
    return static_cast<std::size_t>(value);
}

void throw_bad_component(long long index, std::size_t count) {
    const std::string problem = fmt::format("index {} is outside a Vec or fixed array of {}", index, count);
    if (const Recorder* recorder = Recorder::current_or_null()) recorder->fail(problem);
    throw Error(problem);
}

void throw_traced_index_of_views() {
    Recorder::current().fail("a fixed array that holds Arrays needs a host index; to choose on the device, use select");
}

void throw_size_out_of_range(std::uint64_t size) {
    throw Error(fmt::format("a size or bound must be below 2^63, and this one is {}; was a negative number converted "
                            "to an unsigned type?",
                            size));
}

void* allocate_reference(std::size_t bytes) { return Recorder::current().allocate(bytes); }

LibraryScope::LibraryScope() { ++Recorder::current().library_depth; }

LibraryScope::LibraryScope(Location location) {
    locate(location);
    ++Recorder::current().library_depth;
}

LibraryScope::~LibraryScope() {
    if (Recorder* recorder = Recorder::current_or_null()) --recorder->library_depth;
}

UserScope::UserScope()
    : library_depth_(std::exchange(Recorder::current().library_depth, 0)), site_(Recorder::current().site) {}

UserScope::~UserScope() {
    if (Recorder* recorder = Recorder::current_or_null()) {
        recorder->library_depth = library_depth_;
        recorder->site = site_;
    }
}

Place atomic(Op op, Place element, const Operand* values, int count, Location location) {
    Recorder& recorder = Recorder::current();
    recorder.locate(location);
    const StepId target = recorder.resolve(element);
    if (!is_shared_or_global(recorder, target)) {
        recorder.fail(fmt::format("{} needs an element of a global or shared array, such as a[i]; `auto t = a[i]` is "
                                  "a copy, and `auto& t = a[i]` the element",
                                  jit::info(op).name));
    }
    Step step{.kind = Kind::atomic, .op = op, .type = recorder[target].type, .operands = {target}};
    for (int k = 0; k < count; ++k) step.operands[k + 1] = recorder.resolve(values[k]);
    if (op != Op::atomic_load) {
        recorder.require_writable(target);
        recorder.first_atomic = std::min(recorder.first_atomic, recorder.next());
        ++recorder.effects;
    }
    return recorder.place(recorder.add(step));
}

void record_print(PrintFormat format, const Leaves* arguments, std::size_t count) {
    locate(format.location);
    Recorder& recorder = Recorder::current();
    // The items must stand together, so the steps of host numbers come first.
    std::size_t total = 0;
    for (const Leaves& argument : std::span(arguments, count)) {
        for (Operand& leaf : std::span(argument.operands, argument.count)) {
            leaf.bits = recorder.resolve(leaf);
            ++total;
        }
    }
    for (const Leaves& argument : std::span(arguments, count)) {
        for (std::size_t k = 0; k < argument.count; ++k) {
            recorder.add({.kind = Kind::item,
                          .mark = k == 0 ? dsl::Mark::none : dsl::Mark::same_argument,
                          .operands = {static_cast<StepId>(argument.operands[k].bits)}});
        }
    }
    if (recorder.is_within_elements())
        recorder.fail(
            "the function that transform applies to each element of a tile cannot print; store the tile first");
    recorder.report(jit::Message::Kind::print, format.text, static_cast<std::uint32_t>(total));
}

void record_assert(Condition condition, std::string_view claim, Location location) {
    locate(location);
    Recorder& recorder = Recorder::current();
    ++recorder.departures;
    recorder.require(recorder.resolve(condition.value), claim);
}

} // namespace lambent::detail
