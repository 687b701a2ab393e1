// Programs that must not compile. check.cmake builds this file once for each #ifdef, and the compiler's first error
// must match the pattern beside it.

#include <lambent/lambent.hpp>

using namespace lambent;

struct Unlisted {
    int value;
};

struct Pair {
    int first, second;
};
#ifdef MEMBER_LEFT_OUT // lambent: LAMBENT_STRUCT must list every member of Pair
LAMBENT_STRUCT(Pair, first);
#endif

#ifdef MEMBERS_OUT_OF_ORDER // lambent: LAMBENT_STRUCT must list the members of Pair in the order
LAMBENT_STRUCT(Pair, second, first);
#endif

struct Built {
    explicit Built(double value) : wide(value) {}

    double wide;
    int first = 0, second = 0;
};
#ifdef MEMBER_BEHIND_A_CONSTRUCTOR // lambent: LAMBENT_STRUCT must list every member of Built
LAMBENT_STRUCT(Built, first, second);
#endif
#ifdef MEMBER_IN_THE_PADDING // only 2 names
LAMBENT_STRUCT(Built, wide, first);
#endif

void inside_a_kernel(Index i, View<float> a, View<const float> fixed, View<float, 2> m) {
    a[i] = fixed[i] + m(i, 0);
#ifdef IF_ON_A_VAR // lambent: a Var has no value until the kernel runs. use .if or .while for a branch
    if (i < 4) a[i] = 0;
#endif
#ifdef CONDITIONAL_OPERATOR // lambent: a Var has no value until the kernel runs.* select.c, a, b. for
    a[i] = i < 4 ? 1.0f : 2.0f;
#endif
#ifdef STATIC_CAST // lambent: a Var has no value until the kernel runs. use cast<T>.x.
    a[i] = static_cast<float>(i);
#endif
#ifdef ADDRESS_OF_AN_ELEMENT // (UseViewFromInsteadOfTakingAnAddress|use view.from.offset.)
    auto* pointer = &a[i];
#endif
#ifdef STORE_TO_A_CONST_VIEW // lambent: cannot store to a const Var or to an element of a const view
    fixed[i] = 1;
#endif
#ifdef UPDATE_OF_A_CONST_VIEW // lambent: cannot store to a const Var or to an element of a const view
    fixed[i] += 1;
#endif
#ifdef TOO_FEW_INDICES // lambent: an element needs one index for each axis, as in m.i, j.
    m[i] = 1;
#endif
#ifdef TOO_MANY_INDICES // lambent: an element needs one index for each axis, as in m.i, j.
    a(i, i) = 1;
#endif
#ifdef PLAIN_ACCUMULATOR // lambent: a plain variable cannot hold a value of the kernel. declare it as a Var
    float total = 0;
    total += a[i];
#endif
#ifdef COMPLEMENT_OF_A_CONDITION // lambent: ~ flips every bit of a condition.* use ! to negate it
    $if (~(i < 4)) a[i] = 0;
#endif
#ifdef NARROW_ATOMIC // lambent: an atomic operation needs a number of 32 or 64 bits
    atomic_add(a.as<short>()[i], 1);
#endif
#ifdef UNLISTED_STRUCT // lambent: a kernel can use a struct only after LAMBENT_STRUCT
    a.as<Unlisted>()[i];
#endif
}

void on_the_host(const Array<float>& a, float scale) {
    const Kernel multiply([](Index i, View<float> out, Var<float> by) { out[i] *= by; });
    multiply(a.size(), a, scale);
    const Array<float> shifted = a + 1;
#ifdef ARGUMENT_OF_ANOTHER_TYPE // lambent: the arguments do not fit the Kernel's parameters
    multiply(a.size(), a.as<int>(), scale);
#endif
#ifdef ARGUMENT_MISSING // lambent: the arguments do not fit the Kernel's parameters
    multiply(a.size(), a);
#endif
#ifdef POINTER_AS_AN_ARGUMENT // lambent: an argument of a Kernel is a number, a Vec, an Array or a LAMBENT_STRUCT
    multiply(a.size(), &scale, scale);
#endif
#ifdef KERNEL_THAT_CAPTURES // lambent: a Kernel is not traced at every call, so its lambda may not capture
    const Kernel captures([=](Index i, View<float> out) { out[i] *= scale; });
#endif
#ifdef COMPLEMENT_OF_A_MASK // lambent: ~ flips every bit of a condition.* use ! to negate it
    copy_if(a, ~(a > 0));
#endif
#ifdef BRACES_FOR_THE_LINE // Location|no matching member function
    a.clone({0, 1});
#endif
#ifdef EMPTY_BRACES_FOR_THE_LINE // Location|no matching member function
    a.clone({});
#endif
#ifdef WRONG_RANK_OF_A_LAUNCH // lambent: the lambda must take one Index for each axis of the extent
    launch({2, 3}, [&](Index i) { a[i] = 0; });
#endif
}
