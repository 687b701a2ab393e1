#pragma once

#include "tests/support/support.hpp"

#include <lambent/tile.hpp>

namespace lambent::test {

template <class T>
using SumOf = std::conditional_t<detail::Short<T>, float, decltype(T() * T())>;

/// How a matrix lies in its memory.
enum class Lie : std::uint8_t { aligned, misaligned, strided, transposed, reversed };

/// Whole numbers from -4 to 4, with others round them that must not be read.
template <class T>
Array<T, 2> small_numbers(int rows, int columns, Lie lie = Lie::aligned, Device device = Device::preferred()) {
    if (lie == Lie::transposed) return small_numbers<T>(columns, rows, Lie::aligned, device).transposed();
    const int step = lie == Lie::strided ? 2 : 1, first = lie == Lie::misaligned ? 1 : 0;
    const int pitch = (((columns * step) + 16) / 16 * 16) + first;
    std::vector<T> values(static_cast<std::size_t>(rows + 1) * pitch);
    for (std::size_t k = 0; k < values.size(); ++k)
        values[k] = static_cast<T>(static_cast<int>((k * k + rows) % 1009 % 9) - 4);
    const Array<T, 2> whole = Array<T>(values, device).reshape(rows + 1, pitch);
    const Array<T, 2> part = whole.slice({0, rows}, {first, first + (columns * step), step});
    return lie == Lie::reversed ? part.slice({{}, {}, -1}) : part;
}

template <class T, int Rank>
std::vector<double> doubles(const Array<T, Rank>& array) {
    const std::vector<T> values = array.to_vector();
    return {values.begin(), values.end()};
}

template <class T>
std::vector<double> product_of(const Array<T, 2>& a, const Array<T, 2>& b) {
    const std::vector<double> left = doubles(a), right = doubles(b);
    const std::int64_t inner = a.shape(1), columns = b.shape(1);
    std::vector<double> product(a.shape(0) * columns);
    for (std::int64_t at = 0; at < std::ssize(product); ++at) {
        for (std::int64_t k = 0; k < inner; ++k)
            product[at] += left[(at / columns * inner) + k] * right[(k * columns) + (at % columns)];
    }
    return product;
}

/// The usual kernel, with tiles of these rows, columns and depth.
template <class T>
struct TiledProduct {
    Array<T, 2> a, b;
    std::array<int, 3> extents;
    int threads;
    Array<SumOf<T>, 2> out{{a.shape(0), b.shape(1)}, a.device()};

    Grid grid() const {
        return {{(out.shape(1) + extents[1] - 1) / extents[1], (out.shape(0) + extents[0] - 1) / extents[0]}, threads};
    }

    void operator()() const {
        const auto [rows, columns, depth] = extents;
        const Index y = cast<std::int64_t>(block_idx().y) * detail::fixed(rows);
        const Index x = cast<std::int64_t>(block_idx().x) * detail::fixed(columns);
        auto c = tile<SumOf<T>>(rows, columns);
        for (auto k : range(0, View(a).shape(1), detail::fixed(depth)))
            mma(c, load_tile(a, {y, k}, {rows, depth}), load_tile(b, {k, x}, {depth, columns}));
        store_tile(out, {y, x}, c);
    }

    bool is_right() const { return doubles(out) == product_of(a, b); }
};

} // namespace lambent::test
