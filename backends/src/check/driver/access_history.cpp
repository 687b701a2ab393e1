#include "backends/src/check/driver/access_history.hpp"

#include <bit>

namespace lambent::backends::check {
namespace {

constexpr bool writes(AccessKind kind) { return kind == AccessKind::write || kind == AccessKind::atomic_write; }
constexpr bool is_atomic(AccessKind kind) { return kind >= AccessKind::atomic_read; }

constexpr bool conflict(AccessKind a, AccessKind b, bool same_value) {
    if (a == AccessKind::write && b == AccessKind::write) return !same_value;
    return (writes(a) || writes(b)) && !(is_atomic(a) && is_atomic(b));
}

} // namespace

std::optional<Conflict> AccessHistory::note(const void* address, int bytes, AccessKind kind, std::uint32_t site,
                                            bool same_value) {
    const auto byte = reinterpret_cast<std::uintptr_t>(address);
    const auto size = static_cast<std::size_t>(bytes);
    Page& page = page_at(byte / page_bytes);
    if (size < page.cell_bytes) split(page, size);

    const int shift = std::countr_zero(page.cell_bytes);
    const std::size_t first = byte % page_bytes >> shift;
    for (std::size_t cell = first; cell < first + (size >> shift); ++cell) {
        for (const AccessKind earlier :
             {AccessKind::write, AccessKind::atomic_write, AccessKind::read, AccessKind::atomic_read}) {
            if (!conflict(earlier, kind, same_value)) continue;
            for (const Layer& layer : page.layers[static_cast<std::size_t>(earlier)]) {
                if (!layer.empty() && !ordering_->precedes(layer[cell])) return Conflict{earlier, layer[cell]};
            }
        }
        remember(page, cell, kind, ordering_->now(site));
    }
    return std::nullopt;
}

void AccessHistory::clear() {
    if (pages_.empty()) return;
    pages_.clear();
    recent_ = {};
}

AccessHistory::Page& AccessHistory::page_at(std::uintptr_t number) {
    auto& [recent_number, page] = recent_[number % recent_.size()];
    if (page == nullptr || recent_number != number) {
        recent_number = number;
        page = &pages_[number];
    }
    return *page;
}

void AccessHistory::split(Page& page, std::size_t cell_bytes) {
    for (auto& pair : page.layers) {
        for (Layer& layer : pair) {
            if (layer.empty()) continue;
            Layer finer(page_bytes / cell_bytes);
            for (std::size_t cell = 0; cell < finer.size(); ++cell) {
                finer[cell] = layer[cell * cell_bytes / page.cell_bytes];
            }
            layer = std::move(finer);
        }
    }
    page.cell_bytes = cell_bytes;
}

void AccessHistory::remember(Page& page, std::size_t cell, AccessKind kind, const Stamp& stamp) const {
    auto& [first, second] = page.layers[static_cast<std::size_t>(kind)];
    if (first.empty()) first.resize(page_bytes / page.cell_bytes);
    if (ordering_->precedes(first[cell])) {
        first[cell] = stamp;
        return;
    }
    if (second.empty()) second.resize(first.size());
    if (ordering_->precedes(second[cell]) ||
        ordering_->distance(first[cell], stamp) > ordering_->distance(first[cell], second[cell])) {
        second[cell] = stamp;
    }
}

} // namespace lambent::backends::check
