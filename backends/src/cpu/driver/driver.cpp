#include "backends/src/backend.hpp"

#include "backends/src/cpu/driver/program.hpp"
#include "backends/src/cpu/vectors.hpp"
#include "backends/src/host/host_driver.hpp"
#include "backends/src/host/host_stream.hpp"
#include "jit/src/evaluate.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <unistd.h>
#include <utility>

namespace lambent::backends::cpu {
namespace {

// Work is counted in operations on one item, of which a core does some ten in a nanosecond.
constexpr std::int64_t brief_work = 150'000; ///< Less than this is done before another thread could have woken.
constexpr std::int64_t tile_work = 50'000;   ///< Enough to hide what a tile costs to start.
constexpr int tiles_per_thread = 64;
constexpr int tallied_tiles_per_thread = 4; ///< Each tile ends with an atomic operation for each element in use.

constexpr double brief_seconds = 20e-6;

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

/// Output of this size would push most else out of the last cache, and be gone from it before it was read.
double streaming_threshold() {
    constexpr long most = long{32} << 20;
    static const long cache = sysconf(_SC_LEVEL3_CACHE_SIZE);
    return static_cast<double>(cache > 0 ? std::min(cache / 2, most) : most);
}

/// A thread's scratch memory. Up to a limit, it stays with the thread for later launches.
class Scratch {
public:
    explicit Scratch(std::int64_t bytes) {
        constexpr std::int64_t most_kept = std::int64_t{4} << 20;
        if (bytes == 0) return;
        Block& block = bytes <= most_kept ? kept() : own_;
        if (block.bytes < bytes) {
            block.free();
            block.memory = static_cast<std::byte*>(std::aligned_alloc(cache_line, bytes));
            if (block.memory == nullptr) {
                throw OutOfMemory(fmt::format("a launch on cpu needs {} bytes of shared and local memory for each "
                                              "running block, and the system refused them",
                                              bytes));
            }
            block.bytes = bytes;
        }
        first_ = block.memory;
    }
    ~Scratch() { own_.free(); }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    std::byte* first() const { return first_; }

private:
    struct Block {
        std::byte* memory = nullptr;
        std::int64_t bytes = 0;

        void free() {
            if (memory != nullptr) std::free(std::exchange(*this, {}).memory);
        }
    };

    // It has no destructor of its own, because those of globals may launch after the thread's objects have gone.
    static Block& kept() {
        thread_local Block block;
        thread_local const struct Owner {
            ~Owner() { block.free(); }
        } owner;
        return block;
    }

    Block own_;
    std::byte* first_ = nullptr;
};

class CpuProgram final : public HostProgram {
public:
    explicit CpuProgram(const Executable& executable)
        : code_(executable.code), rank_(executable.geometry.rank), step_(executable.geometry.packet_items),
          scratch_bytes_(executable.figure(figure::scratch_bytes)), work_(executable.figure(figure::work)),
          streamed_bytes_(executable.figure(figure::streamed_bytes)),
          tiles_per_thread_(executable.figure(figure::tallies) > 0 ? tallied_tiles_per_thread : tiles_per_thread) {}

    bool is_brief(const Launch& launch) const override {
        return work_ != 0 && count_of(whole(launch)) * static_cast<double>(work_) <= brief_work;
    }

    // A thread finishes each block that it starts before it takes another, so a block may wait for one that has
    // started.
    void run(const Launch& launch) const override {
        const Box all = whole(launch);
        const bool streams = count_of(all) * static_cast<double>(streamed_bytes_) >= streaming_threshold();
        const auto run_boxes = [&](std::int64_t first, std::int64_t last, const auto& box_of) {
            const jit::StandardFloatMode mode;
            const Scratch scratch(scratch_bytes_);
            for (std::int64_t number = first; number < last; ++number) {
                const Box box = box_of(number);
                code_.entry()(&box, launch.size.data(), launch.parameters.data(), launch.buffers.data(),
                              scratch.first(), streams);
            }
        };
        if (is_brief(launch)) return run_boxes(0, 1, [&](std::int64_t) { return all; });

        constexpr double most_grain = 1e15;
        const double share = count_of(all) / (tbb::this_task_arena::max_concurrency() * tiles_per_thread_);
        const Tiling tiling(
            all, step_,
            std::max(static_cast<std::int64_t>(std::min(share, most_grain)), work_ != 0 ? tile_work / work_ : 1));
        const auto tile = [&](std::int64_t number) { return tiling[number]; };
        if (tiling.count() == 1) return run_boxes(0, 1, tile);

        // Where loops hide the amount of work, the last launch is the best guide. If it misleads, others join in late.
        const Clock::time_point start = Clock::now();
        std::int64_t done = 0;
        if (work_ == 0 && count_of(all) * seconds_each_.load(std::memory_order_relaxed) < brief_seconds) {
            const std::int64_t batch = (tiling.count() + 7) / 8;
            for (; done < tiling.count() && seconds_since(start) < brief_seconds; done += batch) {
                run_boxes(done, std::min(done + batch, tiling.count()), tile);
            }
        }
        if (done < tiling.count()) {
            in_parallel(done, tiling.count(), 1, Sharing::stolen,
                        [&](std::int64_t first, std::int64_t last) { run_boxes(first, last, tile); });
        }
        seconds_each_.store(seconds_since(start) / count_of(all), std::memory_order_relaxed);
    }

private:
    Box whole(const Launch& launch) const {
        Box box{.end = launch.size};
        std::reverse(box.end.begin(), box.end.begin() + rank_);
        return box;
    }

    /// A row counts as whole packets. The blocks of a Grid can outnumber any integer.
    double count_of(const Box& box) const {
        auto count = static_cast<double>(std::max(box.end[0], step_));
        for (int axis = 1; axis < jit::max_rank; ++axis) count *= static_cast<double>(box.end[axis]);
        return count;
    }

    LoadedCode code_;
    int rank_;
    std::int64_t step_;
    std::int64_t scratch_bytes_;
    std::int64_t work_;
    std::int64_t streamed_bytes_;
    int tiles_per_thread_;
    mutable std::atomic<double> seconds_each_ = 1; ///< For an item or a block of the last launch.
};

std::string model_name() {
    std::ifstream table("/proc/cpuinfo");
    for (std::string line; std::getline(table, line);) {
        const std::size_t colon = line.find(": ");
        if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
    }
    return "unknown processor";
}

class CpuDriver final : public HostDriver {
public:
    CpuDriver() : vectors_(chosen_vectors()), info_(host_info()) {
        info_.model = model_name();
        info_.driver = fmt::format("Lambent, {}", name_of(vectors_));
        info_.compute_units = tbb::this_task_arena::max_concurrency();
    }

    const DeviceInfo& info() const override { return info_; }
    std::string_view backend() const override { return "cpu"; }
    std::string target() const override { return std::string(vectors_ == best_vectors() ? "host" : name_of(vectors_)); }

    bool can_tune() const override { return true; }

    std::unique_ptr<Program> load(const Executable& executable) override {
        return std::make_unique<CpuProgram>(executable);
    }

private:
    Vectors vectors_;
    DeviceInfo info_;
};

} // namespace

Discovery discover() {
    Discovery found;
    found.drivers.push_back(std::make_unique<CpuDriver>());
    return found;
}

} // namespace lambent::backends::cpu
