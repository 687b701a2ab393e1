// Which checks are proved, which are tested at launch, and which stay in the kernel.

#include "runtime/src/launch/programs.hpp"
#include "tests/support/support.hpp"

#include <algorithm>

using namespace lambent;

namespace {

/// The last kernel that was loaded.
jit::Figures figures;
bool has_reports = false;

/// How many checks stay in the kernel that this launch runs. It has to stay in bounds.
std::int64_t checks_left(const auto& domain, const auto& body) {
    detail::on_load = [](const jit::Executable& kernel) {
        figures = kernel.figures;
        has_reports = std::ranges::any_of(kernel.buffers, [](const jit::BufferUse& use) {
            return use.is_global && use.source == jit::reports_source;
        });
    };
    launch(domain, body);
    detail::on_load = nullptr;
    Device::preferred().wait();
    return figures.at("accesses_tested_in_kernel");
}

} // namespace

TEST_CASE("the usual indices leave no check in the kernel") {
    const Array<float> in(1000), out(1000);
    // Twice, so that the size is a parameter too.
    for (const int n : {100, 300}) {
        CAPTURE(n);
        CHECK(checks_left(n, [&](Index i) { out[(3 * i) + 2] = in[n - 1 - i]; }) == 0);
        CHECK(checks_left(n, [&](Index i) { out[i] = in[clamp(i - 2, 0, n - 1)] + in[(i + 7) % n]; }) == 0);
        const auto guarded = [&](Index i) {
            $if (i > 0 && i < n - 1) out[i] = in[i - 1] + in[i + 1];
        };
        CHECK(checks_left(2000, guarded) == 0);
        const auto looped = [&](Index i) {
            for (auto k : range(i, n, 7)) out[i] += in[k];
            for (auto k : range(n - 1, -1, -1)) out[i] += in[k];
        };
        CHECK(checks_left(n, looped) == 0);
        const auto searching = [&](Index i) {
            Var<int> low = 0, high = n;
            $while (low < high) {
                const Var<int> middle = (low + high) / 2;
                $if (in[middle] < 1) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            out[i] = cast<float>(low);
        };
        CHECK(checks_left(n, searching) == 0);
        CHECK(!has_reports);
    }
}

TEST_CASE("shared and local indices are proved from the block's size") {
    const Array<int> out(64);
    const auto body = [&] {
        const auto tile = shared<int>(64), own = local<int>(4);
        const auto t = thread_idx().x;
        own[t % 4] = t;
        tile[t] = own[t / 16];
        sync_threads();
        out[t] = tile[63 - t];
    };
    CHECK(checks_left(Grid{.blocks = {1}, .threads = {64}}, body) == 0);
    CHECK(figures.at("accesses_proved") >= 4);
}

TEST_CASE("an index from memory stays checked") {
    const Array<int> index(8), out(8);
    CHECK(checks_left(8, [&](Index i) { out[i] = index[index[i]]; }) == 1);
    CHECK(has_reports);
}

TEST_CASE("a test that fails at launch need not mean an overrun") {
    const Array<int> flags(std::vector{1, 1, 0, 0}), out(2);
    const auto before = stats().compiles;
    for (int size = 1; size <= 4; ++size) {
        launch(size, [&](Index i) {
            $if (flags[i] != 0) out[i] = size;
        });
    }
    CHECK(out.to_vector() == std::vector{4, 4});
    CHECK(stats().compiles - before <= 4);
}
