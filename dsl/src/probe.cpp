#include "dsl/src/probe.hpp"

#include "jit/src/text.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent::dsl {
namespace {

/// What one step did, in terms that two traces can share.
struct Event {
    Kind kind;
    Op op;
    Scalar type;
    std::uint64_t value;
    std::array<std::size_t, 3> operands; ///< Their events, counted from 1.
    Location location;

    bool operator==(const Event& other) const {
        return kind == other.kind && op == other.op && type == other.type && value == other.value &&
               operands == other.operands;
    }
};

/// An array as a number, since which array a step names may be what a host variable decides.
std::uint64_t identity_of(const detail::Strided& array) {
    return reinterpret_cast<std::uintptr_t>(array.allocation.get()) + array.layout.offset;
}

class Events {
public:
    Events(const Tape& tape, std::span<const detail::Strided> arrays)
        : tape_(tape), arrays_(arrays), positions_(tape.steps.size()) {}

    void append(StepId first, StepId end) {
        for (StepId id = first; id < end; ++id) {
            const Step& step = tape_.steps[id];
            // Arrays and tables are declared where they are first used, which a skipped block moves.
            const bool is_declaration = step.kind == Kind::nothing || step.kind == Kind::table ||
                                        (step.kind >= Kind::array && step.kind <= Kind::misalignment);
            if (is_declaration) continue;
            list.push_back({step.kind, step.op, step.type, value_of(step), operands_of(step), tape_.sites[step.site]});
            positions_[id] = list.size();
        }
    }

    std::vector<Event> list;

private:
    std::uint64_t value_of(const Step& step) const {
        if (step.kind == Kind::number) return tape_.numbers[step.immediate].bits;
        if (step.kind == Kind::constant && step.mark != Mark::selector) return step.immediate;
        if (step.kind != Kind::address) return 0;
        const Step& source = tape_.steps[step.operands[0]];
        return step.immediate +
               (source.kind == Kind::array && !arrays_.empty() ? identity_of(arrays_[source.immediate]) : 0);
    }

    // A host variable may also decide which Var is used.
    std::array<std::size_t, 3> operands_of(const Step& step) const {
        if (step.kind != Kind::copy && step.kind != Kind::compute && step.kind != Kind::assign) return {};
        return {positions_[step.operands[0]], positions_[step.operands[1]], positions_[step.operands[2]]};
    }

    const Tape& tape_;
    std::span<const detail::Strided> arrays_;
    std::vector<std::size_t> positions_;
};

std::vector<Event> all_events(const Tape& tape, std::span<const detail::Strided> arrays) {
    Events events(tape, arrays);
    events.append(0, static_cast<StepId>(tape.steps.size()));
    return std::move(events.list);
}

/// What a probe should record, given the undisturbed trace.
std::vector<Event> expected_events(const Recorder& plain, std::span<const Probe::Span> spans, const Probe& probe) {
    Events events(plain.tape, plain.arrays);
    StepId next = 0;
    for (const Probe::Span& span : spans) {
        if (span.depth != probe.depth) continue;
        events.append(next, probe.mode == Probe::Mode::skip ? span.first : span.end);
        if (probe.mode == Probe::Mode::repeat && span.is_loop) events.append(span.first, span.end);
        next = span.end;
    }
    events.append(next, plain.next());
    return std::move(events.list);
}

void compare(const std::vector<Event>& expected, const std::vector<Event>& found, std::string_view when) {
    const auto [wanted, got] = std::ranges::mismatch(expected, found);
    if (wanted == expected.end() && got == found.end()) return;
    const Event& event = wanted != expected.end() ? *wanted : *got;
    std::string difference = "the kernel records something else";
    if (wanted != expected.end() && got != found.end() && wanted->kind == got->kind && wanted->type == got->type &&
        (event.kind == Kind::number || event.kind == Kind::constant)) {
        difference = fmt::format("a host number is {} instead of {}", jit::print(event.type.type, got->value),
                                 jit::print(event.type.type, wanted->value));
    }
    throw TraceError(
        fmt::format("a host variable is changed inside a traced block\n  near {}, {} when {}. Host code "
                    "runs once, as the kernel is traced, whatever the device does: make the variable a Var",
                    describe(event.location), difference, when));
}

} // namespace

void probe_host_variables(const Tape& tape, Recorder::Captures captures, void (*run)(const void*),
                          const void* closure) {
    if (!tape.has_blocks) return;
    Probe watch;
    Recorder plain;
    plain.probe = &watch;
    plain.trace(tape.rank, captures, tape.sites.front(), run, closure);
    compare(all_events(tape, {}), all_events(plain.tape, {}), "it is traced again");

    int deepest = 0;
    for (const Probe::Span& span : watch.spans) deepest = std::max(deepest, span.depth);
    // A long chain of `else $if` nests deeply, and each level costs two traces.
    constexpr int most_levels = 16;
    Recorder disturbed;
    for (int depth = 1; depth <= std::min(deepest, most_levels); ++depth) {
        const auto is_repeated = [&](const Probe::Span& span) { return span.depth == depth && span.is_loop; };
        for (const Probe::Mode mode : {Probe::Mode::skip, Probe::Mode::repeat}) {
            const bool repeats = mode == Probe::Mode::repeat;
            if (repeats && (std::ranges::none_of(watch.spans, is_repeated) || 2 * tape.steps.size() > step_limit))
                continue;
            Probe probe{.mode = mode, .depth = depth};
            disturbed.probe = &probe;
            disturbed.trace(tape.rank, captures, tape.sites.front(), run, closure);
            compare(expected_events(plain, watch.spans, probe), all_events(disturbed.tape, disturbed.arrays),
                    repeats ? "the loop around it or before it runs twice" : "the branch or loop before it is skipped");
        }
    }
}

} // namespace lambent::dsl
