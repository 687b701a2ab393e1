// Causal attention on tiles. An online softmax keeps the matrix of scores from ever being stored.

#include "example.hpp"

#include <lambent/tile.hpp>

#include <cmath>

using namespace lambent;
using Heads = Array<Half, 3>; // heads, positions, features

constexpr int features = 128, queries = 128, keys = 128; // The last two are what a block takes at a time.

void attend(const Heads& out, const Heads& q, const Heads& k, const Heads& v) {
    const float scale = std::log2(std::exp(1.0f)) / std::sqrt(float{features});
    launch(Grid{.blocks = {q.shape(0), (q.shape(1) + queries - 1) / queries}, .threads = {256}}, [&] {
        // Late queries have the most keys, so they go first.
        auto head = block_idx().x, top = max(grid_dim().y - 1 - block_idx().y, 0) * queries;
        auto own = load_tile(View(q).row(head), {top, 0}, {queries, features});
        auto mixed = tile<float>(queries, features), total = tile<float>(queries, 1);
        auto highest = tile<float>(queries, 1, -INFINITY);
        for (auto first : range(0, top + queries, keys)) {
            auto scores = tile<float>(queries, keys);
            mma(scores, own, load_tile(View(k).row(head), {first, 0}, {keys, features}).transposed());
            $if (first + keys > top) {
                scores = select(tile_index(scores, 1) + first <= tile_index(scores, 0) + top, scores, -INFINITY);
            }
            auto higher = max(highest, reduce_max(scores, 1) * scale);
            auto weights = exp2(scores * scale - higher), fading = exp2(highest - higher);
            total = total * fading + sum(weights, 1);
            mixed *= fading;
            mma(mixed, cast<Half>(weights), load_tile(View(v).row(head), {first, 0}, {keys, features}));
            highest = higher;
        }
        store_tile(View(out).row(head), {top, 0}, mixed * (1 / total));
    });
}

int main(int argc, char** argv) {
    const int length = example::start(argc, argv, "Causal attention on tiles", {"positions", 4096, 1, 1 << 16});
    const int heads = Device::preferred().info().is_gpu ? 32 : 1;
    const auto random = [&](int seed) { return Heads(random_normal<float, 3>({heads, length, features}, seed)); };
    const Heads q = random(1), k = random(2), v = random(3), out({heads, length, features});
    attend(out, q, k, v);

    // The last head's middle query, with whole arrays.
    const int middle = length / 2;
    const auto seen = [&](const Heads& all) { return cast<float>(all.row(-1).slice({0, middle + 1})); };
    const Array<float> scores = matmul(seen(k), cast<float>(q.row(-1).row(middle))) / std::sqrt(float{features});
    const Array<float> weights = exp(scores - reduce_max(scores));
    const float error = reduce_max(abs(matmul(weights, seen(v)) / sum(weights) - out.row(-1).row(middle)));
    example::check(error < 4e-3f, "a row equals softmax(q k) v");

    const int runs = heads > 1 ? 200 : 1;
    const double time = example::milliseconds([&] {
                            for (int run = 0; run < runs; ++run) attend(out, q, k, v);
                            out.device().wait();
                        }) /
                        runs;
    std::printf("%d heads of %d positions: %.3f ms, %.1f TFLOP/s\n", heads, length, time,
                2e-9 * heads * length * length * features / time);
}
