// Heat spreads through a square plate, as one expression over slices. Under mpirun each rank takes a strip of rows.

#include "example.hpp"

#ifdef WITH_MPI
#include <lambent/mpi.hpp>
#endif

using namespace lambent;

/// Scaling by a power of two is exact, so the host gets the same bits whether or not it fuses the product.
auto diffuse(auto centre, auto up, auto down, auto left, auto right) {
    return centre + 0.125f * (up + down + left + right - 4 * centre);
}

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Diffuses heat in a plate.", {"Cells along a side", 1024, 8, 1 << 15});
    const int side = n + 2, steps = min(n, 200);

    int rank = 0, ranks = 1;
#ifdef WITH_MPI
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const Device device = mpi::local_device();
#else
    const Device device = Device::preferred();
#endif

    // A hot disc in a cold frame.
    std::vector<float> plate;
    for (int y = 0; y < side; ++y) {
        for (int x = 0; x < side; ++x) plate.push_back(hypot(x - 0.4 * n, y - 0.55 * n) < 0.3 * n ? 400 : 20);
    }

    // This rank's rows, with one more on each side: the frame, or a copy of a neighbour's row.
    const int top = n * rank / ranks, rows = n * (rank + 1) / ranks - top + 2;
    const auto strip = [&] { return std::vector(&plate[top * side], plate.data() + (top + rows) * side); };
    Array<float, 2> now({rows, side}, strip(), device), next = now.clone();
    for (int step = 0; step < steps; ++step) {
        example::progress("diffusing", step, steps);
        next.slice({1, -1}, {1, -1}) =
            diffuse(now.slice({1, -1}, {1, -1}), now.slice({0, -2}, {1, -1}), now.slice({2}, {1, -1}),
                    now.slice({1, -1}, {0, -2}), now.slice({1, -1}, {2}));
        std::swap(now, next);
#ifdef WITH_MPI
        mpi::exchange_halos(
            now, {.before = rank > 0 ? rank - 1 : MPI_PROC_NULL, .after = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL});
#endif
    }

    // Sums of integers do not depend on how the plate is split.
    const Array<std::uint64_t> fingerprint(1, device);
    const auto position = iota<std::uint64_t, 2>({rows - 2, side}) + top * side;
    sum_into(fingerprint, now.slice({1, -1}).as<std::uint32_t>() * (2 * position + 1));
#ifdef WITH_MPI
    mpi::all_reduce(fingerprint);
    MPI_Finalize();
#endif
    if (rank == 0) std::printf("fingerprint %016lx after %d steps, ranks: %d\n", fingerprint.read(0), steps, ranks);

    std::vector<float> later = plate;
    for (int step = 0; step < steps; ++step) {
        example::progress("checking", step, steps);
        for (int y = 1; y <= n; ++y) {
            for (int i = y * side + 1; i <= y * side + n; ++i) {
                later[i] = diffuse(plate[i], plate[i - side], plate[i + side], plate[i - 1], plate[i + 1]);
            }
        }
        std::swap(plate, later);
    }
    example::check(now.to_vector() == strip(), "every cell has the host's bits");
}
