#include "backends/src/cuda/driver/tensor_map.hpp"

#include <lambent/error.hpp>

#include <algorithm>
#include <bit>

namespace lambent::backends::cuda {

// The third axis lets a kernel start the view anywhere in its array. The address must be that of real memory, because
// the copy engine goes there for a box that lies wholly outside.
void encode_tensor_map(Context& context, std::span<std::uint64_t, tensor_map_words> words) {
    if (context.api.encode_tensor_map == nullptr)
        throw DeviceError("tiles on this GPU need release 525 (CUDA 12.0) of NVIDIA's driver, or a later one");
    constexpr std::uint64_t step = 16;
    const std::uint64_t size = words[map_word::element_bytes], span = words[map_word::span];
    const std::array<std::uint64_t, 3> extents{words[map_word::width], words[map_word::lines], std::uint64_t{1} << 31};
    const std::array<std::uint64_t, 2> strides{words[map_word::stride] * size, step};
    const std::array<unsigned, 3> box{static_cast<unsigned>(span / size),
                                      static_cast<unsigned>(words[map_word::box_lines]), 1};
    constexpr std::array<unsigned, 3> every_element{1, 1, 1};

    constexpr std::array unsigned_types{0, 1, 2, 4};
    constexpr int no_interleaving = 0, fetches_256_bytes = 3, fills_with_zeros = 0;
    const int swizzle = std::countr_zero(span / step);
    alignas(128) std::array<std::uint64_t, tensor_map_words> encoded{};
    context.call("describe an array to its copy engine", &Api::encode_tensor_map, encoded.data(),
                 unsigned_types.at(std::countr_zero(size)), extents.size(), words[map_word::address], extents.data(),
                 strides.data(), box.data(), every_element.data(), no_interleaving, swizzle, fetches_256_bytes,
                 fills_with_zeros);
    std::ranges::copy(encoded, words.begin());
}

} // namespace lambent::backends::cuda
