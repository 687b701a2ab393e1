#pragma once

// Lazy expressions over whole arrays. Each is evaluated by one kernel, with no temporaries.

#include <lambent/bit.hpp>
#include <lambent/complex.hpp>
#include <lambent/detail/tree.hpp>
#include <lambent/random.hpp>

namespace lambent {

/// The elements that an array would have, not yet computed. It holds the arrays that it reads, and it is an error to
/// evaluate it once one of them has been written. Shapes combine as in NumPy, and a mismatch is reported on use.
template <class T, int Rank>
class Expression {
public:
    template <detail::ReadsAs<const T> U>
    Expression(const Array<U, Rank>& array) : inside_(detail::array_tree(detail::typed(array))) {}

    explicit Expression(detail::Tree tree) : inside_(std::move(tree)) {}

    // A move is a copy, so that there is no empty expression.
    Expression(const Expression&) = default;
    Expression& operator=(const Expression&) & = default;

    std::int64_t size(detail::Location location = detail::here()) const { return detail::tree_size(inside_, location); }

    std::int64_t shape(int axis, detail::Location location = detail::here()) const {
        return detail::tree_extent(inside_, axis, location);
    }

    /// Evaluates it, and waits for the elements.
    std::vector<T> to_vector(detail::Location location = detail::here()) const {
        return detail::evaluate<T, Rank>(*this, location).to_vector();
    }

    /// The real part of each element.
    friend auto real(const Expression& expression) { return detail::real_parts(expression); }

    template <std::same_as<bool> Bool>
    explicit operator Bool() const {
        static_assert(detail::never<Bool>, "lambent: an expression has a value for each element; "
                                           "use sum(a != b) == 0 to compare whole arrays, and select(c, a, b) for ?:");
        return false;
    }

private:
    friend detail::Inside;
    detail::Tree inside_;
};

/// Evaluates it, and prints the elements as an Array's.
template <class T, int Rank>
std::ostream& operator<<(detail::Located<std::ostream> stream, const Expression<T, Rank>& expression) {
    return stream.operand << Array<T, Rank>(expression, stream.location);
}

namespace detail {

/// A host number, Vec or struct counts as an array with no axes.
template <class A>
struct ArrayTraits {
    using Element = A;
    static constexpr int rank = 0;
};
template <class T, int Rank>
struct ArrayTraits<Array<T, Rank>> {
    using Element = std::remove_const_t<T>;
    static constexpr int rank = Rank;
};
template <class T, int Rank>
struct ArrayTraits<Expression<T, Rank>> {
    using Element = T;
    static constexpr int rank = Rank;
};
template <class A>
struct ArrayTraits<A&> : ArrayTraits<A> {};
template <class A>
struct ArrayTraits<const A> : ArrayTraits<A> {};

template <class A>
using ValueOf = typename ArrayTraits<A>::Element;

template <class... A>
inline constexpr int rank_of = [] {
    int highest = 0;
    ((highest = ArrayTraits<A>::rank > highest ? ArrayTraits<A>::rank : highest), ...);
    return highest;
}();

/// An Array or an Expression.
template <class A>
concept ArrayLike = ArrayTraits<A>::rank > 0;

template <class A>
concept Broadcastable = ArrayLike<A> || Number<ValueOf<A>> || Compound<ValueOf<A>>;

/// At least one array or expression, and otherwise host values.
template <class... A>
concept ArrayOperands = (ArrayLike<A> || ...) && (Broadcastable<A> && ...);

template <class A>
Tree tree_of(const A& source) {
    if constexpr (!ArrayLike<A>)
        return constant_tree(element_type<A>(), &source);
    else if constexpr (Viewable<A>)
        return array_tree(typed(source));
    else
        return Inside::of(source);
}

/// The tree of an operand of a sum, which fuses with a product only if that has no name, as in a kernel.
template <class A>
Tree term_of(A&& source) {
    if constexpr (ArrayLike<A> && !Viewable<std::remove_cvref_t<A>> && !std::is_lvalue_reference_v<A>)
        return temporary_tree(Inside::of(source));
    else
        return tree_of(source);
}

template <class From, class To>
constexpr void require_conversion() {
    static_assert(std::is_convertible_v<Var<From>, Var<std::remove_const_t<To>>>,
                  "lambent: the elements do not convert to the type of the destination");
}

template <class F, class... A>
using MappedOf = PlainOf<std::invoke_result_t<const F&, Var<ValueOf<A>>&...>>;

template <class F, class... A>
auto map_elements(const char* name, F function, const A&... operands) {
    using T = MappedOf<F, A...>;
    return Expression<T, rank_of<A...>>(
        map_tree(name, element_type<T>(), erased<T, ValueOf<A>...>(function), {tree_of(operands)...}));
}

/// The same for a sum or a difference. `function` may move from its Vars.
template <class F, class A, class B>
auto map_terms(const char* name, F function, A&& a, B&& b) {
    using T = MappedOf<F, A, B>;
    return Expression<T, rank_of<A, B>>(map_tree(name, element_type<T>(), erased<T, ValueOf<A>, ValueOf<B>>(function),
                                                 {term_of(std::forward<A>(a)), term_of(std::forward<B>(b))}));
}

template <class T, int Rank, class E>
Array<T, Rank> evaluate(const E& source, Location location) {
    require_conversion<ValueOf<E>, T>();
    return Array<T, Rank>(
        assign_tree({element_type<std::remove_const_t<T>>()}, tree_of(source), {"Array()", location}));
}

template <class T, int Rank, class E>
void assign_elements(const Array<T, Rank>& out, const E& source, HostCall call) {
    static_assert(rank_of<E> <= Rank, "lambent: the source has more axes than the destination");
    require_conversion<ValueOf<E>, T>();
    assign_tree(destination(out), tree_of(source), call);
}

/// The array itself, or a new one with the value of the expression.
template <class E>
Array<const ValueOf<E>, rank_of<E>> array_of(const E& source, HostCall call) {
    if constexpr (Viewable<E>)
        return source;
    else
        return Array<const ValueOf<E>, rank_of<E>>(assign_tree({element_type<ValueOf<E>>()}, tree_of(source), call));
}

template <class E>
auto real_parts(const E& source) {
    if constexpr (is_complex<ValueOf<E>>)
        return map_elements("real()", [](const auto& z) { return z.real(); }, source);
    else
        return Expression<ValueOf<E>, rank_of<E>>(source);
}

template <int Rank>
Expression<std::int64_t, Rank> positions(const Shape<Rank>& shape, const Device* device, HostCall call) {
    return Expression<std::int64_t, Rank>(position_tree(shape.data(), Rank, device, call));
}

/// What `draw(random, extra...)` gives from the stream of each position.
template <int Rank, class Draw, class... Extra>
auto draw_elements(const Shape<Rank>& shape, std::uint64_t seed, HostCall call, Draw /*unused*/, Extra... extra) {
    const auto element = [](const Index& position, const Var<std::uint64_t>& key, const auto&... rest) {
        Random random(key, position);
        return Draw{}(random, rest...);
    };
    return map_elements(call.operation, element, positions(shape, nullptr, call), seed, extra...);
}

} // namespace detail

/// `function(elements...)` at each position of the operands, which are arrays, expressions and host values. It takes a
/// Var for each. It may read other arrays, but it may be run more than once for a position, so it may not write.
/// It is traced here and now, so what it captures has the value of this moment.
template <class F, class... A>
    requires detail::ArrayOperands<A...>
auto transform(F function, const A&... operands) {
    using T = detail::MappedOf<F, A...>;
    return Expression<T, detail::rank_of<A...>>(detail::transform_tree(
        "transform()", detail::element_type<T>(), detail::erased<T, detail::ValueOf<A>...>(std::move(function)),
        {detail::tree_of(operands)...}));
}

#define LAMBENT_DETAIL_ELEMENTWISE(name)                                                                               \
    template <class... A>                                                                                              \
        requires detail::ArrayOperands<A...>                                                                           \
    auto name(const A&... operands) {                                                                                  \
        return detail::map_elements(#name "()", [](const auto&... x) { return name(x...); }, operands...);             \
    }

#define LAMBENT_DETAIL_BINARY(symbol)                                                                                  \
    template <class A, class B>                                                                                        \
        requires detail::ArrayOperands<A, B>                                                                           \
    auto operator symbol(const A& a, const B& b) {                                                                     \
        return detail::map_elements(                                                                                   \
            "operator" #symbol, [](const auto& p, const auto& q) { return p symbol q; }, a, b);                        \
    }

// A host value is taken as const, so that it may be a bit-field or a packed member.
#define LAMBENT_DETAIL_SUM_OF(symbol, Left, Right, ...)                                                                \
    template <class A, class B>                                                                                        \
        requires detail::ArrayOperands<A, B> && (__VA_ARGS__)                                                          \
    auto operator symbol(Left a, Right b) {                                                                            \
        return detail::map_terms(                                                                                      \
            "operator" #symbol, [](auto& p, auto& q) { return std::move(p) symbol std::move(q); },                     \
            std::forward<Left>(a), std::forward<Right>(b));                                                            \
    }
#define LAMBENT_DETAIL_SUM(symbol)                                                                                     \
    LAMBENT_DETAIL_SUM_OF(symbol, A&&, B&&, detail::ArrayLike<A>&& detail::ArrayLike<B>)                               \
    LAMBENT_DETAIL_SUM_OF(symbol, A&&, const B&, !detail::ArrayLike<B>)                                                \
    LAMBENT_DETAIL_SUM_OF(symbol, const A&, B&&, !detail::ArrayLike<A>)

// clang-format off
#define LAMBENT_DETAIL_UNARY(symbol)                                                                                   \
    template <detail::ArrayLike A>                                                                                     \
    auto operator symbol(const A& a) {                                                                                 \
        return detail::map_elements("operator" #symbol, [](const auto& p) { return symbol p; }, a);                    \
    }

// Operators work on each element, with the type and value that they have on plain numbers. `==` compares elements too.
LAMBENT_DETAIL_SUM(+)      LAMBENT_DETAIL_SUM(-)      LAMBENT_DETAIL_BINARY(*)   LAMBENT_DETAIL_BINARY(/)
LAMBENT_DETAIL_BINARY(%)   LAMBENT_DETAIL_BINARY(&)   LAMBENT_DETAIL_BINARY(|)   LAMBENT_DETAIL_BINARY(^)
LAMBENT_DETAIL_BINARY(<<)  LAMBENT_DETAIL_BINARY(>>)
LAMBENT_DETAIL_BINARY(==)  LAMBENT_DETAIL_BINARY(!=)  LAMBENT_DETAIL_BINARY(<)   LAMBENT_DETAIL_BINARY(<=)
LAMBENT_DETAIL_BINARY(>)   LAMBENT_DETAIL_BINARY(>=)  LAMBENT_DETAIL_BINARY(&&)  LAMBENT_DETAIL_BINARY(||)
LAMBENT_DETAIL_UNARY(+)    LAMBENT_DETAIL_UNARY(-)    LAMBENT_DETAIL_UNARY(~)    LAMBENT_DETAIL_UNARY(!)

// So does each function of a kernel that takes only numbers, complex numbers or Vecs.
#define LAMBENT_DETAIL_FUNCTIONS(X)                                                                                    \
    X(abs) X(fabs) X(min) X(max) X(fmin) X(fmax) X(clamp) X(fdim) X(fma) X(lerp) X(copysign) X(nextafter)              \
    X(sqrt) X(rsqrt) X(cbrt) X(hypot) X(pow) X(fmod) X(remainder) X(ldexp) X(scalbn) X(logb) X(ilogb)                  \
    X(floor) X(ceil) X(trunc) X(round) X(rint) X(nearbyint) X(lround) X(llround) X(lrint) X(llrint)                    \
    X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(erf) X(erfc) X(tgamma) X(lgamma)                        \
    X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(atan2) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)           \
    X(isnan) X(isinf) X(isfinite) X(isnormal) X(signbit)                                                               \
    X(popcount) X(countl_zero) X(countr_zero) X(rotl) X(rotr) X(arg) X(norm) X(polar)
LAMBENT_DETAIL_FUNCTIONS(LAMBENT_DETAIL_ELEMENTWISE)

#undef LAMBENT_DETAIL_UNARY
#undef LAMBENT_DETAIL_SUM
#undef LAMBENT_DETAIL_SUM_OF
#undef LAMBENT_DETAIL_BINARY
#undef LAMBENT_DETAIL_ELEMENTWISE

// These outrank the standard library's, which would compare the arrays themselves.
template <detail::ArrayLike A>
auto min(const A& a, const A& b) {
    return min<A, A>(a, b);
}
// clang-format on
template <detail::ArrayLike A>
auto max(const A& a, const A& b) {
    return max<A, A>(a, b);
}
template <detail::ArrayLike A>
auto clamp(const A& x, const A& low, const A& high) {
    return clamp<A, A, A>(x, low, high);
}

template <detail::ArrayLike A>
auto polar(const A& magnitude, const A& angle) {
    return polar<A, A>(magnitude, angle);
}

/// The imaginary part of each element, which for a real one is zero.
template <detail::ArrayLike A>
auto imag(const A& source) {
    if constexpr (detail::is_complex<detail::ValueOf<A>>)
        return detail::map_elements("imag()", [](const auto& z) { return z.imag(); }, source);
    else
        return detail::map_elements("imag()", [](const auto&) { return Var<detail::ValueOf<A>>(); }, source);
}

/// The conjugate of each element, which for a real one is itself.
template <detail::ArrayLike A>
auto conj(const A& source) {
    if constexpr (detail::is_complex<detail::ValueOf<A>>)
        return detail::map_elements("conj()", [](const auto& z) { return conj(z); }, source);
    else
        return real(source);
}

/// `a` where `condition` holds, and `b` elsewhere.
template <detail::ArrayLike C, detail::Broadcastable A, detail::Broadcastable B>
auto select(const C& condition, const A& a, const B& b) {
    return detail::map_elements("select()", [](const auto&... x) { return select(x...); }, condition, a, b);
}

/// Each element, converted to T.
template <class T, detail::ArrayLike A>
auto cast(const A& source) {
    return detail::map_elements("cast()", [](const auto& x) { return cast<T>(x); }, source);
}

/// 0, 1, 2 and so on, in row-major order: `iota<int>(n)` or `iota<int, 2>({rows, columns})`. It is evaluated on the
/// device of the arrays that it meets, or else on the preferred one.
template <class T, int Rank = 1>
Expression<T, Rank> iota(const std::type_identity_t<Shape<Rank>>& shape, detail::Location location = detail::here()) {
    return cast<T>(detail::positions(shape, nullptr, {"iota()", location}));
}

/// The same, on a given device.
template <class T, int Rank = 1>
Expression<T, Rank> iota(const std::type_identity_t<Shape<Rank>>& shape, Device device,
                         detail::Location location = detail::here()) {
    return cast<T>(detail::positions(shape, &device, {"iota()", location}));
}

/// `Random(seed, k).uniform<T>()` at each row-major position k.
template <class T, int Rank = 1>
Expression<T, Rank> random_uniform(const std::type_identity_t<Shape<Rank>>& shape, std::uint64_t seed,
                                   detail::Location location = detail::here()) {
    return detail::draw_elements(shape, seed, {"random_uniform()", location},
                                 [](Random& random) { return random.uniform<T>(); });
}

/// `Random(seed, k).normal<T>()` at each row-major position k.
template <class T, int Rank = 1>
Expression<T, Rank> random_normal(const std::type_identity_t<Shape<Rank>>& shape, std::uint64_t seed,
                                  detail::Location location = detail::here()) {
    return detail::draw_elements(shape, seed, {"random_normal()", location},
                                 [](Random& random) { return random.normal<T>(); });
}

/// `Random(seed, k).integer(limit)` at each row-major position k.
template <class T, int Rank = 1>
Expression<T, Rank> random_integers(const std::type_identity_t<Shape<Rank>>& shape, std::type_identity_t<T> limit,
                                    std::uint64_t seed, detail::Location location = detail::here()) {
    return detail::draw_elements(
        shape, seed, {"random_integers()", location},
        [](Random& random, const Var<T>& below) { return random.integer(below); }, limit);
}

} // namespace lambent
