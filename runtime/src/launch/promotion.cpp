
#include "runtime/src/launch/programs.hpp"

namespace lambent::detail {
namespace {

void promote_changed(Promotion& promotion, std::span<const dsl::HostNumber> numbers) {
    if (promotion.changed.empty()) {
        for (std::int64_t index = 0; index < std::ssize(numbers); ++index) {
            const bool differs = numbers[index].bits != promotion.values[index];
            if (differs && !promotion.is_parameter[index]) promotion.changed.push_back(index);
        }
        remember(promotion);
    }
    for (const std::int64_t index : promotion.changed) promotion.is_parameter[index] = true;
}

} // namespace

Promotion Promotion::first(const dsl::Tape& tape, const dsl::BuildOptions& options) {
    Promotion promotion;
    bool has_constants = false;
    for (const dsl::HostNumber& number : tape.numbers) {
        promotion.is_parameter.push_back(number.origin == Origin::varying || promotes_every_number);
        promotion.values.push_back(number.bits);
        has_constants |= number.origin != Origin::varying;
    }
    if (has_constants) recall(promotion, tape, options);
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
        if (next.stage == Stage::changed) {
            promote_changed(next, numbers);
            continue;
        }
        for (std::size_t index = 0; index < numbers.size(); ++index) {
            if (next.stage == Stage::all || numbers[index].origin == Origin::named) next.is_parameter[index] = true;
        }
    }
    return next;
}

} // namespace lambent::detail
