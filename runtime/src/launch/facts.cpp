#include "runtime/src/launch/facts.hpp"

#include "runtime/src/queue/submit.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent::detail {
namespace {

std::string describe(const Domain& domain) {
    if (domain.rank > 0) return "an extent of " + jit::describe_tuple(std::span(domain.size).first(domain.rank));
    return fmt::format("a Grid of {} blocks of {} threads", jit::describe_tuple(std::span(domain.size).first(3)),
                       jit::describe_tuple(domain.threads));
}

// Short axes are compiled in, each length as a variant of its own. So they have to be few, and the launch worth it.
constexpr std::int64_t longest_short_axis = 8;
constexpr std::int64_t largest_short_block = 16; ///< The elements of two such axes together.
constexpr std::int64_t least_for_short_axes = 512;

dsl::ShortAxes short_axes_of(const Domain& domain) {
    const std::int64_t last = domain.size[domain.rank - 1], next = domain.size[domain.rank - 2];
    if (last > longest_short_axis) return {};
    const bool takes_two = domain.rank > 2 && next <= longest_short_axis && last * next <= largest_short_block;
    return {static_cast<std::uint8_t>(last), static_cast<std::uint8_t>(takes_two ? next : 0)};
}

dsl::ShortAxes short_strides_of(const Layout& layout) {
    const std::int64_t row = stride_of(layout, layout.rank - 2);
    if (row < 1 || row > longest_short_axis) return {};
    const std::int64_t block = layout.rank > 2 ? stride_of(layout, layout.rank - 3) : 0;
    return {static_cast<std::uint8_t>(row),
            static_cast<std::uint8_t>(block >= 1 && block <= largest_short_block ? block : 0)};
}

} // namespace

std::int64_t count_items(const Domain& domain, const std::string& who) {
    const auto refuse = [&](std::string_view need) {
        throw LaunchError(fmt::format("{} needs {}, and got {}", who, need, describe(domain)));
    };
    std::int64_t items = 1;
    bool overflows = false;
    bool is_empty = false;
    for (const std::int64_t size : std::span(domain.size).first(domain.rank > 0 ? domain.rank : 3)) {
        if (size < 0) refuse("sizes of 0 or more");
        is_empty |= size == 0;
        overflows |= __builtin_mul_overflow(items, size, &items);
    }
    for (const std::int64_t threads : std::span(domain.threads).first(domain.rank > 0 ? 0 : 3)) {
        if (threads < 1) refuse("at least one thread along each axis of a block");
        overflows |= __builtin_mul_overflow(items, threads, &items);
    }
    if (overflows && !is_empty) refuse("fewer than 2^63 items");
    return is_empty ? 0 : items;
}

void check_grid(const Domain& domain, const DeviceInfo& device, const std::string& device_name,
                const std::string& who) {
    const auto require = [&](std::int64_t count, std::int64_t limit, std::string_view what, std::string_view axis) {
        if (count <= limit) return;
        throw LaunchError(fmt::format("{} has {}, and {} allows at most {} {}{}", who, describe(domain), device_name,
                                      limit, what, axis));
    };
    std::int64_t threads = 1;
    for (const std::int64_t along : domain.threads)
        threads *= std::min<std::int64_t>(along, device.max_block_threads + 1);
    require(threads, device.max_block_threads, "threads in a block", "");
    constexpr std::array<std::string_view, 3> axes{" along x", " along y", " along z"};
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        require(domain.threads[axis], device.max_block[axis], "threads", axes[axis]);
        require(domain.size[axis], device.max_blocks[axis], "blocks", axes[axis]);
    }
}

void check_memory(std::int64_t shared_bytes, std::int64_t local_bytes, const DeviceInfo& device,
                  const std::string& device_name, const std::string& who) {
    const auto require = [&](std::int64_t bytes, std::int64_t limit, std::string_view what) {
        if (bytes <= limit) return;
        throw LaunchError(
            fmt::format("{} needs {} bytes of {}, and {} allows at most {}", who, bytes, what, device_name, limit));
    };
    require(shared_bytes, device.max_shared_bytes, "shared memory for each block");
    require(local_bytes, device.max_local_bytes, "local memory for each thread");
}

void check_arrays_exist(const dsl::Tape& tape, Arrays arrays, const std::string& who) {
    const auto branches = [](const dsl::Step& step) {
        return step.kind == dsl::Kind::control || step.op == Op::select;
    };
    if (std::ranges::any_of(tape.steps, branches)) return;
    for (const dsl::Step& step : tape.steps) {
        if (step.kind != dsl::Kind::address) continue;
        const dsl::Step& source = tape.steps[step.operands[0]];
        if (source.kind != dsl::Kind::array || arrays[source.immediate]->allocation != nullptr) continue;
        throw LaunchError(fmt::format("{} uses an Array at {} that is default-made or moved from, and so has no "
                                      "elements; give it a size first",
                                      who, dsl::describe(tape.sites[step.site])));
    }
}

bool serves_as_well(const dsl::LaunchFacts& old, const dsl::LaunchFacts& found, const backends::Driver& driver,
                    bool has_loop) {
    // A CPU's vector loads take any address. A GPU's wide ones are for packets and unrolled loops.
    const bool ignores_alignment = driver.info().is_gpu ? !found.fills_device && !has_loop : driver.is_host_memory();
    if (!ignores_alignment) return false;
    dsl::LaunchFacts improved = old;
    for (std::size_t index = 0; index < improved.arrays.size(); ++index) {
        improved.arrays[index].aligned |= found.arrays[index].aligned;
        improved.arrays[index].aligned_rows |= found.arrays[index].aligned_rows;
    }
    return improved == found;
}

const dsl::LaunchFacts& FactFinder::find(const Domain& domain, std::int64_t items, const backends::Driver& driver,
                                         Arrays arrays, std::span<const std::uint32_t> written, bool has_fine_units) {
    std::ranges::copy(domain.threads, facts_.block.begin());
    facts_.small_extent = items <= jit::small_limit;
    facts_.fills_device = items >= driver.items_to_fill();
    const bool is_large = items >= least_for_short_axes;
    facts_.short_axes =
        is_large && domain.rank > 1 && driver.folds_short_axes() ? short_axes_of(domain) : dsl::ShortAxes{};
    facts_.lacks_memory = false;
    facts_.arrays.resize(arrays.size());
    ranges_.resize(arrays.size());
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        const Layout& layout = arrays[index]->layout;
        const std::uint64_t address = address_of(*arrays[index]);
        facts_.lacks_memory |= arrays[index]->allocation == nullptr;
        const std::size_t last = layout.rank - 1;
        const bool aligned = address % dsl::full_alignment == 0;
        dsl::ArrayFacts facts{.aligned = aligned,
                              .aligned_rows = aligned && last > 0,
                              .unit_stride = layout.shape[last] <= 1 || layout.strides[last] == 1,
                              .small = true};
        std::int64_t lowest = 0;
        std::int64_t highest = 0;
        bool is_empty = false;
        for (std::size_t axis = 0; axis <= last; ++axis) {
            const std::int64_t stride = stride_of(layout, axis);
            (stride < 0 ? lowest : highest) += stride * (layout.shape[axis] - 1);
            is_empty |= layout.shape[axis] == 0;
            facts.small &= layout.shape[axis] <= jit::small_limit;
            facts.aligned_rows &=
                axis == last || (stride >= 0 && stride * layout.element_bytes % dsl::full_alignment == 0);
        }
        facts.aligned_rows &= !is_empty;
        facts.small &= (highest - lowest + 1) * (has_fine_units ? layout.element_bytes : 1) <= jit::small_limit;
        if (is_large && last > 0 && facts.unit_stride) facts.short_strides = short_strides_of(layout);
        facts_.arrays[index] = facts;
        ranges_[index] =
            is_empty ? Bytes{}
                     : Bytes{address + (lowest * layout.element_bytes),
                             address + ((highest + 1) * layout.element_bytes), (highest + 1) * layout.element_bytes};
    }
    for (const std::uint32_t target : written) {
        for (std::size_t other = 0; other < arrays.size(); ++other) {
            if (other != target && ranges_[target].first < ranges_[other].end &&
                ranges_[other].first < ranges_[target].end) {
                facts_.arrays[target].aliased = facts_.arrays[other].aliased = true;
            }
        }
    }
    return facts_;
}

} // namespace lambent::detail
