#pragma once

#include "backends/src/driver.hpp"
#include "dsl/src/build.hpp"

#include <lambent/device_info.hpp>
#include <lambent/launch.hpp>

namespace lambent::detail {

using Arrays = std::span<const Strided* const>;

/// The items or threads of a launch. Throws LaunchError, which starts with `who`, if its size is not a possible one.
std::int64_t count_items(const Domain& domain, const std::string& who);

/// Throws LaunchError if a Grid passes the device's limits.
void check_grid(const Domain& domain, const DeviceInfo& device, const std::string& device_name, const std::string& who);

/// Throws LaunchError if a kernel's shared memory for a block, or its local memory for a thread, passes those limits.
void check_memory(std::int64_t shared_bytes, std::int64_t local_bytes, const DeviceInfo& device,
                  const std::string& device_name, const std::string& who);

/// Throws LaunchError if the kernel is sure to touch an array that has no memory. One with branches may never do so,
/// and is left to the bounds checks.
void check_arrays_exist(const dsl::Tape& tape, Arrays arrays, const std::string& who);

/// The stride that a kernel is given: 0 for an axis that has no second element, whose own may be anything.
inline std::int64_t stride_of(const Layout& layout, std::size_t axis) {
    return layout.shape[axis] > 1 ? layout.strides[axis] : 0;
}

/// Whether code that assumes the `old` facts is right for a launch that has `found`, and no slower than its own would
/// be.
bool serves_as_well(const dsl::LaunchFacts& old, const dsl::LaunchFacts& found, const backends::Driver& driver,
                    bool has_loop);

/// Finds what a launch lets its kernel assume, with memory that it keeps for the next launch.
class FactFinder {
public:
    const dsl::LaunchFacts& find(const Domain& domain, std::int64_t items, const backends::Driver& driver,
                                 Arrays arrays, std::span<const std::uint32_t> written, bool has_fine_units);

    /// The bytes from the first element of one of those arrays to its end.
    std::int64_t room_of(std::size_t array) const { return ranges_[array].room; }

private:
    struct Bytes {
        std::uint64_t first = 0, end = 0;
        std::int64_t room = 0;
    };

    dsl::LaunchFacts facts_;
    std::vector<Bytes> ranges_;
};

} // namespace lambent::detail
