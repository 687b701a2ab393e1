#include "dsl/src/recorder.hpp"

#include "dsl/src/tape.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <pthread.h>

#include <algorithm>
#include <atomic>

namespace lambent::dsl {
namespace {

thread_local Recorder* active = nullptr;

/// Never 0, which marks a Var that names nothing.
std::uint32_t new_serial() {
    static std::atomic<std::uint32_t> last;
    return (last.fetch_add(1, std::memory_order_relaxed) * 2) + 1;
}

/// Lets go of a vector that an unusually large kernel has grown.
template <class Container>
void clear_and_trim(Container& container) {
    constexpr std::size_t kept = 1 << 16;
    container.clear();
    if (container.capacity() > kept) container.shrink_to_fit();
}

struct Stack {
    std::uintptr_t lowest = 0;
    std::size_t bytes = 0;
};

Stack own_stack() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
    void* lowest = nullptr;
    std::size_t bytes = 0;
    pthread_attr_getstack(&attributes, &lowest, &bytes);
    pthread_attr_destroy(&attributes);
    return {reinterpret_cast<std::uintptr_t>(lowest), bytes};
}

} // namespace

void Recorder::trace(int rank, Captures captures, Location launch, void (*run)(const void*), const void* closure) {
    release();
    tape.rank = rank;
    tape.sites.push_back(launch);
    captures_ = captures;
    serial_ = new_serial();
    open_.assign(1, 1);
    constant(index_scalar, 0);
    constant(index_scalar, 1);

    constexpr std::size_t largest_arena = 1 << 20;
    arena_.resize(
        std::clamp(std::exchange(arena_demand_, 0), std::max<std::size_t>(arena_.size(), 1024), largest_arena));
    references_.emplace(arena_.data(), arena_.size());

    struct Activation {
        ~Activation() { active = nullptr; }
    } const activation;
    active = this;
    run(closure);
    if (!failure_.empty()) throw TraceError(failure_);
}

void Recorder::release() {
    clear_and_trim(tape.steps);
    clear_and_trim(tape.sites);
    clear_and_trim(tape.numbers);
    clear_and_trim(tape.table_bytes);
    tape.text.clear();
    tape.tables.clear();
    tape.conversions.clear();
    tape.array_count = 0;
    tape.has_fine_units = tape.has_blocks = tape.copies_bytes = false;
    arrays.clear();
    array_views.clear();
    frames.clear();
    statements.clear();
    failure_.clear();
    references_.reset();
    block = site = write_floor = 0;
    library_depth = user_depth = 0;
    first_atomic = step_limit;
    caller = nullptr;
}

Recorder& Recorder::current(std::string_view what) {
    if (active == nullptr) {
        throw TraceError(
            fmt::format("{} can be used only inside a kernel, on the thread that launches it. On the host, "
                        "read an array with to_vector(), read() or mapped()",
                        what));
    }
    return *active;
}

Recorder* Recorder::current_or_null() noexcept { return active; }

void require_host(std::string_view operation) {
    if (active != nullptr)
        active->fail(fmt::format("{} runs on the host, so it cannot be called inside a kernel", operation));
}

void Recorder::fail(std::string_view problem) const {
    // An earlier mistake may well be the cause of this one.
    throw TraceError(failure_.empty() ? fmt::format("at {}: {}", describe(tape.sites[site]), problem) : failure_);
}

void Recorder::fail_later(std::string_view problem, std::uint32_t at_site) noexcept {
    if (failure_.empty()) failure_ = fmt::format("at {}: {}", describe(tape.sites[at_site]), problem);
}

void Recorder::require_room() const {
    if (next() + 1 >= step_limit) {
        fail(fmt::format("the kernel has passed the limit of {} operations. A plain loop is unrolled as it is traced; "
                         "for a loop on the device, write `for (auto j : range(n))` or $while",
                         step_limit));
    }
    constexpr StepId too_few_to_fill_a_stack = 256;
    if (next() < too_few_to_fill_a_stack) return;
    thread_local const Stack stack = own_stack();
    // On a stack that the program made itself, such as a fiber's, the difference is huge.
    const std::uintptr_t room = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - stack.lowest;
    if (room >= stack.bytes / 8) return;
    fail("the calls here fill this thread's stack. Both sides of an $if or select are always traced, so a helper that "
         "calls itself under one never stops. Use $while with a local() array for a stack, or bound the depth with a "
         "plain `if`");
}

StepId Recorder::number(Scalar type, std::uint64_t bits, detail::Origin origin) {
    tape.numbers.push_back({bits, next(), origin});
    return add({.kind = Kind::number,
                .type = type,
                .operands = {static_cast<StepId>(origin)},
                .immediate = tape.numbers.size() - 1});
}

StepId Recorder::resolve(Place where, bool expires) {
    if (where.trace != serial_) fail("this Var belongs to another kernel; pass values between kernels in an Array");
    Step& step = tape.steps[where.step];
    if (open_[step.block] == 0) {
        fail(fmt::format("a Var made at {} is used after its block has ended; declare it before the block, and assign "
                         "to it inside",
                         describe(tape.sites[step.site])));
    }
    if (step.mark != Mark::read_only) step.mark = expires && step.mark == Mark::none ? Mark::temporary : Mark::held;
    return where.step;
}

StepId Recorder::resolve(Operand operand) {
    if (operand.origin == detail::Origin::place) return resolve(std::bit_cast<Place>(operand.bits), operand.expires);
    const bool is_fixed = operand.origin == detail::Origin::varying
                              ? captures_ == Captures::frozen
                              : operand.origin == detail::Origin::fixed || fixes_numbers();
    return is_fixed ? constant(operand.type, operand.bits) : number(operand.type, operand.bits, operand.origin);
}

StepId Recorder::control(Op op, StepId operand, Mark mark) {
    ++effects;
    return add({.kind = Kind::control, .op = op, .mark = mark, .operands = {operand}});
}

Frame& Recorder::open(Op op, Frame::Role role, StepId operand, Mark mark) {
    frames.push_back({.role = role, .begin = control(op, operand, mark), .outer_block = block, .results = {}});
    block = static_cast<std::uint32_t>(open_.size());
    open_.push_back(1);
    return frames.back();
}

void Recorder::renew_scope() {
    open_[block] = 0;
    block = static_cast<std::uint32_t>(open_.size());
    open_.push_back(1);
}

void Recorder::drop() {
    open_[block] = 0;
    block = frames.back().outer_block;
    frames.pop_back();
}

void Recorder::close() {
    control(Op::end);
    drop();
}

void Recorder::require_writable(StepId target) const {
    const Step& step = tape.steps[target];
    if (step.mark == Mark::read_only) {
        fail("the counter of a range cannot be assigned to; copy it, or write the loop with $for or $while");
    }
    if (write_floor == 0) return;
    if (step.kind == Kind::pick) {
        require_writable(tape.steps[target - 1].operands[0]);
        return;
    }
    const bool in_memory = step.kind == Kind::address;
    const StepId owner = in_memory ? step.operands[0] : target;
    if (owner < write_floor ||
        (in_memory && (tape.steps[owner].kind != Kind::scratch || space_of(tape.steps[owner]) != jit::Space::local))) {
        if (is_within_elements()) {
            fail(fmt::format("the function that transform applies to each element of a tile writes to {}. It may only "
                             "give a value; use store_tile, or a reduction",
                             in_memory ? "memory" : "an older variable"));
        }
        fail(fmt::format("the right side of && or || writes to {}. Use $if, or make that side a lambda: "
                         "`a && [&] {{ return ...; }}`",
                         in_memory ? "memory" : "an older variable"));
    }
}

void Recorder::require_grid(std::string_view what) const {
    if (tape.rank != 0) {
        fail(fmt::format("{} needs a launch over a Grid, such as launch(Grid{{.blocks = {{8}}, .threads = {{256}}}}, "
                         "[&] {{ ... }}), and this one is over an extent",
                         what));
    }
}

bool Recorder::is_within_elements() const {
    return std::ranges::count(frames, Frame::Role::elements, &Frame::role) != 0;
}

void Recorder::require(StepId condition, std::string_view text, std::initializer_list<StepId> values, Mark mark) {
    open(Op::begin_if, Frame::Role::plain, compute(Op::bit_not, bool_scalar, condition), mark);
    for (const StepId value : values) add({.kind = Kind::item, .operands = {value}});
    report(jit::Message::Kind::assertion, text, static_cast<std::uint32_t>(values.size()));
    control(Op::exit);
    close();
}

void Recorder::report(jit::Message::Kind kind, std::string_view text, std::uint32_t count) {
    ++effects;
    add({.kind = Kind::report,
         .operands = {static_cast<StepId>(tape.text.size()), static_cast<StepId>(text.size()), count,
                      static_cast<StepId>(kind)}});
    tape.text += text;
}

void* Recorder::allocate(std::size_t bytes) {
    constexpr std::size_t alignment = alignof(std::uint64_t);
    arena_demand_ += bytes + alignment;
    return references_->allocate(std::max<std::size_t>(bytes, 1), alignment);
}

} // namespace lambent::dsl
