#pragma once

#include <lambent/detail/members.hpp>

#include <boost/preprocessor/cat.hpp>
#include <boost/preprocessor/seq/enum.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

#include <cstddef>
#include <new>

namespace lambent {
namespace detail {

/// An index, with the line that it stands on.
struct Subscript {
    template <IntegerOperand A>
    Subscript(A&& index, Location where = here()) : value(operand(std::forward<A>(index))), location(where) {}

    Operand value;
    Location location;
};

/// The value of a host index. Throws TraceError unless it is below `count`.
std::size_t host_index(Operand index, std::size_t count);

[[noreturn]] void throw_traced_index_of_views();

/// A Var<T> that lasts as long as the trace, for a reference to refer to.
template <class T>
TracedOf<T>& unbound_reference() {
    return *::new (allocate_reference(sizeof(TracedOf<T>))) TracedOf<T>(Unbound{});
}

template <class T>
TracedOf<typename Members<T>::Element>& pick_element(const Var<T>& whole, Subscript index) {
    using Element = typename Members<T>::Element;
    constexpr std::size_t count = Members<T>::count;
    locate(index.location);
    auto& result = unbound_reference<Element>();
    const auto pick_leaf = [&]<class Leaf>(std::size_t offset, Leaf& leaf) {
        if constexpr (NumberOperand<Leaf>) {
            Place places[count];
            for (std::size_t k = 0; k < count; ++k) {
                const auto find = [&]<class Other>(std::size_t candidate, const Other& other) {
                    if constexpr (NumberOperand<Other>) {
                        if (candidate == offset) places[k] = Inside::of(other);
                    }
                };
                each_leaf(find, 0, Members<T>::at(whole, k));
            }
            Inside::of(leaf) = pick(index.value, places, count);
        } else {
            throw_traced_index_of_views();
        }
    };
    each_leaf(pick_leaf, 0, result);
    return result;
}

template <class T>
void initialize_by_default(Var<T>& whole) {
    alignas(T) unsigned char bytes[sizeof(T)];
    clear_bytes(bytes, sizeof(T));
    // What a constructor leaves unset stays zero. Only Arrays need a destructor, and a default one holds nothing.
    if constexpr (std::is_default_constructible_v<T>) ::new (static_cast<void*>(bytes)) T();
    const auto take = [&]<class Leaf>(std::size_t offset, Leaf& leaf) {
        if constexpr (NumberOperand<Leaf>) Inside::of(leaf) = declare_from(scalar_of<PlainOf<Leaf>>(), bytes + offset);
    };
    each_leaf(take, 0, whole);
}

/// Where one of a struct's listed members lies.
struct MemberBytes {
    std::size_t offset, bytes;
};

template <std::size_t N>
constexpr bool are_in_order(const MemberBytes (&members)[N]) {
    for (std::size_t k = 1; k < N; ++k) {
        if (members[k].offset < members[k - 1].offset) return false;
    }
    return true;
}

/// The longest run of bytes in a struct of this size that no listed member covers.
template <std::size_t N>
constexpr std::size_t widest_gap(const MemberBytes (&members)[N], std::size_t size) {
    std::size_t widest = 0;
    std::size_t end = 0;
    for (const MemberBytes& member : members) {
        if (member.offset > end + widest) widest = member.offset - end;
        if (member.offset + member.bytes > end) end = member.offset + member.bytes;
    }
    return size > end + widest ? size - end : widest;
}

} // namespace detail

/// A Vec, a complex number, a fixed array or a LAMBENT_STRUCT on the device. Its members are Vars with the host type's
/// names.
template <detail::Compound T>
class Var<T> : public detail::Members<T>::Base {
    using LambentBase = typename detail::Members<T>::Base;

public:
    explicit Var(detail::Unbound unbound) : LambentBase(unbound) {}

    /// The members have the values that `T{}` gives them, and are otherwise zero.
    Var() : Var(detail::Unbound{}) { detail::initialize_by_default<T>(*this); }

    Var(const Var& other) : Var(detail::Unbound{}) { detail::initialize(*this, other); }
    Var(const T& host) : Var(detail::Unbound{}) { detail::initialize(*this, host); }

    /// A Vec of other numbers, or a complex number of the other precision.
    template <detail::Alike<T> A>
        requires(!std::is_same_v<detail::PlainOf<A>, T>)
    Var(const A& other, detail::Location location = detail::here()) : Var(detail::Unbound{}) {
        const auto convert = [&]<class Leaf>(std::size_t, Leaf& leaf, const auto& value) {
            detail::Inside::of(leaf) =
                detail::declare_at(location, detail::scalar_of<detail::PlainOf<Leaf>>(), detail::operand(value));
        };
        detail::each_leaf(convert, 0, *this, other);
    }

    /// A Vec with one number in all its components.
    template <detail::NumberOperand A>
        requires detail::VecOperand<T>
    explicit Var(A&& all) : Var(detail::Unbound{}) {
        const auto value = detail::converted<detail::PlainOf<A>>(std::forward<A>(all));
        detail::each_leaf([&](std::size_t, auto& leaf) { detail::initialize(leaf, value); }, 0, *this);
    }

    /// One value for each member, in order. Members after the last value have their defaults.
    template <class A, class... Rest>
    explicit(sizeof...(Rest) == 0 && !detail::is_complex<T>) Var(A&& first, Rest&&... rest)
        requires(sizeof...(Rest) > 0 ||
                 !(std::is_same_v<detail::PlainOf<A>, T> || std::is_same_v<detail::PlainOf<A>, detail::Unbound> ||
                   detail::VecOperand<T> || (detail::is_complex<T> && !detail::NumberOperand<A>)))
        : Var() {
        detail::Members<T>::fill(*this, std::forward<A>(first), std::forward<Rest>(rest)...);
    }

    Var& operator=(const Var& other) & {
        // Every load comes before the first store, in case the two overlap.
        const Var value(other);
        const auto store = []<class Leaf>(std::size_t, Leaf& leaf, const Leaf& source) {
            if constexpr (detail::NumberOperand<Leaf>)
                detail::assign(detail::Inside::of(leaf), detail::operand(source));
            else
                leaf = source;
        };
        detail::each_leaf(store, 0, *this, value);
        return *this;
    }

    template <class = void>
    void operator=(const Var& /*unused*/) const& { // NOLINT(misc-unconventional-assign-operator)
        static_assert(detail::never<T>, "lambent: cannot store to a const Var or to an element of a const view");
    }

    /// A component or element, by a host index or a traced one.
    auto& operator[](detail::Subscript index)
        requires detail::Sequence<T>
    {
        if (index.value.origin == detail::Origin::place) return detail::pick_element(*this, index);
        return detail::Members<T>::at(*this, detail::host_index(index.value, detail::Members<T>::count));
    }

    const auto& operator[](detail::Subscript index) const
        requires detail::Sequence<T>
    {
        return const_cast<Var&>(*this)[index];
    }

    LAMBENT_DETAIL_NO_ADDRESS
};

} // namespace lambent

#define LAMBENT_DETAIL_EACH(macro, ...) BOOST_PP_SEQ_FOR_EACH(macro, , BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define LAMBENT_DETAIL_DECLARE(unused, nothing, name) ::lambent::detail::TracedOf<decltype(LambentHost::name)> name;
#define LAMBENT_DETAIL_UNBIND(unused, nothing, name) , name(::lambent::detail::Unbound{})
#define LAMBENT_DETAIL_BRACES(unused, nothing, name)                                                                   \
    , {}
#define LAMBENT_DETAIL_EXTENT(unused, nothing, name) {offsetof(LambentHost, name), sizeof(LambentHost::name)},
#define LAMBENT_DETAIL_BINDING(unused, nothing, name) (BOOST_PP_CAT(lambent_listed_, name))
#define LAMBENT_DETAIL_DESCRIBE(unused, nothing, name)                                                                 \
    , ::lambent::detail::Member {                                                                                      \
        [](auto& lambent_whole) -> auto& { return lambent_whole.name; }, offsetof(LambentHost, name)                   \
    }

/// Lets kernels use a struct. It stands in the struct's own namespace, and lists all its members (at most 64) in order.
/// They may be numbers, Vecs, fixed arrays, other such structs and, for an argument of a Kernel, Arrays.
#define LAMBENT_STRUCT(Type, ...)                                                                                      \
    [[maybe_unused]] inline auto lambent_describe(const Type*, std::type_identity<Type>) {                             \
        using LambentHost = Type;                                                                                      \
        constexpr bool lambent_has_more_members = []<class Host>(Host*) {                                              \
            return std::is_aggregate_v<Host> &&                                                                        \
                   requires { Host{{} LAMBENT_DETAIL_EACH(LAMBENT_DETAIL_BRACES, __VA_ARGS__)}; };                     \
        }(static_cast<LambentHost*>(nullptr));                                                                         \
        constexpr ::lambent::detail::MemberBytes lambent_extents[]{                                                    \
            LAMBENT_DETAIL_EACH(LAMBENT_DETAIL_EXTENT, __VA_ARGS__)};                                                  \
        static_assert(::lambent::detail::are_in_order(lambent_extents),                                                \
                      "lambent: LAMBENT_STRUCT must list the members of " #Type                                        \
                      " in the order of their declarations");                                                          \
        constexpr std::size_t lambent_gap = ::lambent::detail::widest_gap(lambent_extents, sizeof(Type));              \
        static_assert(!lambent_has_more_members && lambent_gap < alignof(Type),                                        \
                      "lambent: LAMBENT_STRUCT must list every member of " #Type);                                     \
        /* A constructor hides the members from braces, and one may lie in what looks like padding. */                 \
        []<class Host>(const Host*) {                                                                                  \
            if constexpr (lambent_gap > 0 && !std::is_aggregate_v<Host> && std::is_standard_layout_v<Host>) {          \
                [[maybe_unused]] const auto lambent_struct_must_list_every_member = [](const Host& lambent_whole) {    \
                    [[maybe_unused]] const auto& [BOOST_PP_SEQ_ENUM(                                                   \
                        LAMBENT_DETAIL_EACH(LAMBENT_DETAIL_BINDING, __VA_ARGS__))] = lambent_whole;                    \
                };                                                                                                     \
            }                                                                                                          \
        }(static_cast<const LambentHost*>(nullptr));                                                                   \
        struct LambentMembers : ::lambent::detail::Unbound {                                                           \
            explicit LambentMembers(::lambent::detail::Unbound)                                                        \
                : ::lambent::detail::Unbound() LAMBENT_DETAIL_EACH(LAMBENT_DETAIL_UNBIND, __VA_ARGS__) {}              \
            LAMBENT_DETAIL_EACH(LAMBENT_DETAIL_DECLARE, __VA_ARGS__)                                                   \
        };                                                                                                             \
        return ::lambent::detail::describe(                                                                            \
            std::type_identity<LambentMembers> {} LAMBENT_DETAIL_EACH(LAMBENT_DETAIL_DESCRIBE, __VA_ARGS__));          \
    }                                                                                                                  \
    static_assert(true)
