#pragma once

#include <lambent/launch.hpp>

namespace lambent {

/// Lets a Kernel's lambda capture. What it captures is copied, and compiled in as constants.
struct Frozen {};
[[maybe_unused]] constexpr Frozen frozen;

namespace detail {

/// One number or array among a Kernel's arguments.
struct Argument {
    const Strided* array = nullptr;
    std::uint64_t bits = 0;
};

/// A Kernel's traces, one for each signature. Only the runtime knows what is inside.
struct KernelState;

std::shared_ptr<KernelState> make_kernel(const LaunchOptions& options, bool captures, Location location);

/// `signature` is an address that is particular to the rank and the types of the arguments. `body` traces the kernel.
void launch_kernel(KernelState& kernel, QueueState* queue, const Domain& domain, const void* signature,
                   const Argument* arguments, std::size_t count, Body body);

/// The next argument of the kernel being traced.
Place number_argument(Scalar type);
ViewData array_argument(const Strided& array);

template <class T>
inline constexpr std::size_t leaf_count = [] {
    if constexpr (Compound<T>)
        return sizeof(T); // No leaf is smaller than a byte.
    else
        return std::size_t{1};
}();

template <class A>
void flatten_argument(const A& value, Argument*& next) {
    const auto add = [&]<class Leaf>(std::size_t, const Leaf& leaf) {
        if constexpr (Number<Leaf>)
            *next++ = {nullptr, std::bit_cast<BitsOf<Leaf>>(leaf)};
        else
            *next++ = {&Inside::of(leaf), 0};
    };
    each_leaf(add, 0, value);
}

template <class A>
void trace_argument(TracedOf<A>& traced, const A& value) {
    const auto bind = []<class Leaf>(std::size_t, auto& target, const Leaf& leaf) {
        if constexpr (Number<Leaf>)
            Inside::of(target) = number_argument(scalar_of<Leaf>());
        else
            Inside::of(target) = array_argument(Inside::of(leaf));
    };
    each_leaf(bind, 0, traced, value);
}

} // namespace detail

/// A kernel that keeps one trace for each signature, for hot loops. Its lambda takes an Index for each axis of the
/// extent, and then a View for each Array argument and a Var for each other. A copy shares the traces.
template <class F>
class Kernel {
public:
    explicit Kernel(F body, const LaunchOptions& options = {}, detail::Location location = detail::here())
        : Kernel(frozen, std::move(body), options, location) {
        static_assert(
            !captures(),
            "lambent: a Kernel is not traced at every call, so its lambda may not capture; pass arguments, or use "
            "Kernel(frozen, lambda) to compile the captured values in");
    }

    Kernel(Frozen /*unused*/, F body, const LaunchOptions& options = {}, detail::Location location = detail::here())
        : body_(std::move(body)), state_(detail::make_kernel(options, captures(), location)) {}

    /// Launches it over an extent or a Grid, on the device that holds the arrays.
    template <detail::DomainLike D, class... A>
    void operator()(const D& domain, const A&... arguments) const {
        run(nullptr, detail::domain_of(domain), arguments...);
    }

    template <std::size_t Rank, class... A>
    void operator()(const detail::Size (&extent)[Rank], const A&... arguments) const {
        run(nullptr, detail::domain_of(extent), arguments...);
    }

private:
    template <class Self>
    friend class detail::Launches;

    static constexpr bool captures() { return !std::is_empty_v<F> && !std::is_pointer_v<F>; }

    template <int Rank, class... A>
    void run(detail::QueueState* queue, const detail::RankedDomain<Rank>& domain, const A&... arguments) const {
        static_assert(((detail::Number<A> || detail::Compound<A> || detail::Viewable<A>) && ...),
                      "lambent: an argument of a Kernel is a number, a Vec, an Array or a LAMBENT_STRUCT");
        detail::Argument flat[(detail::leaf_count<A> + ... + 1)];
        detail::Argument* next = flat;
        (detail::flatten_argument(arguments, next), ...);
        const auto trace = [&] {
            [&](detail::TracedOf<A>&&... traced) {
                (detail::trace_argument(traced, arguments), ...);
                detail::call_with_indices<Rank>(body_, traced...);
            }(detail::TracedOf<A>(detail::Unbound{})...);
            if constexpr (captures()) detail::forget_host_reads(__builtin_addressof(body_), sizeof(F));
        };
        detail::launch_kernel(*state_, queue, domain, detail::identity_of(domain, arguments...), flat,
                              static_cast<std::size_t>(next - flat), detail::Body(trace));
    }

    F body_;
    std::shared_ptr<detail::KernelState> state_;
};

} // namespace lambent
