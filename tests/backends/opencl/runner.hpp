#pragma once

// Runs IR straight on a driver, and makes the kernels that several of these tests share.

#include "backends/src/driver.hpp"

#include <cstring>

namespace lambent::testing {

using Bytes = std::vector<std::uint8_t>;

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
    Bytes bytes(values.size() * sizeof(T));
    std::memcpy(bytes.data(), values.data(), bytes.size());
    return bytes;
}

/// A kernel with all that it takes to launch it.
struct Job {
    jit::Kernel kernel;
    std::array<std::int64_t, jit::max_rank> size{1, 1, 1, 1, 1, 1};
    std::vector<std::uint64_t> parameters{};
    std::vector<Bytes> arrays{}; ///< For the first buffers, which are the global ones.
};

/// Jobs with no code yet.
Job over_extent(const std::vector<std::int64_t>& extent);
Job over_grid(std::int64_t blocks, const std::array<int, 3>& block);

/// Adds an array with its buffer, and gives the access that indexes its values.
jit::Access add_global(Job& job, Bytes contents, jit::Type type);

backends::Driver& check_driver();

/// The first OpenCL device, or null.
backends::Driver* opencl_driver();

/// The arrays after the launch. Each starts 16 bytes into its allocation, where no sub-buffer could.
std::vector<Bytes> run(backends::Driver& driver, const Job& job, const backends::Executable& binary);
std::vector<Bytes> run(backends::Driver& driver, const Job& job);

/// Every exact operation on a type, on all pairs of its awkward values. Array 1 has a u64 for each result of each item,
/// and `results` says what each is. A NaN is stored as all ones, and a zero from `min` or `max` without its sign.
Job every_operation(jit::Type type, std::vector<std::string>* results = nullptr);

/// A random Grid kernel with barriers, warp operations, loops and exits, which keeps the language's rules for them.
Job random_cooperation(unsigned seed, bool with_warps);

/// Every atomic operation, on each type that it takes, in each space.
Job every_atomic();

/// Each item of an extent adds its own row-major number, and 1, to its element.
Job number_items(const std::vector<std::int64_t>& extent, bool small);

/// Adds up `numbers` parameters of all types and the first element of `arrays` arrays, and two tables.
Job many_arguments(int numbers, int arrays);

} // namespace lambent::testing
