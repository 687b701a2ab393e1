#pragma once

#include "backends/src/check/driver/ordering.hpp"

#include <optional>

namespace lambent::backends::check {

enum class AccessKind : std::uint8_t { read, write, atomic_read, atomic_write };

/// An earlier access that races with a new one.
struct Conflict {
    AccessKind kind;
    Stamp stamp;
};

/// What has been done to each address during a launch. It takes room only for pages that are touched.
///
/// For each kind of access it keeps at most two that are unordered, and as far apart as possible. Whatever a barrier
/// orders after those two it orders after the rest, so without fences no race is missed.
class AccessHistory {
public:
    explicit AccessHistory(const Ordering& ordering) : ordering_(&ordering) {}

    /// Notes an access of 1, 2, 4 or 8 aligned bytes by the running thread. `same_value` says that a write leaves the
    /// bytes as they are.
    std::optional<Conflict> note(const void* address, int bytes, AccessKind kind, std::uint32_t site, bool same_value);

    void clear();

private:
    static constexpr std::size_t page_bytes = 512;
    static constexpr std::size_t kind_count = 4;

    /// A stamp for each cell of a page, or none at all.
    using Layer = std::vector<Stamp>;

    struct Page {
        std::size_t cell_bytes = 8; ///< The size of the smallest access so far.
        std::array<std::array<Layer, 2>, kind_count> layers;
    };

    Page& page_at(std::uintptr_t number);
    static void split(Page& page, std::size_t cell_bytes);
    void remember(Page& page, std::size_t cell, AccessKind kind, const Stamp& stamp) const;

    const Ordering* ordering_;
    std::unordered_map<std::uintptr_t, Page> pages_;
    std::array<std::pair<std::uintptr_t, Page*>, 61> recent_{};
};

} // namespace lambent::backends::check
