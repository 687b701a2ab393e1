#include "backends/src/opencl/driver/tiling.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <utility>

using namespace lambent::backends::opencl;
using lambent::jit::Cover;

TEST_CASE("the launches of a tiling reach each item once, in work-groups that the device allows") {
    const GroupLimits limits{.threads = 192, .along = {128, 128, 48}, .compute_units = 4};
    const std::vector<std::array<std::int64_t, 3>> extents{{1, 1, 1},     {1, 1, 1000},       {3, 37, 1100},
                                                           {70000, 3, 1}, {1, 20'000'000, 3}, {1, 1, 5'000'000'001}};
    for (const Cover cover : {Cover::exact, Cover::padded, Cover::runs}) {
        for (const auto& extent : extents) {
            const lambent::jit::Geometry geometry{.rank = 3, .block = {32, 8, 1}, .cover = cover};
            const Tiling tiling({{extent[0], extent[1], extent[2]}, geometry}, geometry, limits);
            std::size_t reached = 0;
            tiling.for_each([&](Stretch x, Stretch y, Stretch z) {
                CHECK(x.group * y.group * z.group <= limits.threads);
                std::size_t items = 1;
                std::size_t axis = 0;
                for (const Stretch& along : {x, y, z}) {
                    const std::size_t run = axis == 0 ? tiling.run() : 1;
                    const auto size = static_cast<std::size_t>(extent[2 - axis]);
                    const std::size_t end = (along.first + along.threads) * run;
                    CHECK(along.threads % along.group == 0);
                    CHECK(std::cmp_less_equal(along.group, limits.along[axis]));
                    if (cover == Cover::exact) CHECK(end <= size);
                    if (cover == Cover::padded && axis > 0) CHECK(along.threads / along.group <= most_groups_across);
                    items *= std::min(end, size) - (along.first * run);
                    ++axis;
                }
                reached += items;
            });
            CHECK(reached == extent[0] * extent[1] * extent[2]);
        }
    }
}
