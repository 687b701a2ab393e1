#pragma once

// Derivatives inside a kernel. <lambent/gradient.hpp> has these, and the gradients across launches.

#include <lambent/math.hpp>
#include <lambent/view.hpp>

#include <vector>

namespace lambent {
namespace detail {

/// The `float`s and `double`s of some Vars, which the calls below make name new variables.
struct Reals {
    template <class T>
    explicit Reals(Var<T>& whole) {
        const auto add = [&]<class Leaf>(std::size_t, Leaf& leaf) {
            if constexpr (RealLeaf<Leaf>) leaves.push_back({&Inside::of(leaf), scalar_of<PlainOf<Leaf>>()});
        };
        each_leaf(add, 0, whole);
    }

    struct Leaf {
        Place* place;
        Scalar type;
    };
    std::vector<Leaf> leaves;
};

/// Opens a derivative by these inputs. Each call below closes the one that was opened last.
void vary(const Reals& inputs, const Reals& directions, Location location);
/// Gives each of `slopes` the change of that of `results`, along the directions.
void take_slopes(const Reals& slopes, const Reals& results, Location location);
/// Gives each of `slopes` the derivative of the one result by that of `inputs`.
void take_gradient(const Reals& slopes, const Reals& result, const Reals& inputs, Location location);

/// Makes each of `seeds` a new variable, which is 1 for the one that is chosen and 0 for the rest.
void seed_one(const Reals& seeds, std::size_t chosen);
/// Throws TraceError unless all that has been recorded since is linear in them.
void require_linear(const Reals& seeds, Location location);
/// Makes a result change with each input, by its slope.
void add_slopes(Reals::Leaf result, const Reals& inputs, const Reals& slopes);

/// A new Var whose numbers are all zero, whatever the default members are.
template <class T>
Var<T> all_zeros() {
    Var<T> zeros{Unbound{}};
    each_leaf(
        []<class Leaf>(std::size_t, Leaf& leaf) {
            Inside::of(leaf) = declare(scalar_of<PlainOf<Leaf>>(), {0, scalar_of<int>()});
        },
        0, zeros);
    return zeros;
}

struct WithCall {
    void operator()();
};
template <class F>
struct AlsoWithCall : F, WithCall {};

/// A function or a lambda, and no array.
template <class F>
concept Helper =
    std::is_function_v<std::remove_pointer_t<F>> ||
    (std::is_class_v<F> && !std::is_final_v<F> && !Viewable<F> && !requires { &AlsoWithCall<F>::operator(); });

template <class A>
decltype(auto) as_constant(const A& argument) {
    if constexpr (Traced<A>)
        return detached(argument);
    else
        return (argument);
}

} // namespace detail

/// What `jvp` gives.
template <class T>
struct Dual {
    Var<T> value;
    Var<T> slope; ///< Zero in the members that are not `float` or `double`.
};

/// `f(x)`, and its derivative along `direction`. Both `x` and the result may be a real, a Vec, a Mat, a complex number
/// or a struct. Whatever else `f` uses is a constant.
template <detail::Helper F, class X>
    requires detail::NumberOperand<X> || detail::Compound<detail::PlainOf<X>>
auto jvp(F f, const X& x, const Var<detail::PlainOf<X>>& direction, detail::Location location = detail::here()) {
    using T = detail::PlainOf<X>;
    detail::locate(location);
    Var<T> input = detail::variable<T>(x), along = detail::variable<T>(direction);
    detail::vary(detail::Reals(input), detail::Reals(along), location);
    using Result = detail::PlainOf<decltype(f(input))>;
    Dual<Result> dual{f(input), detail::all_zeros<Result>()};
    detail::take_slopes(detail::Reals(dual.slope), detail::Reals(dual.value), location);
    return dual;
}

/// The function that gives the gradient of `f` by its first argument, in that argument's type. `f` gives one real, and
/// its other arguments are constants.
template <detail::Helper F>
auto gradient(F f, detail::Location location = detail::here()) {
    return [f = std::move(f), location]<class X, class... A>(const X& x, A&&... others) {
        using T = detail::PlainOf<X>;
        detail::locate(location);
        Var<T> input = detail::variable<T>(x), slopes = detail::all_zeros<T>();
        detail::vary(detail::Reals(input), detail::Reals(slopes), location);
        Var<T> argument = detail::variable<T>(input); // which `f` may assign to
        using Result = detail::PlainOf<decltype(f(argument, std::forward<A>(others)...))>;
        static_assert(std::is_floating_point_v<Result>,
                      "lambent: gradient needs a function that gives a float or a double; use jvp for other results");
        Var<Result> result = f(argument, std::forward<A>(others)...);
        detail::take_gradient(detail::Reals(slopes), detail::Reals(result), detail::Reals(input), location);
        return slopes;
    };
}

/// The same value, as a constant: no derivative passes through it.
template <class T>
Var<T> detach(const Var<T>& value) {
    return detail::detached(value);
}

/// `f`, with a rule of its own for its derivative. `backward(arguments..., seed)` takes the gradient by the result, and
/// gives that by the first argument, or a tuple of those by the first few. It must be linear in `seed`. Any later
/// arguments are constants.
template <detail::Helper F, detail::Helper Backward>
auto with_gradient(F f, Backward backward, detail::Location location = detail::here()) {
    return [f = std::move(f), backward = std::move(backward), location]<class... A>(const A&... arguments) {
        using Result = detail::PlainOf<decltype(f(detail::as_constant(arguments)...))>;
        Var<Result> result = f(detail::as_constant(arguments)...);
        const std::tuple<const A&...> given(arguments...);
        const detail::Reals results(result);
        for (std::size_t chosen = 0; chosen < results.leaves.size(); ++chosen) {
            Var<Result> seed = detail::all_zeros<Result>();
            const detail::Reals seeds(seed);
            detail::seed_one(seeds, chosen);
            const auto slopes = backward(arguments..., std::as_const(seed));
            detail::require_linear(seeds, location);
            const auto link = [&]<class X>(const X& argument, const auto& slope) {
                if constexpr (detail::Traced<X>) {
                    X input = detail::variable<detail::PlainOf<X>>(argument),
                      factor = detail::variable<detail::PlainOf<X>>(slope);
                    detail::add_slopes(results.leaves[chosen], detail::Reals(input), detail::Reals(factor));
                }
            };
            if constexpr (detail::Traced<decltype(slopes)>) {
                link(std::get<0>(given), slopes);
            } else {
                [&]<std::size_t... K>(std::index_sequence<K...>) {
                    (link(std::get<K>(given), std::get<K>(slopes)), ...);
                }(std::make_index_sequence<std::tuple_size_v<decltype(slopes)>>{});
            }
        }
        return result;
    };
}

} // namespace lambent
