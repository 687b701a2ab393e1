// The speed of the `check` device. Only the arithmetic, loads and stores that the source shows are counted, so the
// rates are lower bounds on the IR operations that it runs.

#include "bench/kernels/kernels.hpp"

#include "bench/harness/session.hpp"

#include <fmt/core.h>

namespace bench {
namespace {

using namespace lambent;

void interpreter(Session& session) {
    if (session.backend() != "check") return;
    const Device& device = session.device();
    const auto measure = [&](const Case& what, const Array<float>& result, float wanted, std::function<void()> run) {
        if (!session.wants(what.name)) return;
        run();
        if (result.read(result.size() - 1) != wanted) throw std::runtime_error(what.name + " gave a wrong result");
        session.compare(what, {session.ours(std::move(run))});
    };
    const int n = session.quick() ? 32 : 128, cells = n * n, steps = 100;
    const Array<float> ones(std::vector<float>(cells, 1.0f), device), out(cells, device);

    // A step is an addition and a maximum, and the loop's own test and increment.
    measure({"loop", fmt::format("{} items, {} steps", cells, steps), 0, 4.0 * cells * steps}, out, 1 + steps, [&] {
        launch(cells, [&](Index i) {
            Var<float> one = ones[i], total = one;
            for (auto step : range(steps)) total = max(total + one, one);
            out[i] = total;
        });
    });
    // Two loads, a fused product and a store, each access with its bounds and race checks.
    measure({"triad", fmt::format("{} items", cells), 0, 4.0 * cells}, out, 3,
            [&] { kernels::triad(out, ones, ones, 2, {}); });
    // Two loads from shared memory and a fused product.
    measure({"tiled_matmul", fmt::format("N = {}", n), 0, 3.0 * cells * n}, out, n, [&] {
        kernels::tiled_matmul({{n / 16, n / 16}, {16, 16}}, out.reshape(n, n), ones.reshape(n, n), ones.reshape(n, n),
                              {});
    });
}

const Section section("interpreter", "operations a second on the check device", interpreter);

} // namespace
} // namespace bench
