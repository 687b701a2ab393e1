#pragma once

#include <cstddef>
#include <utility>

namespace lambent {

/// N packed numbers named x, y, z and w, aligned to their size for N = 2 or 4. Operators and math functions work on
/// each component, except that `==` and `!=` compare the whole.
template <class T, int N>
struct Vec;

namespace detail {

/// The component `Axis` of a Vec or of a Var of one.
template <std::size_t Axis, class V>
constexpr auto&& component(V&& vector) {
    if constexpr (Axis == 0)
        return std::forward<V>(vector).x;
    else if constexpr (Axis == 1)
        return std::forward<V>(vector).y;
    else if constexpr (Axis == 2)
        return std::forward<V>(vector).z;
    else
        return std::forward<V>(vector).w;
}

[[noreturn]] void throw_bad_component(long long index, std::size_t count);

template <int N, class V>
constexpr auto& component_at(V& vector, long long axis) {
    if (axis == 0) return vector.x;
    if (axis == 1) return vector.y;
    if constexpr (N > 2) {
        if (axis == 2) return vector.z;
    }
    if constexpr (N > 3) {
        if (axis == 3) return vector.w;
    }
    throw_bad_component(axis, N);
}

} // namespace detail

#define LAMBENT_DETAIL_VEC_BODY(N, ...)                                                                                \
    constexpr T& operator[](long long axis) { return detail::component_at<N>(*this, axis); }                           \
    constexpr const T& operator[](long long axis) const { return detail::component_at<N>(*this, axis); }               \
    template <class U>                                                                                                 \
    constexpr operator Vec<U, N>() const {                                                                             \
        return {__VA_ARGS__};                                                                                          \
    }                                                                                                                  \
    friend constexpr bool operator==(const Vec&, const Vec&) = default

template <class T>
struct alignas(2 * sizeof(T)) Vec<T, 2> {
    T x{}, y{};
    LAMBENT_DETAIL_VEC_BODY(2, static_cast<U>(x), static_cast<U>(y));
};

template <class T>
struct Vec<T, 3> {
    T x{}, y{}, z{};
    LAMBENT_DETAIL_VEC_BODY(3, static_cast<U>(x), static_cast<U>(y), static_cast<U>(z));
};

template <class T>
struct alignas(4 * sizeof(T)) Vec<T, 4> {
    T x{}, y{}, z{}, w{};
    LAMBENT_DETAIL_VEC_BODY(4, static_cast<U>(x), static_cast<U>(y), static_cast<U>(z), static_cast<U>(w));
};

#undef LAMBENT_DETAIL_VEC_BODY

} // namespace lambent
