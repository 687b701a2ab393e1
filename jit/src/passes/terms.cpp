#include "jit/src/passes/terms.hpp"

#include <algorithm>
#include <bit>

namespace lambent::jit {

using Kind = Term::Kind;

bool is_modest(const Bounds& bounds) { return bounds.is_empty() || bounds.range.within(-(1 << 30), 1 << 30); }

Terms::Terms() { keep({{.fixed = {{0, 0}}}, {{0, 0}}, {{0, 0}}}); }

Terms::Id Terms::keep(const Entry& entry) {
    const Term& term = entry.term;
    const auto byte = [](auto part) { return static_cast<std::uint8_t>(part); };
    const std::array<std::uint8_t, 8> small{byte(term.kind),
                                            byte(term.type),
                                            byte(term.op),
                                            byte(term.from),
                                            byte(term.no_overflow),
                                            byte(term.fixed.may_wrap),
                                            byte(term.fixed.range.zero_bits),
                                            byte(entry.has_data)};
    const auto [found, is_new] = known_.try_emplace(
        {std::bit_cast<std::int64_t>(small), term.number, term.fixed.range.lowest, term.fixed.range.highest,
         term.operands[0], std::bit_cast<std::int64_t>(std::array{term.operands[1], term.operands[2]}),
         static_cast<std::int64_t>(entry.guesses)},
        entries_.size());
    if (is_new) {
        entries_.push_back(entry);
        always_.push_back(entry.always);
        samples_.push_back(entry.sample);
    }
    return found->second;
}

Terms::Id Terms::add(const Term& term, Guesses guesses) {
    Entry entry{term, bounds_of(term, always_), bounds_of(term, samples_), guesses};
    entry.has_data = term.kind == Kind::fixed && !is_modest(term.fixed) && !term.fixed.range.is_natural();
    for (const Id operand : term.operands) {
        entry.guesses |= term.kind == Kind::given ? 0 : entries_[operand].guesses;
        entry.has_inputs |= entries_[operand].has_inputs;
        entry.has_data |= entries_[operand].has_data;
    }
    // A launch makes guesses of its own, under which nothing that was found here need hold.
    entry.has_inputs &= entry.guesses != 0 || !(entry.always.is_point() || entry.always.is_empty());
    if (!entry.has_inputs) {
        entry.term = {.type = term.type, .fixed = entry.always};
        entry.sample = entry.always;
    }
    return keep(entry);
}

Terms::Id Terms::input(Type type, std::uint32_t source, const Range& always) {
    constexpr std::uint64_t modest = 128;
    return keep({{.kind = Kind::input, .type = type, .number = source}, {always}, bounds_of(type, modest), 0, true});
}

Conditions Terms::conditions(std::vector<std::pair<Id, Failures>> tests) const {
    if (tests.empty()) return {};
    std::vector<bool> needed(entries_.size());
    needed[0] = true;
    for (const auto& [id, failure] : tests) needed[id] = true;
    for (auto id = static_cast<Id>(entries_.size()); id-- > 0;) {
        for (const Id operand : entries_[id].term.operands) needed[operand] = needed[operand] || needed[id];
    }
    Conditions result;
    std::vector<Id> places(entries_.size());
    for (Id id = 0; id < entries_.size(); ++id) {
        if (!needed[id]) continue;
        places[id] = static_cast<Id>(result.terms.size());
        Term& term = result.terms.emplace_back(entries_[id].term);
        for (Id& operand : term.operands) operand = places[operand];
        if (term.kind != Kind::input) continue;
        result.inputs.push_back(static_cast<std::uint32_t>(term.number));
        term.number = std::ssize(result.inputs) - 1;
    }
    for (auto& [id, failure] : tests) id = places[id];
    result.tests = std::move(tests);
    return result;
}

} // namespace lambent::jit
