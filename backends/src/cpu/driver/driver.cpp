#include "backends/src/backend.hpp"

#include "backends/src/cpu/driver/program.hpp"
#include "backends/src/cpu/driver/team.hpp"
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

constexpr double seconds_of_work = 1e-10; ///< Of one operation on one item, as Estimate::work counts them.
constexpr double tiny_seconds = 1e-6;     ///< A launch that cannot take longer is not even timed.
constexpr double tile_seconds = 1.5e-6;   ///< Enough to hide what a tile costs to start.
constexpr double thread_seconds = 3e-6;   ///< Enough to repay calling another thread.
/// Up to this, the caller's thread joins in, since handing a launch to the queue's thread would cost a good part of it.
constexpr double brief_seconds = 200e-6;
constexpr int tiles_per_thread = 64;

/// A tally costs little while it is no larger than this for each update, and stays in a core's own cache.
constexpr double tally_bytes_per_update = 16;
constexpr double most_tally_bytes = 1 << 20;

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
          streamed_bytes_(executable.figure(figure::streamed_bytes)), tallies_(executable.figure(figure::tallies)),
          updates_(executable.figure(figure::updates)), waits_(executable.figure(figure::waits) != 0),
          shared_rounds_(executable.figure(figure::shared_rounds)),
          rounds_parameter_(executable.figure(figure::rounds_parameter)), row_(executable.geometry.block[0]),
          seconds_each_(work_ != 0 ? seconds_of_work * static_cast<double>(work_) : 1) {}

    bool is_brief(const Launch& launch) const override {
        const double seconds = count_of(whole(spread(launch))) * seconds_each_.load(std::memory_order_relaxed);
        return !waits_ &&
               (seconds < brief_seconds || seconds < brief_seconds * tbb::this_task_arena::max_concurrency());
    }

    // A thread finishes each block that it starts before it takes another, so a block may wait for one that has
    // started.
    void run(const Launch& given) const override {
        const Launch launch = spread(given);
        const Box all = whole(launch);
        const double count = count_of(all);
        if (work_ != 0 && count * static_cast<double>(work_) * seconds_of_work < tiny_seconds) {
            return take_part(launch, count, 1,
                             [box = std::optional(all)]() mutable { return std::exchange(box, std::nullopt); });
        }

        // The last launch is the best guide to this one. If it misleads, others join in late.
        const Clock::time_point start = Clock::now();
        const double each = seconds_each_.load(std::memory_order_relaxed);
        const int cores = tbb::this_task_arena::max_concurrency();
        const double most_tiles =
            std::clamp<double>(count * each / tile_seconds, work_ != 0 ? 1 : 4, cores * tiles_per_thread);
        const Tiling tiling(all, step_, static_cast<std::int64_t>(std::min(count / most_tiles, 1e15)));
        int threads = static_cast<int>(std::clamp<double>(count * each / thread_seconds, 1, cores));
        std::int64_t done = 0;
        if (threads == 1) {
            take_part(launch, count, 1, [&]() -> std::optional<Box> {
                const bool is_late = done > 0 && done < tiling.count() && seconds_since(start) > 8 * thread_seconds;
                return done == tiling.count() || is_late ? std::nullopt : std::optional(tiling[done++]);
            });
            if (done < tiling.count()) threads = cores;
        }
        if (done < tiling.count()) {
            threads = static_cast<int>(std::min<std::int64_t>(threads, tiling.count() - done));
            Team team(done, tiling.count(), threads);
            const auto work = [&](std::int64_t thread, std::int64_t /*end*/) {
                take_part(launch, count, threads, [&, member = Team::Member(team, thread)]() mutable {
                    const std::optional<std::int64_t> tile = member.take();
                    return tile ? std::optional(tiling[*tile]) : std::nullopt;
                });
            };
            in_parallel(0, threads, 1, std::cref(work));
        }
        // Calling the others is no work, and would make a launch that has once been shared seem worth sharing again.
        const double taken = seconds_since(start);
        const double working = threads == 1 ? taken : std::max(taken - thread_seconds, taken / 4);
        seconds_each_.store(working * threads / count, std::memory_order_relaxed);
    }

private:
    /// Runs the boxes that `next` gives, as one of `threads` that share `count` items or blocks.
    void take_part(const Launch& launch, double count, int threads, auto next) const {
        std::optional<Box> box = next();
        if (!box) return;
        Part part{.streams = count * static_cast<double>(streamed_bytes_) >= streaming_threshold()};
        if (tallies_ > 0) {
            const double wanted = tally_bytes_per_update * count * static_cast<double>(updates_) / threads;
            part.tally_bytes =
                (1 + static_cast<std::int64_t>(std::min(wanted, most_tally_bytes - 1) / tally_unit)) * tally_unit;
        }
        const jit::StandardFloatMode mode;
        const Scratch scratch(scratch_bytes_ + (tallies_ * part.tally_bytes));
        part.scratch = scratch.first();
        part.tallies = part.scratch + scratch_bytes_;
        const auto call = [&](const Box* on) {
            code_.entry()(on, launch.size.data(), launch.parameters.data(), launch.buffers.data(), &part);
        };
        for (; box; box = next(), part.is_first = false) call(&*box);
        if (tallies_ > 0) call(nullptr);
    }

    /// A grid-stride loop gets a thread for each round.
    Launch spread(Launch launch) const {
        const std::uint64_t rounds = rounds_parameter_ != 0 ? launch.parameters[rounds_parameter_ - 1] : shared_rounds_;
        if (rounds != 0 && std::cmp_less(rounds, jit::small_limit - row_) && launch.size[1] * launch.size[2] == 1)
            launch.size[0] = std::max(launch.size[0], (static_cast<std::int64_t>(rounds) + row_ - 1) / row_);
        return launch;
    }

    /// Axes past the kernel's rank have been folded into its items.
    Box whole(const Launch& launch) const {
        Box box{.end = launch.size};
        std::reverse(box.end.begin(), box.end.begin() + rank_);
        if (rank_ > 0) std::fill(box.end.begin() + rank_, box.end.end(), 1);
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
    std::int64_t tallies_, updates_;
    bool waits_;
    std::int64_t shared_rounds_, rounds_parameter_, row_;
    mutable std::atomic<double> seconds_each_; ///< Of one thread, for an item or a block of the last launch.
};

std::string model_name() {
    std::ifstream table("/proc/cpuinfo");
    for (std::string line; std::getline(table, line);) {
        const std::size_t colon = line.find(": ");
        if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
    }
    return is_arm ? "AArch64 processor" : "unknown processor"; // Linux names no model there.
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

    bool folds_short_axes() const override { return true; }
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
