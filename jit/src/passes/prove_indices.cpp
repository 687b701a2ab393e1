#include "jit/src/passes/checks.hpp"
#include "jit/src/passes/value_terms.hpp"

#include <algorithm>

namespace lambent::jit {
namespace {

using Id = Terms::Id;
using Kind = Term::Kind;

enum class Verdict : std::uint8_t { proved, tested_at_launch, tested_in_kernel };

/// A condition that fails at every launch would only cost a second compile.
bool is_worth_testing(const Terms::Entry& index, const Terms::Entry& extent) {
    const Range &always = index.always.range, &sample = index.sample.range;
    if (index.sample.is_empty() || extent.sample.is_empty()) return true;
    const bool starts_below = sample.lowest < 0 && (index.has_data || sample.lowest == always.lowest);
    const bool ends_above = sample.highest == always.highest && sample.highest >= extent.always.range.highest;
    return is_modest(index.sample) && extent.sample.is_point() && !starts_below && !ends_above;
}

class Prover {
public:
    Prover(const Kernel& kernel, Failures failed) : kernel_(kernel), failed_(failed), code_(kernel.code) {}

    Safety run(std::vector<Instruction>& marked) && {
        walk_with_terms(kernel_, terms_, [this](Value value, const TermOf& term_of) { visit(value, term_of); });
        marked = std::move(code_);
        std::vector<std::pair<Id, Failures>> tests;
        std::ranges::copy_if(classes_, std::back_inserter(tests),
                             [&](const auto& test) { return (test.second & failed_) == 0; });
        const auto count = [&](Verdict verdict) {
            return std::ranges::count(verdicts_, verdict, &std::pair<const std::uint64_t, Verdict>::second);
        };
        return {terms_.conditions(std::move(tests)), count(Verdict::proved), count(Verdict::tested_at_launch),
                count(Verdict::tested_in_kernel)};
    }

private:
    void visit(Value value, const TermOf& term_of) {
        const Op op = kernel_[value].op;
        if (is_check(op)) {
            Verdict& verdict = verdicts_[kernel_[value].immediate];
            verdict = std::max(verdict, decide(code_[value], term_of));
            return;
        }
        if (!begins_region(op)) {
            for (; passed_.size() > arms_.back(); passed_.pop_back()) limits_[passed_.back()].pop_back();
            arms_.pop_back();
        }
        if (op != Op::end) arms_.push_back(passed_.size());
    }

    Verdict decide(Instruction& check, const TermOf& term_of) {
        const Value given = check.operands[0];
        Id index = term_of(given);
        const Id extent = term_of(check.operands[1]);
        // An index that has passed a check lies within that axis. Nothing is concluded for what is computed from it,
        // because check_around_loops may let an item go on for a while after a check has failed.
        std::vector<Id>& limits = limits_[given];
        if (!limits.empty() && !is_modest(terms_[index].sample))
            index = terms_.add({Kind::both, Type::i64, {index, limits.back()}});
        if (check.op == Op::checked_index) {
            limits.push_back(terms_.add({Kind::below, Type::i64, {extent}}));
            passed_.push_back(given);
        }

        const bool may_wrap = terms_[index].sample.may_wrap;
        const Id fits = terms_.add({may_wrap ? Kind::indexes : Kind::indexes_exactly, Type::boolean, {index, extent}});
        Verdict verdict = terms_[fits].always.is_true() ? Verdict::proved : Verdict::tested_in_kernel;
        if (terms_[fits].has_inputs && is_worth_testing(terms_[index], terms_[extent])) {
            const Failures failure = classes_.try_emplace(fits, Failures{1} << (classes_.size() % 64)).first->second;
            if ((failure & failed_) == 0) verdict = Verdict::tested_at_launch;
        }
        check.no_overflow = verdict != Verdict::tested_in_kernel;
        // The access must go to the very index that passed.
        if (may_wrap || !check.no_overflow) check.operands[2] = given;
        return verdict;
    }

    const Kernel& kernel_;
    Failures failed_;
    std::vector<Instruction> code_;
    Terms terms_;
    std::map<Id, Failures> classes_;
    std::map<std::uint64_t, Verdict> verdicts_; ///< By message.
    std::map<Value, std::vector<Id>> limits_;   ///< For an index, from each check of it that has passed.
    std::vector<Value> passed_;                 ///< Those indices, oldest first.
    std::vector<std::size_t> arms_;             ///< How many there were when each open arm began.
};

} // namespace

Safety prove_indices(Kernel& kernel, Failures failed) { return Prover(kernel, failed).run(kernel.code); }

} // namespace lambent::jit
