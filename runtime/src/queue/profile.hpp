#pragma once

// LAMBENT_PROFILE=file.json: a Chrome trace of tracing, compiling, copies and kernels, and a table at exit.

#include "backends/src/driver.hpp"

namespace lambent::detail {

class Turn;
struct Submission;

/// Reads the setting, and if it is on arranges for the profile to be written at exit.
bool open_profile();

/// Whether a profile is being taken. The first call starts it.
inline bool is_profiling() {
    static const bool profiling = open_profile();
    return profiling;
}

/// Collects the times of device work that has been enqueued, waiting for it. Drivers must still be running.
void resolve_profile();

/// What the profile calls the kernel with this shape of trace. No other kernel gets the same.
std::string profile_title(std::string_view name, std::string_view site, const std::array<std::uint64_t, 2>& shape);

/// The bytes of its arrays that a launch reads, and those that it writes, each counted once.
std::int64_t bytes_moved(const Submission& launch);

/// A stage of the host's work, such as "trace" or "compile", that lasts as long as this object.
class ProfileSpan {
public:
    explicit ProfileSpan(const char* stage) : stage_(stage) {
        if (is_profiling()) begin_ = std::chrono::steady_clock::now();
    }
    /// The kernel's title outlives the span.
    ProfileSpan(const char* stage, const std::string& title) : ProfileSpan(stage) { title_ = &title; }
    ~ProfileSpan() {
        if (is_profiling()) end();
    }
    ProfileSpan(const ProfileSpan&) = delete;
    ProfileSpan& operator=(const ProfileSpan&) = delete;

    void rename(const char* stage) { stage_ = stage; }

private:
    void end() const noexcept;

    const char* stage_;
    const std::string* title_ = nullptr;
    std::chrono::steady_clock::time_point begin_;
};

/// The device's work for what is enqueued while this object lives.
class DeviceSpan {
public:
    DeviceSpan(const Turn& turn, const Submission& launch) : turn_(&turn), launch_(&launch) {
        if (is_profiling()) begin();
    }
    /// Work other than a kernel. With no name it is left out.
    DeviceSpan(const Turn& turn, const char* name, std::int64_t bytes) : turn_(&turn), name_(name), bytes_(bytes) {
        if (name != nullptr && is_profiling()) begin();
    }
    ~DeviceSpan() {
        if (begin_) end();
    }
    DeviceSpan(const DeviceSpan&) = delete;
    DeviceSpan& operator=(const DeviceSpan&) = delete;

private:
    void begin();
    void end() const noexcept;

    const Turn* turn_;
    const Submission* launch_ = nullptr;
    const char* name_ = nullptr;
    std::int64_t bytes_ = 0;
    std::shared_ptr<backends::Marker> begin_;
};

} // namespace lambent::detail
