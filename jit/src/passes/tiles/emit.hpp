#pragma once

// Shorthand for the code that tiles are expanded to.

#include "jit/src/builder.hpp"
#include "jit/src/tile_forms.hpp"

#include <functional>
#include <optional>

namespace lambent::jit::tiles {

constexpr int divide_up(int a, int b) { return (a + b - 1) / b; }
constexpr int round_up(int a, int b) { return divide_up(a, b) * b; }

/// An integer or a condition in the code that is being built. Its operators emit more, and wrap.
class Term {
public:
    Term() = default;
    Term(Builder& builder, Value value) : builder_(&builder), value_(value) {}

    operator Value() const { return value_; }
    Term as(Type type) const { return {*builder_, builder_->cast(type, value_)}; }
    /// A constant of the same type.
    Term constant(std::int64_t number) const {
        return {*builder_, builder_->integer(builder_->type_of(value_), number)};
    }

    Term with(Op op, Term other) const { return {*builder_, builder_->compute(op, {value_, other.value_})}; }
    Term with(Op op, std::int64_t number) const { return with(op, constant(number)); }

#define LAMBENT_TERM_OPERATOR(symbol, op)                                                                              \
    template <class Other>                                                                                             \
    Term operator symbol(Other other) const {                                                                          \
        return with(Op::op, other);                                                                                    \
    }
    // clang-format off
    LAMBENT_TERM_OPERATOR(+, add)       LAMBENT_TERM_OPERATOR(-, subtract)  LAMBENT_TERM_OPERATOR(*, multiply)
    LAMBENT_TERM_OPERATOR(/, divide)    LAMBENT_TERM_OPERATOR(%, modulo)    LAMBENT_TERM_OPERATOR(&, bit_and)
    LAMBENT_TERM_OPERATOR(|, bit_or)    LAMBENT_TERM_OPERATOR(^, bit_xor)   LAMBENT_TERM_OPERATOR(<, less)
    LAMBENT_TERM_OPERATOR(<=, less_equal)
#undef LAMBENT_TERM_OPERATOR

    Term is(std::int64_t number) const { return with(Op::equal, number); }
    // clang-format on
    Term negated() const { return {*builder_, builder_->compute(Op::bit_not, {value_})}; }
    /// As a condition.
    Term choose(Term then, Term otherwise) const { return {*builder_, builder_->select(value_, then, otherwise)}; }

private:
    Builder* builder_ = nullptr;
    Value value_ = no_value;
};

/// An element's row and column, as i32s.
using Position = std::array<Term, 2>;

using Values = std::vector<Value>;

/// A Builder for loops and branches. A condition that is no_value always holds.
class Emitter : public Rewriter {
public:
    using Rewriter::Rewriter;

    Term term(Value value) { return {*this, value}; }
    Term number(std::int64_t value) { return term(integer(Type::i32, value)); }
    Term both(Term a, Term b) { return a == no_value ? b : b == no_value ? a : a & b; }
    void barrier() { emit(Op::barrier); }

    void when(Value condition, const std::function<void()>& then, const std::function<void()>& otherwise = {});
    /// What `then` gives where the condition holds, and zeros elsewhere.
    Values or_zeros(Value condition, const std::function<Values()>& then);

    /// Counts from `first` to below `end`. The body may replace what is `carried`, and so does the loop as a whole.
    void repeat(Term first, int end, int step, Values& carried, const std::function<void(Term)>& body);
    void repeat(Term first, int end, int step, const std::function<void(Term)>& body);

    /// Gives a factor of a product the type in which that adds.
    Value widen(Value factor, const TileForm& form);

    /// `a * b + c`. Reals are rounded once, if it `fuses`.
    Value multiply_add(Value a, Value b, Value c, bool fuses = true);

    /// What changes no element when folded with it.
    Value identity(Fold fold, Type type);
    Value combine(Fold fold, Value a, Value b);

    /// A fold has the same bits in any layout, because it has one order. Elements that lie 16 apart are combined first,
    /// from the start. Those 16 results are then combined in pairs that differ in these bits of their number, in turn.
    static constexpr int fold_classes = 16;
    static constexpr std::array<int, 4> fold_bits{8, 1, 2, 4};
    Value combine_classes(Fold fold, Values classes);
};

} // namespace lambent::jit::tiles
