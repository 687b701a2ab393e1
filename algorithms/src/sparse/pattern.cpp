// Making a sparse matrix: checking what the user gave, and planning its products.

#include "algorithms/src/sparse/pattern.hpp"

#include "algorithms/src/parts.hpp"
#include "algorithms/src/tree.hpp"

#include <lambent/search.hpp>
#include <lambent/sort.hpp>
#include <lambent/sparse.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace lambent::algorithms {
namespace {

bool is_same(const ElementType& a, const ElementType& b) {
    return a.leaves.size() == b.leaves.size() && a.leaves[0].type == b.leaves[0].type;
}

Tree as_type(const Tree& tree, const ElementType& type, Device device, HostCall call) {
    if (tree->kind == Node::Kind::array && is_same(tree->type, type)) return tree;
    Formula converted(tree, call);
    converted.convert(type);
    return array_tree(stored(std::move(converted), device, call));
}

Strided array_as(const Tree& tree, const ElementType& type, Device device, HostCall call) {
    return as_type(tree, type, device, call)->arrays[0].array;
}

Array<int64_t> wide(const Tree& integers, Device device, HostCall call) {
    return Array<int64_t>(array_as(integers, element_type<int64_t>(), device, call));
}

/// The first position whose integer is not from 0 up to `limit`, if there is one.
std::optional<int64_t> first_outside(const Array<int64_t>& integers, int64_t limit, HostCall call) {
    if (!any_of(integers < 0 || integers >= limit, call.location)) return std::nullopt;
    // On the host, since an export has no kernel that only a mistake would launch.
    const std::vector<int64_t> host = integers.to_vector(call.location);
    return std::ranges::find_if(host, [&](int64_t integer) { return integer < 0 || integer >= limit; }) - host.begin();
}

void require_room(int64_t rows, int64_t columns, int64_t entries, const ElementType& index, HostCall call) {
    if (rows < 0 || columns < 0)
        fail(call, fmt::format("needs 0 or more rows and columns, but got {} and {}", rows, columns));
    const int64_t most = index.size == 4 ? INT32_MAX - 4096 : int64_t{1} << 60;
    if (std::max({rows, columns, entries}) <= most) return;
    fail(call, fmt::format("needs at most {} rows, columns and entries, but got {}, {} and {}{}", most, rows, columns,
                           entries, index.size == 4 ? "; use SparseMatrix<T, int64_t>" : ""));
}

void check_starts(std::span<const int64_t> starts, int64_t entries, HostCall call) {
    if (starts.front() != 0) fail(call, fmt::format("needs starts that begin with 0, but got {}", starts.front()));
    if (const auto drop = std::ranges::adjacent_find(starts, std::greater()); drop != starts.end()) {
        fail(call, fmt::format("needs starts that never go down, but row {} starts at {} and ends at {}",
                               drop - starts.begin(), drop[0], drop[1]));
    }
    if (starts.back() != entries)
        fail(call, fmt::format("needs starts that end with its {} entries, but got {}", entries, starts.back()));
}

void plan(SparsePattern& pattern, std::span<const int64_t> starts, HostCall call) {
    const Device device = device_of(pattern.starts.array);
    const Tuning tuning = tuning_for(device);
    if (tuning.many_warps) pattern.lanes = lanes_for(pattern.rows, starts.back());
    // On a GPU, a row holds up the others of its warp. On a CPU it holds up only the end of the launch.
    pattern.longest_short = tuning.many_warps ? 16 * pattern.lanes : 1024;
    const int64_t piece = tuning.many_warps ? 16 * tuning.reduce.lanes() : 512;
    std::vector<int64_t> long_rows, first_pieces{0}, bounds;
    for (int64_t row = 0; row < pattern.rows; ++row) {
        if (starts[row + 1] - starts[row] <= pattern.longest_short) continue;
        for (int64_t first = starts[row]; first < starts[row + 1]; first += piece)
            bounds.insert(bounds.end(), {first, std::min(first + piece, starts[row + 1])});
        long_rows.push_back(row);
        first_pieces.push_back(std::ssize(bounds) / 2);
    }
    const auto upload = [&](const std::vector<int64_t>& numbers) {
        // The host narrows them, so that whether a row is long does not decide which kernels a program needs.
        const Typed list = allocate(device, pattern.starts.type, {std::ssize(numbers)}, call);
        const std::vector<std::int32_t> narrow(numbers.begin(), numbers.end());
        const void* elements =
            list.type.size == sizeof narrow[0] ? static_cast<const void*>(narrow.data()) : numbers.data();
        upload_array(nullptr, list.array, elements, numbers.size(), call);
        return list;
    };
    if (long_rows.empty()) return;
    pattern.long_rows = upload(long_rows);
    pattern.first_pieces = upload(first_pieces);
    pattern.piece_bounds = upload(bounds);
}

SparseArrays assemble(int64_t rows, int64_t columns, const Array<int64_t>& starts, SparseArrays arrays,
                      const ElementType& index, HostCall call) {
    const std::vector<int64_t> host = starts.to_vector(call.location);
    check_starts(host, arrays.indices.layout.shape[0], call);
    auto pattern = std::make_shared<SparsePattern>(
        SparsePattern{rows,
                      columns,
                      {arrays.starts, index},
                      {arrays.indices, index},
                      {watch_for_writes(arrays.starts), watch_for_writes(arrays.indices)}});
    plan(*pattern, host, call);
    arrays.pattern = std::move(pattern);
    return arrays;
}

Device device_for(std::initializer_list<Tree> trees, HostCall call) {
    std::optional<Device> device;
    for (const Tree& tree : trees) device = common_device(device, tree->device, call);
    return device ? *device : Device::preferred();
}

} // namespace
} // namespace lambent::algorithms

namespace lambent::detail {

using namespace algorithms;

SparseArrays check_csr(Size rows, Size columns, const Typed& starts, const Typed& indices, const Tree& values,
                       const ElementType& index, const ElementType& value, HostCall call) {
    require_can_wait(call);
    const Tree bounds = array_tree(starts), places = array_tree(indices);
    const Device device = device_for({bounds, places, values}, call);
    const int64_t entries = places->shape[0];
    require_room(rows, columns, entries, index, call);
    if (bounds->shape[0] != rows + 1)
        fail(call, fmt::format("needs {} starts for {} rows, but got {}", rows + 1, rows.value, bounds->shape[0]));
    if (tree_shape(values, call)[0] != entries)
        fail(call, fmt::format("needs a value for each of its {} indices, but got {}", entries, values->shape[0]));
    const Array<int64_t> own = wide(places, device, call);
    if (const auto bad = first_outside(own, columns, call)) {
        fail(call, fmt::format("needs indices within its {} columns, but entry {} has {}", columns.value, *bad,
                               own.read(*bad)));
    }
    return assemble(rows, columns, wide(bounds, device, call),
                    {array_as(bounds, index, device, call),
                     array_as(places, index, device, call),
                     array_as(values, value, device, call),
                     {}},
                    index, call);
}

SparseArrays gather_triplets(Size rows, Size columns, const Tree& i, const Tree& j, const Tree& values,
                             const ElementType& index, const ElementType& value, HostCall call) {
    require_can_wait(call);
    const Device device = device_for({i, j, values}, call);
    const int64_t count = tree_shape(i, call)[0];
    if (tree_shape(j, call)[0] != count || tree_shape(values, call)[0] != count) {
        fail(call, fmt::format("needs as many rows, columns and values, but got {}, {} and {}", count, j->shape[0],
                               values->shape[0]));
    }
    require_room(rows, columns, count, index, call);
    require_countable({rows, columns}, call);
    const Array<int64_t> down = wide(i, device, call), across = wide(j, device, call);
    const int64_t bad =
        std::min(first_outside(down, rows, call).value_or(count), first_outside(across, columns, call).value_or(count));
    if (bad < count) {
        fail(call, fmt::format("needs triplets within its shape, ({}, {}), but triplet {} is at ({}, {})", rows.value,
                               columns.value, bad, down.read(bad), across.read(bad)));
    }

    const Array<int64_t> places((down * columns.value) + across, call.location);
    Formula terms(values, call);
    terms.convert(value);
    const Typed moved = stored(std::move(terms), device, call);
    sort_line(typed(places), &moved, call);
    const auto [kept, sums] =
        reduce_runs({fresh<int64_t>(), {value}, {}}, tree_of(places), array_tree(moved), value, nullptr, call);
    const Array<int64_t> distinct(kept);
    const Array<int64_t> starts = lower_bound(distinct, iota<int64_t>(rows + 1, device) * columns.value, call.location);
    return assemble(rows, columns, starts,
                    {array_as(tree_of(starts), index, device, call),
                     array_as(tree_of(distinct % columns.value), index, device, call),
                     sums,
                     {}},
                    index, call);
}

} // namespace lambent::detail
