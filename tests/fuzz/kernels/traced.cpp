#include "traced.hpp"

#include <lambent/bit.hpp>

namespace fuzz {
namespace {

using namespace lambent;

template <class A, class B>
Traced apply_operator(Operation operation, const Var<A>& a, const Var<B>& b) {
    switch (operation) {
#define FUZZ_CASE(name, symbol, family)                                                                                \
    case Operation::name:                                                                                              \
        if constexpr (accepts(Family::family, type_of<A>) && accepts(Family::family, type_of<B>)) {                    \
            return hold(a symbol b);                                                                                   \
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

template <class T>
Traced apply_function(Operation operation, std::span<const Traced> operands) {
    const Var<T>& a = operands[0].as<T>();
    switch (operation) {
#define FUZZ_CASE(name, family)                                                                                        \
    case Operation::name:                                                                                              \
        if constexpr (!accepts(Family::family, type_of<T>)) {                                                          \
            break;                                                                                                     \
        } else if constexpr (operand_count(Family::family) == 1) {                                                     \
            return hold(name(a));                                                                                      \
        } else if constexpr (operand_count(Family::family) == 3) {                                                     \
            return hold(name(a, operands[1].as<T>(), operands[2].as<T>()));                                            \
        } else if constexpr (Family::family == Family::extremum && is_real(type_of<T>)) {                              \
            return hold(name(a, operands[1].as<T>()) + T(0));                                                          \
        } else {                                                                                                       \
            constexpr bool by_count = Family::family == Family::rotation || Family::family == Family::scaling;         \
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
        if (!is_operator(operation)) return apply_function<A>(operation, operands);
        using Partner = typename Plain<partner_of(type_of<A>)>::type;
        const Var<A>& a = operands[0].as<A>();
        return operands[1].type == type_of<A> ? apply_operator(operation, a, operands[1].as<A>())
                                              : apply_operator(operation, a, operands[1].as<Partner>());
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
