#pragma once

#include "backends/src/cuda/driver/api.hpp"
#include "backends/src/driver.hpp"

#include <atomic>
#include <mutex>

namespace lambent::backends::cuda {

/// A device's primary context, which is the one that the CUDA runtime and its libraries use. It is opened on first use.
class Context {
public:
    Context(const Api& table, int ordinal);

    const Api api;

    int ordinal() const { return ordinal_; }
    int device() const { return device_; }

    /// Throws DeviceError once the context is ruined.
    ContextHandle handle();

    /// Throws unless a call succeeded. `what` completes "cuda:0 could not ...".
    void check(Result result, std::string_view what) {
        if (result != Result::success) fail(result, what);
    }

    /// Makes the context current on this thread, and afterwards restores the caller's own.
    class Scope {
    public:
        explicit Scope(Context& context);
        ~Scope();
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        const Api* restore_with_ = nullptr;
        ContextHandle previous_ = nullptr;
    };

    /// Lets this thread make any call while the program captures a graph of its own, which such a call would spoil.
    class Unobtrusive {
    public:
        explicit Unobtrusive(const Context& context) : api_(context.api) { api_.exchange_capture_mode(&mode_); }
        ~Unobtrusive() { api_.exchange_capture_mode(&mode_); }
        Unobtrusive(const Unobtrusive&) = delete;
        Unobtrusive& operator=(const Unobtrusive&) = delete;

    private:
        const Api& api_;
        CaptureMode mode_ = CaptureMode::relaxed;
    };

    /// One checked call of the driver, with the context current.
    template <class... Parameters, class... Arguments>
    void call(std::string_view what, Result (*Api::*function)(Parameters...), Arguments... arguments) {
        const Scope scope(*this);
        check((api.*function)(arguments...), what);
    }

    /// Gives something back to the driver. That fails only when the context, and so the thing itself, is gone.
    template <class Handle>
    void dispose(Result (*Api::*function)(Handle), Handle thing) noexcept {
        ContextHandle previous = nullptr;
        if (!is_usable() || api.current_context(&previous) != Result::success) return;
        api.set_context(handle_);
        (api.*function)(thing);
        api.set_context(previous);
    }

private:
    bool is_usable() const;
    [[noreturn]] void fail(Result result, std::string_view what);
    [[noreturn]] void refuse() const;

    int ordinal_;
    int device_ = 0;
    std::mutex opening_;
    std::atomic<ContextHandle> handle_ = nullptr;
    std::atomic<Result> ruin_ = Result::success;
};

/// Owns one of the driver's objects.
template <class Handle, Result (*Api::*destroy)(Handle)>
class Owned {
public:
    explicit Owned(Context& context) : context_(&context) {}
    ~Owned() {
        if (handle_ != Handle{}) context_->dispose(destroy, handle_);
    }
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;

    Handle get() const { return handle_; }
    /// Where the call that makes the object puts it.
    Handle* out() { return &handle_; }

private:
    Context* context_;
    Handle handle_{};
};

/// A driver of this back end, as the streams of its peers see it.
class ContextDriver : public Driver {
public:
    virtual Context& context() = 0;
};

inline Address address_of(Pointer pointer) { return reinterpret_cast<Address>(pointer.memory) + pointer.offset; }

} // namespace lambent::backends::cuda
