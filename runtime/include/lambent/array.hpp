#pragma once

#include <lambent/host_memory.hpp>
#include <lambent/view.hpp>

#include <iosfwd>

namespace lambent {

template <class T, int Rank>
class Expression;

namespace detail {

// The algorithms layer defines these three.
template <class E>
auto real_parts(const E& source);
template <class T, int Rank, class E>
Array<T, Rank> evaluate(const E& expression, Location location);
template <class T, int Rank, class E>
void assign_elements(const Array<T, Rank>& to, const E& from, HostCall call);

/// The left operand of an operator, with its line.
template <class A>
struct Located {
    Located(A& left, Location where = here()) : operand(left), location(where) {}

    A& operand;
    Location location;
};

/// Contiguous host memory whose elements are Ts, const or not.
template <class Range, class T>
concept HostRange = requires(Range& range) {
    { std::data(range) } -> std::convertible_to<const T*>;
    requires sizeof(*std::data(range)) == sizeof(T);
    std::size(range);
};

template <class Range, class T>
concept WritableHostRange = HostRange<Range, T> && requires(Range& range) {
    { std::data(range) } -> std::same_as<T*>;
};

template <class Range, class T>
concept InitialElements = HostRange<const Range, T> && !std::is_same_v<Range, Shape<1>>;

template <class Range>
using ElementOf = std::remove_cvref_t<decltype(*std::data(std::declval<Range&>()))>;

template <class A, class T>
inline constexpr bool is_array_of = false;
template <class U, int Rank, class T>
inline constexpr bool is_array_of<Array<U, Rank>, T> = std::is_same_v<const U, const T>;

template <class T>
void append_element(std::string& text, const void* element) {
    if constexpr (Number<T>) {
        append_number(text, scalar_of<T>(), element);
    } else {
        static_assert(Compound<T>, "lambent: a struct prints only after LAMBENT_STRUCT(Type, members...)");
        const char* separator = "(";
        Members<T>::each([&](auto get, std::size_t offset) {
            text += std::exchange(separator, ", ");
            append_element<std::remove_cvref_t<decltype(get(std::declval<T&>()))>>(
                text, static_cast<const std::byte*>(element) + offset);
        });
        text += ')';
    }
}

} // namespace detail

/// Elements in a device's memory, row-major, with 1 to 6 axes. It is a shared handle: a copy or a slice names the same
/// memory. Only an `Array<const T>` is read-only. Members that write return without waiting, and members that read
/// wait for the work that they depend on.
template <class T, int Rank>
class Array {
    static_assert(Rank >= 1 && Rank <= detail::max_rank, "lambent: an Array has 1 to 6 axes");

    using Location = detail::Location;

    /// The right side of an assignment, with its line.
    struct Assigned {
        template <class Source>
        Assigned(const Source& right, Location where = detail::here())
            : source(std::addressof(right)), location(where), write([](const Array& to, const Assigned& from) {
                  to.assign(*static_cast<const Source*>(from.source), from.location);
              }) {}

        const void* source;
        Location location;
        void (*write)(const Array& to, const Assigned& from);
    };

public:
    using value_type = std::remove_const_t<T>;
    static constexpr int rank = Rank;

    /// No elements, and no memory.
    Array() = default;

    /// Zeros: `Array<float>(n)` or `Array<float, 2>({rows, columns})`.
    explicit Array(const Shape<Rank>& shape, Device device = Device::preferred(), Location location = detail::here())
        : Array(uninitialized, shape, device, location) {
        detail::fill_array(inside_, nullptr, {"Array()", location});
    }

    // Without this, `Array<T>({n})` could also be read as a copy of `Array<T>{n}`.
    template <std::integral Extent>
        requires(Rank == 1)
    explicit Array(Extent (&&shape)[1], Device device = Device::preferred(), Location location = detail::here())
        : Array(Shape<1>(shape[0]), device, location) {}

    /// Elements whose values are undefined until they are written.
    Array(Uninitialized /*unused*/, const Shape<Rank>& shape, Device device = Device::preferred(),
          Location location = detail::here())
        : inside_(detail::allocate_array(device, shape.data(), Rank, sizeof(T), {"Array()", location})) {
        static_assert(std::is_trivially_copyable_v<T>, "lambent: an Array holds only trivially copyable types");
        static_assert(alignof(T) <= 64, "lambent: the elements of an Array are aligned to at most 64 bytes");
    }

    /// A copy of a contiguous host range, such as a vector or a span.
    template <detail::InitialElements<value_type> Range>
        requires(Rank == 1)
    explicit Array(const Range& host, Device device = Device::preferred(), Location location = detail::here())
        : Array(Shape<1>(std::size(host)), host, device, location) {}

    /// A copy of a vector of `bool`, which is no contiguous range.
    template <std::same_as<std::vector<bool>> Bits>
        requires(Rank == 1 && std::is_same_v<value_type, bool>)
    explicit Array(const Bits& host, Device device = Device::preferred(), Location location = detail::here())
        : Array(uninitialized, host.size(), device, location) {
        const std::vector<unsigned char> bytes(host.begin(), host.end());
        detail::upload_array(nullptr, inside_, bytes.data(), bytes.size(), {"Array()", location});
    }

    /// A copy of a contiguous host range, in row-major order under this shape.
    template <detail::InitialElements<value_type> Range>
    Array(const Shape<Rank>& shape, const Range& host, Device device = Device::preferred(),
          Location location = detail::here())
        : Array(uninitialized, shape, device, location) {
        detail::upload_array(nullptr, inside_, std::data(host), std::size(host), {"Array()", location});
    }

    /// The value of an expression, such as `a + b * c`, computed by one kernel.
    template <class U>
    Array(const Expression<U, Rank>& expression, Location location = detail::here())
        : Array(detail::evaluate<value_type, Rank>(expression, location)) {}

    /// The same memory, read-only.
    template <class U>
        requires(std::is_same_v<const U, T> && !std::is_const_v<U>)
    Array(const Array<U, Rank>& other) : inside_(detail::Inside::of(other)) {}

    template <std::same_as<detail::Strided> Untyped>
    explicit Array(Untyped inside) : inside_(std::move(inside)) {}

    Array(const Array&) = default;
    Array(Array&& other) noexcept : inside_(other.rebind(nothing())) {}
    ~Array() { detail::note_handle_end(inside_); }

    /// On a named array, `=` makes it name other memory.
    Array& operator=(const Array& other) & { // NOLINT(bugprone-unhandled-self-assignment): it is copied first
        rebind(other.inside_);
        return *this;
    }
    Array& operator=(Array&& other) & noexcept {
        rebind(other.rebind(nothing()));
        return *this;
    }

    /// On a view that has no name, as in `a.slice({1, n}) = b`, it writes the elements as `assign` does.
    void operator=(Assigned source) && { // NOLINT(misc-unconventional-assign-operator)
        source.write(*this, source);
    }

    /// `+=` and its like write in place.
#define LAMBENT_DETAIL_ASSIGNMENT(symbol)                                                                              \
    template <detail::Number B>                                                                                        \
    friend void operator symbol## = (detail::Located<const Array> a, B b) {                                            \
        detail::assign_elements(a.operand, a.operand symbol b, {"operator" #symbol "=", a.location});                  \
    }                                                                                                                  \
    template <class B>                                                                                                 \
        requires(!detail::Number<std::remove_cvref_t<B>>)                                                              \
    friend void operator symbol## = (detail::Located<const Array> a, B && b) {                                         \
        detail::assign_elements(a.operand, a.operand symbol std::forward<B>(b), {"operator" #symbol "=", a.location}); \
    }
    LAMBENT_DETAIL_COMPOUND_ASSIGNMENTS(LAMBENT_DETAIL_ASSIGNMENT)
#undef LAMBENT_DETAIL_ASSIGNMENT

    std::int64_t size() const { return detail::element_count(inside_.layout); }
    /// A negative axis counts from the end.
    std::int64_t shape(int axis, Location location = detail::here()) const {
        return detail::extent_of(inside_.layout, axis, location);
    }
    Shape<Rank> shape() const {
        Shape<Rank> extents;
        for (std::size_t axis = 0; axis < Rank; ++axis) extents[axis] = inside_.layout.shape[axis];
        return extents;
    }
    Device device() const { return detail::device_of(inside_); }

    /// Inside a kernel: an element, as a reference.
    detail::Reference<T> operator[](detail::Subscript index) const {
        return detail::element<T, Rank>(detail::view_of_array(inside_, index.location), index);
    }

    template <class... Rest>
    detail::Reference<T> operator()(detail::Subscript first, Rest&&... rest) const {
        return detail::element<T, Rank>(detail::view_of_array(inside_, first.location), first,
                                        std::forward<Rest>(rest)...);
    }

    /// On the host: one element. A negative index counts from the end.
    template <std::convertible_to<detail::Size>... Rest>
    value_type read(detail::LocatedSize first, Rest... rest) const {
        static_assert(1 + sizeof...(Rest) == Rank, "lambent: read needs one index for each axis");
        const detail::Size indices[] = {first.size, detail::Size(rest)...};
        const detail::HostCall call{"read()", first.location};
        std::array<unsigned char, sizeof(T)> bytes{};
        detail::download_array(nullptr, bytes.data(), 1, detail::index_array(inside_, indices, Rank, call), call);
        if constexpr (std::is_same_v<value_type, bool>)
            return bytes[0] != 0;
        else
            return std::bit_cast<value_type>(bytes);
    }

    /// All elements, in row-major order.
    std::vector<value_type> to_vector(Location location = detail::here()) const {
        // A vector of bool has no bytes to copy into.
        constexpr bool is_bool = std::is_same_v<value_type, bool>;
        std::vector<std::conditional_t<is_bool, unsigned char, value_type>> host(static_cast<std::size_t>(size()));
        detail::download_array(nullptr, host.data(), host.size(), inside_, {"to_vector()", location});
        if constexpr (is_bool)
            return {host.begin(), host.end()};
        else
            return host;
    }

    /// Reads all elements into a contiguous host range of the same size.
    template <detail::WritableHostRange<value_type> Range>
    void copy_to(Range&& host, Location location = detail::here()) const {
        detail::download_array(nullptr, std::data(host), std::size(host), inside_, {"copy_to()", location});
    }

    /// Writes all elements from a contiguous host range of the same size, which is free to change on return.
    template <detail::HostRange<value_type> Range>
    void copy_from(Range&& host, Location location = detail::here()) const {
        detail::upload_array(nullptr, writable(), std::data(host), std::size(host), {"copy_from()", location});
    }

    void fill(const value_type& value, Location location = detail::here()) const {
        detail::fill_array(writable(), std::addressof(value), {"fill()", location});
    }

    /// A number of another type converts as in a kernel.
    template <detail::Number From>
        requires(detail::Number<value_type> && std::is_convertible_v<From, value_type> &&
                 !std::is_same_v<From, value_type>)
    void fill(From value, Location location = detail::here()) const {
        fill(cast<value_type>(value), location);
    }

    /// Writes the elements from a value, an array or an expression, with NumPy's broadcasting. If the source overlaps
    /// this array, the result is as through a temporary.
    template <class Source>
    void assign(const Source& source, Location location = detail::here()) const {
        const detail::HostCall call{"assign()", location};
        const detail::Strided& to = writable();
        if constexpr (detail::is_array_of<Source, T>) {
            detail::copy_array(nullptr, to, detail::broadcast_array(detail::Inside::of(source), to.layout, call), call);
        } else if constexpr (std::is_convertible_v<const Source&, value_type>) {
            const auto value = [&] {
                if constexpr (detail::Number<Source> && detail::Number<value_type>)
                    return cast<value_type>(source);
                else
                    return static_cast<value_type>(source);
            }();
            detail::fill_array(to, std::addressof(value), call);
        } else {
            detail::assign_elements(*this, source, call);
        }
    }

    /// A new array with the same elements, on any device.
    Array<value_type, Rank> to(Device target, Location location = detail::here()) const {
        return Array<value_type, Rank>(detail::clone_array(target, inside_, {"to()", location}));
    }

    /// A new array with the same elements, on the same device.
    Array<value_type, Rank> clone(Location location = detail::here()) const {
        return Array<value_type, Rank>(detail::clone_array(device(), inside_, {"clone()", location}));
    }

    /// The elements on the host, for as long as the result lives. Work that conflicts with that is a LaunchError.
    [[nodiscard]] Mapped<T, Rank> mapped(Access access, Location location = detail::here()) const {
        return {detail::map_array(inside_, access, std::is_const_v<T>, location), size(), shape()};
    }

    /// One `{begin, end, step}` for each axis, as in NumPy: negative bounds count from the end, and bounds past the
    /// end stop there. `{}` leaves out a bound, or takes a whole axis. Axes left out stay whole.
    Array slice(detail::Slice a, detail::Slice b = {}, detail::Slice c = {}, detail::Slice d = {}, detail::Slice e = {},
                detail::Slice f = {}, Location location = detail::here()) const {
        const detail::Slice slices[] = {a, b, c, d, e, f};
        return Array(detail::slice_array(inside_, slices, location));
    }

    /// The elements whose first index is `index`. A negative one counts from the end.
    auto row(detail::LocatedSize index) const
        requires(Rank > 1)
    {
        return Array<T, Rank - 1>(detail::index_array(inside_, &index.size, 1, {"row()", index.location}));
    }

    /// The same elements under another shape, if strides can express it. One extent may be -1, for what remains.
    template <std::convertible_to<detail::Size>... Rest>
    Array<T, 1 + sizeof...(Rest)> reshape(detail::LocatedSize first, Rest... rest) const {
        const std::int64_t extents[] = {first.size, detail::Size(rest)...};
        return Array<T, 1 + sizeof...(Rest)>(
            detail::reshape_array(inside_, extents, 1 + sizeof...(Rest), first.location));
    }

    /// With its axes in the opposite order.
    Array transposed() const { return Array(detail::transpose_array(inside_)); }

    /// With its axes in this order. Negative ones count from the end.
    template <std::convertible_to<detail::Size>... Rest>
    Array permuted(detail::LocatedSize first, Rest... rest) const {
        static_assert(1 + sizeof...(Rest) == Rank, "lambent: permuted needs each axis once");
        const std::int64_t axes[] = {first.size, detail::Size(rest)...};
        return Array(detail::permute_array(inside_, axes, first.location));
    }

    /// The real part of each element, as an expression.
    friend auto real(const Array& array) { return detail::real_parts(array); }

    /// The same bytes as elements of type U; the last axis changes its length to fit.
    template <class U>
    auto as(Location location = detail::here()) const {
        static_assert(std::is_trivially_copyable_v<U>, "lambent: an Array holds only trivially copyable types");
        return Array<std::conditional_t<std::is_const_v<T>, const U, U>, Rank>(
            detail::reinterpret_array(inside_, sizeof(U), alignof(U), location));
    }

    /// Inside a kernel, the bounds of `slice`, `row` and `from` may be Vars, and the result is a View. These are
    /// templates so that host integers choose the members above.
    template <class = void>
    View<T, Rank> slice(detail::TracedSlice a, detail::TracedSlice b = {}, detail::TracedSlice c = {},
                        detail::TracedSlice d = {}, detail::TracedSlice e = {}, detail::TracedSlice f = {},
                        Location location = detail::here()) const {
        return View<T, Rank>(*this, location).slice(a, b, c, d, e, f, location);
    }

    template <class = void>
    auto row(detail::Subscript index) const
        requires(Rank > 1)
    {
        return View<T, Rank>(*this, index.location).row(index);
    }

    View<T, Rank> from(detail::Subscript offset) const { return View<T, Rank>(*this, offset.location).from(offset); }

private:
    friend detail::Inside;

    static detail::Strided nothing() { return {nullptr, {0, Rank, sizeof(T), {}, {}}}; }

    detail::Strided rebind(detail::Strided other) noexcept {
        detail::note_rebinding(inside_);
        return std::exchange(inside_, std::move(other));
    }

    const detail::Strided& writable() const {
        static_assert(!std::is_const_v<T>, "lambent: an Array<const T> is read-only");
        return inside_;
    }

    detail::Strided inside_ = nothing();
};

template <class Range>
Array(const Range&) -> Array<detail::ElementOf<const Range>>;
template <class Range>
Array(const Range&, Device) -> Array<detail::ElementOf<const Range>>;
template <class T, int Rank>
Array(const Expression<T, Rank>&) -> Array<T, Rank>;

/// The elements as nested lists, one row to a line. Of more than 1,000, only those at the edges are shown.
template <class T, int Rank>
std::string to_string(const Array<T, Rank>& array, detail::Location location = detail::here()) {
    return detail::format_array(detail::Inside::of(array), detail::append_element<std::remove_const_t<T>>,
                                {"printing an Array", location});
}

template <class Traits, class T, int Rank>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Array<T, Rank>& array) {
    return stream << to_string(array, detail::nowhere()).c_str();
}

} // namespace lambent
