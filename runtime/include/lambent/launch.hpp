#pragma once

#include <lambent/grid.hpp>
#include <lambent/view.hpp>

namespace lambent {

template <class F>
class Kernel;

namespace detail {

struct QueueState;

/// What a launch runs over: an extent, or with rank 0 a Grid.
struct Domain {
    int rank = 0;
    std::array<std::int64_t, max_rank> size{1, 1, 1, 1, 1, 1}; ///< The extent, or the blocks.
    std::array<std::int64_t, 3> threads{1, 1, 1};
};

/// A Domain whose rank is known to the compiler.
template <int Rank>
struct RankedDomain : Domain {};

template <class A>
    requires std::convertible_to<A, Size>
RankedDomain<1> domain_of(A extent) {
    return {{1, {Size(extent), 1, 1, 1, 1, 1}}};
}

template <class Extents, int Rank>
RankedDomain<Rank> domain_of_extents(const Extents& extents) {
    static_assert(Rank >= 1 && Rank <= max_rank, "lambent: a launch has 1 to 6 axes");
    RankedDomain<Rank> domain{{Rank}};
    for (std::size_t axis = 0; axis < Rank; ++axis) domain.size[axis] = Size(extents[axis]);
    return domain;
}

template <std::size_t Rank>
RankedDomain<Rank> domain_of(const Size (&extents)[Rank]) {
    return domain_of_extents<Size[Rank], Rank>(extents);
}

template <std::convertible_to<Size> T, std::size_t Rank>
RankedDomain<Rank> domain_of(const std::array<T, Rank>& extents) {
    return domain_of_extents<std::array<T, Rank>, Rank>(extents);
}

template <std::same_as<Grid> G>
RankedDomain<0> domain_of(const G& grid) {
    const auto& [blocks, threads] = grid;
    return {{0, {blocks.x, blocks.y, blocks.z, 1, 1, 1}, {threads.x, threads.y, threads.z}}};
}

/// An integer, a std::array of them, or a Grid.
template <class A>
concept DomainLike = requires(const A& extent) { domain_of(extent); };

/// A call of the user's lambda, without its type.
struct Body {
    template <class F>
        requires(!std::is_same_v<std::remove_const_t<F>, Body>)
    explicit Body(const F& function)
        : run([](const void* self) { (*static_cast<const F*>(self))(); }), closure(&function) {}

    void (*run)(const void*);
    const void* closure;
};

Place item_index(int axis);
/// Vars that are made in the caller's file from here on are the body's parameters.
void begin_body(Location caller = here());

/// Calls `body` with an Index for each axis, and then the other arguments.
template <int Rank, class F, class... A>
void call_with_indices(F& body, A&&... arguments) {
    [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
        constexpr bool fits = std::is_invocable_v<F&, decltype(Index(item_index(Axis)))..., A...>;
        static_assert(fits || sizeof...(A) > 0,
                      "lambent: the lambda must take one Index for each axis of the extent, and nothing for a Grid");
        static_assert(fits || sizeof...(A) == 0, "lambent: the arguments do not fit the Kernel's parameters, which are "
                                                 "an Index for each axis and then a View or Var for each argument");
        begin_body();
        if constexpr (fits) body(Index(item_index(Axis))..., std::forward<A>(arguments)...);
    }(std::make_integer_sequence<int, Rank>{});
}

/// Traces, compiles if need be, and enqueues. With no queue it uses that of the arrays' device.
void launch_traced(QueueState* queue, const Domain& domain, Body body, const LaunchOptions& options, Location location);

/// From here on the kernel being traced only moves raw bytes, so `check` lets it carry unwritten memory along.
void mark_copies_bytes();

template <int Rank, class F>
void launch_on(QueueState* queue, const RankedDomain<Rank>& domain, F& body, const LaunchOptions& options,
               Location location) {
    launch_traced(queue, domain, Body([&] { call_with_indices<Rank>(body); }), options, location);
}

/// The `launch` members of a Queue, which has `detail::QueueState* state() const` and makes this its friend.
template <class Self>
class Launches {
public:
    /// As `lambent::launch`, on this queue.
    template <DomainLike D, class F>
    void launch(const D& domain, F&& body, const LaunchOptions& options = {}, Location location = here()) const {
        launch_on(queue(), domain_of(domain), body, options, location);
    }

    template <std::size_t Rank, class F>
    void launch(const Size (&extent)[Rank], F&& body, const LaunchOptions& options = {},
                Location location = here()) const {
        launch_on(queue(), domain_of(extent), body, options, location);
    }

    /// Runs a Kernel on this queue.
    template <class F, DomainLike D, class... A>
    void launch(const Kernel<F>& kernel, const D& domain, const A&... arguments) const {
        kernel.run(queue(), domain_of(domain), arguments...);
    }

    template <class F, std::size_t Rank, class... A>
    void launch(const Kernel<F>& kernel, const Size (&extent)[Rank], const A&... arguments) const {
        kernel.run(queue(), domain_of(extent), arguments...);
    }

private:
    QueueState* queue() const { return static_cast<const Self&>(*this).state(); }
};

} // namespace detail

/// Runs `body` once for each index of an extent, with the last axis fastest, or for each thread of a Grid. It runs on
/// the device that holds the arrays, and returns without waiting. The body is traced at every call, perhaps more than
/// once, so it sees the current values of what it captures and should have no effects on the host.
template <detail::DomainLike D, class F>
void launch(const D& domain, F&& body, const LaunchOptions& options = {}, detail::Location location = detail::here()) {
    detail::launch_on(nullptr, detail::domain_of(domain), body, options, location);
}

template <std::size_t Rank, class F>
void launch(const detail::Size (&extent)[Rank], F&& body, const LaunchOptions& options = {},
            detail::Location location = detail::here()) {
    detail::launch_on(nullptr, detail::domain_of(extent), body, options, location);
}

} // namespace lambent
