#pragma once

// Expressions and operators without their types, which is how the compiled algorithms take them.

#include <lambent/array.hpp>

#include <initializer_list>
#include <vector>

namespace lambent::detail {

/// One of the numbers in an element.
struct Leaf {
    std::size_t offset = 0;
    Scalar type;
};

/// A number, Vec or struct, as the numbers that it holds.
struct ElementType {
    std::size_t size = 0;
    std::size_t alignment = 1;
    std::vector<Leaf> leaves;
};

template <class T>
ElementType element_type() {
    static_assert(Number<T> || Compound<T>,
                  "lambent: an algorithm can use a struct only after LAMBENT_STRUCT(Type, members...)");
    ElementType type{sizeof(T), alignof(T), {}};
    const Var<T> model{Unbound{}};
    const auto add = [&]<class V>(std::size_t offset, const V& /*unused*/) {
        type.leaves.push_back({offset, scalar_of<PlainOf<V>>()});
    };
    each_leaf(add, 0, model);
    return type;
}

/// An array with the type of its elements.
struct Typed {
    Strided array;
    ElementType type;
};

template <class T, int Rank>
Typed typed(const Array<T, Rank>& array) {
    return {Inside::of(array), element_type<std::remove_const_t<T>>()};
}

/// Where an algorithm puts its result: in `array`, or without one in a new array.
struct Destination {
    ElementType type;
    const Strided* array = nullptr;
};

template <class T, int Rank>
Destination destination(const Array<T, Rank>& array) {
    static_assert(!std::is_const_v<T>, "lambent: cannot write to an Array<const T>");
    return {element_type<std::remove_const_t<T>>(), &Inside::of(array)};
}

/// A function of Vars. It takes the numbers of all its arguments in a row, and gives those of its result.
struct Function {
    void (*trace)(const void* closure, const Operand* arguments, Operand* results) = nullptr;
    std::shared_ptr<const void> closure; ///< Null for a lambda that captures nothing.
};

/// A new Var, from the next numbers of a row.
template <class T>
struct Received {
    explicit Received(const Operand*& next) {
        const auto bind = [&](std::size_t, auto& leaf) {
            Inside::of(leaf) = declare(next->type, *next);
            ++next;
        };
        each_leaf(bind, 0, value);
    }

    Var<T> value{Unbound{}};
};

template <class Result, class F, class... T>
struct Tracer {
    template <class... Given>
    Tracer(const F& function, Operand* results, Given&&... arguments) {
        const Var<Result> result = function(arguments.value...);
        each_leaf([&](std::size_t, const auto& leaf) { *results++ = operand(leaf); }, 0, result);
    }

    static constexpr bool is_stateless = std::is_empty_v<F> && std::is_default_constructible_v<F>;

    // The braces make the arguments in order, under every compiler.
    static void trace(const void* closure, const Operand* next, Operand* results) {
        if constexpr (is_stateless)
            (void)Tracer{F{}, results, Received<T>(next)...};
        else
            (void)Tracer{*static_cast<const F*>(closure), results, Received<T>(next)...};
    }
};

/// `function`, for arguments of types T and with its result converted to Result.
template <class Result, class... T, class F>
Function erased(F function) {
    static_assert(std::is_invocable_v<const F&, Var<T>&...>,
                  "lambent: this needs a function with a Var for each element, such as [](auto a, auto b) { ... }");
    using Erased = Tracer<Result, F, T...>;
    if constexpr (Erased::is_stateless)
        return {&Erased::trace, nullptr};
    else
        return {&Erased::trace, std::shared_ptr<const F>(new F(std::move(function)))}; // NOLINT(modernize-make-shared)
}

/// A node of an expression. Nodes never change, so expressions share them.
struct Node;
using Tree = std::shared_ptr<const Node>;

Tree array_tree(Typed array);
Tree constant_tree(ElementType type, const void* value);

/// Each element's row-major position, as a 64-bit integer.
Tree position_tree(const std::int64_t* extents, int rank, const Device* device, HostCall call);

/// `function` of the operands, broadcast together. `name` is the operation's, for messages.
Tree map_tree(const char* name, ElementType type, Function function, std::initializer_list<Tree> operands);

/// The same for a function of the user's, which may read arrays of its own. It is traced now, and never again.
Tree transform_tree(const char* name, ElementType type, const Function& function, std::initializer_list<Tree> operands);

/// The same elements as a temporary, which as a product may fuse with the sum that takes it.
Tree temporary_tree(const Tree& tree);

std::int64_t tree_extent(const Tree& tree, int axis, Location location);
std::int64_t tree_size(const Tree& tree, Location location);

/// Evaluates a tree, as if through a temporary, and gives the array that it wrote.
Strided assign_tree(const Destination& out, const Tree& tree, HostCall call);

} // namespace lambent::detail
