// The speed of the `check` device, in the operations of the IR that it runs. Those include its bounds checks.

#include "bench/kernels/kernels.hpp"

#include "backends/src/check/driver/interpreter.hpp"
#include "bench/harness/session.hpp"

#include <fmt/core.h>

namespace bench {
namespace {

using namespace lambent;

void interpreter(Session& session) {
    if (session.backend() != "check") return;
    const Device& device = session.device();
    const auto measure = [&](Case what, const Array<float>& result, float wanted, std::function<void()> run) {
        if (!session.wants(what.name)) return;
        const std::int64_t before = backends::check::operations_run();
        run();
        if (result.read(result.size() - 1) != wanted) throw std::runtime_error(what.name + " gave a wrong result");
        what.operations = backends::check::operations_run() - before;
        session.compare(what, {session.ours(std::move(run))});
    };
    const int n = session.quick() ? 32 : 128, cells = n * n, steps = 100;
    const Array<float> ones(std::vector<float>(cells, 1.0f), device), out(cells, device);

    measure({"loop", fmt::format("{} items, {} steps", cells, steps)}, out, 1 + steps, [&] {
        launch(cells, [&](Index i) {
            Var<float> one = ones[i], total = one;
            for (auto step : range(steps)) total = max(total + one, one);
            out[i] = total;
        });
    });
    measure({"triad", fmt::format("{} items", cells)}, out, 3, [&] { kernels::triad(out, ones, ones, 2, {}); });
    measure({"tiled_matmul", fmt::format("N = {}", n)}, out, n, [&] {
        kernels::tiled_matmul({{n / 16, n / 16}, {16, 16}}, out.reshape(n, n), ones.reshape(n, n), ones.reshape(n, n),
                              {});
    });
}

const Section section("interpreter", "operations a second on the check device", interpreter);

} // namespace
} // namespace bench
