// This file is built with -O3 -march=native. OpenBLAS is loaded on demand, because its threads start with it.

#include "bench/peers/host_buffer.hpp"

#include <boost/iterator/counting_iterator.hpp>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <execution>
#include <memory>
#include <numeric>
#include <utility>

namespace bench {
namespace {

using std::uint32_t;
using std::execution::par_unseq;

Call<float> sum(Floats values) {
    const HostBuffer<float> in(values), out(values.first(1));
    return call("std::reduce", out, [=] { *out.begin() = std::reduce(par_unseq, in.begin(), in.end()); });
}

Call<uint32_t> inclusive_scan(Words values) {
    const HostBuffer<uint32_t> in(values), out(values);
    return call("std::inclusive_scan", out, [=] { std::inclusive_scan(par_unseq, in.begin(), in.end(), out.begin()); });
}

/// One stable pass by a byte of the key, with a part of the keys for each thread.
void sort_by_byte(std::span<const uint32_t> from, uint32_t* to, int shift) {
    const std::size_t parts = from.size() < 100'000 ? 1 : tbb::this_task_arena::max_concurrency();
    std::vector<std::array<std::size_t, 256>> places(parts);
    const auto each_key = [&](const auto& work) {
        tbb::parallel_for(std::size_t{0}, parts, [&](std::size_t part) {
            const std::size_t last = from.size() * (part + 1) / parts;
            for (std::size_t k = from.size() * part / parts; k < last; ++k)
                work(from[k], places[part][from[k] >> shift & 255]);
        });
    };
    each_key([](uint32_t, std::size_t& count) { ++count; });
    for (std::size_t digit = 0, next = 0; digit < 256; ++digit) {
        for (auto& counts : places) next += std::exchange(counts[digit], next);
    }
    each_key([to](uint32_t key, std::size_t& place) { to[place++] = key; });
}

Call<uint32_t> sort(Words values) {
    const HostBuffer<uint32_t> keys(values), spare(values);
    Call<uint32_t> sorting = call("radix sort", keys, [=] {
        for (const int shift : {0, 16}) {
            sort_by_byte({keys.begin(), keys.end()}, spare.begin(), shift);
            sort_by_byte({spare.begin(), spare.end()}, keys.begin(), shift + 8);
        }
    });
    sorting.reset = [=] { std::ranges::copy(values, keys.begin()); };
    return sorting;
}

std::optional<Call<float>> matmul(Floats a, Floats b, Product sizes) {
    static void* const library = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!library) return std::nullopt;
    using Gemm = void(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);
    auto* const sgemm = reinterpret_cast<Gemm*>(dlsym(library, "cblas_sgemm"));
    using Gemv = void(int, int, int, int, float, const float*, int, const float*, int, float, float*, int);
    auto* const sgemv = reinterpret_cast<Gemv*>(dlsym(library, "cblas_sgemv"));
    const HostBuffer<float> left(a), right(b), out(std::vector<float>(sizes.batch * sizes.rows * sizes.columns));
    Call<float> product = call("openblas", out, [=] {
        constexpr int row_major = 101, as_is = 111, transposed = 112;
        const auto [m, k, n, batch] = sizes;
        for (int matrix = 0; matrix < batch; ++matrix) {
            const float *p = left.begin() + (matrix * m * k), *q = right.begin() + (matrix * k * n);
            float* to = out.begin() + (matrix * m * n);
            if (m == 1) {
                sgemv(row_major, transposed, k, n, 1, q, n, p, 1, 0, to, 1);
            } else if (n == 1) {
                sgemv(row_major, as_is, m, k, 1, p, k, q, 1, 0, to, 1);
            } else {
                sgemm(row_major, as_is, as_is, m, n, k, 1, p, k, q, n, 0, to, n);
            }
        }
    });
    product.note = reinterpret_cast<const char* (*)()>(dlsym(library, "openblas_get_corename"))();
    return product;
}

Call<float> fused(Floats a, Floats b, Floats c) {
    const HostBuffer<float> x(a), y(b), z(c), out(a.first(1));
    return call("transform_reduce", out, [=] {
        const auto term = [p = x.begin(), q = y.begin(), r = z.begin()](std::ptrdiff_t i) {
            return p[i] * q[i] + std::sin(r[i]);
        };
        using Counter = boost::counting_iterator<std::ptrdiff_t, std::random_access_iterator_tag>;
        *out.begin() =
            std::transform_reduce(par_unseq, Counter(0), Counter(x.end() - x.begin()), 0.0F, std::plus(), term);
    });
}

} // namespace

Libraries host_libraries() { return {sum, inclusive_scan, sort, matmul, fused}; }

} // namespace bench
