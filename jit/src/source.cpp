#include "jit/src/source.hpp"

#include <fmt/format.h>

namespace lambent::jit {

std::string describe(const Site& site) {
    if (site.file.empty()) return "an unknown line";
    return fmt::format("{}:{}", support::printable(site.file.substr(site.file.rfind('/') + 1)), site.line);
}

std::string describe(const Source& source) {
    if (source.name.empty()) return "the kernel launched at " + describe(source.sites.front());
    return fmt::format("kernel \"{}\"", support::printable(source.name));
}

std::string describe(const Source& source, std::uint32_t site) {
    return fmt::format("in {} at {}", source.name.empty() ? "a kernel" : describe(source),
                       describe(source.sites[site]));
}

std::string describe_item(std::span<const std::int64_t> extent, std::int64_t item) {
    std::vector<std::int64_t> index(extent.size());
    for (std::size_t axis = extent.size(); axis-- > 0;) {
        index[axis] = item % extent[axis];
        item /= extent[axis];
    }
    return "item " + describe_tuple(index);
}

std::string describe_thread(std::span<const std::int64_t, 3> blocks, std::span<const int, 3> block,
                            std::int64_t thread) {
    std::size_t axes = 3;
    while (axes > 1 && blocks[axes - 1] == 1 && block[axes - 1] == 1) --axes;
    std::vector<std::int64_t> thread_index(axes);
    std::vector<std::int64_t> block_index(axes);
    for (std::size_t axis = 0; axis < axes; ++axis) {
        thread_index[axis] = thread % block[axis];
        thread /= block[axis];
    }
    for (std::size_t axis = 0; axis < axes; ++axis) {
        block_index[axis] = thread % blocks[axis];
        thread /= blocks[axis];
    }
    return fmt::format("thread {} of block {}", describe_tuple(thread_index), describe_tuple(block_index));
}

std::string describe_tuple(std::span<const std::int64_t> numbers) {
    if (numbers.size() == 1) return std::to_string(numbers.front());
    return fmt::format("({})", fmt::join(numbers, ", "));
}

} // namespace lambent::jit
