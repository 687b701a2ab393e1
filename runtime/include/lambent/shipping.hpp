#pragma once

#include <cstddef>
#include <string>

namespace lambent {

/// Gives a program that is linked with `lambent::runtime` the kernels in a file that `lambent cache export` wrote.
/// They join those that it has already. Throws Error if the file cannot be read, is damaged, or is from another
/// build of Lambent.
///
/// With `lambent::lambent`, which compiles what it needs, it does nothing, and the file need not exist yet.
void load_kernels(const std::string& path);

namespace detail {

/// The same for a file that is part of the program. It runs before `main`, so any error waits for the first launch.
void embed_kernels(const char* bytes, std::size_t size) noexcept;

} // namespace detail
} // namespace lambent
