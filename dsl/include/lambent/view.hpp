#pragma once

#include <lambent/conditions.hpp>
#include <lambent/detail/strided.hpp>

#include <array>

namespace lambent {

template <class T, int Rank = 1>
class Array;

template <class T, int Rank = 1>
class View;

/// Asks for memory that is not filled with zeros.
struct Uninitialized {};
[[maybe_unused]] constexpr Uninitialized uninitialized;

namespace detail {

/// A View without its type. The numbers are steps of the trace.
struct ViewData {
    std::uint32_t trace = 0;
    std::uint32_t block = 0;  ///< The block that the View was declared in.
    std::uint32_t source = 0; ///< A buffer, or a choice between buffers.
    std::uint32_t offset = 0;
    std::uint32_t unit = 0; ///< The bytes that the offset and the strides count in.
    int rank = 0;
    std::array<std::uint32_t, max_rank> shape{};
    std::array<std::uint32_t, max_rank> strides{};
};

/// The first of several extents or axes, with its line.
struct LocatedSize {
    template <std::convertible_to<Size> T>
    LocatedSize(T extent, Location where = here()) : size(extent), location(where) {}

    Size size;
    Location location;
};

/// A bound of a slice in a kernel: a Var, a host integer, or `{}` for none.
struct TracedBound {
    TracedBound() = default;
    template <IntegerOperand A>
    TracedBound(A&& bound) : value(operand(std::forward<A>(bound))), given(true) {}

    Operand value;
    bool given = false;
};

struct TracedSlice {
    TracedBound begin{}, end{}, step{};
};

enum class Scratch : std::uint8_t { shared, local, local_uninitialized };

ViewData view_of_array(const Strided& array, Location location);
ViewData view_of_scratch(Scratch kind, const Size* extents, int rank, std::size_t element_bytes, std::size_t alignment,
                         Location location);
/// `kept` has a byte for each of an element's, which is 0 for padding; it is null if there is none.
ViewData view_of_table(const void* elements, std::size_t count, std::size_t element_bytes, const char* kept,
                       Location location);

ViewData copy_view(const ViewData& view) noexcept;
void assign_view(ViewData& target, const ViewData& view, Location location);
ViewData select_view(Operand condition, const ViewData& a, const ViewData& b, Location location);
ViewData index_view(const ViewData& view, const Operand* indices, int count, Location location);
ViewData slice_view(const ViewData& view, const TracedSlice* slices, Location location);
ViewData view_from(const ViewData& view, Operand offset, Location location);
ViewData reshape_view(const ViewData& view, const Operand* extents, int rank, Location location);
ViewData transpose_view(const ViewData& view);
ViewData permute_view(const ViewData& view, const std::int64_t* axes, Location location);
ViewData reinterpret_view(const ViewData& view, std::size_t old_bytes, std::size_t old_alignment, std::size_t new_bytes,
                          std::size_t new_alignment, Location location);
Place view_shape(const ViewData& view, int axis);
Place view_size(const ViewData& view);

/// A number at byte `offset` of the one element that a view of rank 0 names.
Place address(const ViewData& element, Scalar type, std::size_t offset, std::size_t element_alignment);

template <class T>
using Reference = std::conditional_t<std::is_const_v<T>, const Var<std::remove_const_t<T>>&, Var<T>&>;

template <class T, int Rank, class... Rest>
Reference<T> element(const ViewData& view, Subscript first, Rest&&... rest) {
    static_assert(1 + sizeof...(Rest) == Rank, "lambent: an element needs one index for each axis, as in m(i, j)");
    static_assert((IntegerOperand<Rest> && ...), "lambent: an index must be an integer");
    static_assert(Number<std::remove_const_t<T>> || Compound<std::remove_const_t<T>>,
                  "lambent: a kernel can use a struct only after LAMBENT_STRUCT(Type, members...)");
    const Operand indices[] = {first.value, operand(std::forward<Rest>(rest))...};
    const ViewData one = index_view(view, indices, Rank, first.location);
    auto& result = unbound_reference<std::remove_const_t<T>>();
    const auto bind = [&]<class Leaf>(std::size_t offset, Leaf& leaf) {
        Inside::of(leaf) = address(one, scalar_of<PlainOf<Leaf>>(), offset, alignof(T));
    };
    each_leaf(bind, 0, result);
    return result;
}

template <class T, int Rank>
struct TracedMember<Array<T, Rank>> {
    using type = View<T, Rank>;
};

template <class From, class To>
concept ReadsAs = std::is_same_v<From, To> || std::is_same_v<const From, To>;

template <class A>
struct ViewTraits;
template <template <class, int> class Kind, class T, int Rank>
    requires std::is_same_v<Kind<T, Rank>, View<T, Rank>> || std::is_same_v<Kind<T, Rank>, Array<T, Rank>>
struct ViewTraits<Kind<T, Rank>> {
    using Element = T;
    static constexpr int rank = Rank;
};

/// A View or an Array.
template <class A>
concept Viewable = requires { ViewTraits<A>::rank; };

} // namespace detail

/// An array as a kernel sees it, in global, shared, local or constant memory. A copy names the same elements.
template <class T, int Rank>
class View {
    static_assert(Rank >= 1 && Rank <= detail::max_rank, "lambent: a View has 1 to 6 axes");

    /// The right side of an assignment, with its line.
    struct Assigned {
        template <std::convertible_to<View> A>
        Assigned(const A& source, detail::Location where = detail::here())
            : data(View(source).inside_), location(where) {}

        detail::ViewData data;
        detail::Location location;
    };

public:
    template <detail::ReadsAs<T> U>
    View(const Array<U, Rank>& array, detail::Location location = detail::here())
        : inside_(detail::view_of_array(detail::Inside::of(array), location)) {}

    template <detail::ReadsAs<T> U>
    View(const View<U, Rank>& other) : inside_(detail::copy_view(detail::Inside::of(other))) {}

    View(const View& other) : inside_(detail::copy_view(other.inside_)) {}
    explicit View(const detail::ViewData& data) : inside_(detail::copy_view(data)) {}
    explicit View(detail::Unbound /*unused*/) {}

    /// Makes this name other elements. It is a TraceError in a block deeper than the declaration: use `select`.
    View& operator=(const Assigned& source) & {
        detail::assign_view(inside_, source.data, source.location);
        return *this;
    }
    // This stands in for the copy assignment, which could not know its line.
    View& operator=(const View&) && = delete;

    /// An element, as a reference: `auto t = a[i]` copies it, and `auto& t = a[i]` names it.
    detail::Reference<T> operator[](detail::Subscript index) const { return detail::element<T, Rank>(inside_, index); }

    template <class... Rest>
    detail::Reference<T> operator()(detail::Subscript first, Rest&&... rest) const {
        return detail::element<T, Rank>(inside_, first, std::forward<Rest>(rest)...);
    }

    Index size() const { return Index(detail::view_size(inside_)); }
    /// A negative axis counts from the end.
    Index shape(int axis) const { return Index(detail::view_shape(inside_, axis)); }

    /// One `{begin, end, step}` for each axis, as for an Array. Axes left out stay whole.
    View slice(detail::TracedSlice a, detail::TracedSlice b = {}, detail::TracedSlice c = {},
               detail::TracedSlice d = {}, detail::TracedSlice e = {}, detail::TracedSlice f = {},
               detail::Location location = detail::here()) const {
        const detail::TracedSlice slices[] = {a, b, c, d, e, f};
        return View(detail::slice_view(inside_, slices, location));
    }

    /// What follows `offset` along the first axis. It takes the place of pointer arithmetic.
    View from(detail::Subscript offset) const {
        return View(detail::view_from(inside_, offset.value, offset.location));
    }

    /// The elements whose first index is `index`. A negative one counts from the end.
    auto row(detail::Subscript index) const
        requires(Rank > 1)
    {
        return View<T, Rank - 1>(detail::index_view(inside_, &index.value, 1, index.location));
    }

    /// The same elements under another shape. They must be evenly spaced, or the kernel fails as on an `$assert`.
    /// One extent may be a host -1, for what remains.
    template <detail::IntegerOperand... Rest>
    View<T, 1 + sizeof...(Rest)> reshape(detail::Subscript first, Rest&&... rest) const {
        const detail::Operand extents[] = {first.value, detail::operand(std::forward<Rest>(rest))...};
        return View<T, 1 + sizeof...(Rest)>(
            detail::reshape_view(inside_, extents, 1 + sizeof...(Rest), first.location));
    }

    /// With its axes in the opposite order.
    View transposed() const { return View(detail::transpose_view(inside_)); }

    /// With its axes in this order. Negative ones count from the end.
    template <std::convertible_to<detail::Size>... Rest>
    View permuted(detail::LocatedSize first, Rest... rest) const {
        static_assert(1 + sizeof...(Rest) == Rank, "lambent: permuted needs each axis once");
        const std::int64_t axes[] = {first.size, detail::Size(rest)...};
        return View(detail::permute_view(inside_, axes, first.location));
    }

    /// The same bytes as elements of type U; the last axis changes its length to fit. If the size, stride or alignment
    /// does not allow it, the kernel fails as on an `$assert`.
    template <class U>
    auto as(detail::Location location = detail::here()) const {
        return View<std::conditional_t<std::is_const_v<T>, const U, U>, Rank>(
            detail::reinterpret_view(inside_, sizeof(T), alignof(T), sizeof(U), alignof(U), location));
    }

private:
    friend detail::Inside;
    detail::ViewData inside_;
};

template <class T, int Rank>
View(const Array<T, Rank>&) -> View<T, Rank>;

/// One of two views or arrays in the same address space.
template <detail::Viewable A, detail::Viewable B>
auto select(detail::Condition condition, const A& a, const B& b, detail::Location location = detail::here()) {
    using First = typename detail::ViewTraits<A>::Element;
    using Second = typename detail::ViewTraits<B>::Element;
    static_assert(std::is_same_v<const First, const Second> &&
                      detail::ViewTraits<A>::rank == detail::ViewTraits<B>::rank,
                  "lambent: select needs two views of one element type and rank");
    using Result = View<std::conditional_t<std::is_const_v<First>, First, Second>, detail::ViewTraits<A>::rank>;
    detail::locate(location);
    const detail::LibraryScope library;
    const Result first(a);
    const Result second(b);
    return Result(
        detail::select_view(condition.value, detail::Inside::of(first), detail::Inside::of(second), location));
}

namespace detail {

template <class T, class... Rest>
View<T, 1 + sizeof...(Rest)> scratch(Scratch kind, LocatedSize first, Rest... rest) {
    const Size extents[] = {first.size, Size(rest)...};
    return View<T, 1 + sizeof...(Rest)>(
        view_of_scratch(kind, extents, 1 + sizeof...(Rest), sizeof(T), alignof(T), first.location));
}

} // namespace detail

/// Memory that the threads of a block share. It is aligned to 16 bytes, and starts undefined. It needs a Grid.
template <class T, class... Rest>
View<T, 1 + sizeof...(Rest)> shared(detail::LocatedSize first, Rest... rest) {
    return detail::scratch<T>(detail::Scratch::shared, first, rest...);
}

/// Memory of this item or thread alone. It is zero each time that it is declared.
template <class T, class... Rest>
View<T, 1 + sizeof...(Rest)> local(detail::LocatedSize first, Rest... rest) {
    return detail::scratch<T>(detail::Scratch::local, first, rest...);
}

template <class T, class... Rest>
View<T, 1 + sizeof...(Rest)> local(Uninitialized /*unused*/, detail::LocatedSize first, Rest... rest) {
    return detail::scratch<T>(detail::Scratch::local_uninitialized, first, rest...);
}

/// A read-only copy of a contiguous host range. Like a captured number, it is compiled in until it is seen to change.
template <class Range>
auto constant(const Range& host, detail::Location location = detail::here()) {
    using T = std::remove_cvref_t<decltype(*std::data(host))>;
    char kept[sizeof(T)]{};
    std::size_t used = 0;
    const auto keep = [&](std::size_t offset, const auto& leaf) {
        for (std::size_t k = 0; k < sizeof(leaf); ++k, ++used) kept[offset + k] = 1;
    };
    if (std::size(host) != 0) detail::each_leaf(keep, 0, *std::data(host));
    return View<const T>(detail::view_of_table(std::data(host), std::size(host), sizeof(T),
                                               used < sizeof(T) ? kept : nullptr, location));
}

} // namespace lambent
