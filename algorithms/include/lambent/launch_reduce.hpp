#pragma once

// Launches whose body returns a number, Vec or struct for its item. The body runs exactly once for each item, and may
// write, but it may not `$exit`. An `_into` form leaves the result in the one element of `out`, and does not wait.

#include <lambent/generate.hpp>

namespace lambent {
namespace detail {

/// Without `op` it adds, from zero.
Strided reduce_items(const Destination& out, const Domain& extent, const Function& body, const ElementType& total,
                     const Tree& initial, const Function* op, const LaunchOptions& options, HostCall call);

/// As for `sum`, but a struct is added member by member.
template <class T>
using ItemTotalOf = typename std::conditional_t<Number<T> || VecOperand<T>, Total<T>, std::type_identity<T>>::type;

template <int Rank, class F, class... Out>
auto sum_items(const RankedDomain<Rank>& extent, F body, const LaunchOptions& options, HostCall call,
               const Out&... out) {
    using Own = ItemTotalOf<typename IndexFunction<F, Rank>::Result>;
    using T =
        std::conditional_t<std::is_same_v<Own, float> && (std::is_same_v<ValueOf<Out>, double> || ...), double, Own>;
    return Array<T>(reduce_items(destination_of<T>(out...), extent,
                                 IndexFunction<F, Rank>::template erase<T>(std::move(body)), element_type<T>(), nullptr,
                                 nullptr, options, call));
}

template <int Rank, class Initial, class Op, class F, class... Out>
auto fold_items(const RankedDomain<Rank>& extent, const Initial& initial, Op op, F body, const LaunchOptions& options,
                HostCall call, const Out&... out) {
    using Types = Combined<typename Folded<typename IndexFunction<F, Rank>::Result, Initial>::type, Op>;
    using T = typename Types::Working;
    const Function combine = erased<T, T, T>(std::move(op));
    return Array<typename Types::Result>(reduce_items(destination_of<typename Types::Result>(out...), extent,
                                                      IndexFunction<F, Rank>::template erase<T>(std::move(body)),
                                                      element_type<T>(), initial_tree<T>(initial), &combine, options,
                                                      call));
}

template <class D>
inline constexpr int domain_rank = 0;
template <int Rank>
inline constexpr int domain_rank<RankedDomain<Rank>> = Rank;

/// The default type of the operator, for an extent of type D.
template <class D, class Initial, class F>
using ItemOperator = OperatorOn<typename Folded<
    typename IndexFunction<F, domain_rank<decltype(domain_of(std::declval<const D&>()))>>::Result, Initial>::type>;

} // namespace detail

#define LAMBENT_DETAIL_LAUNCH_REDUCTIONS(Deduced, Extent, Parameter)                                                   \
    template <Deduced, class F>                                                                                        \
    auto launch_sum(Parameter, F body, const LaunchOptions& options = {},                                              \
                    detail::Location location = detail::here()) {                                                      \
        return detail::sum_items(detail::domain_of(extent), std::move(body), options, {"launch_sum()", location})      \
            .read({0, location});                                                                                      \
    }                                                                                                                  \
    template <class T, Deduced, class F>                                                                               \
    void launch_sum_into(const Array<T>& out, Parameter, F body, const LaunchOptions& options = {},                    \
                         detail::Location location = detail::here()) {                                                 \
        detail::sum_items(detail::domain_of(extent), std::move(body), options, {"launch_sum_into()", location}, out);  \
    }                                                                                                                  \
    template <Deduced, class Initial, class F, class Op = detail::ItemOperator<Extent, Initial, F>>                    \
    auto launch_reduce(Parameter, const Initial& initial, Op op, F body, const LaunchOptions& options = {},            \
                       detail::Location location = detail::here()) {                                                   \
        return detail::fold_items(detail::domain_of(extent), initial, std::move(op), std::move(body), options,         \
                                  {"launch_reduce()", location})                                                       \
            .read({0, location});                                                                                      \
    }                                                                                                                  \
    template <class T, Deduced, class Initial, class F, class Op = detail::ItemOperator<Extent, Initial, F>>           \
    void launch_reduce_into(const Array<T>& out, Parameter, const Initial& initial, Op op, F body,                     \
                            const LaunchOptions& options = {}, detail::Location location = detail::here()) {           \
        detail::fold_items(detail::domain_of(extent), initial, std::move(op), std::move(body), options,                \
                           {"launch_reduce_into()", location}, out);                                                   \
    }

// The values combine as in `sum`, or as in `reduce`: `initial` first, and then the items in row-major order.
LAMBENT_DETAIL_LAUNCH_REDUCTIONS(detail::ExtentLike D, D, const D& extent)
LAMBENT_DETAIL_LAUNCH_REDUCTIONS(std::size_t Rank, detail::Size[Rank], const detail::Size (&extent)[Rank])

#undef LAMBENT_DETAIL_LAUNCH_REDUCTIONS

} // namespace lambent
