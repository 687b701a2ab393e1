// Work through several arrays that stand for the same memory.

#include "runtime/src/interop/dlpack_types.hpp"
#include "tests/support/support.hpp"

#include <lambent/dlpack.hpp>
#include <lambent/interop.hpp>

using namespace lambent;
using namespace lambent::test;

namespace {

/// Adds one to each element, after long enough that work which is not ordered behind it comes first.
void add_one_slowly(const Queue& queue, const Array<int>& values) {
    const int turns = values.device().name() == "check" ? 20'000 : 3'000'000;
    queue.launch(values.size(), [&](Index i) {
        Var<float> two = cast<float>(values[i]);
        $for (Var<int> turn = 0, turn < turns, ++turn) {
            two = (two * 0.5F) + 1;
        }
        values[i] += cast<int>(two > 1);
    });
}

} // namespace

TEST_CASE("an array and a wrapper of its own memory are ordered with each other") {
    const Array<int> own(6);
    const Array<int> wrapper = from_dlpack<int>(to_dlpack(own.slice({2, 6})));
    const Queue other;
    for (int round = 1; round <= 3; ++round) {
        add_one_slowly(other, wrapper);
        CHECK(own.read(5) == (2 * round) - 1);
        add_one_slowly(other, own);
        CHECK(wrapper.read(0) == 2 * round);
    }
}

TEST_CASE("wrappers that overlap in part are ordered, also where one is made after the other's work") {
    std::vector<int> values(12);
    const Array<int> low = wrap(std::span(values).first(8));
    const Queue other(low.device());
    for (int round = 1; round <= 3; ++round) {
        add_one_slowly(other, low);
        CHECK(wrap(std::span(values).subspan(7, 2)).to_vector() == std::vector{round, 0});
    }
}

TEST_CASE("a copy from pinned memory is ordered with a wrapper of it") {
    auto host = pinned<int>(4);
    const Array<int> wrapper = wrap(std::span(host.data(), host.size()));
    const Array<int> copy(4);
    const Queue writer(wrapper.device()), reader;
    for (int round = 1; round <= 3; ++round) {
        add_one_slowly(writer, wrapper);
        reader.copy(copy, host);
        CHECK(copy.read(3) == round);
    }
}

TEST_CASE("a mapping forbids work through another wrapper of the same bytes, and of no others") {
    std::vector<int> values(8);
    const Array<int> low = wrap(std::span(values).first(4));
    const auto mapping = low.mapped(Access::read);
    CHECK_HAS(message_of<LaunchError>([&] { wrap(std::span(values).subspan(3)).fill(1); }), "let that mapping end");
    wrap(std::span(values).subspan(4)).fill(2);
    CHECK(values == std::vector{0, 0, 0, 0, 2, 2, 2, 2});
}

TEST_CASE("the work of a wrapper that has gone orders the next wrapper" * doctest::test_suite("cuda")) {
    const Array<int> own(4);
    int* const memory = cuda_pointer(own);
    const Queue other;
    for (int round = 1; round <= 3; ++round) {
        add_one_slowly(other, wrap_cuda_pointer(memory, 4));
        CHECK(wrap_cuda_pointer(memory + 1, 2).read(0) == round);
    }
}
