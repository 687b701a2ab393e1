#pragma once

// Arrays and views between the ranks of an MPI program. Link the target lambent::mpi. Each call waits for the work on
// its array, and returns when the messages have gone and come. A message is the elements' bytes in row-major order.

#include <lambent/array.hpp>
#include <lambent/detail/messages.hpp>

namespace lambent::mpi {

/// This rank's device. The ranks of a node take its GPUs in turn, unless LAMBENT_DEVICE names one by its number. With
/// no GPU it is the preferred device. All ranks of the communicator must call it.
inline Device local_device(MPI_Comm communicator = MPI_COMM_WORLD, detail::Location location = detail::here()) {
    return detail::device_of_local_rank(
        detail::Messenger(communicator, {"mpi::local_device()", location}).rank_in_node());
}

/// As MPI_Send, so it may wait for the matching `receive`.
template <class T, int Rank>
void send(const Array<T, Rank>& array, int to, int tag = 0, MPI_Comm communicator = MPI_COMM_WORLD,
          detail::Location location = detail::here()) {
    detail::Messenger messenger(communicator, {"mpi::send()", location});
    messenger.start_send(detail::Inside::of(array), to, tag);
    messenger.finish();
}

/// As MPI_Recv. A message of another size is an Error, and leaves the array as it was.
template <class T, int Rank>
void receive(const Array<T, Rank>& array, int from, int tag = 0, MPI_Comm communicator = MPI_COMM_WORLD,
             detail::Location location = detail::here()) {
    static_assert(!std::is_const_v<T>, "lambent: an Array<const T> is read-only");
    detail::Messenger messenger(communicator, {"mpi::receive()", location});
    messenger.receive(detail::Inside::of(array), from, tag);
    messenger.finish();
}

/// Replaces each element by its combination over all ranks, whose arrays must have one size and type.
template <class T, int Rank>
void all_reduce(const Array<T, Rank>& array, MPI_Op op = MPI_SUM, MPI_Comm communicator = MPI_COMM_WORLD,
                detail::Location location = detail::here()) {
    static_assert(!std::is_const_v<T>, "lambent: an Array<const T> is read-only");
    detail::Messenger(communicator, {"mpi::all_reduce()", location})
        .all_reduce(detail::Inside::of(array), detail::scalar_of<T>(), detail::mpi_type<T>(), op);
}

/// The neighbours along one axis of an array, whose first and last `width` layers are copies of their elements.
struct Halos {
    int before = MPI_PROC_NULL; ///< The rank that has the lower indices. Without one, the first layers are left alone.
    int after = MPI_PROC_NULL;
    int axis = 0;
    int width = 1;
    int tag = 0;
};

/// Fills the halos from the neighbours, and theirs from this array. A neighbour may be this rank, or on both sides.
template <class T, int Rank>
void exchange_halos(const Array<T, Rank>& array, const Halos& halos, MPI_Comm communicator = MPI_COMM_WORLD,
                    detail::Location location = detail::here()) {
    static_assert(!std::is_const_v<T>, "lambent: an Array<const T> is read-only");
    const detail::HostCall call{"mpi::exchange_halos()", location};
    detail::Messenger messenger(communicator, call);
    const detail::Slabs slabs = detail::halo_slabs(detail::Inside::of(array), halos.axis, halos.width, call);
    messenger.require_rank(halos.after);
    // Messages between two ranks keep their order, so one tag will do even if both neighbours are the same.
    messenger.start_send(slabs.first_own, halos.before, halos.tag);
    messenger.start_send(slabs.last_own, halos.after, halos.tag);
    messenger.receive(slabs.last_halo, halos.after, halos.tag);
    messenger.receive(slabs.first_halo, halos.before, halos.tag);
    messenger.finish();
}

} // namespace lambent::mpi
