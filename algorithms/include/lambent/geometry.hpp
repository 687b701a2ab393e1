#pragma once

// Small matrices, lengths and interpolation. All but `sample` work on the host too.

#include <lambent/complex.hpp>
#include <lambent/reduce.hpp>

#include <algorithm>

namespace lambent {

/// A row-major matrix of up to 8 by 8 real or complex numbers. It is zero unless it is given its elements, one by one
/// or in a pair of braces for each row.
template <class T, int Rows, int Columns>
struct Mat {
    static_assert(Rows >= 1 && Rows <= 8 && Columns >= 1 && Columns <= 8, "lambent: a Mat has 1 to 8 rows and columns");

    T elements[Rows][Columns]{};

    Mat() = default;

    template <std::convertible_to<T>... A>
        requires(sizeof...(A) == std::size_t{Rows} * Columns)
    constexpr Mat(A... values) {
        int k = 0;
        ((elements[k / Columns][k % Columns] = static_cast<T>(values), ++k), ...);
    }

    template <std::size_t... Length>
        requires(sizeof...(Length) == Rows && ((Length == Columns) && ...))
    constexpr Mat(const T (&... rows)[Length]) {
        const T* const given[] = {rows...};
        for (int k = 0; k < Rows * Columns; ++k) elements[k / Columns][k % Columns] = given[k / Columns][k % Columns];
    }

    /// Ones on the diagonal.
    static constexpr Mat identity() {
        Mat result;
        for (int k = 0; k < std::min(Rows, Columns); ++k) result.elements[k][k] = T(1);
        return result;
    }

    constexpr const T& operator()(long long row, long long column) const {
        if (row < 0 || row >= Rows) detail::throw_bad_component(row, Rows);
        if (column < 0 || column >= Columns) detail::throw_bad_component(column, Columns);
        return elements[row][column];
    }
    constexpr T& operator()(long long row, long long column) {
        return const_cast<T&>(std::as_const(*this)(row, column));
    }

    friend constexpr bool operator==(const Mat&, const Mat&) = default;
};

/// What `sample` finds beyond the edge of an array.
enum class Border : std::uint8_t {
    clamp, ///< The nearest element.
    wrap,  ///< The array again.
    zero,
};

namespace detail {

template <class T, int Rows, int Columns>
struct MatMembers {
    explicit MatMembers(Unbound unbound) : elements(unbound) {}

    Var<T>& operator()(Subscript row, Subscript column) { return elements[row][column]; }
    const Var<T>& operator()(Subscript row, Subscript column) const { return elements[row][column]; }

    Var<T[Rows][Columns]> elements;
};

template <class T, int Rows, int Columns>
struct Members<Mat<T, Rows, Columns>> {
    using Base = MatMembers<T, Rows, Columns>;

    template <class F>
    static void each(F&& f) {
        f([](auto& whole) -> auto& { return whole.elements; }, 0);
    }

    template <class... A>
    static void fill(Base& whole, A&&... values) {
        static_assert(sizeof...(A) == std::size_t{Rows} * Columns, "lambent: a Mat takes a value for each element");
        int k = 0;
        ((whole(k / Columns, k % Columns) = std::forward<A>(values), ++k), ...);
    }
};

template <class T, int Rows, int Columns>
struct Total<Mat<T, Rows, Columns>> {
    using type = Mat<typename Total<T>::type, Rows, Columns>;
};

template <class M>
struct MatTraits {};
template <class T, int Rows, int Columns>
struct MatTraits<Mat<T, Rows, Columns>> {
    using Element = T;
    static constexpr int rows = Rows, columns = Columns;
};

template <class A>
concept MatOperand = requires { MatTraits<PlainOf<A>>::rows; };
template <class A>
concept ScalarOperand = NumberOperand<A> || ComplexOperand<A>;

template <class A>
inline constexpr int rows_of = MatTraits<PlainOf<A>>::rows;
template <class A>
inline constexpr int columns_of = MatTraits<PlainOf<A>>::columns;

/// T, or a Var of it if any of the others is traced.
template <class T, class... A>
using TracedAs = std::conditional_t<(Traced<A> || ...), Var<T>, T>;

/// `f` of the operands, which are all made Vars if any is one, and as Lambent's own code.
template <class F, class... A>
auto on_either_side(F f, const A&... operands) {
    if constexpr ((Traced<A> || ...)) {
        return [&](const auto&... own) {
            const LibraryScope library;
            return f(own...);
        }(variable<PlainOf<A>>(operands)...);
    } else {
        return f(operands...);
    }
}

template <int Rows, int Columns, class F>
auto make_mat(F element) {
    using Element = std::remove_cvref_t<decltype(element(0, 0))>;
    TracedAs<Mat<PlainOf<Element>, Rows, Columns>, Element> result;
    for (int k = 0; k < Rows * Columns; ++k) result(k / Columns, k % Columns) = element(k / Columns, k % Columns);
    return result;
}

/// One component is a plain number.
template <int Size, class F>
auto make_vec(F component) {
    using Component = std::remove_cvref_t<decltype(component(0))>;
    if constexpr (Size == 1) {
        return Component(component(0));
    } else {
        TracedAs<Vec<PlainOf<Component>, Size>, Component> result;
        for (int k = 0; k < Size; ++k) result[k] = component(k);
        return result;
    }
}

template <class F, class G>
auto sum_of_products(int count, F left, G right) {
    auto total = left(0) * right(0);
    for (int k = 1; k < count; ++k) total += left(k) * right(k);
    return total;
}

/// The type in which a matrix of T is eliminated.
template <class T>
using FieldOf = typename std::conditional_t<is_complex<T>, std::type_identity<T>,
                                            Common<std::conditional_t<IntegerOperand<T>, double, T>>>::type;

/// A square matrix with more columns beside it, made triangular by Gaussian elimination with partial pivoting.
template <class Number, int Size, int Extra>
struct Elimination {
    /// `beside(row, k)` gives the further columns.
    Elimination(const auto& matrix, const auto& beside) {
        for (int row = 0; row < Size; ++row) {
            for (int column = 0; column < Size; ++column) rows[row][column] = matrix(row, column);
            for (int k = 0; k < Extra; ++k) rows[row][Size + k] = beside(row, k);
        }
        for (int step = 0; step + 1 < Size; ++step) {
            for (int row = step + 1; row < Size; ++row) raise_if_larger(step, row);
            for (int row = step + 1; row < Size; ++row) {
                const Number factor =
                    select(rows[step][step] == Number(), Number(), rows[row][step] / rows[step][step]);
                for (int column = step + 1; column < Size + Extra; ++column)
                    rows[row][column] -= factor * rows[step][column];
            }
        }
    }

    /// Turns the further columns into the solutions.
    void substitute() {
        for (int row = Size - 1; row >= 0; --row) {
            for (int column = Size; column < Size + Extra; ++column) {
                for (int k = row + 1; k < Size; ++k) rows[row][column] -= rows[row][k] * rows[k][column];
                rows[row][column] /= rows[row][row];
            }
        }
    }

    Number rows[Size][Size + Extra];
    Number sign = Number(1);

private:
    void raise_if_larger(int step, int row) {
        const auto swaps = abs(rows[row][step]) > abs(rows[step][step]);
        for (int column = step; column < Size + Extra; ++column) {
            const Number upper = select(swaps, rows[row][column], rows[step][column]);
            rows[row][column] = select(swaps, rows[step][column], rows[row][column]);
            rows[step][column] = upper;
        }
        sign = select(swaps, -sign, sign);
    }
};

template <class M, int Extra, class... Others>
using EliminationOf =
    Elimination<TracedAs<FieldOf<decltype((typename MatTraits<PlainOf<M>>::Element() * ... * Others()))>, M>,
                rows_of<M>, Extra>;

template <class M>
constexpr void require_square() {
    static_assert(rows_of<M> == columns_of<M>, "lambent: this needs a square Mat");
}

/// The two elements between which a position lies along one axis.
template <class W>
struct Between {
    Between(Var<W> position, const Index& extent, Border border) {
        const LibraryScope library;
        if (border == Border::clamp) position = clamp(position, 0, extent - 1);
        if (border == Border::zero) position = clamp(position, -1, extent);
        const Var<W> below = floor(position);
        part = position - below;
        index[0] = below;
        if (border == Border::wrap) {
            LAMBENT_IF (index[0] < 0 || index[0] >= extent) {
                index[0] = ((index[0] % extent) + extent) % extent;
            }
        }
        index[1] = index[0] + 1;
        if (border == Border::wrap) index[1] = select(index[1] == extent, 0, index[1]);
        for (int side = 0; side < 2; ++side) {
            is_inside[side] = border != Border::zero || (index[side] >= 0 && index[side] < extent);
            index[side] = max(min(index[side], extent - 1), 0);
        }
    }

    Index index[2];
    Var<bool> is_inside[2];
    Var<W> part; ///< Of the way from the first to the second.
};

template <class A, class... Position>
auto interpolate(const A& array, Border border, Location location, const Position&... position) {
    using T = std::remove_const_t<typename ViewTraits<A>::Element>;
    constexpr int rank = sizeof...(Position);
    static_assert(ViewTraits<A>::rank == rank, "lambent: sample needs a position for each axis");
    using W = PartOf<Position...>;
    using Result = decltype(std::declval<Var<T>>() * std::declval<Var<W>>());
    locate(location);
    const View<const T, rank> view(array);
    int next = 0;
    const Between<W> axes[] = {Between<W>(converted<W>(position), view.shape(next++), border)...};
    std::vector<Result> corners;
    corners.reserve(1 << rank);
    for (int corner = 0; corner < (1 << rank); ++corner) {
        const auto side = [&](int axis) { return (corner >> axis) & 1; };
        const Var<T> element = [&]<int... Later>(std::integer_sequence<int, Later...>) {
            return view({axes[0].index[side(0)], location}, axes[Later + 1].index[side(Later + 1)]...);
        }(std::make_integer_sequence<int, rank - 1>{});
        const LibraryScope library;
        Var<bool> is_inside = true;
        for (int axis = 0; axis < rank; ++axis) is_inside &= axes[axis].is_inside[side(axis)];
        corners.push_back(select(is_inside, Result(element), Result()));
    }
    const LibraryScope library;
    for (int axis = rank - 1; axis >= 0; --axis) {
        for (int k = 0; k < (1 << axis); ++k) {
            const Result between = corners[k] + (axes[axis].part * (corners[k + (1 << axis)] - corners[k]));
            // At a whole position the next element, which might be NaN, plays no part but in the slope.
            corners[k] = standing_in(select(axes[axis].part == 0, corners[k], between), between);
        }
    }
    return Result(corners[0]);
}

} // namespace detail

#define LAMBENT_DETAIL_MAT_OPERATOR(symbol, Left, Right, Shaped, ...)                                                  \
    template <detail::Left A, detail::Right B>                                                                         \
    auto operator symbol(const A& a, const B& b) {                                                                     \
        return detail::on_either_side(                                                                                 \
            [](const auto& p, const auto& q) {                                                                         \
                return detail::make_mat<detail::rows_of<Shaped>, detail::columns_of<Shaped>>(                          \
                    [&](int i, int j) { return __VA_ARGS__; });                                                        \
            },                                                                                                         \
            a, b);                                                                                                     \
    }
#define LAMBENT_DETAIL_MAT_SUM(symbol)                                                                                 \
    template <detail::MatOperand A, detail::MatOperand B>                                                              \
        requires(detail::rows_of<A> != detail::rows_of<B> || detail::columns_of<A> != detail::columns_of<B>)           \
    void operator symbol(const A&, const B&) = delete; /* the shapes differ */                                         \
    LAMBENT_DETAIL_MAT_OPERATOR(symbol, MatOperand, MatOperand, A, p(i, j) symbol q(i, j))
#define LAMBENT_DETAIL_MAT_ASSIGNMENT(symbol)                                                                          \
    template <detail::MatOperand A, class B>                                                                           \
    A& operator symbol## = (A & a, const B& b) {                                                                       \
        const auto result = a symbol b;                                                                                \
        detail::each_leaf([](std::size_t, auto& to, const auto& from) { to = from; }, 0, a, result);                   \
        return a;                                                                                                      \
    }

LAMBENT_DETAIL_MAT_SUM(+)
LAMBENT_DETAIL_MAT_SUM(-)
LAMBENT_DETAIL_MAT_OPERATOR(*, MatOperand, ScalarOperand, A, p(i, j) * q)
LAMBENT_DETAIL_MAT_OPERATOR(*, ScalarOperand, MatOperand, B, p* q(i, j))
LAMBENT_DETAIL_MAT_OPERATOR(/, MatOperand, ScalarOperand, A, p(i, j) / q)

template <detail::MatOperand A>
auto operator-(const A& a) {
    return detail::on_either_side(
        [](const auto& m) {
            return detail::make_mat<detail::rows_of<A>, detail::columns_of<A>>([&](int i, int j) { return -m(i, j); });
        },
        a);
}

/// The matrix product.
template <detail::MatOperand A, detail::MatOperand B>
auto operator*(const A& a, const B& b) {
    static_assert(detail::columns_of<A> == detail::rows_of<B>,
                  "lambent: a product needs as many columns on the left as rows on the right");
    return detail::on_either_side(
        [](const auto& p, const auto& q) {
            return detail::make_mat<detail::rows_of<A>, detail::columns_of<B>>([&](int i, int j) {
                return detail::sum_of_products(
                    detail::rows_of<B>, [&](int k) { return p(i, k); }, [&](int k) { return q(k, j); });
            });
        },
        a, b);
}

/// The product with a Vec as a column.
template <detail::MatOperand A, detail::VecOperand V>
auto operator*(const A& a, const V& v) {
    static_assert(detail::columns_of<A> == detail::vec_size<detail::PlainOf<V>>,
                  "lambent: the Vec needs a component for each column");
    return detail::on_either_side(
        [](const auto& p, const auto& q) {
            return detail::make_vec<detail::rows_of<A>>([&](int i) {
                return detail::sum_of_products(
                    detail::columns_of<A>, [&](int k) { return p(i, k); }, [&](int k) { return q[k]; });
            });
        },
        a, v);
}

/// With its rows as columns.
template <detail::MatOperand A>
auto transpose(const A& a) {
    return detail::on_either_side(
        [](const auto& m) {
            return detail::make_mat<detail::columns_of<A>, detail::rows_of<A>>([&](int i, int j) { return m(j, i); });
        },
        a);
}

/// The product with a Vec as a row.
template <detail::VecOperand V, detail::MatOperand A>
auto operator*(const V& v, const A& a) {
    return lambent::transpose(a) * v;
}

LAMBENT_DETAIL_MAT_ASSIGNMENT(+)
LAMBENT_DETAIL_MAT_ASSIGNMENT(-)
LAMBENT_DETAIL_MAT_ASSIGNMENT(*)
LAMBENT_DETAIL_MAT_ASSIGNMENT(/)

#undef LAMBENT_DETAIL_MAT_ASSIGNMENT
#undef LAMBENT_DETAIL_MAT_SUM
#undef LAMBENT_DETAIL_MAT_OPERATOR

/// Up to 3 by 3 it is a sum of products, in the type of the elements. Larger matrices are eliminated, with integers as
/// `double`.
template <detail::MatOperand A>
auto determinant(const A& a) {
    detail::require_square<A>();
    return detail::on_either_side(
        [](const auto& m) {
            constexpr int size = detail::rows_of<A>;
            [[maybe_unused]] const auto minor_of = [&](int j, int k) {
                return (m(size - 2, j) * m(size - 1, k)) - (m(size - 2, k) * m(size - 1, j));
            };
            if constexpr (size == 1) {
                return m(0, 0);
            } else if constexpr (size == 2) {
                return minor_of(0, 1);
            } else if constexpr (size == 3) {
                return (m(0, 0) * minor_of(1, 2)) - (m(0, 1) * minor_of(0, 2)) + (m(0, 2) * minor_of(0, 1));
            } else {
                const detail::EliminationOf<decltype(m), 0> triangle(m, m);
                auto result = triangle.sign;
                for (int k = 0; k < size; ++k) result *= triangle.rows[k][k];
                return result;
            }
        },
        a);
}

/// By elimination with partial pivoting. A singular matrix gives infinities or NaNs.
template <detail::MatOperand A>
auto inverse(const A& a) {
    detail::require_square<A>();
    return detail::on_either_side(
        [](const auto& m) {
            constexpr int size = detail::rows_of<A>;
            detail::EliminationOf<decltype(m), size> both(m, [](int i, int j) { return i == j ? 1.0F : 0.0F; });
            both.substitute();
            return detail::make_mat<size, size>([&](int i, int j) { return both.rows[i][size + j]; });
        },
        a);
}

/// The x for which `a * x` is `b`, found likewise.
template <detail::MatOperand A, detail::VecOperand V>
auto solve(const A& a, const V& b) {
    detail::require_square<A>();
    static_assert(detail::rows_of<A> == detail::vec_size<detail::PlainOf<V>>,
                  "lambent: the Vec needs a component for each row");
    return detail::on_either_side(
        [](const auto& m, const auto& v) {
            constexpr int size = detail::rows_of<A>;
            detail::EliminationOf<decltype(m), 1, typename detail::Members<detail::PlainOf<V>>::Element> both(
                m, [&](int i, int) { return v[i]; });
            both.substitute();
            return detail::make_vec<size>([&](int i) { return both.rows[i][size]; });
        },
        a, b);
}

/// `sqrt(dot(v, v))`, with integers as `double`.
template <detail::VecOperand V>
auto length(const V& v) {
    const auto reals = cast<detail::RealOf<typename detail::Members<detail::PlainOf<V>>::Element>>(v);
    return sqrt(dot(reals, reals));
}

/// `v / length(v)`, which is NaN for a Vec of zeros.
template <detail::VecOperand V>
auto normalize(const V& v) {
    return v / lambent::length(v);
}

/// In a kernel: the linear interpolation between the elements of an array, which lie at the whole positions. They may
/// be numbers, complex numbers or Vecs, and the result has the type of one times a `float`, or a `double` position.
template <detail::Viewable A, detail::NumberOperand X>
auto sample(const A& line, const X& x, Border border = Border::clamp, detail::Location location = detail::here()) {
    return detail::interpolate(line, border, location, x);
}

template <detail::Viewable A, detail::NumberOperand Y, detail::NumberOperand X>
    requires(!std::is_same_v<X, Border>)
auto sample(const A& image, const Y& y, const X& x, Border border = Border::clamp,
            detail::Location location = detail::here()) {
    return detail::interpolate(image, border, location, y, x);
}

template <detail::Viewable A, detail::NumberOperand Z, detail::NumberOperand Y, detail::NumberOperand X>
    requires(!std::is_same_v<X, Border>)
auto sample(const A& volume, const Z& z, const Y& y, const X& x, Border border = Border::clamp,
            detail::Location location = detail::here()) {
    return detail::interpolate(volume, border, location, z, y, x);
}

} // namespace lambent
