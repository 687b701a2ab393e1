#include "runtime/src/array/copy_kernels.hpp"

#include "runtime/src/queue/submit.hpp"

#include <lambent/launch.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace lambent::detail {
namespace {

/// Gives arrays of one shape as few axes as can be, ordered so that the first array is walked upwards through memory.
void simplify(std::span<Layout* const> layouts) {
    const Layout lead = *layouts.front();
    std::array<int, max_rank> order{};
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](int axis) { return std::abs(lead.strides[axis]); });

    std::array<Layout, 2> results;
    for (std::size_t k = 0; k < layouts.size(); ++k) results[k] = {layouts[k]->offset, 0, lead.element_bytes, {1}, {1}};
    int rank = 0;
    for (const int axis : order) {
        const std::int64_t extent = lead.shape[axis];
        if (axis >= lead.rank || extent == 1) continue;
        const int direction = lead.strides[axis] < 0 ? -1 : 1;
        bool merges = rank > 0;
        for (std::size_t k = 0; k < layouts.size(); ++k) {
            merges = merges && results[k].strides[rank - 1] == direction * layouts[k]->strides[axis] * extent;
        }
        if (!merges) ++rank;
        for (std::size_t k = 0; k < layouts.size(); ++k) {
            const std::int64_t stride = layouts[k]->strides[axis];
            if (direction < 0) results[k].offset += (extent - 1) * stride * lead.element_bytes;
            results[k].shape[rank - 1] = merges ? results[k].shape[rank - 1] * extent : extent;
            results[k].strides[rank - 1] = direction * stride;
        }
    }
    for (std::size_t k = 0; k < layouts.size(); ++k) {
        results[k].rank = std::max(rank, 1);
        *layouts[k] = results[k];
    }
}

/// The widest unsigned integer that these addresses and sizes, or-ed together, are aligned to.
struct Word {
    explicit Word(std::uint64_t addresses) : bytes(std::size_t{1} << std::countr_zero(addresses | 8U)) {
        constexpr std::array types{Type::u8, Type::u16, Type::u32, Type::u64};
        type = {types.at(std::countr_zero(bytes))};
    }

    std::size_t bytes;
    Scalar type;
};

Operand operand_of(Place place, Scalar type) { return {std::bit_cast<std::uint64_t>(place), type, Origin::place}; }

/// The element that belongs to the item being traced.
ViewData own_element(const Strided& array, Location caller) {
    std::array<Operand, max_rank> indices;
    for (int axis = 0; axis < array.layout.rank; ++axis) {
        indices[axis] = operand_of(item_index(axis), scalar_of<std::int64_t>());
    }
    return index_view(view_of_array(array, caller), indices.data(), array.layout.rank, caller);
}

template <class F>
void launch_over(QueueState& queue, const Layout& layout, std::string_view name, Location caller, const F& body) {
    Domain domain{layout.rank};
    std::copy_n(layout.shape.begin(), layout.rank, domain.size.begin());
    launch_traced(&queue, domain, Body(body), {.name = name, .bounds_check = false}, caller);
}

} // namespace

void launch_copy(QueueState& queue, Strided to, Strided from, Location caller) {
    simplify(std::array{&to.layout, &from.layout});
    const auto element_bytes = static_cast<std::size_t>(to.layout.element_bytes);
    const Word word(address_of(to) | address_of(from) | element_bytes);
    launch_over(queue, to.layout, "strided copy", caller, [&] {
        mark_copies_bytes();
        const ViewData target = own_element(to, caller);
        const ViewData source = own_element(from, caller);
        for (std::size_t offset = 0; offset < element_bytes; offset += word.bytes) {
            const Place value =
                declare(word.type, operand_of(address(source, word.type, offset, word.bytes), word.type));
            assign(address(target, word.type, offset, word.bytes), operand_of(value, word.type));
        }
    });
}

void launch_fill(QueueState& queue, Strided to, const void* element, Location caller) {
    simplify(std::array{&to.layout});
    const auto element_bytes = static_cast<std::size_t>(to.layout.element_bytes);
    const Word word(address_of(to) | element_bytes);
    launch_over(queue, to.layout, "fill", caller, [&] {
        const ViewData target = own_element(to, caller);
        for (std::size_t offset = 0; offset < element_bytes; offset += word.bytes) {
            static_assert(std::endian::native == std::endian::little);
            std::uint64_t bits = 0;
            if (element != nullptr) std::memcpy(&bits, static_cast<const std::byte*>(element) + offset, word.bytes);
            assign(address(target, word.type, offset, word.bytes), {bits, word.type, Origin::named});
        }
    });
}

} // namespace lambent::detail
