// Everything here is built from exact or correctly rounded operations, and no sum has a product as an operand except
// through `fma`. That is what gives every device, and the host, the same bits.

#include <lambent/math.hpp>
#include <lambent/random.hpp>

#include <numbers>

namespace lambent::detail {
namespace {

using std::uint32_t;
using std::uint64_t;

/// A LibraryScope, where there is a trace to have one in.
struct NoScope {};
template <bool IsTraced>
using Scope = std::conditional_t<IsTraced, LibraryScope, NoScope>;

template <class W>
auto low(const W& wide) {
    return cast<uint32_t>(wide);
}

template <class W>
auto high(const W& wide) {
    return cast<uint32_t>(wide >> 32);
}

template <class A, class B>
auto wide_product(const A& a, const B& b) {
    return cast<uint64_t>(a) * cast<uint64_t>(b);
}

/// The sum over k < terms of coefficient(k) x^k.
template <class R, class F>
R polynomial(const R& x, int terms, F coefficient) {
    using T = PlainOf<R>;
    R total = static_cast<T>(coefficient(terms - 1));
    for (int k = terms - 2; k >= 0; --k) total = fma(total, x, static_cast<T>(coefficient(k)));
    return total;
}

/// -2 ln(x) for a normal x in (0, 1]. With x = 2^e m and m near 1, ln m is 2 atanh((m - 1) / (m + 1)).
template <class R>
R minus_twice_log(const R& x) {
    using T = PlainOf<R>;
    using Bits = std::make_signed_t<BitsOf<T>>;
    constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
    const auto exponent = (bit_cast<Bits>(x) - std::bit_cast<Bits>(1 / std::numbers::sqrt2_v<T>)) >> fraction_bits;
    const R m = bit_cast<T>(bit_cast<Bits>(x) - (exponent << fraction_bits));
    const R s = (m - 1) / (m + 1);
    const R series = polynomial(R(s * s), sizeof(T) == 4 ? 5 : 11, [](int k) { return -4.0 / ((2 * k) + 1); });
    return fma(cast<T>(cast<int>(exponent)), -2 * std::numbers::ln2_v<T>, s * series);
}

/// sin(pi x / 2) for x in [-1, 1], from its Taylor series.
template <class R>
R quarter_sine(const R& x) {
    const auto coefficient = [](int k) {
        constexpr double angle = std::numbers::pi / 2;
        double term = angle;
        for (int power = 2; power <= 2 * k; power += 2) term *= -angle * angle / (power * (power + 1));
        return term;
    };
    return x * polynomial(R(x * x), sizeof(PlainOf<R>) == 4 ? 7 : 11, coefficient);
}

/// Box and Muller's transform of two unsigned words, each as wide as T.
template <class T, class W>
auto box_muller(const W& radius_bits, const W& angle_bits) {
    constexpr T unit = sizeof(T) == 4 ? T(0x1p-32) : T(0x1p-64);
    const auto radius = sqrt(minus_twice_log(fma(cast<T>(radius_bits), unit, unit / 2)));
    const auto sine = quarter_sine(fma(cast<T>(cast<std::make_signed_t<BitsOf<T>>>(angle_bits)), 2 * unit, unit));
    const auto product = radius * sine;
    // The copy of a named product does not fuse with the caller's next sum, which the host's number cannot do either.
    return cast<T>(product);
}

/// The last stage of SplitMix64. It maps 0 to 0, no two numbers to one, and neighbours far apart.
template <class W>
W scrambled(W bits) {
    bits = (bits ^ (bits >> 30)) * uint64_t{0xbf58'476d'1ce4'e5b9};
    bits = (bits ^ (bits >> 27)) * uint64_t{0x94d0'49bb'1331'11eb};
    return bits ^ (bits >> 31);
}

} // namespace

// The stream and the count of blocks fill the counter, so each step gets a key of its own.
template <bool IsTraced>
Philox<IsTraced>::Philox(const Wide& seed, const Wide& stream, const Wide& step) : key_(seed), stream_(stream) {
    [[maybe_unused]] const Scope<IsTraced> library;
    key_ ^= scrambled(step);
}

template <bool IsTraced>
void Philox<IsTraced>::refill() {
    Word a = low(block_), b = high(block_), c = low(stream_), d = high(stream_);
    Word first_key = low(key_), second_key = high(key_);
    for (int round = 0; round < 10; ++round) {
        const Wide first = wide_product(a, 0xd251'1f53U);
        const Wide second = wide_product(c, 0xcd9e'8d57U);
        a = high(second) ^ b ^ first_key;
        b = low(second);
        c = high(first) ^ d ^ second_key;
        d = low(first);
        first_key += 0x9e37'79b9U;
        second_key += 0xbb67'ae85U;
    }
    words_[0] = a;
    words_[1] = b;
    words_[2] = c;
    words_[3] = d;
    unused_ = 4;
    block_ += 1;
}

template <bool IsTraced>
auto Philox<IsTraced>::word() -> Word {
    [[maybe_unused]] const Scope<IsTraced> library;
    if constexpr (IsTraced) {
        LAMBENT_IF (unused_ == 0) {
            refill();
        }
    } else if (unused_ == 0) {
        refill();
    }
    const Word next = words_[0];
    for (std::size_t k = 1; k < words_.size(); ++k) words_[k - 1] = words_[k];
    unused_ -= 1;
    return next;
}

template <bool IsTraced>
auto Philox<IsTraced>::wide() -> Wide {
    const Wide upper = word();
    return (upper << 32) | word();
}

template <bool IsTraced>
auto Philox<IsTraced>::uniform_float(int digits) -> Of<float> {
    [[maybe_unused]] const Scope<IsTraced> library;
    return cast<float>(cast<int>(word() >> (32 - digits))) * std::ldexp(1.0F, -digits);
}

template <bool IsTraced>
auto Philox<IsTraced>::uniform_double() -> Of<double> {
    [[maybe_unused]] const Scope<IsTraced> library;
    return cast<double>(cast<std::int64_t>(wide() >> 11)) * 0x1p-53;
}

template <bool IsTraced>
auto Philox<IsTraced>::normal_float() -> Of<float> {
    [[maybe_unused]] const Scope<IsTraced> library;
    const Word radius = word();
    return box_muller<float>(radius, word());
}

template <bool IsTraced>
auto Philox<IsTraced>::normal_double() -> Of<double> {
    [[maybe_unused]] const Scope<IsTraced> library;
    const Wide radius = wide();
    return box_muller<double>(radius, wide());
}

// The whole part of `limit` times a fraction of 96 bits. No value is likelier than another by more than 2^-32 of its
// share, and unlike rejection it always takes the same number of words.
template <bool IsTraced>
auto Philox<IsTraced>::below(const Wide& limit) -> Wide {
    [[maybe_unused]] const Scope<IsTraced> library;
    Wide carry = 0;
    for (int digit = 0; digit < 3; ++digit) {
        const Word next = word();
        const Wide lower = wide_product(next, low(limit)) + low(carry);
        carry = wide_product(next, high(limit)) + high(carry) + high(lower);
    }
    return carry;
}

template class Philox<true>;
template class Philox<false>;

} // namespace lambent::detail
