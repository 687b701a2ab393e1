#include "runtime/src/launch/promotion.hpp"

#include "cache/src/disk_cache.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lambent::detail {
namespace {

/// The program's build is part of the key, so that editing a literal in its source does not make that a parameter.
cache::Key captures_key(const dsl::Tape& tape, const dsl::BuildOptions& options) {
    const Location launch = tape.sites.front();
    std::string rest = fmt::format("{} {} {}", tape.rank, static_cast<int>(options.math), options.check_bounds);
    for (const Location& site : tape.sites) rest += ' ' + std::to_string(site.line);
    const std::string_view steps(reinterpret_cast<const char*>(tape.steps.data()),
                                 tape.steps.size() * sizeof(dsl::Step));
    return cache::hash({cache::build_id_at(launch.file), launch.file != nullptr ? launch.file : "", options.name, steps,
                        tape.text, rest});
}

bool has_count(const cache::Captures& captures, std::size_t count) {
    const auto is_inside = [count](std::int64_t position) { return static_cast<std::size_t>(position) < count; };
    return captures.values.size() == count && std::ranges::all_of(captures.changed, is_inside);
}

void remember(const Promotion& promotion) {
    if (!promotion.key) return;
    cache::DiskCache::of_process().store(*promotion.key, cache::Captures{promotion.values, promotion.changed});
}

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
        promotion.is_parameter.push_back(number.origin == Origin::varying);
        promotion.values.push_back(number.bits);
        has_constants |= number.origin != Origin::varying;
    }
    cache::DiskCache& disk = cache::DiskCache::of_process();
    if (!has_constants || !disk.loads()) return promotion;

    promotion.key = captures_key(tape, options);
    std::optional<cache::Captures> known = disk.load<cache::Captures>(*promotion.key);
    if (known && has_count(*known, tape.numbers.size())) {
        promotion.values = std::move(known->values);
        promotion.changed = std::move(known->changed);
    } else {
        remember(promotion);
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
