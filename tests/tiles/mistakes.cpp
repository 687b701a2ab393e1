#include "support.hpp"

#include <lambent/gradient.hpp>

namespace lambent::test {
namespace {

template <class E>
std::string failure_of(const std::function<void()>& body, int threads = 64) {
    return message_of<E>([&] {
        launch(Grid{1, threads}, body);
        Device::preferred().wait();
    });
}

TEST_CASE("a tile that is too large names the limit") {
    const Array<float, 2> out({4, 4});
    const std::string message = failure_of<LaunchError>([&] { store_tile(out, {0, 0}, tile<float>(4096, 4096)); }, 256);
    CHECK_HAS(message, "a tile of 4096 x 4096 is too large in a kernel at " + line(-1));
    CHECK_HAS(message, "at most 1024 elements for each thread, and so 262144 in this block");
    CHECK_HAS(failure_of<LaunchError>([&] { tile<float>(1, std::int64_t{1} << 40); }), "at most 1048575 elements");

    const auto sum_wide_tiles = [&] {
        for (int round = 0; round < 5; ++round) store_tile(out, {0, 0}, sum(tile<double>(16, 16'000, round), 0));
        auto c = tile<float>(256, 512);
        mma(c, tile<float>(256, 1), tile<float>(1, 512));
        store_tile(out, {0, 0}, c);
    };
    const std::string beyond_device = failure_of<LaunchError>(sum_wide_tiles, 256);
    CHECK_HAS(beyond_device, "are too large for " + Device::preferred().name() + ": they need ");
    CHECK_HAS(beyond_device, "for each block, and the limit is ");
}

TEST_CASE("shapes that do not fit are refused with the line") {
    const auto refusal = [](const std::function<void()>& body) { return failure_of<TraceError>(body); };
    CHECK_HAS(refusal([] { tile<int>(0, 4); }), line() + ": tile() needs extents of 1 or more, and got 0 x 4");
    CHECK_HAS(refusal([] { tile<int>(2, 3) + tile<int>(3, 3); }), " do not broadcast together");
    CHECK_HAS(refusal([] { sum(tile<int>(2, 3), 2); }), line() + ": a tile has the axes 0 and 1, and not 2");
    const auto widen = [] {
        auto t = tile<int>(2, 1);
        t += tile<int>(2, 3);
    };
    CHECK_HAS(refusal(widen),
              line(-2) + ": a tile keeps its shape, so one of 2 x 3 cannot be assigned to one of 2 x 1");
    const auto multiply = [] {
        auto c = tile<float>(4, 4);
        mma(c, tile<float>(4, 8), tile<float>(4, 4));
    };
    CHECK_HAS(refusal(multiply),
              line(-2) + ": mma(c, a, b) needs tiles of m x n, m x k and k x n, and got 4 x 4, 4 x 8");
    CHECK_HAS(refusal([] { load_tile(local<int>(2, 2), {0, 0}, {2, 2}); }), "local() memory");
    CHECK_HAS(message_of<TraceError>([] { launch(4, [](Index) { tile<int>(2, 2); }); }),
              "tile() needs a launch over a Grid");
    CHECK_HAS(message_of<TraceError>([] { tile<int>(2, 2); }), "only inside a kernel");
}

TEST_CASE("the function of transform only gives a value") {
    const Array<int, 2> out({4, 4});
    const auto refusal = [&](const std::function<void(const Var<int>&)>& work) {
        return failure_of<TraceError>([&] {
            const auto function = [&](const Var<int>& x) {
                work(x);
                return x;
            };
            store_tile(out, {0, 0}, transform(function, tile_index(tile<int>(4, 4), 0)));
        });
    };
    CHECK_HAS(refusal([&](const Var<int>& x) { out(x, 0) = 1; }), "writes to memory");
    CHECK_HAS(refusal([&](const Var<int>& x) { atomic_add(out(0, 0), x); }), "writes to memory");
    CHECK_HAS(refusal([&](const Var<int>& x) { print("{}", x); }), "cannot print");
    CHECK_HAS(refusal([&](const Var<int>& x) {
                  $if (x > 1) {
                      print("{}", x);
                  }
              }),
              "cannot print");
    CHECK_HAS(refusal([&](const Var<int>& x) { local<int>(4)[x] = 1; }), "cannot use local() memory");
    CHECK_HAS(refusal([&](const Var<int>&) { tile<int>(2, 2); }), "give the tile to transform as another operand");
    CHECK_HAS(refusal([&](const Var<int>& x) {
                  $if (x > 1) {
                      sync_threads();
                  }
              }),
              "cannot depend on the thread that runs it");
}

TEST_CASE("a tile operation that only part of the block reaches is reported on every device") {
    const Array<float, 2> out({16, 16});
    const std::string differ = "a tile operation needs the whole block, with the same conditions and numbers";
    const std::string in_branch = failure_of<KernelError>([&] {
        $if (thread_idx().x < 32) {
            store_tile(out, {0, 0}, tile<float>(16, 16, 1));
        }
    });
    CHECK_HAS(in_branch, differ);
    CHECK_HAS(in_branch, line(-5));
    CHECK_HAS(failure_of<KernelError>([&] { store_tile(out, {thread_idx().x, 0}, tile<float>(16, 16, 1)); }), differ);
    CHECK_HAS(failure_of<KernelError>([&] { store_tile(out, {0, 0}, tile<float>(16, 16, 1) * thread_idx().x); }),
              differ);
    CHECK_HAS(failure_of<KernelError>([&] {
                  auto c = tile<float>(16, 16);
                  for (auto round : range(thread_idx().x / 32 + 1))
                      mma(c, tile<Half>(16, 16, round), tile<Half>(16, 16, 1));
                  store_tile(out, {0, 0}, c);
              }),
              differ);
    CHECK_HAS(failure_of<KernelError>([&] {
                  $if (thread_idx().x == 0) {
                      $exit;
                  }
                  store_tile(out, {0, 0}, tile<float>(16, 16, 1));
              }),
              "some of its threads have exited");
    CHECK(doubles(out) == std::vector<double>(256));
}

TEST_CASE("a bad index on the way to a tile is reported as itself, and ends the block") {
    const Array<float, 3> batch({2, 16, 16});
    const Array<float> table(4);
    const std::string row =
        failure_of<KernelError>([&] { store_tile(View(batch).row(2), {0, 0}, tile<float>(16, 16, 1)); });
    CHECK_HAS(row, "out-of-bounds write");
    const std::string element = failure_of<KernelError>([&] {
        const auto look_up = [&](const Var<int>& k) { return table[k]; };
        store_tile(batch.row(0), {0, 0}, sum(transform(look_up, tile_index(tile<int>(16, 5), 1)), 1) + 1);
    });
    CHECK_HAS(element, "out-of-bounds read in a kernel at " + line(-3));
    CHECK(doubles(batch) == std::vector<double>(512));
}

TEST_CASE("tile operations have no derivative, but may stand beside what has") {
    const Array<float, 2> x = full({4, 4}, 3.0f), factors({4, 4}), y({4, 4});
    const Array<float> loss(1);
    const auto square = [&] {
        launch(Grid{1, 32}, [&] { store_tile(y, {0, 0}, pow(load_tile(x, {0, 0}, {4, 4}), 2)); });
    };
    CHECK_HAS(message_of<TraceError>([&] { GradientTape({x}, square).backward(y, y); }),
              "a tile operation has no derivative in a kernel at " + line(-2));
    CHECK_HAS(failure_of<TraceError>([&] {
                  const auto f = [&](const Var<float>& t) {
                      store_tile(y, {0, 0}, tile<float>(4, 4, t));
                      return t;
                  };
                  loss[0] = gradient(f)(Var<float>(2));
              }),
              "a tile operation has no derivative");

    GradientTape tape({x}, [&] {
        launch(Grid{1, 32}, [&] {
            const auto cube = [](const Var<float>& t) { return t * t * t; };
            const auto slope = [&](const Var<float>& t) { return gradient(cube)(t); };
            store_tile(factors, {0, 0}, transform(slope, cast<float>(tile_index(tile<int>(4, 4), 0))));
        });
        sum_into(loss, x * factors);
    });
    tape.backward(loss);
    CHECK(tape.gradient(x).transposed().row(1).to_vector() == std::vector<float>{0, 3, 12, 27});
}

} // namespace
} // namespace lambent::test
