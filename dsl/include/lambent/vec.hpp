#pragma once

#include <lambent/detail/host_cast.hpp>

#include <cstddef>
#include <utility>

namespace lambent {

/// From 2 to 16 packed numbers, of which the first are named x, y, z and w. It is aligned to its size for N = 2, and to
/// four numbers where N is a multiple of 4.
/// Operators and math functions work on each component, except that `==` and `!=` compare the whole. It is made from
/// one number for all components, or from one for each.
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
    else if constexpr (Axis == 3)
        return std::forward<V>(vector).w;
    else
        return std::forward<V>(vector).rest[Axis - 4];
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
    if constexpr (N > 4) {
        if (axis >= 4 && axis < N) return vector.rest[axis - 4];
    }
    throw_bad_component(axis, N);
}

} // namespace detail

#define LAMBENT_DETAIL_VEC_BODY(N, ...)                                                                                \
    Vec() = default;                                                                                                   \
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

    constexpr explicit Vec(T all) : x(all), y(all) {}
    constexpr Vec(T x_value, T y_value) : x(x_value), y(y_value) {}
    LAMBENT_DETAIL_VEC_BODY(2, detail::host_cast<U>(x), detail::host_cast<U>(y));
};

template <class T>
struct Vec<T, 3> {
    T x{}, y{}, z{};

    constexpr explicit Vec(T all) : x(all), y(all), z(all) {}
    constexpr Vec(T x_value, T y_value, T z_value = {}) : x(x_value), y(y_value), z(z_value) {}
    LAMBENT_DETAIL_VEC_BODY(3, detail::host_cast<U>(x), detail::host_cast<U>(y), detail::host_cast<U>(z));
};

template <class T>
struct alignas(4 * sizeof(T)) Vec<T, 4> {
    T x{}, y{}, z{}, w{};

    constexpr explicit Vec(T all) : x(all), y(all), z(all), w(all) {}
    constexpr Vec(T x_value, T y_value, T z_value = {}, T w_value = {})
        : x(x_value), y(y_value), z(z_value), w(w_value) {}
    LAMBENT_DETAIL_VEC_BODY(4, detail::host_cast<U>(x), detail::host_cast<U>(y), detail::host_cast<U>(z),
                            detail::host_cast<U>(w));
};

template <class T, int N>
struct alignas(N % 4 == 0 ? 4 * sizeof(T) : alignof(T)) Vec {
    static_assert(N >= 2 && N <= 16, "lambent: a Vec has 2 to 16 components; use std::array for more");

    T x{}, y{}, z{}, w{}, rest[N - 4]{};

    constexpr explicit Vec(T all) : x(all), y(all), z(all), w(all) {
        for (T& number : rest) number = all;
    }
    template <class... Rest>
        requires(sizeof...(Rest) <= N - 4 && (std::is_convertible_v<Rest, T> && ...))
    constexpr Vec(T x_value, T y_value, T z_value = {}, T w_value = {}, Rest... others)
        : x(x_value), y(y_value), z(z_value), w(w_value), rest{detail::host_cast<T>(others)...} {}
    LAMBENT_DETAIL_VEC_BODY(N, converted<U>(std::make_index_sequence<N>{}));

private:
    template <class U, std::size_t... Axis>
    constexpr Vec<U, N> converted(std::index_sequence<Axis...> /*unused*/) const {
        return {detail::host_cast<U>(detail::component<Axis>(*this))...};
    }
};

#undef LAMBENT_DETAIL_VEC_BODY

} // namespace lambent
