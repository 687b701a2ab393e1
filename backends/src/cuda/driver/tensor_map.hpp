#pragma once

#include "backends/src/cuda/cuda.hpp"
#include "backends/src/cuda/driver/context.hpp"

namespace lambent::backends::cuda {

/// Turns the numbers that map_word lists into the driver's description of that view, in the same words.
void encode_tensor_map(Context& context, std::span<std::uint64_t, tensor_map_words> words);

} // namespace lambent::backends::cuda
