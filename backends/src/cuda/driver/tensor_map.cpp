#include "backends/src/cuda/driver/tensor_map.hpp"

#include <lambent/error.hpp>

#include <algorithm>
#include <bit>

namespace lambent::backends::cuda {

// The third axis lets a kernel start the view anywhere in its array. If the view is empty, that axis is too short for
// any start, so that every box lies outside.
void encode_tensor_map(Context& context, std::span<std::uint64_t, tensor_map_words> words) {
    if (context.api.encode_tensor_map == nullptr)
        throw DeviceError("tiles on this GPU need release 525 (CUDA 12.0) of NVIDIA's driver, or a later one");
    constexpr std::uint64_t step = 16;
    const std::uint64_t size = words[map_word::element_bytes], span = words[map_word::span];
    const bool is_empty = words[map_word::width] == 0 || words[map_word::lines] == 0;
    const std::array<std::uint64_t, 3> extents{std::max<std::uint64_t>(words[map_word::width], 1),
                                               std::max<std::uint64_t>(words[map_word::lines], 1),
                                               is_empty ? 1 : std::uint64_t{2} * map_middle};
    const std::array<std::uint64_t, 2> strides{words[map_word::stride] * size, step};
    const std::array<unsigned, 3> box{static_cast<unsigned>(span / size),
                                      static_cast<unsigned>(words[map_word::box_lines]), 1};
    constexpr std::array<unsigned, 3> every_element{1, 1, 1};
    const Address start = is_empty ? step * map_middle : words[map_word::address] - (step * map_middle);

    constexpr std::array unsigned_types{0, 1, 2, 4};
    constexpr int no_interleaving = 0, fetches_256_bytes = 3, fills_with_zeros = 0;
    const int swizzle = std::countr_zero(span / step);
    alignas(128) std::array<std::uint64_t, tensor_map_words> encoded{};
    context.call("describe an array to its copy engine", &Api::encode_tensor_map, encoded.data(),
                 unsigned_types.at(std::countr_zero(size)), extents.size(), start, extents.data(), strides.data(),
                 box.data(), every_element.data(), no_interleaving, swizzle, fetches_256_bytes, fills_with_zeros);
    std::ranges::copy(encoded, words.begin());
}

} // namespace lambent::backends::cuda
