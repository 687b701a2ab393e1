#pragma once

#include "record.hpp"

#include <lambent/var.hpp>

#include <memory>

namespace fuzz {

/// A Var whose type is known only at run time. A copy names the same variable.
struct Traced {
    template <class T>
    lambent::Var<T>& as() const {
        if (type != type_of<T>) throw std::logic_error("an expression has a type that C++ would not give it");
        return *static_cast<lambent::Var<T>*>(variable.get());
    }

    Type type = Type::i32;
    std::shared_ptr<void> variable;
    bool is_temporary = false; ///< It is an operation's result, which has no name.
};

/// A new variable.
template <class T>
Traced hold(const lambent::Var<T>& value) {
    const auto destroy = [](void* variable) { delete static_cast<lambent::Var<T>*>(variable); };
    return {type_of<T>, {static_cast<void*>(new lambent::Var<T>(value)), +destroy}};
}

/// A temporary that stays one.
template <class T>
Traced pass_on(lambent::Var<T>&& value) {
    const auto destroy = [](void* variable) { delete static_cast<lambent::Var<T>*>(variable); };
    return {type_of<T>, {static_cast<void*>(new lambent::Var<T>(std::move(value))), +destroy}, true};
}

/// The element itself.
template <class T>
Traced refer_to(const lambent::Var<T>& element) {
    return {type_of<T>, {std::shared_ptr<void>(), const_cast<lambent::Var<T>*>(std::addressof(element))}};
}

Traced trace_operation(Operation operation, std::span<const Traced> operands);
Traced trace_cast(Type type, const Traced& value);
Traced trace_bit_cast(Type type, const Traced& value);

} // namespace fuzz
