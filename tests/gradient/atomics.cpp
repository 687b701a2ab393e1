// Which gradients need atomic operations.

#include "runtime/src/launch/derivation.hpp"
#include "tests/gradient/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

/// Counts those in the gradient of a launch, by all that it only reads. It runs nothing.
class AtomicCounter final : public detail::Journal {
public:
    void launch(const detail::TracedLaunch& launch, detail::Body /*work*/) override {
        std::vector<jit::Givens::Array> arrays;
        for (const bool is_written : dsl::written_arrays(launch.tape)) {
            arrays.push_back({is_written ? jit::Fields{} : jit::Fields{{8, 0, jit::Type::f64}},
                              static_cast<std::uint32_t>(arrays.size())});
        }
        const auto derivation = detail::derivation_for(*detail::TraceShelf().keep(launch), launch, arrays);
        CHECK((derivation->gathering || derivation->reverse));
        for (const auto& derived : {derivation->gathering, derivation->reverse}) {
            if (derived) count += std::ranges::count(derived->tape.steps, dsl::Kind::atomic, &dsl::Step::kind);
        }
    }
    void copy(const detail::Strided& /*to*/, const detail::Strided& /*from*/, detail::HostCall /*call*/,
              detail::Body /*work*/) override {}
    void fill(const detail::Strided& /*to*/, std::string /*element*/, detail::HostCall /*call*/,
              detail::Body /*work*/) override {}
    void exchange(const detail::Strided& /*array*/, detail::HostUse /*use*/, detail::HostCall /*call*/,
                  std::function<void()> /*work*/) override {}
    void repeat(const detail::CallList& /*calls*/, detail::Body /*work*/) override {}

    std::int64_t count = 0;
};

template <class F>
std::int64_t atomics_in_gradient(int rows, int columns, F body) {
    AtomicCounter counter;
    const detail::JournalScope counted(&counter);
    launch({rows, columns}, body);
    return counter.count;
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
