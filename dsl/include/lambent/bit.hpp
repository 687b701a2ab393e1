#pragma once

// The counts and rotations of <bit>. A Var may be signed too, and then counts as the unsigned number with its bits.

#include <lambent/math.hpp>

#include <bit>

namespace lambent {

#define LAMBENT_DETAIL_BIT_FUNCTION(name, Result, ...)                                                                 \
    using std::name;                                                                                                   \
    template <std::integral T>                                                                                         \
    Var<Result> name(const Var<T>& value) {                                                                            \
        const detail::LibraryScope library;                                                                            \
        using Bits = detail::BitsOf<T>;                                                                                \
        using Wide = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;                                 \
        [[maybe_unused]] constexpr int width = 8 * sizeof(T);                                                          \
        const Var<Wide> x = cast<Bits>(value);                                                                         \
        return __VA_ARGS__;                                                                                            \
    }                                                                                                                  \
    LAMBENT_DETAIL_FOR_VECS(name)

LAMBENT_DETAIL_BIT_FUNCTION(popcount, int, detail::record<Wide>(detail::Op::popcount, x))
LAMBENT_DETAIL_BIT_FUNCTION(countl_zero, int,
                            cast<int>(detail::record<Wide>(detail::Op::leading_zeros, x)) -
                                (int{8 * sizeof(Wide)} - width))
LAMBENT_DETAIL_BIT_FUNCTION(countr_zero, int,
                            detail::record<Wide>(detail::Op::trailing_zeros, x | ~Wide{Bits(~Bits{0})}))
LAMBENT_DETAIL_BIT_FUNCTION(countl_one, int, countl_zero(cast<Bits>(~x)))
LAMBENT_DETAIL_BIT_FUNCTION(countr_one, int, countr_zero(cast<Bits>(~x)))
LAMBENT_DETAIL_BIT_FUNCTION(bit_width, int, int{8 * sizeof(Wide)} - countl_zero(x))
LAMBENT_DETAIL_BIT_FUNCTION(has_single_bit, bool, popcount(x) == 1)
LAMBENT_DETAIL_BIT_FUNCTION(bit_floor, T, select(x == 0, Wide{0}, Wide{1} << (bit_width(x) - 1)))
LAMBENT_DETAIL_BIT_FUNCTION(bit_ceil, T, select(x <= 1, Wide{1}, Wide{2} << (bit_width(x - 1) - 1)))

#define LAMBENT_DETAIL_ROTATION(name, toward, back)                                                                    \
    using std::name;                                                                                                   \
    template <detail::IntegerOperand A, detail::IntegerOperand B>                                                      \
        requires detail::TracedNumbers<A, B>                                                                           \
    Var<detail::PlainOf<A>> name(A&& value, B&& count) {                                                               \
        const auto x = detail::converted<detail::BitsOf<detail::PlainOf<A>>>(std::forward<A>(value));                  \
        const auto by = detail::converted<unsigned>(std::forward<B>(count));                                           \
        const detail::LibraryScope library;                                                                            \
        constexpr unsigned mask = (8 * sizeof(detail::PlainOf<A>)) - 1;                                                \
        return (x toward(by & mask)) | (x back(-by & mask));                                                           \
    }                                                                                                                  \
    LAMBENT_DETAIL_FOR_VECS(name)

LAMBENT_DETAIL_ROTATION(rotl, <<, >>)
LAMBENT_DETAIL_ROTATION(rotr, >>, <<)

#undef LAMBENT_DETAIL_ROTATION
#undef LAMBENT_DETAIL_BIT_FUNCTION

} // namespace lambent
