#pragma once

#include <lambent/matmul.hpp>

namespace lambent {
namespace detail {

/// Where a matrix has its entries, once that has been checked, and how a product shares them out.
struct SparsePattern;

/// The arrays of a matrix in CSR form.
struct SparseArrays {
    Strided starts, indices, values;
    std::shared_ptr<const SparsePattern> pattern;
};

/// An array that does not have the type `index` or `value` is converted.
SparseArrays check_csr(Size rows, Size columns, const Typed& starts, const Typed& indices, const Tree& values,
                       const ElementType& index, const ElementType& value, HostCall call);
SparseArrays gather_triplets(Size rows, Size columns, const Tree& i, const Tree& j, const Tree& values,
                             const ElementType& index, const ElementType& value, HostCall call);

/// `step(total, entry, element)` adds one product to a total of type `total`.
Strided multiply_sparse(const Destination& out, const SparsePattern& pattern, const Typed& values, const Typed& dense,
                        const ElementType& total, const Function& step, HostCall call);

template <class Out, class M, class E>
Strided sparse_product(const Destination& out, const M& matrix, const E& dense, HostCall call) {
    static_assert(rank_of<E> <= 2, "lambent: a SparseMatrix multiplies a vector or a matrix");
    using Entry = typename M::value_type;
    using Sum = AccumulatorOf<PlusOf<Out, PlusOf<Entry, ValueOf<E>>>>;
    require_conversion<Sum, Out>();
    const auto step = [](const Var<Sum>& total, const Var<Entry>& entry, const Var<ValueOf<E>>& element) {
        if constexpr (is_complex<Sum>)
            return total + (entry * element);
        else
            return total + (cast<Sum>(entry) * cast<Sum>(element));
    };
    return multiply_sparse(out, *Inside::of(matrix).pattern, typed(matrix.values()), typed(array_of(dense, call)),
                           element_type<Sum>(), erased<Sum, Sum, Entry, ValueOf<E>>(step), call);
}

} // namespace detail

/// A matrix of real or complex numbers in compressed sparse rows, with indices of type I. It is a shared handle, as an
/// Array is. Its values may be changed in place, but not where they stand. Making one waits.
template <class T, class I = int>
class SparseMatrix {
    static_assert(detail::Number<T> || detail::is_complex<T>, "lambent: a SparseMatrix holds real or complex numbers");
    static_assert(std::is_same_v<I, int> || std::is_same_v<I, std::int64_t>, "lambent: its indices are int or int64_t");

public:
    using value_type = T;

    /// The matrix with `values[k]` at row `i[k]` and column `j[k]`, in any order. Values at one place are added.
    template <detail::ArrayLike A, detail::ArrayLike B, detail::ArrayLike V>
    static SparseMatrix from_triplets(detail::Size rows, detail::Size columns, const A& i, const B& j, const V& values,
                                      detail::Location location = detail::here()) {
        require_fit<A, B, V>();
        return {rows, columns,
                detail::gather_triplets(rows, columns, detail::tree_of(i), detail::tree_of(j), detail::tree_of(values),
                                        detail::element_type<I>(), detail::element_type<T>(),
                                        {"from_triplets()", location})};
    }

    /// The matrix whose row r has the columns `indices` and the `values` from `starts[r]` up to `starts[r + 1]`. It
    /// shares those of the arrays that have its types, and converts the others.
    template <detail::ArrayLike A, detail::ArrayLike B, detail::ArrayLike V>
    static SparseMatrix from_csr(detail::Size rows, detail::Size columns, const A& starts, const B& indices,
                                 const V& values, detail::Location location = detail::here()) {
        require_fit<A, B, V>();
        const detail::HostCall call{"from_csr()", location};
        return {rows, columns,
                detail::check_csr(rows, columns, detail::typed(detail::array_of(starts, call)),
                                  detail::typed(detail::array_of(indices, call)), detail::tree_of(values),
                                  detail::element_type<I>(), detail::element_type<T>(), call)};
    }

    std::int64_t rows() const { return rows_; }
    std::int64_t columns() const { return columns_; }
    Device device() const { return starts().device(); }

    /// One more than there are rows.
    Array<const I> starts() const { return Array<const I>(inside_.starts); }
    /// The column of each entry.
    Array<const I> indices() const { return Array<const I>(inside_.indices); }
    Array<T> values() const { return Array<T>(inside_.values); }

private:
    friend detail::Inside;

    SparseMatrix(std::int64_t rows, std::int64_t columns, detail::SparseArrays arrays)
        : rows_(rows), columns_(columns), inside_(std::move(arrays)) {}

    template <class A, class B, class V>
    static constexpr void require_fit() {
        static_assert(detail::rank_of<A, B, V> == 1, "lambent: a SparseMatrix is made of arrays of one axis");
        static_assert(std::is_integral_v<detail::ValueOf<A>> && std::is_integral_v<detail::ValueOf<B>>,
                      "lambent: the indices of a SparseMatrix must be integers");
        detail::require_conversion<detail::ValueOf<V>, T>();
    }

    std::int64_t rows_, columns_;
    detail::SparseArrays inside_;
};

/// The product with a vector or a dense matrix. It has the same bits on every run on one device.
template <class T, class I, detail::ArrayLike E>
auto matmul(const SparseMatrix<T, I>& matrix, const E& dense, detail::Location location = detail::here()) {
    using Result = detail::PlusOf<T, detail::ValueOf<E>>;
    return Array<Result, detail::rank_of<E>>(
        detail::sparse_product<Result>(detail::fresh<Result>(), matrix, dense, {"matmul()", location}));
}

/// Writes it to `out`, which may overlap the operands.
template <class U, class T, class I, detail::ArrayLike E>
void matmul_into(const Array<U, detail::rank_of<E>>& out, const SparseMatrix<T, I>& matrix, const E& dense,
                 detail::Location location = detail::here()) {
    detail::sparse_product<U>(detail::destination(out), matrix, dense, {"matmul_into()", location});
}

} // namespace lambent
