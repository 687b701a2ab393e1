#include "traced.hpp"

#include <lambent/bit.hpp>

namespace fuzz {
namespace {

using namespace lambent;

/// Only a sum of reals can tell a temporary from a variable.
template <class A, class B>
Traced apply_sum(Operation operation, const Traced& a, const Traced& b) {
    const auto with_operand = []<class T>(Var<T>& operand, bool is_temporary, const auto& f) {
        return is_temporary ? f(std::move(operand)) : f(operand);
    };
    return with_operand(a.as<A>(), a.is_temporary, [&]<class P>(P&& p) {
        return with_operand(b.as<B>(), b.is_temporary, [&]<class Q>(Q&& q) {
            return pass_on(operation == Operation::add ? std::forward<P>(p) + std::forward<Q>(q)
                                                       : std::forward<P>(p) - std::forward<Q>(q));
        });
    });
}

template <class A, class B>
Traced apply_operator(Operation operation, const Traced& left, const Traced& right) {
    if constexpr (is_real(type_of<A>) || is_real(type_of<B>)) {
        if (operation <= Operation::subtract) return apply_sum<A, B>(operation, left, right);
    }
    const Var<A>& a = left.as<A>();
    const Var<B>& b = right.as<B>();
    switch (operation) {
#define FUZZ_CASE(name, symbol, family)                                                                                \
    case Operation::name:                                                                                              \
        if constexpr (accepts(Group::family, type_of<A>) && accepts(Group::family, type_of<B>)) {                      \
            return pass_on(a symbol b);                                                                                \
        }                                                                                                              \
        break;
        FUZZ_OPERATORS(FUZZ_CASE)
#undef FUZZ_CASE
    default: break;
    }
    throw std::logic_error("an operator on the wrong types");
}

template <class T>
auto negate(const Var<T>& x) {
    return -x;
}

template <class T>
auto bit_not(const Var<T>& x) {
    return ~x;
}

template <class T>
Var<T> without_nan(const Var<T>& x) {
    return select(isnan(x), T(1), x);
}

template <class A, class B>
Traced apply_choice(Operation operation, std::span<const Traced> operands) {
    const auto finish = []<class T>(const Var<T>& chosen) {
        if constexpr (is_real(type_of<T>)) return hold(chosen + T(0));
        return hold(chosen);
    };
    const Var<A>& a = operands[0].as<A>();
    const Var<B>& b = operands[1].as<B>();
    if (operation == Operation::clamp) return finish(clamp(a, b, operands[2].as<B>()));
    return operation == Operation::min ? finish(min(a, b)) : finish(max(a, b));
}

template <class T>
Traced apply_function(Operation operation, std::span<const Traced> operands) {
    const Var<T>& a = operands[0].as<T>();
    switch (operation) {
#define FUZZ_CASE(name, family)                                                                                        \
    case Operation::name:                                                                                              \
        if constexpr (!accepts(Group::family, type_of<T>) || chooses(Group::family)) {                                 \
            break;                                                                                                     \
        } else if constexpr (operand_count(Group::family) == 1) {                                                      \
            return hold(name(a));                                                                                      \
        } else if constexpr (operand_count(Group::family) == 3) {                                                      \
            return hold(name(a, operands[1].as<T>(), operands[2].as<T>()));                                            \
        } else {                                                                                                       \
            constexpr bool by_count = Group::family == Group::rotation || Group::family == Group::scaling;             \
            return hold(name(a, operands[1].as<std::conditional_t<by_count, int, T>>()));                              \
        }
        FUZZ_FUNCTIONS(FUZZ_CASE)
#undef FUZZ_CASE
    default: break;
    }
    throw std::logic_error("a function on the wrong types");
}

} // namespace

Traced trace_operation(Operation operation, std::span<const Traced> operands) {
    return with_type(operands[0].type, [&]<class A>() {
        using Partner = typename Plain<partner_of(type_of<A>)>::type;
        const bool is_mixed = operands.back().type != type_of<A>;
        if (chooses(info(operation).family)) {
            if constexpr (mixes(Operation::min, type_of<A>)) {
                if (is_mixed) return apply_choice<A, Partner>(operation, operands);
            }
            return apply_choice<A, A>(operation, operands);
        }
        if (!is_operator(operation)) return apply_function<A>(operation, operands);
        return is_mixed ? apply_operator<A, Partner>(operation, operands[0], operands[1])
                        : apply_operator<A, A>(operation, operands[0], operands[1]);
    });
}

Traced trace_cast(Type type, const Traced& value) {
    return with_type(value.type, [&]<class From>() {
        return with_type(type, [&]<class To>() { return hold(cast<To>(value.as<From>())); });
    });
}

Traced trace_bit_cast(Type type, const Traced& value) {
    return with_type(value.type, [&]<class From>() {
        return with_type(type, [&]<class To>() -> Traced {
            if constexpr (sizeof(From) == sizeof(To) && !std::is_same_v<From, bool> && !std::is_same_v<To, bool>) {
                return hold(bit_cast<To>(value.as<From>()));
            }
            throw std::logic_error("a bit_cast between the wrong types");
        });
    });
}

} // namespace fuzz
