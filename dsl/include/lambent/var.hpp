#pragma once

#include <lambent/detail/traits.hpp>

namespace lambent {
namespace detail {

/// Makes a Var or View that names nothing yet, and records nothing.
struct Unbound {};

/// The library's way into Var and View.
struct Inside {
    template <class V>
    static auto& of(V& owner) {
        return owner.inside_;
    }
};

template <NumberOperand A>
Operand operand(A&& value) {
    using T = PlainOf<A>;
    if constexpr (Traced<A>) {
        return {std::bit_cast<std::uint64_t>(Inside::of(value)), scalar_of<T>(), Origin::place,
                !std::is_lvalue_reference_v<A>};
    } else {
        if constexpr (std::is_lvalue_reference_v<A>) note_host_read(__builtin_addressof(value), sizeof(T));
        const Origin origin = std::is_lvalue_reference_v<A> ? Origin::named : Origin::literal;
        return {std::bit_cast<BitsOf<T>>(T(value)), scalar_of<T>(), origin};
    }
}

/// The right side of an assignment, with its line. C++ reads it before it evaluates the left side, and so do we.
struct Assigned {
    Assigned() : value{0, scalar_of<int>()} {}

    template <NumberOperand A>
    Assigned(A&& source, Location location = here()) : value(operand(std::forward<A>(source))) {
        locate(location);
        if constexpr (Traced<A> && std::is_lvalue_reference_v<A>) {
            value.bits = std::bit_cast<std::uint64_t>(declare(value.type, value));
        }
    }

    Operand value;
};

/// The left side of a compound assignment, with its line.
template <class V>
struct Target {
    Target(V& target, Location location = here()) : variable(target) { locate(location); }

    V& variable;
};

// Its name is what compilers show for `&a[i]`.
struct UseViewFromInsteadOfTakingAnAddress;

} // namespace detail

#define LAMBENT_DETAIL_COMPOUND_ASSIGNMENTS(X) X(+) X(-) X(*) X(/) X(%) X(&) X(|) X(^) X(<<) X(>>)

#if defined(__cpp_deleted_function)
#define LAMBENT_DETAIL_NO_ADDRESS                                                                                      \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wc++26-extensions\"") void operator&() const =   \
        delete ("lambent: a Var has no address; pass it by reference, or use view.from(offset)");                      \
    _Pragma("GCC diagnostic pop")
#else
#define LAMBENT_DETAIL_NO_ADDRESS                                                                                      \
    detail::UseViewFromInsteadOfTakingAnAddress operator&() const = delete; /* use view.from(offset) */
#endif

/// A variable on the device. It is zero unless given a value, and converts as T does. A copy is a new variable.
template <detail::Number T>
class Var<T> {
public:
    Var() : inside_(detail::declare(type(), {0, type()})) {}
    Var(const Var& other, detail::Location location = detail::here()) : Var(detail::operand(other), location) {}

    template <detail::NumberOperand A>
        requires std::is_convertible_v<detail::PlainOf<A>, T>
    Var(A&& value, detail::Location location = detail::here())
        : Var(detail::operand(std::forward<A>(value)), location) {}

    explicit Var(detail::Place place) : inside_(place) {}
    explicit Var(detail::Unbound /*unused*/) {}
    // Not trivial, so that no compiler calls the counter of `for (auto step : range(n))` unused.
    ~Var() {} // NOLINT(modernize-use-equals-default)

    Var& operator=(detail::Assigned source) & {
        detail::assign(inside_, source.value);
        return *this;
    }
    // This stands in for the copy assignment, which could not know its line.
    Var& operator=(const Var&) && = delete;

    template <class = void>
    void operator=(detail::Assigned /*unused*/) const& { // NOLINT(misc-unconventional-assign-operator)
        static_assert(detail::never<T>, "lambent: cannot store to a const Var or to an element of a const view");
    }

#define LAMBENT_DETAIL_ASSIGNMENT(symbol)                                                                              \
    template <detail::NumberOperand A>                                                                                 \
    friend Var& operator symbol## = (detail::Target<Var> target, A && value) {                                         \
        detail::assign(target.variable.inside_, detail::operand(target.variable symbol std::forward<A>(value)));       \
        return target.variable;                                                                                        \
    }                                                                                                                  \
    template <detail::NumberOperand A, class Self>                                                                     \
        requires std::is_same_v<Self, const Var>                                                                       \
    friend void operator symbol## = (Self & target, A&& /*unused*/) {                                                  \
        target = {};                                                                                                   \
    }
    LAMBENT_DETAIL_COMPOUND_ASSIGNMENTS(LAMBENT_DETAIL_ASSIGNMENT)
#undef LAMBENT_DETAIL_ASSIGNMENT

    Var& operator++() & { return step(detail::Op::add); }
    Var& operator--() & { return step(detail::Op::subtract); }
    Var operator++(int) & { return step_after(detail::Op::add); }
    Var operator--(int) & { return step_after(detail::Op::subtract); }

    template <class U>
        requires std::is_arithmetic_v<U>
    explicit operator U() const {
        static_assert(!std::is_same_v<U, bool>, "lambent: a Var has no value until the kernel runs; "
                                                "use $if or $while for a branch, and select(c, a, b) for ?:");
        static_assert(std::is_same_v<U, bool>, "lambent: a Var has no value until the kernel runs; use cast<T>(x)");
        return {};
    }

    LAMBENT_DETAIL_NO_ADDRESS

private:
    friend detail::Inside;
    static constexpr detail::Scalar type() { return detail::scalar_of<T>(); }

    Var(detail::Operand value, detail::Location location) : inside_(detail::declare_at(location, type(), value)) {}

    Var& step(detail::Op op) {
        const Var next(detail::compute(op, type(), detail::operand(*this), {1, detail::scalar_of<int>()}));
        detail::assign(inside_, detail::operand(next));
        return *this;
    }

    Var step_after(detail::Op op) {
        const detail::Place before = detail::declare(type(), detail::operand(*this));
        step(op);
        return Var(before);
    }

    detail::Place inside_;
};

template <detail::Number T>
Var(T) -> Var<T>;

#define LAMBENT_DETAIL_HOST_ASSIGNMENT(symbol)                                                                         \
    template <detail::Number Host, detail::Number T>                                                                   \
    Host& operator symbol## = (Host & target, const Var<T>& /*unused*/) {                                              \
        static_assert(detail::never<T>, "lambent: a plain variable cannot hold a value of the kernel; declare it as "  \
                                        "a Var, as in Var<float> total = 0");                                          \
        return target;                                                                                                 \
    }
LAMBENT_DETAIL_COMPOUND_ASSIGNMENTS(LAMBENT_DETAIL_HOST_ASSIGNMENT)
#undef LAMBENT_DETAIL_HOST_ASSIGNMENT

/// The type of an item's index, and of a view's extents.
using Index = Var<std::int64_t>;

namespace detail {

/// A number that is always compiled in, however the kernel's other numbers change.
template <Number T>
Var<T> fixed(T value) {
    return Var<T>(declare(scalar_of<T>(), {operand(value).bits, scalar_of<T>(), Origin::fixed}));
}

/// A number that is a parameter from the first launch on, even inside a LibraryScope.
template <Number T>
Var<T> parameter(T value) {
    return Var<T>(declare(scalar_of<T>(), {operand(value).bits, scalar_of<T>(), Origin::varying}));
}

/// A new variable, on the current line.
template <class T, class A>
Var<T> converted(A&& value) {
    return Var<T>(declare(scalar_of<T>(), operand(std::forward<A>(value))));
}

/// Records `op` on operands converted to T, and gives a Var<Result>.
template <class T, class Result = T, class... A>
Var<Result> record(Op op, A&&... operands) {
    return Var<Result>(compute(op, scalar_of<T>(), operand(std::forward<A>(operands))...));
}

} // namespace detail
} // namespace lambent
