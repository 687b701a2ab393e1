#pragma once

// Gradients across launches. It includes the derivatives inside a kernel: jvp, gradient, detach and with_gradient.

#include <lambent/derivative.hpp>
#include <lambent/expression.hpp>
#include <lambent/launch.hpp>

#include <span>

namespace lambent {

struct TapeOptions {
    /// The most bytes that the tape keeps of arrays that are overwritten or dropped. What does not fit is computed
    /// again from checkpoints. Zero stands for half the memory of the first input's device.
    std::int64_t budget = 0;
};

struct TapeStats {
    std::int64_t steps = 0;      ///< The launches, copies and fills that the tape has seen.
    std::int64_t recomputed = 0; ///< How many of them the last `backward` ran again, counting repeats.
    std::int64_t peak_bytes = 0; ///< The most that has counted against the budget.
};

/// The worst disagreement that `check_gradient` found.
struct GradientCheck {
    /// Whether `error` is within the tolerance: 1e-6, or 1e-2 if an input or the loss is `float`.
    explicit operator bool() const { return error <= tolerance; }

    double error = 0; ///< Relative to the largest derivative that was compared in the same input.
    double tolerance = 0;
    int input = 0;
    std::int64_t element = 0; ///< In row-major order.
    double gradient = 0, difference = 0;
};

namespace detail {

/// An array to differentiate by.
struct TapeInput {
    template <class T, int Rank>
    TapeInput(const Array<T, Rank>& array) : values(typed(array)), handle(&Inside::of(array)) {}
    template <class T, int Rank>
    TapeInput(const Array<T, Rank>&& view) : values(typed(view)) {}

    Typed values;
    const Strided* handle = nullptr; ///< The user's variable, which the body may make name another array.
};

class TapeState;

Strided detach_tree(const ElementType& type, const Tree& tree, HostCall call);
GradientCheck compare_with_differences(std::span<const TapeInput> inputs, const Strided& loss, const ElementType& type,
                                       Body body, HostCall call);

} // namespace detail

/// Runs a body once, and can then give the gradient of anything that it computed by the arrays named as its inputs.
/// What has no derivative throws TraceError or LaunchError with its line.
class GradientTape {
public:
    /// The inputs hold `float` or `double`: alone, or in Vecs, Mats, complex numbers or structs.
    template <std::invocable F>
    GradientTape(const std::vector<detail::TapeInput>& inputs, F body, TapeOptions options = {},
                 detail::Location location = detail::here()) {
        record(inputs, detail::Body([&] { body(); }), options, location);
    }

    /// Works out the gradients of an array of one real, as the body left it. No array of the user's changes. It may be
    /// called again, for any result.
    template <class T, int Rank>
    void backward(const Array<T, Rank>& loss, detail::Location location = detail::here()) {
        static_assert(std::is_floating_point_v<T>, "lambent: a loss is a float or a double; give a seed for others");
        sweep(detail::typed(loss), nullptr, location);
    }

    /// The same for the sum of `out * seed`, over their elements and the reals in those.
    template <class T, class Seed, int Rank>
        requires std::same_as<const T, const Seed>
    void backward(const Array<T, Rank>& out, const Array<Seed, Rank>& seed,
                  detail::Location location = detail::here()) {
        sweep(detail::typed(out), &detail::Inside::of(seed), location);
    }

    /// What the last `backward` found, by the values that an input, or a view of one, held when the tape began. The
    /// result outlives the tape, and a later `backward` leaves it alone.
    template <class T, int Rank>
    Array<std::remove_const_t<T>, Rank> gradient(const Array<T, Rank>& input,
                                                 detail::Location location = detail::here()) const {
        return Array<std::remove_const_t<T>, Rank>(find(detail::Inside::of(input), location));
    }

    TapeStats stats() const;

private:
    friend GradientCheck detail::compare_with_differences(std::span<const detail::TapeInput>, const detail::Strided&,
                                                          const detail::ElementType&, detail::Body, detail::HostCall);

    void record(std::span<const detail::TapeInput> inputs, detail::Body body, TapeOptions options,
                detail::Location location);
    void sweep(const detail::Typed& out, const detail::Strided* seed, detail::Location location);
    detail::Strided find(const detail::Strided& input, detail::Location location) const;

    std::shared_ptr<detail::TapeState> state_;
};

/// The elements of an array or an expression in a new array, through which no gradient passes.
template <detail::ArrayLike E>
Array<detail::ValueOf<E>, detail::rank_of<E>> detach(const E& values, detail::Location location = detail::here()) {
    return Array<detail::ValueOf<E>, detail::rank_of<E>>(detail::detach_tree(
        detail::element_type<detail::ValueOf<E>>(), detail::tree_of(values), {"detach()", location}));
}

/// Compares a tape's gradient of `loss` with central differences, at up to 32 elements of each input. The body runs
/// many times, and the inputs are put back after each; it must set whatever else it both reads and writes.
template <class T, int Rank, std::invocable F>
GradientCheck check_gradient(const std::vector<detail::TapeInput>& inputs, const Array<T, Rank>& loss, F body,
                             detail::Location location = detail::here()) {
    static_assert(std::is_floating_point_v<T>, "lambent: a loss is a float or a double");
    return detail::compare_with_differences(inputs, detail::Inside::of(loss),
                                            detail::element_type<std::remove_const_t<T>>(),
                                            detail::Body([&] { body(); }), {"check_gradient()", location});
}

} // namespace lambent
