// Each finding through the public API, with its whole message, beside the nearest program that is right.

#include <lambent/lambent.hpp>

#include <doctest/doctest.h>

#include <functional>
#include <sys/resource.h>

using namespace lambent;

namespace {

template <class T = int>
Array<T> zeros(int count) {
    return Array<T>(count, Device("check"));
}

Grid grid(int blocks, int threads) { return {.blocks = {blocks}, .threads = {threads}}; }

/// Runs kernels on `check`. In its messages a line of this file is counted from where it was made, as in "+2".
class Checker {
public:
    explicit Checker(int line = __builtin_LINE()) : origin_(line) {}

    /// The finding, or an empty string.
    std::string operator()(const auto& domain, const auto& body) const {
        return message_of([&] { Device("check").queue().launch(domain, body, {.name = "k"}); });
    }

private:
    std::string message_of(const std::function<void()>& work) const {
        try {
            work();
            Device("check").wait();
            return {};
        } catch (const KernelError& error) {
            constexpr std::string_view file = "findings.cpp:";
            std::string text = error.what();
            for (std::size_t at = 0; (at = text.find(file)) != std::string::npos;) {
                std::size_t digits = 0;
                const int line = std::stoi(text.substr(at + file.size()), &digits);
                text.replace(at, file.size() + digits, '+' + std::to_string(line - origin_));
            }
            return text;
        }
    }

    int origin_;
};

} // namespace

TEST_CASE("an update in place that reads a neighbour is a race") {
    const auto a = zeros(8);
    const Checker checker;
    const auto smooth = [&](Index i) {
        const Var<int> next = a[i + 1];
        a[i] = next + 1;
    };
    CHECK(checker(7, smooth) == "lambent: race on global memory in kernel \"k\" at +3\n"
                                "  write of byte 4 of an array, by item 1\n"
                                "  conflicts with the read at +2, by item 0\n"
                                "  they may run in either order: use atomics, a second array or a second launch");
}

TEST_CASE("a race is found although the schedule gives the right answer") {
    const auto total = zeros(1);
    const Checker checker;
    const auto count = [&](Index, Index) { total[0] += 1; };
    CHECK(checker(std::array{2, 3}, count) ==
          "lambent: race on global memory in kernel \"k\" at +1\n"
          "  read of byte 0 of an array, by item (0, 1)\n"
          "  conflicts with the write at +1, by item (0, 0)\n"
          "  they may run in either order: use atomics, a second array or a second launch");
    total.fill(0);
    CHECK(checker(std::array{2, 3}, [&](Index, Index) { atomic_add(total[0], 1); }) == "");
    CHECK(total.read(0) == 6);
}

TEST_CASE("stores of one value are no race, and stores of two are") {
    const auto flag = zeros(1);
    const Checker checker;
    CHECK(checker(5, [&](Index) { flag[0] = 7; }) == "");
    const auto disagree = [&](Index i) { flag[0] = i / 3; };
    CHECK(checker(5, disagree) == "lambent: race on global memory in kernel \"k\" at +2\n"
                                  "  write of byte 0 of an array, by item 3\n"
                                  "  conflicts with the write at +2, by item 0\n"
                                  "  they may run in either order: use atomics, a second array or a second launch");
}

TEST_CASE("a plain access races with an atomic one") {
    const auto count = zeros(1);
    const auto seen = zeros(4);
    const Checker checker;
    const auto peek = [&](Index i) {
        atomic_add(count[0], 1);
        seen[i] = count[0];
    };
    CHECK(checker(4, peek) == "lambent: race on global memory in kernel \"k\" at +2\n"
                              "  atomic write of byte 0 of an array, by item 1\n"
                              "  conflicts with the read at +3, by item 0\n"
                              "  they may run in either order: use atomics, a second array or a second launch");
}

TEST_CASE("races are between bytes, whichever views and types reach them") {
    const auto words = zeros(4);
    const auto bytes = words.as<std::uint8_t>();
    const Checker checker;
    const auto overlap = [&](Index i) {
        words[i] = 1;
        bytes[15 - (4 * i)] = 9;
    };
    CHECK(checker(4, overlap) == "lambent: race on global memory in kernel \"k\" at +2\n"
                                 "  write of byte 8 of an array, by item 2\n"
                                 "  conflicts with the write at +3, by item 1\n"
                                 "  they may run in either order: use atomics, a second array or a second launch");
    CHECK(checker(16, [&](Index i) { bytes[i] = i; }) == "");
}

TEST_CASE("a barrier orders a block's shared memory, and a warp's barrier only the warp's") {
    const auto out = zeros(64);
    const Checker checker;
    const auto exchange = [&](int distance, const std::function<void()>& between) {
        return checker(grid(1, 64), [&] {
            const auto tile = shared<int>(64);
            const auto t = thread_idx().x;
            tile[t] = t;
            between();
            out[t] = tile[t ^ distance];
        });
    };
    CHECK(exchange(1, [] {}) == "lambent: race on shared memory in kernel \"k\" at +5\n"
                                "  write of byte 4 of an array, by thread 1 of block 0\n"
                                "  conflicts with the read at +7, by thread 0 of block 0\n"
                                "  no sync_threads() lies between them");
    CHECK(exchange(1, [] { sync_warp(); }) == "");
    CHECK(exchange(1, [] { ballot(true); }).starts_with("lambent: race on shared memory"));
    CHECK(exchange(32, [] { sync_warp(); }) == "lambent: race on shared memory in kernel \"k\" at +5\n"
                                               "  write of byte 128 of an array, by thread 32 of block 0\n"
                                               "  conflicts with the read at +7, by thread 0 of block 0\n"
                                               "  no sync_threads() lies between them");
    CHECK(exchange(32, [] { sync_threads(); }) == "");
    CHECK(out.read(0) == 32);
}

TEST_CASE("a tile that is reused needs a second barrier") {
    const auto out = zeros(4);
    const Checker checker;
    const auto rounds = [&] {
        const auto tile = shared<int>(4);
        const auto t = thread_idx().x;
        for (auto round : range(2)) {
            tile[t] = round;
            sync_threads();
            out[t] += tile[3 - t];
        }
    };
    CHECK(checker(grid(1, 4), rounds) == "lambent: race on shared memory in kernel \"k\" at +7\n"
                                         "  read of byte 4 of an array, by thread 2 of block 0\n"
                                         "  conflicts with the write at +5, by thread 1 of block 0\n"
                                         "  no sync_threads() lies between them");
}

TEST_CASE("a barrier does not order two blocks") {
    const auto a = zeros(4);
    const auto out = zeros(4);
    const Checker checker;
    const auto across = [&] {
        const Index i = global_idx().x;
        a[i] = 1;
        sync_threads();
        out[i] = a[3 - i];
    };
    CHECK(checker(grid(2, 2), across) ==
          "lambent: race on global memory in kernel \"k\" at +3\n"
          "  write of byte 8 of an array, by thread 0 of block 1\n"
          "  conflicts with the read at +5, by thread 1 of block 0\n"
          "  they may run in either order: use atomics, a second array or a second launch");
}

TEST_CASE("a message needs a fence on each side") {
    const auto data = zeros(2);
    const Checker checker;
    const auto pass = [&](bool release, bool acquire) {
        const auto ready = zeros(1);
        return checker(grid(2, 1), [&] {
            $if (block_idx().x == 0) {
                data[0] = 42;
                if (release) fence();
                atomic_store(ready[0], 1);
            } else {
                $while (atomic_load(ready[0]) == 0) {
                }
                if (acquire) fence();
                data[1] = data[0];
            }
        });
    };
    const std::string race = "lambent: race on global memory in kernel \"k\" at +12\n"
                             "  read of byte 0 of an array, by thread 0 of block 1\n"
                             "  conflicts with the write at +5, by thread 0 of block 0\n"
                             "  they may run in either order: use atomics, a second array or a second launch";
    CHECK(pass(false, true) == race);
    CHECK(pass(true, false) == race);
    CHECK(pass(true, true) == "");
    CHECK(data.read(1) == 42);
}

TEST_CASE("the last block may read what all the others wrote, if one thread of each speaks after a barrier") {
    const auto parts = zeros(5 * 40);
    const auto total = zeros(1);
    const Checker checker;
    const auto gather = [&](bool with_barrier) {
        const auto arrived = zeros(1);
        return checker(grid(5, 40), [&] {
            parts[global_idx().x] = 1;
            if (with_barrier) sync_threads();
            $if (thread_idx().x == 0) {
                fence();
                $if (atomic_add(arrived[0], 1) == 4) {
                    fence();
                    for (auto k : range(parts.size())) total[0] += parts[k];
                }
            }
        });
    };
    CHECK(gather(true) == "");
    CHECK(total.read(0) == 200);
    CHECK(gather(false).starts_with("lambent: race on global memory in kernel \"k\" at +10\n"
                                    "  read of byte 4 of an array, by thread 0 of block 4\n"));
}

TEST_CASE("a lock protects what is done under it") {
    const auto lock = zeros(1);
    const auto count = zeros(1);
    const auto increment = [&] {
        $while (atomic_compare_exchange(lock[0], 0, 1) != 0) {
        }
        fence();
        count[0] += 1;
        fence();
        atomic_exchange(lock[0], 0);
    };
    CHECK(Checker()(grid(300, 1), increment) == "");
    CHECK(count.read(0) == 300);
}

TEST_CASE("shared memory is unwritten at the start of every block") {
    const auto out = zeros(2);
    const Checker checker;
    const auto stale = [&] {
        const auto tile = shared<int>(4);
        $if (block_idx().x == 0) {
            tile[2] = 1;
        }
        out[block_idx().x] = tile[2];
    };
    CHECK(checker(grid(2, 1), stale) == "lambent: read of uninitialized shared memory in kernel \"k\" at +6\n"
                                        "  nothing has written byte 8 of the array, read by thread 0 of block 1");
}

TEST_CASE("unwritten global memory is followed through launches, copies and mappings") {
    const Array<int> a(uninitialized, 6, Device("check"));
    const auto out = zeros(6);
    const Checker checker;
    const auto read = [&](const Array<int>& in) { return checker(in.size(), [&](Index i) { out[i] = in[i]; }); };
    const auto unwritten = [](int item) {
        return "lambent: read of uninitialized global memory in kernel \"k\" at +1\n  nothing has written byte " +
               std::to_string(4 * item) + " of the array, read by item " + std::to_string(item);
    };
    CHECK(read(a) == unwritten(0));
    launch(2, [&](Index i) { a[i] = 1; });
    CHECK(read(a) == unwritten(2));
    a.slice({2, 3}).fill(1);
    CHECK(read(a.clone()) == unwritten(3));
    CHECK(read(a.slice({0, 6, 2}).clone()) == unwritten(2));
    a.slice({3, 4}).copy_from(std::array{1});
    CHECK(read(a) == unwritten(4));
    std::ranges::fill(a.slice({4, 6}).mapped(Access::write), 1);
    CHECK(read(a) == "");
}

TEST_CASE("memory from the pool is unwritten again") {
    zeros(1000).fill(1);
    const Array<int> reused(uninitialized, 1000, Device("check"));
    CHECK(Checker()(1, [&](Index) { atomic_add(reused[5], 1); }).starts_with("lambent: read of uninitialized global"));
}

TEST_CASE("an uninitialized local array is unwritten each time that it is declared") {
    const auto out = zeros(1);
    const Checker checker;
    const auto carry = [&](Index) {
        for (auto turn : range(2)) {
            const auto scratch = local<int>(uninitialized, 2);
            scratch[turn] = 1;
            out[0] += scratch[0];
        }
    };
    CHECK(checker(1, carry) == "lambent: read of uninitialized local memory in kernel \"k\" at +5\n"
                               "  nothing has written byte 0 of the array, read by item 0");
}

TEST_CASE("a barrier that some live threads miss is divergent") {
    const auto out = zeros(8);
    const Checker checker;
    const auto skipped = [&] {
        $if (thread_idx().x < 5) {
            sync_threads();
        }
    };
    const auto split = [&] {
        $if (thread_idx().x < 40) { // NOLINT(bugprone-branch-clone): they are two barriers
            sync_threads();
        } else {
            sync_threads();
        }
    };
    const auto staggered = [&] {
        for (auto turn : range(2)) {
            $if (turn == thread_idx().x) {
                sync_threads();
            }
        }
    };
    CHECK(checker(grid(1, 8), skipped) ==
          "lambent: divergent barrier in kernel \"k\" at +3\n"
          "  thread 0 of block 0 waits there, but thread 5 of block 0 goes past it to the end of the kernel; to leave "
          "early, use $exit");
    CHECK(checker(grid(1, 64), split) == "lambent: divergent barrier in kernel \"k\" at +8\n"
                                         "  thread 32 of block 0 waits there, but thread 40 of block 0 waits at +10");
    CHECK(checker(grid(1, 2), staggered) ==
          "lambent: divergent barrier in kernel \"k\" at +16\n"
          "  thread 0 of block 0 waits there, but thread 1 of block 0 reaches it in another iteration of a loop");

    const auto after_exits = [&] {
        $if (thread_idx().x >= 5) {
            $exit;
        }
        out[thread_idx().x] = block_sum(1);
    };
    CHECK(checker(grid(1, 70), after_exits) == "");
    CHECK(out.read(4) == 5);
}

TEST_CASE("a warp operation needs its own warp's live lanes, and no others") {
    const auto out = zeros(64);
    const Checker checker;
    const auto sum_below = [&](int limit) {
        return checker(grid(1, 64), [&] {
            $if (thread_idx().x < limit) {
                out[thread_idx().x] = warp_sum(1);
            }
        });
    };
    CHECK(sum_below(48) == "lambent: divergent warp operation in kernel \"k\" at +4\n"
                           "  thread 32 of block 0 waits there, but thread 48 of block 0 goes past it to the end of "
                           "the kernel; to leave early, use $exit");
    CHECK(sum_below(32) == "");
}

TEST_CASE("an index may not overflow, wherever it lands") {
    const auto a = zeros(4);
    const auto width = Array(std::array{65536}, Device("check"));
    const Checker checker;
    const auto wrap = [&](Index) { a[(width[0] * width[0]) + 1] = 1; };
    CHECK(checker(1, wrap) == "lambent: index overflow in kernel \"k\" at +1\n"
                              "  65536 * 65536 does not fit in 32 bits, by item 0");
    const auto stray = [&](Index) { a[width[0] * 32768] = 1; };
    CHECK(checker(1, stray).ends_with("65536 * 32768 does not fit in 32 bits, by item 0"));
    CHECK(checker(1, [&](Index) { a[((width[0] * width[0]) + 1) & 3] = 1; }) == "");
    CHECK(checker(1, [&](Index) { a[0] = width[0] * width[0]; }) == "");
}

TEST_CASE("a wait for a later block is reported, and a long loop is not") {
    const auto ready = zeros(1);
    const Checker checker;
    const auto wait = [&] {
        $while (block_idx().x == 0 && atomic_load(ready[0]) == 0) {
        }
        atomic_store(ready[0], 1);
    };
    CHECK(checker(grid(2, 1), wait) ==
          "lambent: endless loop in kernel \"k\" at +2\n"
          "  thread 0 of block 0 goes round it and nothing changes\n"
          "  a thread can wait only for a write by an earlier one, with no barrier or warp operation in the way");

    const auto count_in_memory = [&](Index) {
        $while (ready[0] < 20'000) {
            ready[0] += 1;
        }
    };
    CHECK(checker(1, count_in_memory) == "");
}

TEST_CASE("a finding is the same each time, and leaves the device usable") {
    const auto a = zeros(100);
    const Checker checker;
    const auto scatter = [&](Index i) { a[i * i % 100] = i; };
    const std::string first = checker(100, scatter);
    CHECK(first.starts_with("lambent: race"));
    CHECK(checker(100, scatter) == first);
    CHECK(checker(100, [&](Index i) { a[i] = i; }) == "");
    CHECK(a.read(99) == 99);
}

TEST_CASE("a race across a gigabyte takes memory only for what is touched") {
    const auto peak_mebibytes = [] {
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        return usage.ru_maxrss / 1024;
    };
    const auto before = peak_mebibytes();
    const Array<int> a(uninitialized, 1 << 28, Device("check"));
    const auto ends = [&](Index i) { a[select(i % 2 == 0, i / 2, a.size() - 1 - (i / 2 % 5000))] = i; };
    CHECK(Checker()(10'000, ends) == "");
    CHECK(Checker()(10'002, ends).starts_with("lambent: race on global memory"));
    CHECK(peak_mebibytes() - before < 64);
}

TEST_CASE("a host variable that a traced block changes is named by its line and its two values") {
    const auto a = zeros(4);
    const int line = __LINE__ + 6;
    const auto count = [&](Index i) {
        int seen = 0;
        $if (i > 1) {
            a[i] = ++seen;
        }
        a[i] += seen;
    };
    const std::string message =
        "lambent: a host variable is changed inside a traced block\n  near findings.cpp:" + std::to_string(line) +
        ", a host number is 0 instead of 1 when the branch or loop before it is skipped. Host code runs once, as the "
        "kernel is traced, whatever the device does: make the variable a Var";
    CHECK_THROWS_WITH_AS(launch(4, count), message.c_str(), TraceError);
}
