#pragma once

// The in-memory cache. A family is every launch with one shape of trace; its variants differ in device, launch facts
// and which numbers are parameters. Both last as long as the process, since queued work refers to them.

#include "dsl/src/build.hpp"
#include "runtime/src/promotion.hpp"
#include "runtime/src/submit.hpp"

#include <lambent/grid.hpp>

#include <atomic>
#include <list>
#include <mutex>

namespace lambent::detail {

/// A compiled kernel, and where a launch finds its arguments.
struct Variant {
    /// A global buffer other than the reports.
    struct Input {
        std::uint32_t buffer = 0;
        std::uint32_t array = 0; ///< Past the launch's arrays, it counts the tape's tables.
        bool writes = false;
    };

    const backends::Program* program = nullptr;
    jit::Source source;
    std::vector<dsl::Binding> parameters;
    std::vector<Input> inputs;
    std::size_t buffer_count = 0;
    int reports_buffer = -1;
    int serial_parameter = -1;
};

class Family {
public:
    /// The family of a trace, which is made if it is new.
    static Family& of(const dsl::Tape& tape, const LaunchOptions& options);

    Family(const dsl::Tape& tape, const LaunchOptions& options);

    /// The variant for a trace of this family, which is compiled if it is new. Only launches of that same variant wait.
    const Variant& variant(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts);

    /// `kernel "blur" at blur.cpp:28`, or `the kernel launched at blur.cpp:28`.
    const std::string& description() const { return description_; }

    /// The arrays that it may write to.
    std::span<const std::uint32_t> written() const { return written_; }

    /// The `check` device has found that its blocks change no host variable.
    std::atomic<bool> probed{false};

private:
    struct Entry {
        Entry(DeviceState* on, const Promotion* numbers, dsl::LaunchFacts assumed)
            : device(on), promotion(numbers), facts(std::move(assumed)) {}

        DeviceState* device;
        const Promotion* promotion;
        dsl::LaunchFacts facts;
        std::atomic<bool> ready{false};
        std::mutex compiling;
        Variant variant;
    };

    Entry& entry_for(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts);
    Variant compile(const Entry& entry, const dsl::Tape& tape) const;

    dsl::BuildOptions options_;
    std::string description_;
    std::vector<std::uint32_t> written_;

    std::mutex mutex_;
    std::list<Promotion> promotions_;      ///< The last is in force.
    std::list<Entry> entries_;             ///< The most recently used is first.
    std::atomic<Entry*> latest_ = nullptr; ///< That entry, found without the lock.
};

} // namespace lambent::detail
