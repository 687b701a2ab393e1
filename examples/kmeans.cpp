// K-means clustering. A block stages its points and labels in shared memory, and adds its totals atomically.

#include "example.hpp"

using namespace lambent;
using Point = Vec<float, 2>;

struct Cluster {
    Vec<double, 2> total; ///< Of its points. They are whole numbers, so the order of the atomics changes nothing.
    int count;
};
LAMBENT_STRUCT(Cluster, total, count);

constexpr int threads = 256;

void improve(Array<Point> centres, Array<const Point> points) {
    const int n = points.size(), k = centres.size();
    Array<Cluster> clusters(k);

    const auto gather = [&] {
        auto staged = shared<Point>(threads);
        auto labels = shared<int>(threads);
        auto t = thread_idx().x;
        labels[t] = -1; // The last block has threads with no point.
        $if (global_idx().x < n) {
            staged[t] = points[global_idx().x];
            Var<float> nearest = INFINITY;
            for (auto c : range(k)) {
                auto offset = staged[t] - centres[c];
                auto square = dot(offset, offset);
                $if (square < nearest) {
                    nearest = square;
                    labels[t] = c;
                }
            }
        }
        sync_threads();

        // Thread t totals cluster t.
        $if (t < k) {
            Var<Vec<double, 2>> total;
            Var<int> count;
            for (auto p : range(threads)) {
                $if (labels[p] == t) {
                    total += staged[p];
                    ++count;
                }
            }
            atomic_add(clusters[t].total, total);
            atomic_add(clusters[t].count, count);
        }
    };
    launch(Grid{.blocks = {(n + threads - 1) / threads}, .threads = {threads}}, gather, {.math = Math::strict});

    launch(k, [&](Index c) {
        auto cluster = clusters[c];
        $if (cluster.count > 0) {
            centres[c] = cluster.total / cluster.count;
        }
    });
}

void improve_on_host(std::vector<Point>& centres, const std::vector<Point>& points) {
    std::vector<Cluster> clusters(centres.size());
    for (const Point point : points) {
        const auto square = [&](std::size_t c) { return dot(point - centres[c], point - centres[c]); };
        std::size_t label = 0;
        for (std::size_t c = 1; c < centres.size(); ++c) label = square(c) < square(label) ? c : label;
        clusters[label] = {clusters[label].total + point, clusters[label].count + 1};
    }
    for (std::size_t c = 0; c < centres.size(); ++c) {
        const auto [total, count] = clusters[c];
        if (count > 0) centres[c] = total / count;
    }
}

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Clusters points in a plane.", {"Points", 1'000'003, 8});

    // Seven clouds of points. The first eight points start as centres, and a ninth centre is far from them all.
    std::mt19937 random;
    std::normal_distribution<float> scatter(0, 60);
    std::vector<Point> points(n);
    for (int i = 0; i < n; ++i)
        points[i] = round(Point{scatter(random) + i % 7 * 200, scatter(random) + i % 7 % 3 * 300});
    std::vector<Point> expected(points.begin(), points.begin() + 8);
    const Point remote{-9000, -9000};
    expected.push_back(remote);

    const Array<Point> device_points(points), centres(expected);
    const int rounds = 10;
    for (int round = 0; round < rounds; ++round) {
        example::progress("clustering", round, rounds);
        improve(centres, device_points);
        improve_on_host(expected, points);
    }

    for (const Point centre : centres.to_vector()) std::printf("centre at (%.1f, %.1f)\n", centre.x, centre.y);
    example::check(centres.to_vector() == expected, "the centres are the host's");
    example::check(centres.read(-1) == remote, "the empty cluster kept its centre");
}
