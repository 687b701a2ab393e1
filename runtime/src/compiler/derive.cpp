#include "runtime/src/compiler/retrace.hpp"

#include "jit/src/passes/tiles/tiles.hpp"
#include "runtime/src/launch/family.hpp"
#include "runtime/src/queue/profile.hpp"

#include <algorithm>

namespace lambent::detail {
namespace {

jit::Givens givens_for(const dsl::Built& built, const Specifics& specifics) {
    const TracedLaunch& launch = specifics.launch;
    if (specifics.is_for_any_size) return jit::Givens::for_any_size(specifics.arrays);
    const Arguments arguments{launch.domain, launch.arrays, launch.numbers};
    jit::Givens givens{specifics.arrays, launch.domain.size, {}, specifics.crowd};
    for (const jit::Binding binding : built.bindings) {
        using From = jit::Binding::From;
        const bool is_size = binding.from == From::launch_extent || binding.from == From::extent;
        givens.numbers.push_back(is_size ? std::optional<std::int64_t>(arguments[binding]) : std::nullopt);
    }
    for (const jit::Parameter& parameter : built.kernel.parameters) {
        const jit::Binding binding = built.bindings[parameter.source];
        if (binding.from == jit::Binding::From::number && specifics.is_steady[binding.index])
            givens.numbers[parameter.source] = jit::integer_value(parameter.type, arguments[binding]);
    }
    return givens;
}

dsl::Built build(const dsl::Tape& tape, const KeptTrace& trace, const Specifics& specifics) {
    const TracedLaunch& launch = specifics.launch;
    dsl::LaunchFacts facts;
    std::ranges::copy(launch.domain.threads, facts.block.begin());
    for (const jit::Givens::Array& array : specifics.arrays) facts.arrays.push_back({.aliased = array.is_tangled});
    return dsl::build(
        tape, specifics.is_parameter, facts,
        {trace.name, trace.math, trace.bounds_check, driver_of(device_of(launch.queue)).fuses_floats(), true});
}

std::optional<KeptTrace> without_prints(const KeptTrace& trace) {
    const auto is_print = [](const dsl::Step& step) {
        return step.kind == dsl::Kind::report &&
               step.operands[3] == static_cast<dsl::StepId>(jit::Message::Kind::print);
    };
    if (std::ranges::none_of(trace.tape.steps, is_print)) return std::nullopt;
    KeptTrace silent = trace;
    std::ranges::replace_if(silent.tape.steps, is_print, dsl::Step{.kind = dsl::Kind::item});
    silent.shape = shape_of(silent.tape, silent.options());
    return silent;
}

} // namespace

Derivation derive(const KeptTrace& trace, const Specifics& specifics) {
    const ProfileSpan span("differentiate");
    // The trace's own copy may have other numbers, and for a Kernel the launch's has none of the arguments.
    dsl::Tape tape = trace.tape;
    for (std::size_t k = 0; k < tape.numbers.size(); ++k) tape.numbers[k].bits = specifics.launch.numbers[k];
    const dsl::Built built = build(tape, trace, specifics);
    if (!std::ranges::all_of(specifics.arrays, &jit::Fields::empty, &jit::Givens::Array::varied))
        jit::refuse_tile_derivative(built.kernel, built.source, 0, built.kernel.code.size());
    const jit::Pullback pullback = jit::pull_back(built.kernel, built.source, givens_for(built, specifics));

    Derivation derivation{built.bindings, std::vector<bool>(tape.array_count), dsl::written_arrays(tape),
                          pullback.varied, pullback.is_repeatable};
    for (const jit::Instruction& access : built.kernel.code) {
        if (!jit::is_access(access.op) || access.op == Op::store) continue;
        const jit::Buffer& buffer = built.kernel.buffers[access.access.buffer];
        if (buffer.space == jit::Space::global) derivation.reads[buffer.source - 1] = true;
    }
    const auto add = [&](std::optional<DerivedTrace>& derived, const std::optional<jit::Kernel>& kernel,
                         const char* role, bool prints) {
        if (kernel) derived = retrace(*kernel, {trace, built, role, pullback.log_word, prints});
    };
    if (pullback.reverse) add(derivation.logging, pullback.logging, "log", !pullback.is_repeatable);
    add(derivation.gathering, pullback.gathering, "stencil's gradient", false);
    add(derivation.survey, pullback.survey, "survey", false);
    add(derivation.reverse, pullback.reverse, "gradient", false);
    // The kernel that fills the log may then run in the launch's place.
    if (derivation.logging && (!pullback.is_repeatable || pullback.known_log_depth))
        specifics.launch.inspect.run(specifics.launch.inspect.closure);
    derivation.silent = without_prints(trace);
    derivation.gathering_size = pullback.gathering_size;
    if (pullback.reverse && pullback.reverse_size)
        derivation.reverse_domain = {
            pullback.reverse->rank, *pullback.reverse_size, {pullback.reverse->block[0], 1, 1}};
    derivation.columns = specifics.crowd.columns;
    derivation.covered = pullback.covered;
    derivation.log_word = pullback.log_word;
    derivation.known_log_depth = pullback.known_log_depth;
    derivation.deepest_log = first_log_depth(pullback.known_log_depth);
    return derivation;
}

} // namespace lambent::detail
