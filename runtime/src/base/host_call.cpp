#include "runtime/src/base/host_call.hpp"

#include "dsl/src/tape.hpp"
#include "jit/src/source.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <pthread.h>

namespace lambent::detail {

void watch_for_forks() {
    [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
}

void require_own_process() {
    if (in_forked_child.load(std::memory_order_relaxed)) {
        throw DeviceError("devices do not survive fork(); fork before the first use of a device, or call exec");
    }
}

void require_host(HostCall call) {
    require_own_process();
    dsl::require_host(call.operation);
}

void require_can_wait(HostCall call) {
    require_host(call);
    if (current_recording != nullptr) {
        throw Error(describe(call) + " needs work to run, but a Graph is being recorded; move it after replay()");
    }
}

std::string describe(HostCall call) {
    if (call.location.file == nullptr) return call.operation;
    const jit::Site site{call.location.file, static_cast<int>(call.location.line)};
    return fmt::format("{} at {}", call.operation, jit::describe(site));
}

std::string describe_shape(std::span<const std::int64_t> shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

std::string describe_shape(const Layout& layout) { return describe_shape(std::span(layout.shape).first(layout.rank)); }

} // namespace lambent::detail
