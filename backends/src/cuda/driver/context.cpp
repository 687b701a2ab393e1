#include "backends/src/cuda/driver/context.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <pthread.h>

namespace lambent::backends::cuda {
namespace {

/// A child of fork() has the driver's locks but not its threads, so any call could hang.
std::atomic<bool> in_forked_child = false;

/// After these, the driver fails every call for the rest of the process.
bool ruins_context(Result result) {
    using enum Result;
    constexpr std::array ruinous{
        uncorrectable_memory_error, contained,         illegal_address, launch_timeout, context_destroyed, assertion,
        tensor_memory_leak,         client_terminated, external_device};
    return std::ranges::count(ruinous, result) != 0 || (result >= stack_error && result <= launch_failed);
}

} // namespace

Context::Context(const Api& table, int ordinal) : api(table), ordinal_(ordinal) {
    [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
    check(api.device(&device_, ordinal), "be found");
}

bool Context::is_usable() const { return ruin_ == Result::success && !in_forked_child; }

ContextHandle Context::handle() {
    if (!is_usable()) refuse();
    if (handle_ == nullptr) {
        const std::scoped_lock lock(opening_);
        ContextHandle opened = handle_;
        if (opened == nullptr) check(api.retain_primary_context(&opened, device_), "open its context");
        handle_ = opened;
    }
    return handle_;
}

void Context::fail(Result result, std::string_view what) {
    if (ruins_context(result)) {
        Result none = Result::success;
        ruin_.compare_exchange_strong(none, result);
        refuse();
    }
    const std::string message = fmt::format("cuda:{} could not {}: {}", ordinal_, what, api.describe(result));
    if (result == Result::out_of_memory) throw OutOfMemory(message);
    throw DeviceError(message);
}

void Context::refuse() const {
    if (in_forked_child) {
        throw DeviceError(fmt::format("cuda:{} cannot be used after fork(), because the parent had started CUDA\n"
                                      "  fork before the first use of a device, or exec a new program",
                                      ordinal_));
    }
    throw DeviceError(fmt::format("cuda:{} has failed, and its arrays are lost: {}\n"
                                  "  CUDA cannot recover in this process; LAMBENT_DEVICE=check finds faults in kernels",
                                  ordinal_, api.describe(ruin_)));
}

Context::Scope::Scope(Context& context) {
    ContextHandle own = context.handle();
    context.check(context.api.current_context(&previous_), "read the current context");
    if (previous_ == own) return;
    context.check(context.api.set_context(own), "make its context current");
    restore_with_ = &context.api;
}

Context::Scope::~Scope() {
    if (restore_with_ != nullptr) restore_with_->set_context(previous_);
}

} // namespace lambent::backends::cuda
