#include "tests/support/support.hpp"

#include <random>

using namespace lambent;
using namespace lambent::test;

namespace {

/// out = 3 out + in, whose result depends on the order of launches.
const Kernel mix([](Index i, View<std::uint32_t> out, View<const std::uint32_t> in) { out[i] = (3 * out[i]) + in[i]; });

} // namespace

TEST_CASE("queued copies through pinned memory, timed with events") {
    const Queue queue;
    const auto host = pinned<std::uint32_t>(1000);
    std::iota(host.begin(), host.end(), 0);
    const Array<std::uint32_t> a(uninitialized, 1000), b(1000);
    const Event start = queue.record();
    queue.copy(a, host);
    queue.launch(mix, 1000, b, a);
    queue.launch(mix, 1000, b, a);
    queue.copy(host, b);
    const Event end = queue.record();
    end.wait();
    CHECK(start.done());
    CHECK(host[999] == 4 * 999);
    CHECK(elapsed(start, end).count() > 0);
}

TEST_CASE("work from several queues on one allocation keeps the host's order") {
    constexpr int size = 2048, arrays = 4;
    const std::array<Queue, 3> queues{Queue(), Queue(), Device::preferred().queue()};
    std::vector<std::uint32_t> expected = ramp<std::uint32_t>(arrays * size);
    const Array<std::uint32_t, 2> all({arrays, size}, expected);
    std::mt19937 random(7);
    for (int step = 0; step < 200; ++step) {
        const Queue& queue = queues[random() % queues.size()];
        const std::size_t to = random() % arrays, from = (to + 1 + (random() % (arrays - 1))) % arrays;
        const bool copies = step % 9 == 0;
        if (copies)
            queue.copy(all.row(to), all.row(from));
        else
            queue.launch(mix, size, all.row(to), all.row(from));
        for (int i = 0; i < size; ++i)
            expected[(to * size) + i] = (copies ? 0 : 3 * expected[(to * size) + i]) + expected[(from * size) + i];
    }
    CHECK(all.to_vector() == expected);
}

TEST_CASE("a queue waits for another's event") {
    const Queue first, second;
    const Array<std::uint32_t> a(4096), b(4096);
    for (int step = 0; step < 20; ++step) first.launch(mix, 4096, a, b);
    const Event event = first.record();
    second.wait(event);
    second.wait();
    CHECK(event.done());
}

TEST_CASE("an array and its host source may end while work is queued") {
    const Queue queue;
    const Array<std::uint32_t> total(4096);
    std::uint32_t expected = 0;
    for (std::uint32_t step = 0; step < 30; ++step) {
        const Array<std::uint32_t> term(uninitialized, 4096);
        if (step % 2 == 0) {
            queue.copy(term, std::vector(4096, step));
        } else {
            const auto host = pinned<std::uint32_t>(4096);
            std::ranges::fill(host, step);
            queue.copy(term, host);
        }
        queue.launch(mix, 4096, total, term);
        expected = (3 * expected) + step;
    }
    CHECK(total.to_vector() == std::vector(4096, expected));
}

TEST_CASE("an error of a queue that has ended is not lost") {
    const Array<int> a(1);
    Queue().launch(1, [&](Index i) { $assert(a[i] == 1); });
    CHECK_THROWS_AS(a.device().wait(), KernelError);
    CHECK_NOTHROW(a.device().wait());
}
