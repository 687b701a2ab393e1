// Shortest paths from one vertex, by relaxing all of a graph's vertices at once until none improves.

#include "example.hpp"

#include <algorithm>
#include <queue>

using namespace lambent;

struct Edge {
    int other, weight;
};
LAMBENT_STRUCT(Edge, other, weight);

constexpr int unreached = 1 << 30;

/// The edges into vertex v are those from `starts[v]` up to `starts[v + 1]`.
Array<int> distances_from_first(Array<const int> starts, Array<const Edge> edges) {
    const int n = starts.size() - 1;
    Array<int> now = generate({n}, [](Index v) { return select(v == 0, 0, unreached); }), next(n);

    int rounds = 0;
    do {
        launch(n, [&](Index v) {
            auto best = now[v];
            for (auto e : range(starts[v], starts[v + 1])) best = min(best, edges[e].weight + now[edges[e].other]);
            next[v] = best;
        });
        std::swap(now, next);
        ++rounds;
    } while (any_of(now < next));
    std::printf("settled after %d rounds\n", rounds);
    return now;
}

std::vector<int> dijkstra(const std::vector<std::vector<Edge>>& edges_from) {
    std::vector<int> distances(edges_from.size(), unreached);
    std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> frontier;
    frontier.emplace(0, 0);
    while (!frontier.empty()) {
        const auto [distance, v] = frontier.top();
        frontier.pop();
        if (distance >= distances[v]) continue;
        distances[v] = distance;
        for (const Edge edge : edges_from[v]) frontier.emplace(distance + edge.weight, edge.other);
    }
    return distances;
}

int main(int argc, char** argv) {
    const int n =
        example::start(argc, argv, "Finds shortest paths in a random graph.", {"Vertices", 300'000, 1, 1 << 26});

    // Up to 11 edges lead into a vertex. Some vertices have none, and stay unreached.
    std::mt19937 random;
    std::vector<int> starts{0};
    std::vector<Edge> edges;
    std::vector<std::vector<Edge>> edges_from(n);
    for (int v = 0; v < n; ++v) {
        for (int count = random() % 12; count > 0; --count) {
            const int from = random() % n, weight = 1 + random() % 100;
            edges.push_back({from, weight});
            edges_from[from].push_back({v, weight});
        }
        starts.push_back(edges.size());
    }

    example::progress("relaxing");
    const std::vector<int> distances = distances_from_first(Array<int>(starts), Array<Edge>(edges)).to_vector();
    std::printf("%d of %d vertices are unreached\n", static_cast<int>(std::ranges::count(distances, unreached)), n);
    example::progress("running Dijkstra's algorithm on the host");
    example::check(distances == dijkstra(edges_from), "the distances are Dijkstra's");
}
