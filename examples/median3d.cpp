// The 3 x 3 x 3 median of a volume. A block marches along z, and keeps three planes of its tile in shared memory.

#include "example.hpp"

#include <algorithm>

using namespace lambent;
using Voxel = std::int8_t;

constexpr int tile = 16, halo_tile = tile + 2;

void order(Var<Voxel>& low, Var<Voxel>& high) {
    auto smaller = min(low, high);
    high = max(low, high);
    low = smaller;
}

/// Neither the least nor the greatest of 15 values can be the median of 27. So drop both, take in one more, and repeat.
Var<Voxel> median(Var<Voxel> (&values)[27]) {
    for (int first = 0; first < 13; ++first) {
        for (int k = first + 1; k < 15; ++k) order(values[first], values[k]);
        for (int k = first + 1; k < 14; ++k) order(values[k], values[14]);
        if (first < 12) values[14] = values[15 + first];
    }
    return values[13];
}

Array<Voxel, 3> filter(Array<const Voxel, 3> volume) {
    const int depth = volume.shape(0), height = volume.shape(1), width = volume.shape(2);
    Array<Voxel, 3> result(volume.shape());
    launch(Grid{.blocks = {(width + tile - 1) / tile, (height + tile - 1) / tile}, .threads = {tile, tile}}, [&] {
        auto planes = shared<Voxel>(3, halo_tile, halo_tile);
        auto t = thread_idx(), corner = block_idx() * tile;
        for (auto z : range(-1, depth + 1)) {
            // Plane z replaces the oldest. Beyond the volume's faces, the nearest voxel stands in.
            for (auto k : range(t.y * tile + t.x, halo_tile * halo_tile, tile * tile)) {
                auto y = k / halo_tile, x = k % halo_tile;
                planes((z + 1) % 3, y, x) = volume(clamp(z, 0, depth - 1), clamp(corner.y + y - 1, 0, height - 1),
                                                   clamp(corner.x + x - 1, 0, width - 1));
            }
            sync_threads();
            $if (z > 0 && corner.y + t.y < height && corner.x + t.x < width) {
                Var<Voxel> values[27];
                for (int k = 0; k < 27; ++k) values[k] = planes(k / 9, t.y + k / 3 % 3, t.x + k % 3);
                result(z - 1, corner.y + t.y, corner.x + t.x) = median(values);
            }
            sync_threads();
        }
    });
    return result;
}

int main(int argc, char** argv) {
    const int width = example::start(argc, argv, "Filters a volume by medians.", {"The volume's width", 200, 1, 1024});
    const int height = width * 3 / 4 + 1, depth = width / 3 + 1;
    const int pitch = (width / 64 + 1) * 64; // Rows are padded, as a scanner or an image library might leave them.

    std::minstd_rand random;
    std::vector<Voxel> voxels(depth * height * pitch);
    for (Voxel& voxel : voxels) voxel = static_cast<Voxel>(random() >> 8);
    const Array<Voxel, 3> padded({depth, height, pitch}, voxels);
    const std::vector<Voxel> result = filter(padded.slice({}, {}, {0, width})).to_vector();

    std::vector<Voxel> expected;
    for (int z = 0; z < depth; ++z) {
        example::progress("filtering on the host", z, depth);
        for (int n = 0; n < height * width; ++n) {
            Voxel values[27];
            for (int k = 0; k < 27; ++k) {
                const int plane = clamp(z + k / 9 - 1, 0, depth - 1),
                          row = clamp(n / width + k / 3 % 3 - 1, 0, height - 1);
                values[k] = voxels[(plane * height + row) * pitch + clamp(n % width + k % 3 - 1, 0, width - 1)];
            }
            std::nth_element(values, values + 13, values + 27);
            expected.push_back(values[13]);
        }
    }
    example::check(result == expected, "every median is the host's");
}
