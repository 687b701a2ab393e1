#pragma once

// One description of the members of a Vec, a fixed array or a struct. It serves the host type and its Var alike.

#include <lambent/var.hpp>

#include <array>
#include <tuple>

namespace lambent::detail {

/// What stands for a member of type M inside a Var. An Array's is a View.
template <class M>
struct TracedMember {
    using type = Var<M>;
};
template <class M>
using TracedOf = typename TracedMember<std::remove_cv_t<M>>::type;

/// A struct's member: a function that finds it in the host struct or in the Var, and its offset.
template <class Get>
struct Member {
    Get get;
    std::size_t offset;
};
template <class Get>
Member(Get, std::size_t) -> Member<Get>;

/// What LAMBENT_STRUCT's function returns: the base class of the Var, and a function that passes all the Members to
/// another. That compiles faster than a tuple of them.
template <class TracedMembers, class Unpack>
struct Description {
    using Base = TracedMembers;
    Unpack unpack;
};

template <class TracedMembers, class... Get>
constexpr auto describe(std::type_identity<TracedMembers> /*unused*/, Member<Get>... members) {
    const auto unpack = [members...](auto&& take) { take(members...); };
    return Description<TracedMembers, decltype(unpack)>{unpack};
}

/// Gives a Var or View a value, as a new variable.
template <class V, class A>
void initialize(V& target, A&& source);

/// `Base` has the traced members. `each(f)` calls `f(get, offset)` for each, in order. `fill(whole, values...)`
/// initializes the first few.
template <class T>
struct Members;

template <class T>
    requires requires(const T* type) { lambent_describe(type, std::type_identity<T>{}); }
struct Members<T> {
    static auto description() { return lambent_describe(static_cast<const T*>(nullptr), std::type_identity<T>{}); }
    using Base = typename decltype(description())::Base;

    template <class F>
    static void each(F&& f) {
        description().unpack([&](auto... member) { (f(member.get, member.offset), ...); });
    }

    template <class... A>
    static void fill(Base& whole, A&&... values) {
        auto given = std::forward_as_tuple(std::forward<A>(values)...);
        const auto fill_one = [&]<std::size_t I>(std::integral_constant<std::size_t, I>, auto get) {
            if constexpr (I < sizeof...(A)) initialize(get(whole), std::get<I>(std::move(given)));
        };
        description().unpack([&]<class... Get>(Member<Get>... members) {
            static_assert(sizeof...(A) <= sizeof...(Get), "lambent: more values than the struct has members");
            fill_each(fill_one, std::index_sequence_for<Get...>{}, members.get...);
        });
    }

private:
    template <class F, std::size_t... I, class... Get>
    static void fill_each(const F& fill_one, std::index_sequence<I...> /*unused*/, Get... get) {
        (fill_one(std::integral_constant<std::size_t, I>{}, get), ...);
    }
};

/// The part of Members that a Vec and a fixed array share. `Self::at(whole, index)` finds an element.
template <class Self, class T, std::size_t N>
struct Elements {
    using Element = T;
    static constexpr std::size_t count = N;

    template <class F>
    static void each(F&& f) {
        for (std::size_t index = 0; index < count; ++index) {
            f([index](auto& whole) -> auto& { return Self::at(whole, index); }, index * sizeof(T));
        }
    }

    template <class V, class... A>
    static void fill(V& whole, A&&... values) {
        static_assert(sizeof...(A) <= N, "lambent: more values than the Vec or array has elements");
        std::size_t index = 0;
        (initialize(Self::at(whole, index++), std::forward<A>(values)), ...);
    }
};

template <class T, int N>
struct VecMembers {
    explicit VecMembers(Unbound /*unused*/) : VecMembers(Unbound{}, std::make_index_sequence<N - 4>{}) {}
    Var<T> x, y, z, w, rest[N - 4];

private:
    template <std::size_t... I>
    VecMembers(Unbound unbound, std::index_sequence<I...> /*unused*/)
        : x(unbound), y(unbound), z(unbound), w(unbound), rest{Var<T>((void(I), unbound))...} {}
};
template <class T>
struct VecMembers<T, 2> {
    explicit VecMembers(Unbound unbound) : x(unbound), y(unbound) {}
    Var<T> x, y;
};
template <class T>
struct VecMembers<T, 3> {
    explicit VecMembers(Unbound unbound) : x(unbound), y(unbound), z(unbound) {}
    Var<T> x, y, z;
};
template <class T>
struct VecMembers<T, 4> {
    explicit VecMembers(Unbound unbound) : x(unbound), y(unbound), z(unbound), w(unbound) {}
    Var<T> x, y, z, w;
};

template <class T, int N>
struct Members<Vec<T, N>> : Elements<Members<Vec<T, N>>, T, N> {
    using Base = VecMembers<T, N>;

    template <class V>
    static auto& at(V& whole, std::size_t index) {
        return component_at<N>(whole, static_cast<long long>(index));
    }
};

template <class T, std::size_t N>
class ArrayMembers {
public:
    explicit ArrayMembers(Unbound /*unused*/) : ArrayMembers(std::make_index_sequence<N>{}) {}

    static constexpr std::size_t size() { return N; }
    TracedOf<T>* begin() { return inside_; }
    TracedOf<T>* end() { return inside_ + N; }
    const TracedOf<T>* begin() const { return inside_; }
    const TracedOf<T>* end() const { return inside_ + N; }

private:
    template <std::size_t... I>
    explicit ArrayMembers(std::index_sequence<I...> /*unused*/) : inside_{TracedOf<T>((void(I), Unbound{}))...} {}

    TracedOf<T> inside_[N];
};

template <class T, std::size_t N>
struct Members<T[N]> : Elements<Members<T[N]>, T, N> {
    using Base = ArrayMembers<T, N>;

    template <class V>
    static auto& at(V& whole, std::size_t index) {
        return std::begin(whole)[index];
    }
};

template <class T, std::size_t N>
struct Members<std::array<T, N>> : Members<T[N]> {};

template <class T>
struct ComplexMembers {
    explicit ComplexMembers(Unbound unbound) : parts{Var<T>(unbound), Var<T>(unbound)} {}

    Var<T> real() const { return converted<T>(parts[0]); }
    Var<T> imag() const { return converted<T>(parts[1]); }
    void real(Assigned value) { parts[0] = value; }
    void imag(Assigned value) { parts[1] = value; }

    Var<T> parts[2];
};

// Only its argument finds it, because many programs have a type of this name.
template <class T>
Var<T> real(const ComplexMembers<T>& z) {
    return z.real();
}

template <class T>
struct Members<std::complex<T>> : private Elements<Members<std::complex<T>>, T, 2> {
    using Base = ComplexMembers<T>;
    using Elements<Members, T, 2>::each;
    using Elements<Members, T, 2>::fill;

    template <class V>
    static auto& at(V& whole, std::size_t index) {
        if constexpr (Traced<V>)
            return whole.parts[index];
        else
            return reinterpret_cast<std::conditional_t<std::is_const_v<V>, const T, T>*>(&whole)[index];
    }
};

template <class T>
concept Compound = requires { typename Members<T>::Base; };

/// A Vec or a fixed array.
template <class T>
concept Sequence = requires { typename Members<T>::Element; };

/// Calls `f(offset, leaf, other leaves...)` for each number or array in `first`, and in others of the same shape.
template <class F, class First, class... Others>
void each_leaf(F&& f, std::size_t offset, First& first, Others&... others) {
    if constexpr (Compound<PlainOf<First>>) {
        Members<PlainOf<First>>::each(
            [&](auto get, std::size_t member) { each_leaf(f, offset + member, get(first), get(others)...); });
    } else {
        f(offset, first, others...);
    }
}

template <class V, class A>
void initialize(V& target, A&& source) {
    if constexpr (NumberOperand<V>) {
        Inside::of(target) = declare(scalar_of<PlainOf<V>>(), operand(std::forward<A>(source)));
    } else if constexpr (Compound<PlainOf<V>>) {
        static_assert(std::is_same_v<PlainOf<V>, PlainOf<A>> || Alike<V, A>,
                      "lambent: the value does not have the type of the Var or member that it is for");
        each_leaf([](std::size_t, auto& leaf, auto& value) { initialize(leaf, value); }, 0, target, source);
    } else {
        const V view(source);
        Inside::of(target) = Inside::of(view);
    }
}

/// A new Var with this value, on the current line.
template <class T, class A>
Var<T> variable(A&& value) {
    Var<T> own{Unbound{}};
    initialize(own, std::forward<A>(value));
    return own;
}

} // namespace lambent::detail
