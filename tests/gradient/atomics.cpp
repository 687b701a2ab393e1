// Which gradients need atomic operations.

#include "tests/gradient/derivations.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

template <class F>
std::int64_t atomics_in_gradient(int rows, int columns, F body) {
    const auto derivation = derivation_of([&] { launch({rows, columns}, body); });
    std::int64_t count = 0;
    for (const auto& derived : {derivation->gathering, derivation->reverse}) {
        if (derived) count += std::ranges::count(derived->tape.steps, dsl::Kind::atomic, &dsl::Step::kind);
    }
    return count;
}

} // namespace

TEST_CASE("the gradient of a stencil has no atomic operations, whatever its border" * doctest::test_suite("brief")) {
    static constexpr int n = 100;
    const Array<double, 2> u({n, n}), next({n, n});
    using Border = std::function<Index(const Index&)>;
    const Border clamps = [](const Index& i) -> Index { return clamp(i, 0, n - 1); };
    const Border wraps = [](const Index& i) -> Index { return (i + n) % n; };
    const Border shrinks = [](const Index& i) -> Index { return i + 1; };
    for (const auto& [border, size] : {std::pair(clamps, n), std::pair(wraps, n), std::pair(shrinks, n - 2)}) {
        CHECK(atomics_in_gradient(size, size, [&](Index y, Index x) {
                  Real total;
                  for (auto down : range(-1, 2)) {
                      for (auto right : range(-1, 2)) total += u(border(y + down), border(x + right));
                  }
                  next(y, x) = total * u(border(y), border(x));
              }) == 0);
    }
    CHECK(atomics_in_gradient(n, n, [&](Index y, Index x) { next(y, x) = u(y * x % n, x); }) == 1);
}
