// What the CUDA back end makes of tiles, run on the model of its instructions.

#include "model.hpp"
#include "support.hpp"

namespace lambent::test {
namespace {

using Kinds = std::set<std::string>;

template <class T>
Kinds kinds_for(int capability, std::array<int, 3> extents, int threads, Lie right = Lie::aligned,
                Math math = Math::standard, std::size_t schedule = 0) {
    const Device check("check");
    const int depth = (5 * extents[2]) - 3;
    const TiledProduct<T> product{small_numbers<T>(extents[0] + 3, depth, Lie::aligned, check),
                                  small_numbers<T>(depth, extents[1] - 5, right, check), extents, threads};
    Kinds kinds = launch_on_model(capability, schedule, product.grid(), product, math);
    CHECK(product.is_right());
    return kinds;
}

TEST_SUITE("model") {
    TEST_CASE_TEMPLATE("from sm_80 on, warps multiply what has been copied ahead", T, Half, BFloat16, std::int8_t,
                       double) {
        CHECK(kinds_for<T>(80, {32, 32, 32}, 64) == Kinds{"warp", "copy"});
    }

    TEST_CASE("a GPU after sm_90 gets that form too, and one before sm_80 plain threads") {
        CHECK(kinds_for<Half>(120, {64, 16, 16}, 128) == Kinds{"warp", "copy"});
        CHECK(kinds_for<Half>(75, {64, 16, 16}, 128).empty());
    }

    TEST_CASE("floats reach the tensor cores only under Math::fast") {
        CHECK(kinds_for<float>(80, {32, 32, 16}, 64).empty());
        CHECK(kinds_for<float>(80, {32, 32, 16}, 64, Lie::aligned, Math::fast) == Kinds{"warp", "copy"});
    }

    TEST_CASE("on sm_90, groups multiply boxes, with every width of swizzle") {
        const Kinds best{"group", "overlap", "box"};
        CHECK(kinds_for<Half>(90, {64, 64, 16}, 128) == best);
        CHECK(kinds_for<Half>(90, {64, 64, 32}, 256) == best);
        CHECK(kinds_for<BFloat16>(90, {128, 16, 64}, 128) == best);
        CHECK(kinds_for<Half>(90, {64, 16, 16}, 128, Lie::misaligned) == Kinds{"group", "box"});
        CHECK(kinds_for<std::int8_t>(90, {64, 32, 32}, 128) == Kinds{"warp", "box"});
        CHECK(kinds_for<double>(90, {32, 32, 16}, 64) == Kinds{"warp", "box"});
    }

    TEST_CASE("an empty slice is never described to the copy engine") {
        const Array<Half, 2> in({64, 64}, Device("check")), out({64, 64}, Device("check"));
        const auto has_box = [&](bool is_empty) {
            const auto body = [&] {
                auto c = tile<float>(64, 64);
                mma(c, load_tile(in, {0, 0}, {64, 64}), load_tile(in, {0, 0}, {64, 64}));
                store_tile(is_empty ? View(out).slice({0, 0}) : View(out), {0, 0}, c);
            };
            return launch_on_model(90, 0, Grid{1, 128}, body, Math::standard).contains("box");
        };
        CHECK(has_box(false));
        CHECK_FALSE(has_box(true));
    }

    TEST_CASE("every schedule keeps to the same instructions") {
        for (std::size_t schedule = 1; schedule < 8; ++schedule) {
            const Kinds kinds = kinds_for<Half>(90, {64, 16, 16}, 128, Lie::aligned, Math::standard, schedule);
            CHECK((kinds.contains("group") && !kinds.contains("warp")));
        }
    }
}

} // namespace
} // namespace lambent::test
