#include "algorithms/src/snapshot.hpp"

#include "dsl/src/probe.hpp"
#include "dsl/src/recorder.hpp"
#include "dsl/src/tape.hpp"

#include <lambent/error.hpp>
#include <lambent/launch.hpp>

#include <atomic>

namespace lambent::algorithms {
namespace {

using dsl::Kind;
using dsl::Recorder;
using dsl::StepId;

StepId step_of(Operand number) { return std::bit_cast<Place>(number.bits).step; }

/// A kernel that repeats a snapshot runs none of the function's host code, so it cannot inspect that itself.
void inspect_once(const dsl::Tape& tape, Body body) {
    if (!tape.has_blocks) return;
    static std::array<std::atomic<std::uint64_t>, 1024> passed;
    const dsl::Hash shape = dsl::shape_of(tape, {}, 0);
    std::atomic<std::uint64_t>& known = passed[shape[0] % passed.size()];
    if (known == shape[1]) return;
    dsl::inspect_blocks(tape, Recorder::Captures::allowed, body.run, body.closure);
    known = shape[1];
}

/// Any exit but that of a failed assertion.
void refuse_exits(const dsl::Tape& tape, const std::string& name) {
    for (StepId id = 1; id < tape.steps.size(); ++id) {
        const dsl::Step& step = tape.steps[id];
        const dsl::Step& before = tape.steps[id - 1];
        if (step.kind != Kind::control || step.op != Op::exit ||
            (before.kind == Kind::report && before.operands[3] == static_cast<StepId>(jit::Message::Kind::assertion)))
            continue;
        throw TraceError("at " + dsl::describe(tape.sites[step.site]) + ": the function of " + name +
                         " must give a value, so it cannot $exit; use call() and $return");
    }
}

void refuse_writes(const dsl::Tape& tape, const std::string& name) {
    const std::vector<bool> written = dsl::written_arrays(tape);
    for (const dsl::Step& step : tape.steps) {
        if (step.kind != Kind::array || !written[step.immediate]) continue;
        throw TraceError("at " + dsl::describe(tape.sites[step.site]) + ": the function of " + name +
                         " writes to this array, but it may run any number of times for an element; use launch()");
    }
}

/// Appends the steps of one tape to the trace in progress.
class Splice {
public:
    Splice(const dsl::Tape& tape, const std::vector<Strided>& arrays)
        : ids(tape.steps.size()), tape_(tape), arrays_(arrays), views_(arrays.size()), start_(recorder_.site) {
        ids[dsl::one_step] = dsl::one_step;
        recorder_.tape.has_fine_units |= tape.has_fine_units;
        recorder_.tape.has_blocks |= tape.has_blocks;
        ++recorder_.effects;
        ++recorder_.departures;
    }

    void append(StepId id) {
        const dsl::Step& step = tape_.steps[id];
        if (step.site == 0)
            recorder_.site = start_;
        else
            recorder_.locate(tape_.sites[step.site]);
        ids[id] = add(step);
    }

    std::vector<StepId> ids; ///< What each step of the tape has become.

private:
    StepId add(dsl::Step step) {
        std::size_t steps_named = 0; // by its first operands
        switch (step.kind) {
        case Kind::number: {
            const dsl::HostNumber& number = tape_.numbers[step.immediate];
            return recorder_.number(step.type, number.bits, number.origin);
        }
        case Kind::array: return (views_[step.immediate] = view_of_array(arrays_[step.immediate], location())).source;
        case Kind::extent: return view_for(step).shape[step.immediate];
        case Kind::stride: return view_for(step).strides[step.immediate];
        case Kind::table: return add_table(tape_.tables[step.immediate]);
        case Kind::report:
            recorder_.report(static_cast<jit::Message::Kind>(step.operands[3]),
                             std::string_view(tape_.text).substr(step.operands[0], step.operands[1]), step.operands[2]);
            return 0;
        case Kind::nothing: return 0;
        case Kind::constant:
            if (step.mark == dsl::Mark::selector) step.immediate = ids[step.immediate];
            break;
        case Kind::block_size:
        case Kind::scratch: break;
        case Kind::address: steps_named = 2; break;
        case Kind::copy:
        case Kind::compute:
        case Kind::intrinsic:
        case Kind::assign:
        case Kind::atomic:
        case Kind::tile_access:
        case Kind::item:
        case Kind::pick:
        case Kind::misalignment:
        case Kind::choice:
        case Kind::control: steps_named = step.operands.size(); break;
        }
        for (StepId& operand : std::span(step.operands).first(steps_named)) operand = ids[operand];
        return recorder_.add(step);
    }

    Location location() const { return recorder_.tape.sites[recorder_.site]; }
    const ViewData& view_for(const dsl::Step& step) const { return views_[tape_.steps[step.operands[0]].immediate]; }

    StepId add_table(const dsl::Table& table) const {
        std::optional<LibraryScope> compiled_in;
        if (!table.number) compiled_in.emplace();
        return view_of_table(tape_.table_bytes.data() + table.first, table.size, 1, nullptr, location()).source;
    }

    Recorder& recorder_ = Recorder::current();
    const dsl::Tape& tape_;
    const std::vector<Strided>& arrays_;
    std::vector<ViewData> views_;
    std::uint32_t start_; ///< The site of steps that have no line of their own.
};

} // namespace

Snapshot::Snapshot(const char* name, const Function& function, const Value& arguments, std::size_t result_count,
                   Writes writes)
    : results_(result_count) {
    const auto rehearse = [&] {
        arguments_ = copied(arguments);
        first_ = Recorder::current().next();
        function.trace(function.closure.get(), arguments_.data(), results_.data());
    };
    const Body body(rehearse);
    dsl::require_host(name);
    Recorder recorder;
    recorder.trace(1, Recorder::Captures::allowed, nowhere(), body.run, body.closure);
    refuse_exits(recorder.tape, name);
    if (writes == Writes::refused) refuse_writes(recorder.tape, name);
    const Value results = results_; // which the inspection's traces overwrite
    inspect_once(recorder.tape, body);
    results_ = results;
    tape_ = std::move(recorder.tape);
    arrays_ = std::move(recorder.arrays);
}

void Snapshot::repeat(const Operand* arguments, Operand* results) const {
    Recorder& recorder = Recorder::current();
    Splice splice(tape_, arrays_);
    for (const Operand& argument : arguments_) splice.ids[step_of(argument)] = recorder.resolve(*arguments++);
    for (StepId id = first_; id < tape_.steps.size(); ++id) splice.append(id);
    for (const Operand& result : results_) *results++ = held(recorder.place(splice.ids[step_of(result)]), result.type);
}

Function function_of(std::shared_ptr<const Snapshot> snapshot) {
    const auto repeat = [](const void* closure, const Operand* given, Operand* results) {
        static_cast<const Snapshot*>(closure)->repeat(given, results);
    };
    return {repeat, std::move(snapshot)};
}

} // namespace lambent::algorithms
