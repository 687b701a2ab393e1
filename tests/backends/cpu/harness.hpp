#pragma once

// Runs IR on the cpu back end, with each set of vector instructions that this machine has, and on the referee.

#include "backends/src/driver.hpp"

#include <string>
#include <vector>

namespace lambent::testing {

using Size = std::array<std::int64_t, jit::max_rank>;
using Words = std::vector<std::uint32_t>;

/// "portable", and each other kind of vectors that this machine can run.
const std::vector<std::string>& cpu_targets();

backends::Driver& cpu_driver();

/// A launch's size from its leading axes.
Size size_of(std::initializer_list<std::int64_t> axes);

/// Runs a kernel on a cpu target, or on "check". The global buffers come first in the kernel.
void run(const std::string& target, const jit::Kernel& kernel, const Size& size, const std::vector<void*>& buffers,
         const std::vector<std::uint64_t>& parameters = {});

/// What the arrays hold after such a run.
std::vector<Words> result_of(const std::string& target, const jit::Kernel& kernel, const Size& size,
                             std::vector<Words> arrays, const std::vector<std::uint64_t>& parameters = {});

/// Checks that every cpu target leaves in the arrays what `check` does.
void expect_as_check(const jit::Kernel& kernel, const Size& size, const std::vector<Words>& arrays,
                     const std::vector<std::uint64_t>& parameters = {});

Words random_words(std::size_t count, std::uint32_t seed);

} // namespace lambent::testing
