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
    std::array<std::uint64_t, 4> operands; ///< What they are known by, since a host variable may decide which are used.
    Location location;

    bool operator==(const Event& other) const {
        return kind == other.kind && op == other.op && type == other.type && value == other.value &&
               operands == other.operands;
    }
};

/// How many of a step's operands are steps.
std::size_t operand_count(const Step& step) {
    switch (step.kind) {
    case Kind::compute:
    case Kind::intrinsic:
    case Kind::atomic:
    case Kind::tile_access:
    case Kind::control: return jit::info(step.op).operand_count;
    case Kind::copy:
    case Kind::item:
    case Kind::pick:
    case Kind::extent:
    case Kind::stride:
    case Kind::misalignment: return 1;
    case Kind::assign:
    case Kind::address: return 2;
    case Kind::choice: return 4;
    default: return 0;
    }
}

class Events {
public:
    /// Without `arrays`, each is known by its position.
    Events(const Tape& tape, std::span<const detail::Strided> arrays) : tape_(tape), names_(tape.steps.size()) {
        // Arrays and tables are declared where they are first used, which a skipped block moves.
        for (StepId id = 0; id < tape.steps.size(); ++id) {
            const Step& step = tape.steps[id];
            if (!is_declaration(step)) continue;
            std::uint64_t subject = operand_count(step) == 1 ? names_[step.operands[0]] + step.immediate : 0;
            if (step.kind == Kind::table) subject = tape.tables[step.immediate].hash;
            if (step.kind == Kind::array) subject = arrays.empty() ? step.immediate : name_of(arrays[step.immediate]);
            names_[id] = hash_of(std::array{subject, static_cast<std::uint64_t>(step.kind)});
        }
    }

    void append(StepId first, StepId end) {
        for (StepId id = first; id < end; ++id) {
            const Step& step = tape_.steps[id];
            if (is_declaration(step)) continue;
            Event event{step.kind, step.op, step.type, value_of(step), {}, tape_.sites[step.site]};
            for (std::size_t k = 0; k < operand_count(step); ++k) event.operands[k] = names_[step.operands[k]];
            list.push_back(event);
            names_[id] = list.size();
        }
    }

    std::vector<Event> list;

private:
    static bool is_declaration(const Step& step) {
        return step.kind == Kind::nothing || step.kind == Kind::table ||
               (step.kind >= Kind::array && step.kind <= Kind::misalignment);
    }

    template <class T>
    static std::uint64_t hash_of(const T& object) {
        return hash_bytes({reinterpret_cast<const char*>(&object), sizeof(T)});
    }

    static std::uint64_t name_of(const detail::Strided& array) {
        return reinterpret_cast<std::uintptr_t>(array.allocation.get()) + hash_of(array.layout);
    }

    std::uint64_t value_of(const Step& step) const {
        if (step.kind == Kind::number) return tape_.numbers[step.immediate].bits;
        if (step.kind == Kind::report)
            return hash_bytes(std::string_view(tape_.text).substr(step.operands[0], step.operands[1]));
        return step.kind == Kind::constant && step.mark == Mark::selector ? names_[step.immediate] : step.immediate;
    }

    const Tape& tape_;
    std::vector<std::uint64_t> names_;
};

/// A Kernel's arrays are its arguments, which come first in every trace, and may be one array in this call only.
std::span<const detail::Strided> captured_arrays(const Recorder& recorder) {
    if (recorder.captures() != Recorder::Captures::allowed) return {};
    return recorder.arrays;
}

std::vector<Event> all_events(const Tape& tape, std::span<const detail::Strided> arrays) {
    Events events(tape, arrays);
    events.append(0, static_cast<StepId>(tape.steps.size()));
    return std::move(events.list);
}

/// What a probe should record, given the undisturbed trace.
std::vector<Event> expected_events(const Recorder& plain, std::span<const Probe::Span> spans, const Probe& probe) {
    Events events(plain.tape, captured_arrays(plain));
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

void inspect_blocks(const Tape& tape, Recorder::Captures captures, void (*run)(const void*), const void* closure) {
    if (!tape.has_blocks) return;
    refuse_plain_continue(tape);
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
            compare(expected_events(plain, watch.spans, probe), all_events(disturbed.tape, captured_arrays(disturbed)),
                    repeats ? "the loop around it or before it runs twice" : "the branch or loop before it is skipped");
        }
    }
}

} // namespace lambent::dsl
