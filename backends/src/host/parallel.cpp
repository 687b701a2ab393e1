#include "backends/src/host/host_stream.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace lambent::backends {
namespace {

/// The thread sanitizer cannot see into TBB, so it is told where work changes hands.
void hand_over() {
#ifdef __SANITIZE_THREAD__
    static char baton = 0;
    __tsan_acquire(&baton);
    __tsan_release(&baton);
#endif
}

} // namespace

void in_parallel(std::int64_t first, std::int64_t last, std::int64_t grain,
                 const std::function<void(std::int64_t, std::int64_t)>& work) {
    const tbb::blocked_range<std::int64_t> range(first, last, grain);
    const auto run_part = [&](const tbb::blocked_range<std::int64_t>& part) {
        hand_over();
        work(part.begin(), part.end());
        hand_over();
    };
    hand_over();
    tbb::this_task_arena::isolate([&] {
        tbb::task_group_context context(tbb::task_group_context::isolated);
        tbb::parallel_for(range, run_part, tbb::static_partitioner(), context);
    });
    hand_over();
}

} // namespace lambent::backends
