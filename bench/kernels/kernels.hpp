#pragma once

// The twelve kernels in Lambent. The folders cuda/, opencl/ and openmp/ hold the same kernels for the peers.

#include <lambent/lambent.hpp>

namespace bench::kernels {

using lambent::Array;
using lambent::Grid;
using Options = const lambent::LaunchOptions&;
using Float4 = lambent::Vec<float, 4>;

/// The elements that a thread of `dot` or `histogram` reads.
constexpr int per_thread = 64;

/// The velocities of the D3Q19 lattice as z, y and x, and the weight of each.
constexpr int velocities[19][3] = {{0, 0, 0},  {0, 0, 1},   {0, 0, -1},  {0, 1, 0},   {0, -1, 0},
                                   {1, 0, 0},  {-1, 0, 0},  {0, 1, 1},   {0, -1, -1}, {0, 1, -1},
                                   {0, -1, 1}, {1, 0, 1},   {-1, 0, -1}, {1, 0, -1},  {-1, 0, 1},
                                   {1, 1, 0},  {-1, -1, 0}, {1, -1, 0},  {-1, 1, 0}};
constexpr double lattice_weight(int q) { return q == 0 ? 1.0 / 3 : q < 7 ? 1.0 / 18 : 1.0 / 36; }

void triad(const Array<float>& a, const Array<float>& b, const Array<float>& c, float scale, Options options);
void dot(const Grid& grid, const Array<float>& partial, const Array<float>& x, const Array<float>& y, Options options);
void black_scholes(const Array<float, 2>& prices, const Array<float>& spot, const Array<float>& strike,
                   const Array<float>& years, float rate, float volatility, Options options);
void mandelbrot(const Array<int, 2>& steps, float left, float top, float pitch, int limit, Options options);
void nbody(const Array<Float4>& pull, const Array<Float4>& bodies, float softening, Options options);
void stencil3d(const Array<float, 3>& out, const Array<float, 3>& in, float centre, float side, Options options);
void transpose(const Grid& grid, const Array<float, 2>& out, const Array<float, 2>& in, Options options);
void tiled_matmul(const Grid& grid, const Array<float, 2>& c, const Array<float, 2>& a, const Array<float, 2>& b,
                  Options options);
void histogram(const Grid& grid, const Array<std::uint32_t>& counts, const Array<std::uint8_t>& data, Options options);
void softmax(const Grid& grid, const Array<float, 2>& out, const Array<float, 2>& in, Options options);
void backprojection(const Array<float, 2>& image, const Array<float, 2>& sinogram, const Array<float>& cosines,
                    const Array<float>& sines, Options options);
void lattice_boltzmann(const Array<double, 4>& next, const Array<double, 4>& now, double omega, double force,
                       Options options);

} // namespace bench::kernels
