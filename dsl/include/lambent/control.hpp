#pragma once

// Control flow on the device. Each construct runs its body once on the host, in order to record it.

#include <lambent/operators.hpp>

namespace lambent {
namespace detail {

/// A condition, traced or from the host.
struct Condition {
    template <NumberOperand A>
    Condition(A&& condition) : value(operand(std::forward<A>(condition))) {}

    Operand value;
};

/// Drives the two passes of `$if`. Its destructor notices a plain `break` or `return`.
class IfScope {
public:
    explicit IfScope(Condition condition, Location location = here());
    ~IfScope();
    IfScope(const IfScope&) = delete;
    IfScope& operator=(const IfScope&) = delete;

    bool more() const { return pass_ < 2; }
    bool is_then() const { return pass_ == 0; }
    void next();

private:
    std::size_t depth_ = 0;
    int pass_ = 0;
};

/// Drives a loop: `while (begin()) { test(c); body; end_body(); step; end(); }`.
class LoopScope {
public:
    explicit LoopScope(Location location = here()) : location_(location) {}
    ~LoopScope();
    LoopScope(const LoopScope&) = delete;
    LoopScope& operator=(const LoopScope&) = delete;

    /// True the first time. It lets `$for` put its own declaration inside this one's.
    bool once() { return !std::exchange(entered_, true); }
    bool begin();
    bool test(Condition condition);
    void end_body();
    void end();

    /// The parts of `begin` and `end` that any loop needs.
    bool enter();
    void finish();

private:
    Location location_;
    std::size_t depth_ = 0;
    std::size_t departures_ = 0;
    std::uint32_t first_step_ = 0;
    int passes_ = 0;
    bool always_ = false;
    bool entered_ = false;
    bool open_ = false;
};

/// The loop of `range`, over bounds of one type.
class CountedLoop {
public:
    CountedLoop(Scalar type, Operand begin, Operand end, Operand step, Location location);

    bool begin();
    Place counter() const;
    void end();

private:
    LoopScope loop_;
    Scalar type_, wide_;
    // Steps of the trace. A loop that counts by one has no `step_`, `flip_` or `runs_`.
    std::uint32_t begin_ = 0, end_ = 0, step_ = 0, flip_ = 0, runs_ = 0, counter_ = 0;
};

/// What `range` returns.
template <class T>
class Range {
public:
    struct End {};

    class Iterator {
    public:
        explicit Iterator(const Range& range)
            : loop_(scalar_of<T>(), range.begin_, range.end_, range.step_, range.location_) {}

        bool operator!=(End /*unused*/) { return loop_.begin(); }
        Var<T> operator*() const { return Var<T>(loop_.counter()); }
        void operator++() { loop_.end(); }

    private:
        CountedLoop loop_;
    };

    Range(Operand begin, Operand end, Operand step, Location location)
        : begin_(begin), end_(end), step_(step), location_(location) {}

    Iterator begin() const { return Iterator(*this); }
    End end() const { return {}; }

private:
    Operand begin_, end_, step_;
    Location location_;
};

/// `statement` is an address that is particular to one `$break` or `$continue` in the source.
void leave_loop(bool is_break, const void* statement, Location location = here());
void exit_item(Location location = here());

/// The block that `$return` leaves, and the variables that take its value.
class CallScope {
public:
    CallScope(const Operand* results, std::size_t count);
    ~CallScope();
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;

    /// `values` are what the helper returned at its end.
    void close(const Operand* values);

private:
    std::size_t depth_ = 0;
    bool open_ = true;
};

void leave_call(const Operand* values, std::size_t count, Location location);

/// The operands of each number in `value`, in the trace's own memory.
struct Leaves {
    template <class A>
        requires(!std::is_same_v<std::remove_cvref_t<A>, Leaves>)
    explicit Leaves(A&& value) {
        each_leaf([&](std::size_t, auto&) { ++count; }, 0, value);
        operands = static_cast<Operand*>(allocate_reference(count * sizeof(Operand)));
        std::size_t next = 0;
        if constexpr (NumberOperand<A>)
            operands[0] = operand(std::forward<A>(value));
        else
            each_leaf([&](std::size_t, auto& leaf) { operands[next++] = operand(leaf); }, 0, value);
    }

    Operand* operands = nullptr;
    std::size_t count = 0;
};

inline void return_early(Location location) { leave_call(nullptr, 0, location); }

template <class A>
void return_early(Location location, A&& value) {
    const Leaves leaves(std::forward<A>(value));
    leave_call(leaves.operands, leaves.count, location);
}

/// The counter's type: the bounds' common type, unless that would lose the sign of one.
template <class A, class B>
using CounterOf = std::conditional_t<LosesSign<A, B>, std::int64_t, CommonOf<A, B>>;

} // namespace detail

/// A device loop from `begin` up to `end`, for a range-based `for`. A negative `step` counts down, and needs a signed
/// bound. The counter has the bounds' common type, or is an Index where that would lose a bound's sign. It cannot be
/// assigned to, and never wraps round.
template <detail::IntegerOperand A, detail::IntegerOperand B, detail::IntegerOperand C>
detail::Range<detail::CounterOf<A, B>> range(A&& begin, B&& end, C&& step, detail::Location location = detail::here()) {
    return {detail::operand(std::forward<A>(begin)), detail::operand(std::forward<B>(end)),
            detail::operand(std::forward<C>(step)), location};
}

template <detail::IntegerOperand A, detail::IntegerOperand B>
detail::Range<detail::CounterOf<A, B>> range(A&& begin, B&& end, detail::Location location = detail::here()) {
    return {detail::operand(std::forward<A>(begin)),
            detail::operand(std::forward<B>(end)),
            {1, detail::scalar_of<int>()},
            location};
}

template <detail::IntegerOperand B>
detail::Range<detail::PlainOf<B>> range(B&& end, detail::Location location = detail::here()) {
    return {
        {0, detail::scalar_of<int>()}, detail::operand(std::forward<B>(end)), {1, detail::scalar_of<int>()}, location};
}

/// Calls a helper that may leave early with `$return(value)` or `$return()`. One that has a result ends with a plain
/// `return`, which gives the result its type.
template <class F, class... A>
auto call(F&& helper, A&&... arguments) {
    using Result = decltype(helper(std::forward<A>(arguments)...));
    if constexpr (std::is_void_v<Result>) {
        detail::CallScope scope(nullptr, 0);
        helper(std::forward<A>(arguments)...);
        scope.close(nullptr);
    } else {
        Var<detail::PlainOf<Result>> result;
        const detail::Leaves leaves(result);
        detail::CallScope scope(leaves.operands, leaves.count);
        const detail::Leaves last(helper(std::forward<A>(arguments)...));
        scope.close(last.operands);
        return result;
    }
}

} // namespace lambent

#define LAMBENT_DETAIL_STATEMENT ::lambent::detail::identity_of([] {})

#define LAMBENT_DETAIL_JOIN(a, b) a##b
#define LAMBENT_DETAIL_SCOPE(number) LAMBENT_DETAIL_JOIN(lambent_scope_, number)

#define LAMBENT_DETAIL_IF(scope, ...)                                                                                  \
    for (::lambent::detail::IfScope scope{(__VA_ARGS__)}; scope.more(); scope.next())                                  \
        if (scope.is_then())
#define LAMBENT_DETAIL_FOR(scope, init, condition, ...)                                                                \
    for (::lambent::detail::LoopScope scope; scope.once();)                                                            \
        for (init; scope.begin() && scope.test(condition);                                                             \
             scope.end_body(), __VA_OPT__(void((__VA_ARGS__)), ) scope.end())

/// A branch on the device, with C++'s own `else`.
#define LAMBENT_IF(...) LAMBENT_DETAIL_IF(LAMBENT_DETAIL_SCOPE(__LINE__), __VA_ARGS__)
/// A loop on the device.
#define LAMBENT_WHILE(...) LAMBENT_DETAIL_FOR(LAMBENT_DETAIL_SCOPE(__LINE__), , (__VA_ARGS__), )
/// A loop on the device, with commas between its three parts.
#define LAMBENT_FOR(...) LAMBENT_DETAIL_FOR(LAMBENT_DETAIL_SCOPE(__LINE__), __VA_ARGS__)
/// Leaves the innermost device loop.
#define LAMBENT_BREAK ::lambent::detail::leave_loop(true, LAMBENT_DETAIL_STATEMENT)
/// Goes on to the next turn of the innermost device loop.
#define LAMBENT_CONTINUE ::lambent::detail::leave_loop(false, LAMBENT_DETAIL_STATEMENT)
/// Ends this item or thread.
#define LAMBENT_EXIT ::lambent::detail::exit_item()
/// Leaves the helper that `call` is running, with its result if it has one.
#define LAMBENT_RETURN(...) ::lambent::detail::return_early(::lambent::detail::here() __VA_OPT__(, ) __VA_ARGS__)
