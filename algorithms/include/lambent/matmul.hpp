#pragma once

#include <lambent/scan.hpp>

namespace lambent {
namespace detail {

/// It multiplies and adds in the type `total`.
Strided matmul_trees(const Destination& out, const Tree& a, const Tree& b, const ElementType& total, HostCall call);

template <class A, class B>
inline constexpr int product_rank =
    rank_of<A> == 1 && rank_of<B> == 1 ? 1 : rank_of<A, B> - int(rank_of<A> == 1 || rank_of<B> == 1);

template <class T, class A, class B>
Strided multiply(const Destination& out, const A& a, const B& b, HostCall call) {
    using Sum = AccumulatorOf<PlusOf<T, PlusOf<ValueOf<A>, ValueOf<B>>>>;
    if constexpr (is_complex<Sum>) {
        using Part = PartOf<Sum>;
        const auto product = [&](const auto& p, const auto& q) {
            return Array<Part, product_rank<A, B>>(multiply<Part>(fresh<Part>(), p, q, call));
        };
        const auto re = product(real(a), real(b)) - product(imag(a), imag(b));
        const auto im = product(real(a), imag(b)) + product(imag(a), real(b));
        const auto join = [](const Var<Part>& x, const Var<Part>& y) { return complex_of<Part>(x, y); };
        require_conversion<Sum, T>();
        return assign_tree(out, tree_of(map_elements(call.operation, join, re, im)), call);
    } else {
        static_assert(Number<ValueOf<A>> && Number<ValueOf<B>>, "lambent: matmul needs numbers");
        return matmul_trees(out, tree_of(a), tree_of(b), element_type<Sum>(), call);
    }
}

} // namespace detail

/// The matrix product, by NumPy's rules: the last two axes are the matrices, any before them are a batch and are
/// broadcast, and an operand of one axis is a vector. Its elements have the type of `a * b`; Half and BFloat16 are
/// multiplied and added in `float`. Two vectors give an array of one element.
template <detail::ArrayLike A, detail::ArrayLike B>
auto matmul(const A& a, const B& b, detail::Location location = detail::here()) {
    using T = detail::PlusOf<detail::ValueOf<A>, detail::ValueOf<B>>;
    return Array<T, detail::product_rank<A, B>>(detail::multiply<T>(detail::fresh<T>(), a, b, {"matmul()", location}));
}

/// Writes the product to `out`, which may overlap the operands. It works in the type of `out`, if that is wider.
template <class T, detail::ArrayLike A, detail::ArrayLike B>
void matmul_into(const Array<T, detail::product_rank<A, B>>& out, const A& a, const B& b,
                 detail::Location location = detail::here()) {
    detail::multiply<T>(detail::destination(out), a, b, {"matmul_into()", location});
}

} // namespace lambent
