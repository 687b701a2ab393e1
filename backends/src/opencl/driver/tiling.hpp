#pragma once

// How the items of an extent are shared among work-groups and launches.

#include "backends/src/gpu/threads.hpp"

namespace lambent::backends::opencl {

using Sizes = std::array<std::size_t, 3>; ///< Along x, y and z.

/// The most work-groups along y or z that every GPU takes in one launch.
inline constexpr std::size_t most_groups_across = 65535;

/// What a device allows for one kernel.
struct GroupLimits {
    std::size_t threads = 1; ///< In a work-group.
    gpu::Triple along{1, 1, 1};
    std::size_t compute_units = 1;
};

/// The threads of one clEnqueueNDRangeKernel, along one axis.
struct Stretch {
    std::size_t first, threads, group;
};

class Tiling {
public:
    Tiling(const gpu::Threads& threads, const jit::Geometry& geometry, const GroupLimits& limits);

    /// The items for each thread.
    std::size_t run() const { return run_; }

    /// Calls `launch` with a Stretch along each of x, y and z, as often as it takes to reach every item once.
    template <class Launch>
    void for_each(const Launch& launch) const {
        for (Stretch z = stretch(2, 0); z.threads != 0; z = stretch(2, z.first + z.threads)) {
            for (Stretch y = stretch(1, 0); y.threads != 0; y = stretch(1, y.first + y.threads)) {
                for (Stretch x = stretch(0, 0); x.threads != 0; x = stretch(0, x.first + x.threads)) launch(x, y, z);
            }
        }
    }

private:
    /// The one that starts at `first`. Past the end it has no threads.
    Stretch stretch(std::size_t axis, std::size_t first) const;

    jit::Cover cover_;
    Sizes threads_{1, 1, 1};
    Sizes group_{1, 1, 1};
    std::size_t run_ = 1;
};

} // namespace lambent::backends::opencl
