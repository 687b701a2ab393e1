#pragma once

// The in-memory cache: every family that is loaded, by the shape of its trace.

#include "runtime/src/launch/family.hpp"

namespace lambent::detail {

/// With more compiled kernels than this in memory, the least used are unloaded.
inline constexpr std::size_t most_loaded_kernels = 4096;

/// What tells a family from all others in this process.
dsl::Hash shape_of(const dsl::Tape& tape, const LaunchOptions& options);

/// One thread's way into the cache. It keeps the families that it found last loaded, and finds them without a lock.
class FamilyFinder {
public:
    /// The family is made if it is new, and lasts until the next call.
    Family& find(const dsl::Hash& shape, const dsl::Tape& tape, const LaunchOptions& options, const void* body);

private:
    struct Found {
        dsl::Hash shape{};
        std::shared_ptr<Family> family;
    };

    std::array<Found, 32> recent_;
};

/// Counts a variant that has been loaded, and unloads others if there are too many. It waits for no device.
void make_room_for_kernel();

} // namespace lambent::detail
