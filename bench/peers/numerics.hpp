#pragma once

// The peers of the transforms, sparse products and launch totals. nvcc reads this too, so it includes nothing of
// Lambent's.

#include "bench/peers/libraries.hpp"

namespace bench {

/// Complex transforms over all of `shape`, for each of a batch.
struct Spectral {
    std::vector<int> shape;
    int batch = 1;
};

struct SparseRows {
    std::vector<int> starts, columns;
    std::vector<double> values;
};

/// Complex numbers come as pairs of parts. A function gives nothing if its library is not installed.
struct Numerics {
    /// The sum of the squares of the five-point residuals in the inside of a square, with the result on the host.
    Call<double> (*residual)(std::span<const double> u, std::span<const double> f, int side);
    std::optional<Call<float>> (*single_fft)(Floats points, const Spectral& what);
    std::optional<Call<double>> (*double_fft)(std::span<const double> points, const Spectral& what);
    /// The inverse transform of the product of the points' transform and a spectrum that all of the batch share.
    std::optional<Call<float>> (*convolution)(Floats points, Floats spectrum, const Spectral& what);
    using SparseProduct = std::optional<Call<double>>(const SparseRows& matrix, std::span<const double> x);
    SparseProduct* sparse_product;
    SparseProduct* sparse_loop = nullptr; ///< As a user would write it.
};

/// OpenMP, FFTW and Eigen.
Numerics host_numerics();

/// CUB, cuFFT and cuSPARSE, on the current GPU.
Numerics cuda_numerics();

} // namespace bench
