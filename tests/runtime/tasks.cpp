// Lambent inside a program's own TBB tasks, with more threads than most machines that test it have cores.

#include "tests/support/support.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>

using namespace lambent;
using namespace lambent::test;

namespace {

constexpr int threads = 8;

/// Large enough for `cpu` to share it out. `check` runs on one thread whatever the size.
int many() { return runs_on("check") ? 1000 : 1'500'000; }

void in_arena(const std::function<void()>& work) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    tbb::task_arena(threads).execute(work);
}

} // namespace

TEST_CASE("work that is waited for in a cancelled task group still runs" * doctest::test_suite("threads")) {
    const Array<int> a(many());
    in_arena([&] {
        for (int round = 1; round <= 10; ++round) {
            Array<int> copy;
            tbb::task_group group;
            group.run_and_wait([&] {
                group.cancel();
                a += 1;
                copy = a.clone();
                a.read(0);
            });
            CHECK(sum(copy != round) == 0);
        }
    });
}

TEST_CASE("tasks that each wait for a kernel all end" * doctest::test_suite("threads")) {
    // The tasks capture nothing, since the thread sanitizer would not see TBB hand it over.
    static std::atomic<int> right = 0;
    in_arena([&] {
        for (int round = 0; round < 10; ++round) {
            tbb::parallel_for(0, 20, [](int /*unused*/) {
                // The last items take longest, so that the thread which began the kernel has to wait for another.
                const Array<std::uint32_t> a(many() / 10);
                launch(a.size(), [&](Index i) {
                    Var<std::uint32_t> state = 1;
                    for (auto turn : range(select(i >= a.size() - 64, many() / 100, 1))) state = (state * state) + 2;
                    a[i] = state;
                });
                if (a.read(0) == 3) ++right;
            });
        }
    });
    CHECK(right == 200);
}
