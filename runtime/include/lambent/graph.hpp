#pragma once

#include <lambent/queue.hpp>

namespace lambent {

namespace detail {
class GraphState;
std::shared_ptr<GraphState> record_graph(Body body, Location location);
} // namespace detail

/// Launches and copies of one device, recorded once, to be run many times at little cost. It keeps their arrays alive,
/// and holds the numbers that they were recorded with. A copy names the same graph.
class Graph {
public:
    /// Calls `body`, and keeps what it enqueues from this thread, in order, without running any of it. Waiting or
    /// reading in it is an error, and so is leaving an Array that the work uses naming other memory.
    template <std::invocable F>
    explicit Graph(F&& body, detail::Location location = detail::here())
        : inside_(detail::record_graph(detail::Body([&] { body(); }), location)) {}

    Graph(const Graph&) = default;
    Graph& operator=(const Graph&) = default;

    /// Runs it on its device's default queue, and returns without waiting.
    void replay(detail::Location location = detail::here()) const;
    /// Runs it on another queue of its device.
    void replay(const Queue& queue, detail::Location location = detail::here()) const;

private:
    std::shared_ptr<detail::GraphState> inside_;
};

} // namespace lambent
