#include "cache/src/entry.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lambent::cache {
namespace {

using Sentences = std::vector<std::string>;

void compare_circumstances(const Recipe& before, const Recipe& after, Sentences& found) {
    constexpr std::size_t longest_shown = 100;
    for (const auto& [subject, value] : after.circumstances) {
        const auto old = std::ranges::find(before.circumstances, subject, &Circumstance::subject);
        if (old == before.circumstances.end() || old->value == value) continue;
        const bool is_short = std::max(value.size(), old->value.size()) <= longest_shown;
        found.push_back(is_short ? fmt::format("{} changed from {:?} to {:?}", subject, old->value, value)
                                 : subject + " changed");
    }
}

std::string compare_code(const Recipe& before, const Recipe& after) {
    const auto [old, changed] =
        std::ranges::mismatch(before.passages, after.passages, {}, &Passage::shape, &Passage::shape);
    std::string sentence = "what its body records changed";
    if (changed != after.passages.end())
        sentence += " near " + changed->line;
    else if (old != before.passages.end())
        sentence += " near " + old->line;
    if (before.steps != after.steps) sentence += fmt::format(", from {} steps to {}", before.steps, after.steps);
    return sentence;
}

void compare_facts(const Recipe& before, const Recipe& after, Sentences& found) {
    if (before.facts.size() != after.facts.size()) return; // another build knew other facts
    for (std::size_t index = 0; index < after.facts.size(); ++index) {
        const Fact& fact = after.facts[index];
        if (fact.holds == before.facts[index].holds && fact.property == before.facts[index].property) continue;
        found.push_back(fmt::format("{} is {} {}", fact.subject, fact.holds ? "now" : "no longer", fact.property));
        if (!fact.line.empty()) found.back() += fmt::format(" (it is first used at {})", fact.line);
    }
}

void compare_numbers(const Recipe& before, const Recipe& after, Sentences& found) {
    std::size_t promoted = 0;
    for (const Number& number : after.numbers) {
        const auto old = std::ranges::lower_bound(before.numbers, number.position, {}, &Number::position);
        if (old == before.numbers.end() || old->position != number.position) continue;
        const std::string subject = "a captured number near " + number.line;
        if (old->is_parameter) {
            if (!number.is_parameter) found.push_back(fmt::format("{} is now the constant {}", subject, number.value));
        } else if (old->value != number.value) {
            found.push_back(fmt::format("{} changed from {} to {}{}", subject, old->value, number.value,
                                        number.is_parameter ? " and is now a parameter" : ""));
        } else if (number.is_parameter) {
            ++promoted;
        }
    }
    if (promoted == 1) found.emplace_back("1 number that kept its value is now a parameter");
    if (promoted > 1) found.push_back(fmt::format("{} numbers that kept their values are now parameters", promoted));
}

Sentences all_differences(const Recipe& before, const Recipe& after) {
    Sentences found;
    compare_circumstances(before, after, found);
    if (before.shape != after.shape) {
        found.push_back(compare_code(before, after));
    } else {
        compare_facts(before, after, found);
        compare_numbers(before, after, found);
    }
    return found;
}

} // namespace

std::vector<std::string> differences(const Recipe& before, const Recipe& after) {
    constexpr std::size_t most_shown = 12;
    Sentences found = all_differences(before, after);
    if (const std::size_t count = found.size(); count > most_shown) {
        found.resize(most_shown);
        found.back() = fmt::format("and {} more differences", count - most_shown + 1);
    }
    return found;
}

std::size_t distance(const Recipe& before, const Recipe& after) {
    constexpr std::size_t another_shape = std::size_t{1} << 32;
    return all_differences(before, after).size() + (before.shape == after.shape ? 0 : another_shape);
}

std::string describe(const Summary& summary) {
    const std::string site = jit::describe(summary.site);
    if (summary.name.empty()) return "the kernel launched at " + site;
    return fmt::format("kernel \"{}\" at {}", support::printable(summary.name), site);
}

Key identity_of(const Summary& summary) {
    if (!summary.name.empty()) return hash({"name", summary.name});
    return hash({"site", summary.site.file, std::to_string(summary.site.line)});
}

} // namespace lambent::cache
