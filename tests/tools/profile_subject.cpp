// Work for the profile and for `lambent cache why` to account for.
// A comment that starts with "at" marks a line that a test expects them to name.

#include <lambent/lambent.hpp>

using namespace lambent;

namespace {

template <class F>
void each(const Array<float>& array, const F& body) {
    launch(array.size(), body); // at each
}

} // namespace

int main() {
    const Array<float> a(250'000), b(250'000);
    for (int round = 0; round < 3; ++round) each(a, [&](Index i) { a[i] += b[i]; });
    each(a, [&](Index i) { b[i] = a[i]; });
    launch(1000, [&](Index i) { b[i] = 1; }, {.name = "few"});
    Graph([&] { launch(a.size(), [&](Index i) { b[i] = 2; }, {.name = "recorded"}); }).replay();

    a.fill(2);                   // at fill
    a.slice({0, {}, 2}).clone(); // at clone
    sum(a);                      // at sum
    Array<float> c = a + b;      // at expression
    c += a;                      // at compound
    c = c * a;                   // at assignment
    Device::preferred().wait();
}
