#pragma once

// How the algorithms cut up their work on each kind of device.

#include <lambent/device.hpp>

#include <functional>
#include <limits>
#include <optional>

namespace lambent::detail {
struct Plan;
}

namespace lambent::algorithms {

/// The share of a line of elements that one block takes. In a round, each thread takes `groups` runs of `run`
/// neighbouring elements, and the runs of neighbouring threads lie side by side.
struct Tile {
    int threads = 1; ///< A power of two, or for a sort any number of warps that has a thread for each digit.
    int run = 1;
    int groups = 1;
    int rounds = 1;

    int per_thread() const { return run * groups; }
    int round_size() const { return threads * per_thread(); }
    int lanes() const { return threads < 32 ? threads : 32; }
    int warps() const { return threads / lanes(); }
};

/// The part of a matrix product that one block computes, and the part of that which a thread holds in registers.
struct ProductTile {
    int rows = 0, columns = 0;
    int depth = 0; ///< How much of the inner axis it takes at a time.
    int thread_rows = 0, thread_columns = 0;
    int lanes = 0; ///< The threads that lie side by side along a row, within one warp.
};

/// How a block of a Fourier transform holds its lines in shared memory.
struct FourierTile {
    int lanes = 1;          ///< On a CPU, the lines of `float`s that it takes together.
    int radix = 16;         ///< The most points of a butterfly, unless they are a prime.
    std::int64_t bytes = 0; ///< The most shared memory.
};

/// Sizes are for elements of 4 bytes; each algorithm scales them down for larger ones.
struct Tuning {
    /// A block's threads are a GPU's, and share the work through barriers. Otherwise they are the lanes of one vector.
    bool many_warps = false;
    bool chained_scan = false; ///< Blocks wait for earlier blocks' totals, which saves reading the source twice.
    Tile reduce{};
    /// In a reduction, a round's groups lie far apart, because a core fetches several streams faster than one.
    bool many_streams = false;
    std::optional<Tile> reduce_plain{}; ///< For the whole of one array as it is, where one stream does better.
    Tile reduce_across{}; ///< What an item takes in one pass, where its neighbours' elements lie beside its own.
    Tile scan{};
    Tile histogram{};             ///< `rounds` is the least.
    Tile sort{};                  ///< With one thread, `rounds` is the least.
    Tile short_sort{.rounds = 0}; ///< The most that one block sorts by itself.
    ProductTile product{};
    ProductTile small_product{}; ///< For products that would leave the device idle with the larger tile.
    bool tensor_cores = false;   ///< Products of the types that they take go through tiles.
    FourierTile fourier{};
    /// A scan or sort of fewer tiles than this takes quarter tiles, which fill the device and are quicker to trace.
    int few_tiles = 0;
    bool wide_atomics = true; ///< Otherwise a count of 64 bits is updated in halves.
    bool doubles = true;      ///< Otherwise the host computes the edges of a histogram.
    std::int64_t shared_bytes = std::numeric_limits<std::int64_t>::max(); ///< The most of a block.
    int block_threads = std::numeric_limits<int>::max();                  ///< Likewise.
    /// It is for a class of devices, and the one at hand has no say. Exports have the kernels of such tunings.
    bool is_portable = false;
    /// No size may choose a kernel. In a rehearsal, one that only some sizes need is traced whatever the size.
    bool is_for_any_size = false;
};

Tuning gpu_tuning();
Tuning cpu_tuning();
/// For OpenCL on a CPU, where warp operations and barriers are emulated and slow to compile.
Tuning serial_tuning();

/// For the least that any device of the plan's class has.
Tuning portable_tuning(detail::Plan plan);

Tuning tuning_for(Device device);

bool is_tuning_forced();

/// Runs a step whose kernels depend on the tuning or on a size. It may be rehearsed several times, before or after,
/// under other tunings (runtime/src/launch/rehearsal.hpp), so it must leave what it captures as it was.
void run_planned(Device device, const std::function<void()>& step);

/// Whether the step in hand is being rehearsed for any size.
bool rehearses_any_size();

/// While it lives, this thread's algorithms use the given tuning on every device. It lets tests run each form of an
/// algorithm anywhere, with tiles small enough to cross many edges.
class TuningScope {
public:
    explicit TuningScope(const Tuning& tuning);
    ~TuningScope();
    TuningScope(const TuningScope&) = delete;
    TuningScope& operator=(const TuningScope&) = delete;

private:
    Tuning tuning_;
    const Tuning* outer_;
};

} // namespace lambent::algorithms
