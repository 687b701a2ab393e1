#pragma once

// The part of lambent::mpi that needs no MPI, so that one build of the library serves every MPI.

#include <lambent/detail/arrays.hpp>

namespace lambent::detail {

/// An array's elements in row-major order, in memory that MPI reaches: the array's own where that will do.
class Parcel {
public:
    /// Waits for the work on the array. With Access::write, the parcel need not hold its elements.
    Parcel(const Strided& array, Access access, bool reaches_cuda, HostCall call);

    void* data() const { return data_; }

    /// Makes what has been written here the array's elements.
    void deliver() const;

private:
    std::shared_ptr<void> context_; ///< MPI takes a device's address only while its context is current.
    Strided array_;
    Strided packed_; ///< On the array's device, if MPI reaches that.
    std::shared_ptr<void> pinned_;
    void* data_ = nullptr;
    HostCall call_;
};

/// The four slabs of an array that a halo exchange touches.
struct Slabs {
    Strided first_halo, first_own, last_own, last_halo;
};

Slabs halo_slabs(const Strided& array, int axis, std::int64_t width, HostCall call);

/// The device for the rank that has this number within its node.
Device device_of_local_rank(int rank);

/// Throws an Error that names the call and its line, followed by `problem`.
[[noreturn]] void fail_message(HostCall call, const std::string& problem);

} // namespace lambent::detail
