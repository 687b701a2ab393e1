#include "dice.hpp"

#include <cmath>
#include <limits>

namespace fuzz {

Number Dice::number(Type type) {
    if (type == Type::boolean) return Number(chance(50));
    const int width = 8 * size_of(type);
    const auto from_bits = [&](std::uint64_t bits) { return Number(type, bits << (64 - width) >> (64 - width)); };
    const int kind = below(100);
    if (kind < 30) return convert(Number(between(is_real(type) || is_signed(type) ? -4 : 0, 9)), type);
    if (kind < 42) return from_bits(engine_());
    if (!is_real(type)) {
        if (kind < 70) return convert(Number(below(100)), type);
        const std::uint64_t power = std::uint64_t{1}
                                    << (kind < 80 ? below(width) : pick({7, 8, 15, 16, 31, 32, 63}) % width);
        const std::uint64_t near = power + between(-1, 1);
        return from_bits(chance(25) ? -near : near);
    }
    if (kind < 80) return convert(Number(std::ldexp(static_cast<double>(std::int64_t(engine_())), -60)), type);
    if (kind < 86) return convert(Number(between(-9, 9) + 0.5), type);
    // Around zero, the largest numbers, and powers of two where conversions change their behaviour.
    using Limits = std::numeric_limits<double>;
    const double edge = pick({0.0, 0.0, Limits::infinity(), Limits::quiet_NaN(), 0.5, 0x1p7, 0x1p8, 0x1p15, 0x1p16,
                              0x1p23, 0x1p31, 0x1p32, 0x1p52, 0x1p63, 0x1p64, 0x1p-14, 0x1p-126, Limits::min()});
    const std::uint64_t bits = convert(Number(chance(50) ? edge : -edge), type).bits;
    return from_bits(bits + pick({0, 0, 1, -1}));
}

Number Dice::mild_double() {
    const int kind = below(100);
    if (kind < 3) {
        // Functions differ in what they make of a NaN that signals.
        const Number wild = number(Type::f64);
        return is_nan(wild) ? Number(std::numeric_limits<double>::quiet_NaN()) : wild;
    }
    if (kind < 12) return Number(static_cast<double>(between(-1, 3)));
    const double part = between(1, 1'000'000'006) / 1'000'000'007.0;
    return Number(kind < 55 ? part : (5 * part) - 2);
}

std::vector<std::uint8_t> Dice::values(Type type, std::int64_t count, bool any_truth) {
    std::vector<std::uint8_t> bytes(count * size_of(type));
    for (std::size_t start = 0; start < bytes.size(); start += size_of(type)) {
        for (const Member& member : members_of(type)) {
            Number value = number(member.type);
            if (member.type == Type::boolean && any_truth) value.bits *= pick({1, 1, 2, 128});
            write_number(value, &bytes[start + member.offset]);
        }
    }
    return bytes;
}

} // namespace fuzz
