#pragma once

#include "jit/src/executable.hpp"

#include <lambent/device_info.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace lambent::backends {

using jit::Executable;

/// A byte of device memory.
struct Pointer {
    void* memory = nullptr; ///< What Driver::allocate returned.
    std::int64_t offset = 0;
    std::int64_t room = 0; ///< Of an array that a launch writes: the bytes from here to its end. Only a guide.
};

/// A kernel that is loaded on a device. It outlives every launch of it, and several streams may use it at once.
class Program {
public:
    virtual ~Program() = default;
};

/// One launch, within the device's limits and never empty. The spans last only for the call.
struct Launch {
    const Program* program = nullptr;
    /// The items along each axis, slowest first; or for a Grid the blocks along x, y and z. The rest are 1.
    std::array<std::int64_t, jit::max_rank> size{1, 1, 1, 1, 1, 1};
    std::span<const std::uint64_t> parameters; ///< One for each of Executable::parameters, zero-extended.
    std::span<const Pointer> buffers;          ///< One for each of Executable::buffers; null unless it is global.
    const jit::Source* source = nullptr;       ///< For messages. It lives as long as the program.
};

/// A point in a stream. Safe from any thread.
class Marker {
public:
    virtual ~Marker() = default;
    virtual bool done() = 0;
    virtual void wait() = 0;
    /// Device time from a marker of the same device to this one. Both are done.
    virtual std::chrono::nanoseconds since(Marker& earlier) = 0;
};

/// Work that a driver has captured, in order to run it again at little cost. It outlives every replay of it.
class Replay {
public:
    virtual ~Replay() = default;
};

class Driver;

/// Work that runs in order. A call may return before its work is done, so the runtime keeps all memory alive until
/// then, the host's too. The runtime never makes two calls on one stream at once, except for `finish`
/// and `raise`.
class Stream {
public:
    virtual ~Stream() = default;

    virtual void launch(const Launch& launch) = 0;
    virtual void zero(Pointer to, std::int64_t bytes) = 0;
    virtual void copy(Pointer to, Pointer from, std::int64_t bytes) = 0; ///< The ranges are apart.
    virtual void upload(Pointer to, const void* from, std::int64_t bytes) = 0;
    virtual void download(void* to, Pointer from, std::int64_t bytes) = 0;
    /// Copies straight from another device's memory and returns true, or does nothing and returns false.
    virtual bool copy_from_peer(Pointer /*to*/, Driver& /*peer*/, Pointer /*from*/, std::int64_t /*bytes*/) {
        return false;
    }
    /// Runs what this device's Driver::capture returned.
    virtual void replay(const Replay& /*work*/) {}

    /// From here on the bytes count as never written, for a device that finds reads of such memory.
    virtual void forget(Pointer /*at*/, std::int64_t /*bytes*/) {}
    /// From here on they count as written, by something other than this stream: the host, through a mapping.
    virtual void touch(Pointer /*at*/, std::int64_t /*bytes*/) {}

    virtual std::shared_ptr<Marker> record() = 0;
    /// Whether markers can be recorded and timed now, with no effect on what the user does with the stream.
    virtual bool can_be_timed() { return true; }
    /// Later work waits for a marker of the same device.
    virtual void wait(const std::shared_ptr<Marker>& marker) = 0;

    /// Waits for the work so far, while other threads may add more. Throws, once, what that work raised.
    virtual void finish() = 0;
    /// As `finish`, but only for work that is already done: it does not wait.
    virtual void raise() {}

    /// The vendor's own handle, such as a CUstream or a cl_command_queue, if there is one.
    virtual void* native() { return nullptr; }
};

/// One device. It is safe from any thread, and is never destroyed. Failures are DeviceErrors.
class Driver {
public:
    virtual ~Driver() = default;

    virtual const DeviceInfo& info() const = 0;
    virtual std::string_view backend() const = 0;
    /// What that back end's compiler needs to know of the device.
    virtual std::string target() const = 0;
    /// Whether it runs kernels as they were traced, in order to find their mistakes.
    virtual bool is_referee() const { return false; }

    /// False if it would refuse every kernel, as a GPU that is too old does.
    virtual bool runs_kernels() const { return true; }
    /// Whether `a * b + c` on floats should become one `fma`. It should not where that is done in software.
    virtual bool fuses_floats() const { return true; }

    /// Whether the products of tiles run on units that are made for them.
    virtual bool has_tensor_cores() const { return false; }

    /// Whether one item should take all of a short last axis, which would leave most of a vector idle.
    virtual bool folds_short_axes() const { return false; }
    /// Whether its kernels have schedules worth trying, whose programs are ready to run once they are loaded.
    virtual bool can_tune() const { return info().is_gpu; }

    /// The items or threads from which a launch has Kernel::fills_device. Never, unless the compiler has a use for it.
    virtual std::int64_t items_to_fill() const { return std::numeric_limits<std::int64_t>::max(); }

    /// Turns the compiler's output into machine code, where that takes the vendor's driver. The cache keeps the result.
    virtual Executable assemble(Executable executable) { return executable; }
    /// Throws DeviceError if the driver refuses the code, and LaunchError if the kernel passes a limit of the device.
    virtual std::unique_ptr<Program> load(const Executable& executable) = 0;

    /// Memory aligned to at least 64 bytes, or null if there is too little. No queued work uses what is released.
    virtual void* allocate(std::int64_t bytes) = 0;
    virtual void release(void* memory, std::int64_t bytes) noexcept = 0;
    virtual std::int64_t free_bytes() = 0;
    /// Why `allocate` or `allocate_pinned` gave null for about this many bytes, in words that follow "but".
    virtual std::string limit_met(std::int64_t bytes, bool is_pinned);
    /// Whether `allocate` returns addresses that the host can use.
    virtual bool is_host_memory() const = 0;

    /// Host memory that this device copies from and to at full speed, or null. Aligned like `allocate`'s.
    virtual void* allocate_pinned(std::int64_t bytes) = 0;
    virtual void release_pinned(void* memory, std::int64_t bytes) noexcept = 0;

    virtual std::unique_ptr<Stream> make_stream() = 0;

    /// Calls `work` with a stream that runs nothing, and keeps the launches, zeroes and copies that it is given, all
    /// of whose host memory is pinned. Null if the driver has no better way than to repeat those calls.
    virtual std::unique_ptr<Replay> capture(const std::function<void(Stream&)>& /*work*/) { return nullptr; }

    /// Whether Pointer::memory is an address, which can be compared with others, and not a handle such as a cl_mem.
    virtual bool has_addresses() const { return is_host_memory(); }
    /// The vendor's own handles, such as a cl_context and a cl_device_id, if there are any.
    virtual void* native_context() { return nullptr; }
    virtual void* native_device() { return nullptr; }
    /// Makes that context current on this thread for as long as the result lives, if the vendor has such a notion.
    virtual std::shared_ptr<void> hold_context() { return nullptr; }
    /// A stream that adds to the user's own and does not destroy it; null if this back end has no such thing.
    virtual std::unique_ptr<Stream> wrap_stream(void* /*native*/) { return nullptr; }
    /// Checks that the user's own `memory` can serve as a Pointer::memory with this many bytes. The result, if not
    /// null, keeps it alive.
    virtual std::shared_ptr<void> wrap_memory(void* /*memory*/, std::int64_t /*bytes*/) { return nullptr; }
    /// Where the user's own `memory` lies in the whole of which it is a part, as a sub-buffer is of its buffer.
    virtual Pointer within_whole(void* memory) { return {memory}; }
    /// The number, among this back end's devices, of the one that allocated the memory at an address; or -1.
    virtual int owner_of(const void* /*address*/) { return -1; }
    /// Waits for what other libraries have queued on this device, where the vendor has a way to.
    virtual void finish_outside_work() {}
};

/// Whether `bytes` may not fit in `room`, once the pool and the system have rounded them up.
bool may_exceed(std::int64_t bytes, std::int64_t room);

/// The limit of this process, such as `ulimit -v`, that leaves no room for this many more bytes, in words that follow
/// "but". Empty if there is none.
std::string process_limit_met(std::int64_t bytes);

} // namespace lambent::backends
