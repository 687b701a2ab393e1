#pragma once

#include "dsl/src/tape.hpp"
#include "jit/src/source.hpp"

#include <lambent/view.hpp>

#include <cstdint>
#include <map>
#include <memory_resource>
#include <optional>
#include <string>
#include <vector>

namespace lambent::dsl {

/// The numbers that a trace read from global and static variables. They stay where they are, so they can be looked at
/// again without tracing.
class StaticNumbers {
public:
    /// Keeps a copy of the bytes, if they lie in the writable memory of the program or of a library.
    void note(const void* first, std::size_t bytes);
    void forget(const void* first, std::size_t bytes);
    bool is_empty() const { return values_.empty(); }
    bool have_changed() const;

private:
    struct Segment {
        std::uintptr_t first, bytes;
    };

    std::vector<Segment> segments_; ///< Found at the first `note`.
    std::map<const void*, std::string> values_;
};

using detail::Operand;
using detail::Place;

class StaticNumbers;

/// A block that is being recorded.
struct Frame {
    enum class Role : std::uint8_t { plain, loop, loop_body, call, guard, elements };

    Role role = Role::plain;
    StepId begin = 0;
    std::uint32_t outer_block = 0;
    std::size_t saved = 0;            ///< What its role restores or compares at the end.
    StepId outer_floor = 0;           ///< A guard, or a tile's elements: Recorder::write_floor outside it.
    std::span<const Operand> results; ///< A call: the variables that take its value.
};

/// How a trace differs from the real one, to show whether its blocks change host variables.
struct Probe {
    enum class Mode : std::uint8_t { watch, skip, repeat };

    /// The steps that one of the user's branches or loops recorded.
    struct Span {
        StepId first, end;
        int depth;
        bool is_loop;
    };

    Mode mode = Mode::watch;
    int depth = 0; ///< Of the blocks to skip, or the loops to record twice. The outermost have depth 1.
    std::vector<Span> spans{};
};

/// A tape being written. It keeps its memory from one trace to the next.
class Recorder {
public:
    /// What a body may take from the host besides its arguments.
    enum class Captures : std::uint8_t {
        allowed, ///< Arrays, and numbers that may change.
        numbers, ///< Only those numbers.
        frozen,  ///< Only numbers, which are compiled in.
    };

    /// Calls `run(closure)` with this as the thread's recorder. It keeps the arrays until `release`.
    void trace(int rank, Captures captures, Location launch, void (*run)(const void*), const void* closure);
    void release();

    /// This thread's recorder. Throws TraceError, which names `what`, if no kernel is being traced.
    static Recorder& current(std::string_view what = "a Var or View");
    static Recorder* current_or_null() noexcept;

    /// Throws TraceError with the current line.
    [[noreturn]] void fail(std::string_view problem) const;
    /// The same at the end of the trace, for a destructor.
    void fail_later(std::string_view problem, std::uint32_t at_site) noexcept;

    void locate(Location location) {
        const Location& last = tape.sites[site];
        if (library_depth > 0 || (last.line == location.line && last.file == location.file)) return;
        site = static_cast<std::uint32_t>(tape.sites.size());
        tape.sites.push_back(location);
    }

    StepId next() const { return static_cast<StepId>(tape.steps.size()); }
    const Step& operator[](StepId id) const { return tape.steps[id]; }
    Place place(StepId id) const { return {id, serial_}; }

    StepId add(const Step& step) { return add_in(block, step); }

    /// A step that is in scope everywhere.
    StepId add_outermost(const Step& step) { return add_in(0, step); }
    StepId constant(Scalar type, std::uint64_t bits) {
        return add({.kind = Kind::constant, .type = type, .immediate = bits});
    }
    StepId number(Scalar type, std::uint64_t bits, detail::Origin origin);
    StepId copy(Scalar type, StepId value) { return add({.kind = Kind::copy, .type = type, .operands = {value}}); }
    StepId compute(Op op, Scalar type, StepId a, StepId b = 0, StepId c = 0) {
        return add({.kind = Kind::compute, .op = op, .type = type, .operands = {a, b, c}});
    }

    /// The step of a place. Throws TraceError if it is of another kernel, or of a block that has ended.
    StepId resolve(Place where, bool expires = false);
    StepId resolve(Operand operand);
    bool is_open(std::uint32_t trace, std::uint32_t block_id) const { return trace == serial_ && open_[block_id] != 0; }
    bool is_ours(std::uint32_t trace) const { return trace == serial_; }
    bool fixes_numbers() const { return library_depth > 0 || captures_ == Captures::frozen; }
    Captures captures() const { return captures_; }

    /// Records a control operation.
    StepId control(Op op, StepId operand = 0, Mark mark = Mark::none);
    /// Records the beginning of a region, and gives what follows a scope of its own.
    Frame& open(Op op, Frame::Role role, StepId operand = 0, Mark mark = Mark::none);
    /// Ends the innermost scope, and begins another in the same region.
    void renew_scope();
    /// Ends the innermost scope, and records nothing.
    void drop();
    /// Ends the innermost scope and its region.
    void close();

    /// Throws TraceError if the place may not be written here.
    void require_writable(StepId target) const;
    void require_grid(std::string_view what) const;
    /// Whether the function that `transform` applies to the elements of tiles is being recorded.
    bool is_within_elements() const;

    /// Where the condition is false, reports the text and ends the item. With values, the text is their format.
    void require(StepId condition, std::string_view text, std::initializer_list<StepId> values = {},
                 Mark mark = Mark::none);
    /// Reports the text, with the `count` items that came last.
    void report(jit::Message::Kind kind, std::string_view text, std::uint32_t count);

    void* allocate(std::size_t bytes);

    Tape tape;
    std::vector<detail::Strided> arrays;
    std::vector<detail::ViewData> array_views;

    std::vector<Frame> frames;
    std::uint32_t block = 0;
    std::uint32_t site = 0;
    int library_depth = 0;
    int user_depth = 0;         ///< How many of the user's own branches and loops are open.
    StepId write_floor = 0;     ///< In a guard, or for a tile's elements, only variables from here on may be written.
    std::size_t effects = 0;    ///< Counts the steps that may not run unconditionally.
    std::size_t departures = 0; ///< Counts the ways out of loops.
    std::vector<const void*> statements; ///< Each `$break` and `$continue` that the open loops have seen.
    StepId first_atomic = 0;             ///< The first atomic write, or a step past any limit.
    const char* caller = nullptr;        ///< The header that calls the body, and so converts its parameters.
    Probe* probe = nullptr;
    StaticNumbers* statics = nullptr;

private:
    // Written in place, member by member: copying a Step that was just put together stalls the processor.
    [[gnu::always_inline]] StepId add_in(std::uint32_t scope, const Step& step) {
        const StepId id = next();
        if (id % steps_between_checks == steps_between_checks - 1) require_room();
        Step& added = tape.steps.emplace_back();
        const auto [a, b, c, d] = step.operands;
        added = {step.kind, step.op, step.type, step.mark, step.space, {a, b, c, d}, step.immediate, site, scope};
        return id;
    }

    static constexpr StepId steps_between_checks = 64;
    /// For more steps, in the tape and on the stack.
    void require_room() const;

    Captures captures_ = Captures::allowed;
    std::uint32_t serial_ = 0;
    std::vector<std::uint8_t> open_;
    std::string failure_;
    std::vector<std::byte> arena_;
    std::size_t arena_demand_ = 0;
    std::optional<std::pmr::monotonic_buffer_resource> references_;
};

/// The view of an array that the trace has not seen.
detail::ViewData add_array(Recorder& recorder, const detail::Strided& array);

} // namespace lambent::dsl
