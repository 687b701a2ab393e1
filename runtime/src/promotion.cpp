#include "runtime/src/promotion.hpp"

namespace lambent::detail {

Promotion Promotion::first(std::span<const dsl::HostNumber> numbers) {
    Promotion promotion;
    for (const dsl::HostNumber& number : numbers) {
        promotion.is_parameter.push_back(number.origin == Origin::varying);
        promotion.values.push_back(number.bits);
    }
    return promotion;
}

bool Promotion::fits(std::span<const dsl::HostNumber> numbers) const {
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        if (numbers[index].bits != values[index] && !is_parameter[index]) return false;
    }
    return true;
}

Promotion Promotion::widened(std::span<const dsl::HostNumber> numbers) const {
    Promotion next = *this;
    while (!next.fits(numbers)) {
        next.stage = static_cast<Stage>(static_cast<int>(next.stage) + 1);
        for (std::size_t index = 0; index < numbers.size(); ++index) {
            const bool promotes = next.stage == Stage::changed
                                      ? numbers[index].bits != values[index]
                                      : next.stage == Stage::all || numbers[index].origin == Origin::named;
            if (promotes) next.is_parameter[index] = true;
        }
    }
    return next;
}

} // namespace lambent::detail
