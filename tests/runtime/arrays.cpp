#include "tests/support/support.hpp"

#include <random>

using namespace lambent;
using namespace lambent::test;

TEST_CASE("an Array is a shared handle that starts as zeros") {
    const Array<int, 2> m({2, 3});
    const Array<int, 2> alias = m, copy = m.clone();
    alias.row(1).fill(7);
    CHECK(m.to_vector() == std::vector{0, 0, 0, 7, 7, 7});
    CHECK(copy.to_vector() == std::vector(6, 0));
    CHECK(m.read(-1, 0) == 7);
    CHECK(m.size() == 6);
    CHECK(m.shape(1) == 3);
    CHECK(to_string(m) == "[[0, 0, 0],\n [7, 7, 7]]");
    CHECK(Array<bool>(std::vector{true, false}).to_vector() == std::vector{true, false});
    CHECK(Array<int>().to_vector().empty());
}

TEST_CASE("slices follow NumPy") {
    const Array<int> a(ramp<int>(10));
    CHECK(a.slice({2, 8, 3}).to_vector() == std::vector{2, 5});
    CHECK(a.slice({-3, {}}).to_vector() == std::vector{7, 8, 9});
    CHECK(a.slice({{}, {}, -4}).to_vector() == std::vector{9, 5, 1});
    CHECK(a.slice({8, 100}).to_vector() == std::vector{8, 9});
    CHECK(a.slice({5, 2}).size() == 0);
    CHECK(a.reshape(2, -1).transposed().slice({1, 3}).to_vector() == std::vector{1, 6, 2, 7});
    CHECK(a.slice({1, 2}).as<std::uint8_t>().to_vector() == std::vector<std::uint8_t>{1, 0, 0, 0});
}

TEST_CASE("random views read and write the elements that they name") {
    std::mt19937 random(1);
    const auto pick = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
    for (int round = 0; round < 40; ++round) {
        const Array<int, 2> m({7, 9}, ramp<int>(63));
        const int rows = pick(1, 3), columns = -pick(2, 3), first = pick(0, 4), last = pick(4, 8);
        const Array<int, 2> view = m.slice({first, {}, rows}, {last, {}, columns}).transposed();
        std::vector<int> named, after = ramp<int>(63);
        for (int column = last; column >= 0; column += columns) {
            for (int row = first; row < 7; row += rows) named.push_back((row * 9) + column);
        }
        REQUIRE(view.to_vector() == named);
        for (int& index : named) index = after[index] = -index;
        view.copy_from(named);
        REQUIRE(m.to_vector() == after);
    }
}

TEST_CASE("a bad view or copy names what it needed") {
    const Array<int, 2> m({4, 6});
    const auto error = message_of<Error>;
    const std::string reshaped = error([&] { m.reshape(5, 5); });
    const std::string at = line(-1);
    CHECK(reshaped == "lambent: reshape() at " + at + " needs a shape with the 24 elements of (4, 6), but got (5, 5)");
    CHECK_HAS(error([&] { m.transposed().reshape(24); }), "clone() it first");
    CHECK_HAS(error([&] { m.read(4, 0); }), "needs an index within the shape (4, 6), but got 4 for axis 0");
    CHECK_HAS(error([&] { m.slice({0, 1, 0}); }), "needs a step other than 0");
    CHECK_HAS(error([&] { m.row(0).slice({1, 3}).as<double>(); }), "aligned to 8 bytes");
    CHECK_HAS(error([&] { m.copy_from(std::vector{1, 2}); }), "needs 24 host elements");
    CHECK_HAS(error([] { Array<int>(-1); }), "needs extents of 0 or more");
    CHECK_HAS(error([] { Array<int, 2>({1LL << 40, 1LL << 40}); }), "needs a size under 2^63 bytes");
    CHECK_HAS(error([] { Array<int>(~0ULL); }), "18446744073709551615");
}

TEST_CASE("a petabyte array") {
    const std::string message = message_of<OutOfMemory>([] { Array<char>(1LL << 50); });
    CHECK_HAS(message, "needs 1.0 PiB on " + Device::preferred().name());
    CHECK_HAS(message, runs_on("opencl") ? "CL_DEVICE_MAX_MEM_ALLOC_SIZE" : "are free");
    CHECK(Array<int>(3).to_vector() == std::vector{0, 0, 0});
}

TEST_CASE("three thousand million elements") {
    constexpr std::int64_t size = 3'000'000'000;
    Array<std::uint8_t> bytes;
    try {
        bytes = Array<std::uint8_t>(uninitialized, size);
    } catch (const OutOfMemory& error) {
        MESSAGE("skipped: ", std::string(error.what()));
        return;
    }
    // Every item runs, but few store, so a host device touches few of its pages.
    launch(runs_on("check") ? 1 : size, [&](Index i) {
        const Index at = runs_on("check") ? i + size - 1 : i;
        $if (at >= size - 2) bytes[at] = at % 251;
    });
    CHECK(bytes.read(size - 1) == (size - 1) % 251);
    bytes = {};
    Device::preferred().trim();
}

TEST_CASE("mapped gives the host an array, and keeps conflicting work out") {
    const Array<int> a(ramp<int>(8));
    const Kernel increment([](Index i, View<int> out) { out[i] += 1; });
    increment(8, a);
    {
        const auto host = a.slice({0, 4}).mapped(Access::read_write);
        CHECK(host[3] == 4);
        host[0] = 50;
        CHECK_HAS(message_of<LaunchError>([&] { increment(8, a); }), "mapped() at " + line(-3));
        increment(4, a.slice({4, 8}));
    }
    increment(8, a);
    CHECK(a.to_vector() == std::vector{51, 3, 4, 5, 7, 8, 9, 10});
}

TEST_CASE("the pool serves a loop without the driver, and counts bytes") {
    const auto make = [] { Array<float>(100'000).slice({0, 1}).fill(0); };
    make();
    const Stats before = stats();
    for (int round = 0; round < 100; ++round) make();
    CHECK(stats().allocations == before.allocations);
    CHECK(stats().live_bytes == before.live_bytes);
    const Array<char> held(1000);
    CHECK(stats().live_bytes == before.live_bytes + 1000);
    CHECK(stats().peak_bytes >= before.live_bytes + 400'000);
}

TEST_CASE("arrays move between devices, and a launch takes those of one") {
    const Device other(runs_on("check") ? "cpu" : "check");
    const Array<int, 2> here({3, 2}, ramp<int>(6));
    const Array<int, 2> there = here.transposed().to(other);
    CHECK(there.device() == other);
    CHECK(there.to(here.device()).to_vector() == std::vector{0, 2, 4, 1, 3, 5});
    const std::string message = message_of<LaunchError>([&] { launch(1, [&](Index i) { here(i, i) = there(i, i); }); });
    CHECK_HAS(message, other.name());
    CHECK_HAS(message, "to(device)");
}

TEST_CASE("a number that is written to an array converts as in a kernel") {
    const Array<std::uint8_t> bytes(1);
    const Array<int> integers(1);
    const Array<Vec<int, 2>> pairs(1);
    volatile float large = 300, huge = INFINITY; // A compiler may saturate a constant by itself.
    bytes.assign(float{large});
    CHECK(bytes.read(0) == 255);
    bytes.fill(-large);
    CHECK(bytes.read(0) == 0);
    integers.assign(float{huge});
    CHECK(integers.read(0) == std::numeric_limits<int>::max());
    integers.slice({}) = huge * 0;
    CHECK(integers.read(0) == 0);
    pairs.fill(Vec<float, 2>{huge, 2.5F});
    CHECK(pairs.read(0) == Vec<int, 2>{std::numeric_limits<int>::max(), 2});
}

TEST_CASE("a write through a mapping for reading changes nothing") {
    const Array<int> a(std::vector{1, 2});
    {
        const auto elements = a.mapped(Access::read);
        elements[0] = 9;
        CHECK(elements[1] == 2);
    }
    CHECK(a.read(0) == 1);
    CHECK(Array<const int>(a).mapped(Access::read)[1] == 2);
}
