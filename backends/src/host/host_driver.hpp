#pragma once

#include "backends/src/driver.hpp"

namespace lambent::backends {

inline constexpr std::int64_t most_host_shared_bytes = std::int64_t{1} << 20;

/// A program that runs on the host's own processors.
class HostProgram : public Program {
public:
    /// Runs the whole launch. What it throws comes out of the stream's next `finish`.
    virtual void run(const Launch& launch) const = 0;

    /// Whether the launch is so short that handing it to another thread would cost more than it does. An idle stream
    /// runs such a launch at once, on the caller's thread.
    virtual bool is_brief(const Launch& launch) const = 0;
};

/// The memory and streams that `cpu` and `check` share. Its programs are HostPrograms.
class HostDriver : public Driver {
public:
    void* allocate(std::int64_t bytes) override;
    void release(void* memory, std::int64_t bytes) noexcept override;
    std::int64_t free_bytes() override;
    bool is_host_memory() const override { return true; }
    void* allocate_pinned(std::int64_t bytes) override { return HostDriver::allocate(bytes); }
    void release_pinned(void* memory, std::int64_t bytes) noexcept override { HostDriver::release(memory, bytes); }
    std::unique_ptr<Stream> make_stream() override;

protected:
    /// The memory size, and limits wide enough for any kernel that a CUDA GPU can run.
    static DeviceInfo host_info();
};

} // namespace lambent::backends
