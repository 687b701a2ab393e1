#pragma once

// Where a thread may wait for another, by going round a loop until that one writes. `check` runs each thread as far as
// its next barrier or warp operation, so a thread that takes a lock also frees it before its neighbour starts. Threads
// that run in step do not: those that spin keep the holder from going on.

#include "jit/src/regions.hpp"
#include "jit/src/source.hpp"

#include <lambent/error.hpp>

namespace lambent::jit {

/// A loop whose end depends on what atomic operations in it read.
struct Spin {
    Value loop = no_value;
    std::vector<Value> reads{};  ///< Those operations, in order.
    std::vector<Value> inputs{}; ///< What else it depends on: earlier values, positions and plain loads.
    /// While no other thread writes, it may go round for ever and change nothing. That is false of a loop that counts,
    /// that moves on to another element, or that repeats only if a compare-exchange was overtaken.
    bool may_stand_still = false;
    /// Likewise, if an index that wraps round counts as no change.
    bool may_circle = false;
};

std::vector<Spin> find_spins(const Kernel& kernel, const Regions& regions);

/// Whether two memory operations, in any threads, may touch the same byte.
bool may_collide(const Kernel& kernel, const Instruction& a, const Instruction& b);

constexpr bool is_write(Op op) { return info(op).typing == Typing::memory && info(op).effect == Effect::writes; }

/// A loop, and a write by another thread of the same block, or by another item, that may be what ends it. No barrier
/// stands between them.
struct Wait {
    Value loop = no_value;
    Value write = no_value;
    /// A warp operation does, so the writer is of another warp.
    bool is_between_warps = false;
};

/// It errs on the side of finding one. A loop that only retries a compare-exchange that was overtaken is no wait.
std::vector<Wait> find_waits(const Kernel& kernel);

/// Those, and what would be waits if no loop ever got anywhere by itself.
std::vector<Wait> find_conceivable_waits(const Kernel& kernel);

/// The first of those that may be for a lane of the same warp, or for a neighbouring item; or no_value.
Value find_wait_for_neighbour(const Kernel& kernel);

/// Whether any loop may go round until another thread writes, whichever thread that is.
bool may_wait(const Kernel& kernel);

/// A device cannot be sure to end a wait. The runtime, which knows the lines of the sites, adds the loop's.
class EndlessWait : public DeviceError {
public:
    /// `reason` completes "a loop may wait for another thread's write, but".
    EndlessWait(const Kernel& kernel, Value loop, const std::string& reason);

    DeviceError with_line(const Source& source) const;

private:
    std::uint32_t site_;
};

} // namespace lambent::jit
