#include "runtime/src/launch/programs.hpp"

#include <algorithm>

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

Promotion Promotion::least(const dsl::Tape& tape) {
    Promotion promotion;
    for (const dsl::HostNumber& number : tape.numbers) {
        promotion.is_parameter.push_back(number.origin == Origin::varying || promotes_every_number);
        promotion.values.push_back(number.bits);
    }
    return promotion;
}

Promotion Promotion::first(const dsl::Tape& tape, const dsl::BuildOptions& options) {
    Promotion promotion = least(tape);
    const auto may_be_constant = [](const dsl::HostNumber& number) { return number.origin != Origin::varying; };
    if (std::ranges::any_of(tape.numbers, may_be_constant)) recall(promotion, tape, options);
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
