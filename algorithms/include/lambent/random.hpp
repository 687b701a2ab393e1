#pragma once

// Counter-based random numbers: Philox 4x32-10, of Salmon, Moraes, Dror and Shaw (2011).

#include <lambent/operators.hpp>

#include <array>
#include <concepts>

namespace lambent {
namespace detail {

/// The generator behind Random and HostRandom. Both come from one source, so they cannot drift apart.
template <bool IsTraced>
class Philox {
public:
    template <class T>
    using Of = std::conditional_t<IsTraced, Var<T>, T>;
    using Word = Of<std::uint32_t>;
    using Wide = Of<std::uint64_t>;

    Philox(const Wide& seed, const Wide& stream, const Wide& step);

    Word word();
    /// A multiple of 2^-digits in [0, 1), for at most 24 digits.
    Of<float> uniform_float(int digits);
    Of<double> uniform_double();
    Of<float> normal_float();
    Of<double> normal_double();
    Wide below(const Wide& limit);

    template <class T>
    Of<T> uniform() {
        static_assert(is_real<T>, "lambent: uniform<T>() needs a floating-point type; use integer(n) for integers");
        if constexpr (std::is_same_v<T, double>)
            return uniform_double();
        else
            return uniform_float(std::is_same_v<T, float> ? 24 : std::is_same_v<T, Half> ? 11 : 8);
    }

    template <class T>
    Of<T> normal() {
        static_assert(is_real<T>, "lambent: normal<T>() needs a floating-point type");
        if constexpr (std::is_same_v<T, double>)
            return normal_double();
        else
            return normal_float();
    }

    template <class T>
    Of<T> integer(const Of<T>& limit) {
        static_assert(std::is_integral_v<T>, "lambent: integer(n) needs an integer");
        const Wide mask = Wide{} - (T{} < limit);
        return cast<T>(below(cast<std::uint64_t>(limit) & mask));
    }

private:
    template <class T>
    static constexpr bool is_real = std::is_same_v<T, float> || std::is_same_v<T, double> || Short<T>;

    Wide wide();
    void refill();

    Wide key_, stream_;
    Wide block_{};
    std::array<Word, 4> words_{}; ///< The next word comes first.
    Word unused_{};               ///< How many of them have not been drawn.
};
extern template class Philox<true>;
extern template class Philox<false>;

} // namespace detail

/// Random numbers inside a kernel. They depend only on the seed, the stream and what has been drawn before, and have
/// the same bits on every device. Give each item a stream of its own, such as its index.
class Random {
public:
    /// Each `step` of each stream has 2^66 words of its own, so a simulation can start afresh in every launch.
    Random(const Var<std::uint64_t>& seed, const Var<std::uint64_t>& stream, const Var<std::uint64_t>& step = {})
        : generator_(seed, stream, step) {}

    /// The next 32-bit word.
    Var<std::uint32_t> bits() { return generator_.word(); }

    /// Uniform in [0, 1). It takes one word, or two for a `double`.
    template <class T = float>
    Var<T> uniform() {
        return generator_.uniform<T>();
    }

    /// Normal, with mean 0 and variance 1. It takes two words, or four for a `double`.
    template <class T = float>
    Var<T> normal() {
        return generator_.normal<T>();
    }

    /// Uniform in [0, n), or 0 unless n is positive. It takes three words.
    template <detail::NumberOperand A>
    Var<detail::PlainOf<A>> integer(A&& n) {
        return generator_.integer<detail::PlainOf<A>>(std::forward<A>(n));
    }

private:
    detail::Philox<true> generator_;
};

/// Gives on the host the very numbers that Random gives in a kernel.
class HostRandom {
public:
    HostRandom(std::uint64_t seed, std::uint64_t stream, std::uint64_t step = 0) : generator_(seed, stream, step) {}

    std::uint32_t bits() { return generator_.word(); }

    template <class T = float>
    T uniform() {
        return generator_.uniform<T>();
    }

    template <class T = float>
    T normal() {
        return generator_.normal<T>();
    }

    template <class T>
    T integer(T n) {
        return generator_.integer<T>(n);
    }

private:
    detail::Philox<false> generator_;
};

} // namespace lambent
