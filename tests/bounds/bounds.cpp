// `.bounds_check` gives one message on every device, skips the bad access, and leaves the device usable.

#include "tests/support/support.hpp"

using namespace lambent;

namespace {

/// The kernel's failure, without the line of this file that it names, which must be `line`.
std::string failure(const auto& domain, const auto& body, int line) {
    try {
        launch(domain, body, {.name = "k", .bounds_check = true});
        Device::preferred().wait();
        return {};
    } catch (const KernelError& error) {
        std::string text = error.what();
        const std::string place = " at bounds.cpp:" + std::to_string(line) + '\n';
        if (const auto at = text.find(place); at != std::string::npos) text.replace(at, place.size(), "\n");
        return text;
    }
}

} // namespace

TEST_CASE("a write outside a slice is skipped, and the lowest item that fails is named") {
    const Array<int> whole(300);
    const auto part = whole.slice({100, 200});
    const int line = __LINE__ + 1;
    const auto fill = [&](Index i) { part[i] = 1; };
    CHECK(failure(100'000, fill, line) == "lambent: out-of-bounds write in kernel \"k\"\n"
                                          "  index 100 in an array of size 100, by item 100");
    std::vector<int> expected(300);
    std::fill_n(expected.begin() + 100, 100, 1);
    CHECK(whole.to_vector() == expected);
    CHECK(failure(100, fill, line) == "");
}

TEST_CASE("each axis is checked, although the element lies in the array") {
    const Array<float, 2> image({4, 6});
    const Array<float, 2> out({4, 6});
    const int line = __LINE__ + 1;
    const auto shift = [&](Index y, Index x) { out(y, x) = image(y, x - cast<int>(y == 2)); };
    CHECK(failure(std::array{4, 6}, shift, line) == "lambent: out-of-bounds read in kernel \"k\"\n"
                                                    "  index (2, -1) in an array of shape (4, 6), by item (2, 0)");
}

TEST_CASE("an index far outside any memory is caught, in an atomic operation too") {
    const Array<int> counts(4);
    const Array<std::int64_t> bins(std::vector<std::int64_t>{1, (std::int64_t{1} << 44) + 1, 1});
    const int line = __LINE__ + 1;
    const auto count = [&](Index i) { atomic_add(counts[bins[i]], 1); };
    CHECK(failure(3, count, line) == "lambent: out-of-bounds write in kernel \"k\"\n"
                                     "  index 17592186044417 in an array of size 4, by item 1");
    CHECK(counts.to_vector() == std::vector{0, 2, 0, 0});
}

TEST_CASE("an index that overflows its way out of bounds is caught") {
    const Array<int> a(std::vector{65536, 0});
    const auto stray = [&](Index) { a[a[0] * 32768] = 1; };
    CHECK_HAS(failure(1, stray, 0),
              test::runs_on("check") ? "65536 * 32768" : "index -2147483648 in an array of size 2");
}

TEST_CASE("a thread that overruns shared memory does not hold up the barrier") {
    const Array<int> out(40);
    const int line = __LINE__ + 4;
    const auto stage = [&] {
        const auto tile = shared<int>(36);
        const auto t = thread_idx().x + (8 * thread_idx().y);
        tile[t] = t;
        sync_threads();
        out[t] = tile[35 - t];
    };
    CHECK(failure(Grid{.blocks = {1}, .threads = {8, 5}}, stage, line) ==
          "lambent: out-of-bounds write in kernel \"k\"\n"
          "  index 36 in an array of size 36, by thread (4, 4) of block (0, 0)");
    CHECK(out.read(0) == 35);
}

TEST_CASE("a load that its condition rules out is not checked") {
    const Array<int> a(std::vector{1, 2, 3});
    const Array<int> out(5);
    const auto guarded = [&](Index i) { out[i] = select(i < 3, a[i], 7) + (i > 0 && i < 4 && a[i - 1] == 3); };
    CHECK(failure(5, guarded, 0) == "");
    CHECK(out.to_vector() == std::vector{1, 2, 3, 8, 7});
}
