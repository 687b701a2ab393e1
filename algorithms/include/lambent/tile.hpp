#pragma once

// Matrices that a whole block holds, and multiplies on tensor cores where the device has them.

#include <lambent/detail/tiles.hpp>
#include <lambent/lambent.hpp>

namespace lambent {

template <class T>
class Tile;

namespace detail {

template <class A>
struct TileTraits {};
template <class T>
struct TileTraits<Tile<T>> {
    using Element = T;
};

template <class A>
concept TileOperand = requires { typename TileTraits<std::remove_cvref_t<A>>::Element; };

/// At least one tile, and otherwise numbers.
template <class... A>
concept TileOperands = (TileOperand<A> || ...) && ((TileOperand<A> || NumberOperand<A>) && ...);

/// The variable that stands for each element of a tile, or a number itself. That of a temporary is a temporary.
template <class A>
decltype(auto) element_of(A&& source) {
    if constexpr (!TileOperand<A>)
        return std::forward<A>(source);
    else if constexpr (std::is_lvalue_reference_v<A>)
        return std::as_const(Inside::of(source).element);
    else
        return std::move(Inside::of(source).element);
}

template <class A>
using TileElementOf = PlainOf<decltype(element_of(std::declval<A>()))>;

template <class A>
TileShape tile_shape_of(const A& source) {
    if constexpr (TileOperand<A>)
        return Inside::of(source).shape;
    else
        return {1, 1};
}

template <class A>
TileData data_of(A&& source) {
    const TileShape shape = tile_shape_of(source);
    return {operand(element_of(std::forward<A>(source))), shape};
}

template <class... A>
TileShape broadcast_tiles(const A&... operands) {
    const TileShape shapes[] = {tile_shape_of(operands)...};
    return common_shape(shapes, sizeof...(A));
}

/// Applies one of Lambent's own functions to each element.
template <class F, class... A>
auto map_tiles(F function, A&&... operands) {
    const TileShape shape = broadcast_tiles(operands...);
    const UserScope keeps_line;
    const auto result = function(element_of(std::forward<A>(operands))...);
    return Tile<PlainOf<decltype(result)>>(shape, Inside::of(result));
}

/// The right side of an assignment to a tile, with its line.
struct AssignedTile {
    template <class A>
        requires TileOperand<A> || NumberOperand<A>
    AssignedTile(A&& source, Location location = here()) : value(data_of(std::forward<A>(source))) {
        locate(location);
    }

    TileData value;
};

template <class T, class A>
Tile<T> fold_tile(TileFold fold, const A& source, std::int64_t axis, Location location) {
    TileShape shape = tile_shape_of(source);
    const Place result = record_tile_fold(fold, scalar_of<T>(), data_of(source), axis, location);
    (tile_axis_of(axis) == 0 ? shape.rows : shape.columns) = 1;
    return Tile<T>(shape, result);
}

template <class A>
using MatrixOf = View<typename ViewTraits<A>::Element, 2>;

template <class A>
MatrixOf<A> matrix_of(const A& source, Location location) {
    static_assert(ViewTraits<A>::rank == 2, "lambent: a tile is loaded from and stored to a view of two axes; use "
                                            "row(i) to leave out the first, or reshape(1, -1) to add one");
    locate(location);
    const LibraryScope library;
    return MatrixOf<A>(source);
}

} // namespace detail

/// A matrix of numbers that the threads of a block hold together. Where its elements lie is the compiler's choice.
/// Every thread of the block must reach each operation on it, with the same numbers. A copy is a new tile.
template <class T>
class Tile {
    static_assert(detail::Number<T>, "lambent: a tile holds numbers, and no Vecs, structs or complex numbers");

public:
    Tile(const Tile& other, detail::Location location = detail::here()) : Tile(detail::data_of(other), location) {}

    /// Converts each element.
    template <class U>
    Tile(const Tile<U>& other, detail::Location location = detail::here()) : Tile(detail::data_of(other), location) {}

    Tile(detail::TileShape shape, detail::Place place) : inside_{Var<T>(place), shape} {}

    /// Takes a tile or a number that broadcasts to this one's shape, which stays.
    Tile& operator=(detail::AssignedTile source) & {
        detail::record_tile_assignment(detail::data_of(*this), source.value);
        return *this;
    }
    // This stands in for the copy assignment, which could not know its line.
    Tile& operator=(const Tile&) && = delete;

#define LAMBENT_DETAIL_ASSIGNMENT(symbol)                                                                              \
    template <class A>                                                                                                 \
        requires detail::TileOperands<Tile, A>                                                                         \
    friend Tile& operator symbol## = (detail::Target<Tile> target, A && value) {                                       \
        detail::record_tile_assignment(detail::data_of(target.variable),                                               \
                                       detail::data_of(target.variable symbol std::forward<A>(value)));                \
        return target.variable;                                                                                        \
    }
    LAMBENT_DETAIL_COMPOUND_ASSIGNMENTS(LAMBENT_DETAIL_ASSIGNMENT)
#undef LAMBENT_DETAIL_ASSIGNMENT

    /// A host number. A negative axis counts from the end.
    std::int64_t shape(int axis) const {
        return detail::tile_axis_of(axis) == 0 ? inside_.shape.rows : inside_.shape.columns;
    }

    Tile transposed(detail::Location location = detail::here()) const {
        return {{inside_.shape.columns, inside_.shape.rows},
                detail::record_tile_transpose(detail::data_of(*this), location)};
    }

    template <std::same_as<bool> Bool>
    explicit operator Bool() const {
        static_assert(detail::never<Bool>, "lambent: a tile has a value for each element; use select(c, a, b)");
        return false;
    }

private:
    friend detail::Inside;

    Tile(detail::TileData source, detail::Location location)
        : Tile(source.shape, detail::declare_at(location, detail::scalar_of<T>(), source.element)) {}

    struct Parts {
        Var<T> element;
        detail::TileShape shape;
    } inside_;
};

/// A tile whose elements all have one value. Its extents are host numbers. It needs a Grid.
template <class T, detail::NumberOperand A>
Tile<T> tile(detail::Size rows, detail::Size columns, A&& value, detail::Location location = detail::here()) {
    const detail::TileShape shape = detail::require_tile({rows, columns}, "tile()", location);
    return {shape, detail::declare(detail::scalar_of<T>(), detail::operand(std::forward<A>(value)))};
}

/// A tile of zeros.
template <class T>
Tile<T> tile(detail::Size rows, detail::Size columns, detail::Location location = detail::here()) {
    const detail::TileShape shape = detail::require_tile({rows, columns}, "tile()", location);
    return {shape, detail::declare(detail::scalar_of<T>(), {0, detail::scalar_of<T>()})};
}

/// The `{rows, columns}` elements from `{row, column}` on, of a View or Array of two axes. Those past an edge are zero.
template <detail::Viewable A>
auto load_tile(const A& source, detail::TileOrigin origin, detail::TileShape shape,
               detail::Location location = detail::here()) {
    using T = std::remove_const_t<typename detail::ViewTraits<A>::Element>;
    const auto matrix = detail::matrix_of(source, location);
    return Tile<T>(
        shape, detail::record_tile_load(detail::Inside::of(matrix), detail::scalar_of<T>(), origin, shape, location));
}

/// Converts a tile's elements to those of a View or Array, and stores them from `{row, column}` on, up to its edges.
template <detail::Viewable A, class U>
void store_tile(const A& out, detail::TileOrigin origin, const Tile<U>& source,
                detail::Location location = detail::here()) {
    using T = typename detail::ViewTraits<A>::Element;
    static_assert(!std::is_const_v<T>, "lambent: cannot store a tile to a const view");
    const auto matrix = detail::matrix_of(out, location);
    detail::record_tile_store(detail::Inside::of(matrix), detail::scalar_of<std::remove_const_t<T>>(), origin,
                              detail::data_of(source), location);
}

/// Adds the matrix product of `a` and `b` to `c`, in an order that is the device's own. `float`s keep their full
/// precision unless the launch has Math::fast.
template <class Sum, class A, class B>
void mma(Tile<Sum>& c, const Tile<A>& a, const Tile<B>& b, detail::Location location = detail::here()) {
    static_assert(std::is_same_v<A, B>, "lambent: mma needs two factors of one type; convert one with cast<T>(t)");
    static_assert(detail::Short<A> || std::is_floating_point_v<A> || std::is_same_v<A, std::int8_t>,
                  "lambent: mma multiplies Half, BFloat16, int8_t, float or double");
    static_assert(std::is_same_v<Sum, std::conditional_t<detail::Short<A>, float, decltype(A() * A())>>,
                  "lambent: mma adds Half, BFloat16 and float in a Tile<float>, int8_t in a Tile<int>, and double in "
                  "a Tile<double>");
    detail::record_tile_product(detail::data_of(c), detail::data_of(a), detail::data_of(b), location);
}

/// A tile of the same shape, with each element's row for axis 0, or its column for axis 1.
template <class T>
Tile<int> tile_index(const Tile<T>& like, int axis, detail::Location location = detail::here()) {
    const detail::TileShape shape = detail::tile_shape_of(like);
    return {shape, detail::record_tile_index(shape, axis, location)};
}

/// The sums along an axis, which stays with an extent of 1. They have the same bits on every device. As for an array,
/// integers are added in 64 bits, and Half and BFloat16 in `float`.
template <class T>
auto sum(const Tile<T>& source, int axis, detail::Location location = detail::here()) {
    return detail::fold_tile<typename detail::Total<T>::type>(detail::TileFold::sum, source, axis, location);
}

/// The greatest element along an axis, which stays with an extent of 1. It is NaN if any is.
template <class T>
Tile<T> reduce_max(const Tile<T>& source, int axis, detail::Location location = detail::here()) {
    return detail::fold_tile<T>(detail::TileFold::greatest, source, axis, location);
}

/// The least, likewise.
template <class T>
Tile<T> reduce_min(const Tile<T>& source, int axis, detail::Location location = detail::here()) {
    return detail::fold_tile<T>(detail::TileFold::least, source, axis, location);
}

/// The tile of `function(x...)` for the elements of tiles and numbers that broadcast together. The function takes Vars
/// and gives a number. It may branch, loop and read arrays, but writes only to its own variables.
template <class F, class... A>
    requires detail::TileOperands<A...>
auto transform(F function, A&&... operands) {
    using T = detail::PlainOf<std::invoke_result_t<F&, Var<detail::TileElementOf<A>>&...>>;
    const detail::TileShape shape = detail::broadcast_tiles(operands...);
    const detail::Place result = detail::declare(detail::scalar_of<T>(), {0, detail::scalar_of<T>()});
    detail::ElementScope scope(result);
    [&](Var<detail::TileElementOf<A>>&&... element) {
        scope.close(detail::operand(function(element...)));
    }(detail::converted<detail::TileElementOf<A>>(detail::element_of(std::forward<A>(operands)))...);
    return Tile<T>(shape, result);
}

/// Converts each element, as `cast` does a number.
template <detail::Number T, class U>
Tile<T> cast(const Tile<U>& source) {
    return detail::map_tiles([](const Var<U>& x) { return cast<T>(x); }, source);
}

// Operators and functions work by element, on tiles and numbers that broadcast together.
#define LAMBENT_DETAIL_TILE_FUNCTION(name)                                                                             \
    template <class... A>                                                                                              \
        requires detail::TileOperands<A...>                                                                            \
    auto name(A&&... operands) {                                                                                       \
        return detail::map_tiles([]<class... X>(X&&... x) { return name(std::forward<X>(x)...); },                     \
                                 std::forward<A>(operands)...);                                                        \
    }

#define LAMBENT_DETAIL_TILE_BINARY(symbol)                                                                             \
    template <class A, class B>                                                                                        \
        requires detail::TileOperands<A, B>                                                                            \
    auto operator symbol(A&& a, B&& b) {                                                                               \
        const auto apply = []<class P, class Q>(P&& p, Q&& q) {                                                        \
            return std::forward<P>(p) symbol std::forward<Q>(q);                                                       \
        };                                                                                                             \
        return detail::map_tiles(apply, std::forward<A>(a), std::forward<B>(b));                                       \
    }

#define LAMBENT_DETAIL_TILE_UNARY(symbol)                                                                              \
    template <detail::TileOperand A>                                                                                   \
    auto operator symbol(A&& a) {                                                                                      \
        return detail::map_tiles([]<class P>(P&& p) { return symbol std::forward<P>(p); }, std::forward<A>(a));        \
    }

// clang-format off
LAMBENT_DETAIL_FUNCTIONS(LAMBENT_DETAIL_TILE_FUNCTION)
LAMBENT_DETAIL_TILE_FUNCTION(select)
LAMBENT_DETAIL_COMPOUND_ASSIGNMENTS(LAMBENT_DETAIL_TILE_BINARY)
LAMBENT_DETAIL_TILE_BINARY(==)  LAMBENT_DETAIL_TILE_BINARY(!=)  LAMBENT_DETAIL_TILE_BINARY(<)
LAMBENT_DETAIL_TILE_BINARY(<=)  LAMBENT_DETAIL_TILE_BINARY(>)   LAMBENT_DETAIL_TILE_BINARY(>=)
LAMBENT_DETAIL_TILE_BINARY(&&)  LAMBENT_DETAIL_TILE_BINARY(||)
LAMBENT_DETAIL_TILE_UNARY(+)    LAMBENT_DETAIL_TILE_UNARY(-)    LAMBENT_DETAIL_TILE_UNARY(~)
LAMBENT_DETAIL_TILE_UNARY(!)

#undef LAMBENT_DETAIL_TILE_UNARY
#undef LAMBENT_DETAIL_TILE_BINARY
#undef LAMBENT_DETAIL_TILE_FUNCTION

// These outrank the standard library's, which would compare the tiles themselves.
template <class T>
Tile<T> min(const Tile<T>& a, const Tile<T>& b) {
    return min<const Tile<T>&, const Tile<T>&>(a, b);
}
// clang-format on
template <class T>
Tile<T> max(const Tile<T>& a, const Tile<T>& b) {
    return max<const Tile<T>&, const Tile<T>&>(a, b);
}
template <class T>
Tile<T> clamp(const Tile<T>& x, const Tile<T>& low, const Tile<T>& high) {
    return clamp<const Tile<T>&, const Tile<T>&, const Tile<T>&>(x, low, high);
}

} // namespace lambent
