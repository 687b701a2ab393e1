#pragma once

// The libraries that the algorithms are timed against. nvcc reads this too, so it includes nothing of Lambent's.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// One library call, with its own copy of the input, whose results are Ts.
template <class T>
struct Call {
    std::string name;
    std::function<void()> run;
    std::function<void()> wait;
    std::function<std::vector<T>()> results;
    std::function<void()> reset = [] {}; ///< Restores the input of a call that works in place.
    std::string note{};
};

using Floats = std::span<const float>;
using Words = std::span<const std::uint32_t>;

struct Product {
    int rows, inner, columns;
    int batch = 1;
};

/// The usual libraries of one kind of device.
struct Libraries {
    Call<float> (*sum)(Floats values);
    Call<std::uint32_t> (*inclusive_scan)(Words values);
    Call<std::uint32_t> (*sort)(Words keys);
    /// Of row-major matrices. It gives nothing if its library is not installed.
    std::optional<Call<float>> (*matmul)(Floats a, Floats b, Product sizes);
    /// sum(a * b + sin(c)) in one pass, with the result on the host.
    Call<float> (*fused)(Floats a, Floats b, Floats c);
};

/// The standard library's parallel algorithms on oneTBB, and OpenBLAS.
Libraries host_libraries();

/// CUB, cuBLAS and Thrust, on the GPU of this number.
Libraries cuda_libraries(int device);

} // namespace bench
