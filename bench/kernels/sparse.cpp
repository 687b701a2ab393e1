// Sparse matrices, graphs and unstructured meshes.

#include "bench/kernels/portable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace bench {
namespace {

using namespace lambent;
using std::int64_t;

/// A node within 2,048 of another, as in a mesh that has been numbered with care.
int node_near(int64_t node, int nodes, int64_t draw) {
    return static_cast<int>((node + nodes * int64_t{2048} + static_cast<int>(4096 * noise(9, draw)) - 2048) % nodes);
}

struct Rows {
    Array<int> starts, neighbours;
};

/// Rows of sorted neighbours, with the long tail of lengths that real graphs have: most under 8, and some over 100.
Rows make_graph(Problem& problem, int nodes) {
    std::vector<int> starts{0}, neighbours;
    for (int node = 0; node < nodes; ++node) {
        const auto degree = static_cast<int>(std::min(3 + 5 * (std::pow(1 - noise(8, node), -0.55) - 1), 200.0));
        for (int k = 0; k < degree; ++k) neighbours.push_back(node_near(node, nodes, std::ssize(neighbours)));
        std::sort(neighbours.end() - degree, neighbours.end());
        starts.push_back(static_cast<int>(neighbours.size()));
    }
    problem.what.size = fmt::format("{} rows, {} entries", nodes, neighbours.size());
    return {input_of(problem, starts), input_of(problem, neighbours)};
}

void spmv_of(Problem& problem, int rows) {
    const auto y = problem.make_output<float>(rows);
    const Rows graph = make_graph(problem, rows);
    const auto values = random_input(problem, graph.neighbours.size(), -1, 1).array;
    const auto x = random_input(problem, rows, -1, 1).array;
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index row) {
            Var<float> total;
            for (auto k : range(graph.starts[row], graph.starts[row + 1])) total += values[k] * x[graph.neighbours[k]];
            y[row] = total;
        };
        launch(rows, kernel, options);
    };
    make_portable<float>(problem, "spmv", {1, rows}, {rows}, {1e-5});
}

void spmv(Problem& problem) { spmv_of(problem, problem.pick(512, 1 << 18, 1 << 20, 1 << 21)); }
void spmv_small(Problem& problem) { spmv_of(problem, problem.pick(512, 4096, 4096, 16384)); }

void bfs_push(Problem& problem) {
    const int nodes = problem.pick(512, 1 << 20, 1 << 21, 1 << 21), level = 7;
    const auto next = problem.make_output<int>(nodes);
    const Rows graph = make_graph(problem, nodes);
    const auto levels = random_input<int>(problem, nodes, 0, 25).array;
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index node) {
            $if (levels[node] == level) {
                for (auto k : range(graph.starts[node], graph.starts[node + 1])) {
                    auto other = graph.neighbours[k];
                    $if (levels[other] > level) {
                        atomic_max(next[other], level + 1);
                    }
                }
            }
        };
        launch(nodes, kernel, options);
    };
    make_portable<int>(problem, "bfs_push", {1, nodes}, {level, nodes}, {.accumulates = true});
}

void ellpack(Problem& problem) {
    const int rows = problem.pick(512, 1 << 18, 1 << 20, 1 << 21) + 256, width = 9;
    const auto y = problem.make_output<double>(rows);
    const auto near = [=](int64_t k) { return node_near(k % rows, rows, k); };
    const auto columns = problem.make_input<int>(width * rows, near).array.reshape(width, rows);
    const auto values = random_input<double>(problem, width * rows, -1, 1).array.reshape(width, rows);
    const auto x = random_input<double>(problem, rows, -1, 1).array;
    problem.what.size = fmt::format("{} rows of {} doubles", rows, width);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index row) {
            Var<double> total;
            for (auto k : range(width)) total += values(k, row) * x[columns(k, row)];
            y[row] = total;
        };
        launch(rows, kernel, options);
    };
    make_portable<double>(problem, "ellpack", {1, rows}, {rows, width}, {1e-13});
}

void pagerank(Problem& problem) {
    const int nodes = problem.pick(512, 1 << 18, 1 << 20, 1 << 21);
    const float damping = 0.85f;
    const auto next = problem.make_output<float>(nodes);
    const Rows graph = make_graph(problem, nodes);
    const auto ranks = random_input(problem, nodes, 0.5, 1.5).array;
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index node) {
            Var<float> total;
            for (auto k : range(graph.starts[node], graph.starts[node + 1])) {
                auto other = graph.neighbours[k];
                total += ranks[other] / (graph.starts[other + 1] - graph.starts[other]);
            }
            next[node] = 1.0f - damping + damping * total;
        };
        launch(nodes, kernel, options);
    };
    make_portable<float>(problem, "pagerank", {1, nodes}, {damping, nodes}, {1e-5});
}

void common_neighbours(Problem& problem) {
    const int pairs = problem.pick(512, 1 << 17, 1 << 19, 1 << 21);
    const auto counts = problem.make_output<int>(pairs);
    const Rows graph = make_graph(problem, pairs + 1);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index node) {
            auto a = graph.starts[node], a_end = graph.starts[node + 1], b = a_end, b_end = graph.starts[node + 2];
            Var<int> count;
            $while (a < a_end && b < b_end) {
                auto left = graph.neighbours[a], right = graph.neighbours[b];
                count += left == right;
                a += left <= right;
                b += right <= left;
            }
            counts[node] = count;
        };
        launch(pairs, kernel, options);
    };
    make_portable<int>(problem, "common_neighbours", {1, pairs}, {pairs}, {});
}

void edge_flux(Problem& problem) {
    const int nodes = problem.pick(256, 1 << 17, 1 << 19, 1 << 21), edges = 4 * nodes;
    const auto balance = problem.make_output<double>(nodes);
    const auto from = problem.make_input<int>(edges, [](int64_t edge) { return edge / 4; }).array;
    const auto to =
        problem.make_input<int>(edges, [=](int64_t edge) { return node_near(edge / 4, nodes, edge); }).array;
    const auto conductance = random_input<double>(problem, edges, 0, 1).array;
    const auto heat = random_input<double>(problem, nodes, 0, 1).array;
    problem.what.size = fmt::format("{} edges", edges);
    problem.launch = [=](const Grid&, LaunchOptions options) {
        const auto kernel = [&](Index edge) {
            auto a = from[edge], b = to[edge];
            auto flux = conductance[edge] * (heat[b] - heat[a]);
            atomic_add(balance[a], flux);
            atomic_add(balance[b], -flux);
        };
        launch(edges, kernel, options);
    };
    make_portable<double>(problem, "edge_flux", {1, edges}, {edges}, {.tolerance = 1e-12, .accumulates = true});
}

const Listed profiled(Set::open, {{"spmv", spmv}, {"spmv_small", spmv_small}, {"bfs_push", bfs_push}});
const Listed aside(Set::held_out, {{"ellpack", ellpack},
                                   {"pagerank", pagerank},
                                   {"common_neighbours", common_neighbours},
                                   {"edge_flux", edge_flux}});

} // namespace
} // namespace bench
