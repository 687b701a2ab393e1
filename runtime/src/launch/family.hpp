#pragma once

// A family is every launch with one shape of trace. Its variants differ in device, launch facts and which numbers are
// parameters.

#include "dsl/src/build.hpp"
#include "runtime/src/launch/guard.hpp"
#include "runtime/src/launch/programs.hpp"
#include "runtime/src/queue/submit.hpp"

#include <lambent/launch.hpp>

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
        bool writes = false, reads = false;
        std::int32_t item_bytes = 0; ///< As in ArrayUse.
    };

    std::shared_ptr<const backends::Program> program;
    Tuner* tuner = nullptr; ///< If it has one. It lasts as long as the program.
    jit::Source source;
    std::vector<jit::Binding> parameters;
    Guard guard;
    std::vector<Input> inputs;
    std::size_t buffer_count = 0;
    int reports_buffer = -1;
    int serial_parameter = -1;
};

/// Sets all of a variant that follows from its executable, but for the source.
void find_arguments(const jit::Executable& executable, Variant& variant);

/// What a launch and the settings ask for.
dsl::BuildOptions build_options(const LaunchOptions& options);

/// Those, for one device and one launch.
dsl::BuildOptions adapted(dsl::BuildOptions options, const backends::Driver& driver, const dsl::LaunchFacts& facts);

class Family : public CodeOwner {
public:
    /// `body` is an address that is particular to the user's lambda.
    Family(const dsl::Tape& tape, const LaunchOptions& options, const void* body);

    /// The variant for a trace of this family, which is safe with these arguments. If it is new, this calls `prepare`
    /// and compiles it, and only launches of that same variant wait.
    const Variant& variant(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts,
                           const Arguments& arguments, GuardMemory& memory, Body prepare);
    std::size_t variant_count();

    /// Whether LAMBENT_CAPTURE names it. If so, each launch goes to `capture` first.
    bool is_captured() const { return launch_to_capture_ != 0; }
    void capture(QueueState& queue, const dsl::Tape& tape, const dsl::LaunchFacts& facts, const Arguments& arguments);

    /// `kernel "blur" at blur.cpp:28`, or `the kernel launched at blur.cpp:28`.
    const std::string& description() const { return description_; }

    /// The arrays that it may write to.
    std::span<const std::uint32_t> written() const { return written_; }

    /// How many kernels the process had loaded when this one was last launched.
    std::atomic<std::uint64_t> last_used{0};

private:
    struct Entry {
        Entry(DeviceState* on, const Promotion* numbers, dsl::LaunchFacts found, dsl::LaunchFacts compiled_for)
            : device(on), promotion(numbers), facts(std::move(found)), assumed(std::move(compiled_for)) {}

        DeviceState* device;
        const Promotion* promotion;
        dsl::LaunchFacts facts;
        dsl::LaunchFacts assumed; ///< By its code. They are an earlier entry's, if its own would gain nothing.
        std::atomic<bool> ready{false};
        std::mutex compiling;
        Variant variant;
        std::atomic<Entry*> wary = nullptr; ///< For launches that fail its conditions.
    };

    Entry& entry_for(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts);
    dsl::LaunchFacts facts_to_assume(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts) const;
    Entry& wary_entry(Entry& trusting, jit::Failures failures);
    const Variant& ready(Entry& entry, const dsl::Tape& tape, Body prepare);
    dsl::BuildOptions options_for(const Entry& entry) const;
    Variant load(const Entry& entry, const dsl::Tape& tape) const;

    dsl::BuildOptions options_;
    const void* body_;
    std::string description_;
    std::vector<std::uint32_t> written_;
    std::int64_t launch_to_capture_;

    std::mutex mutex_;
    std::list<Promotion> promotions_;      ///< The last is in force.
    std::list<Entry> entries_;             ///< The most recently used is first.
    std::atomic<Entry*> latest_ = nullptr; ///< That entry, found without the lock.
};

// The in-memory cache: every family that is loaded, by the shape of its trace.

/// With more compiled kernels than this in memory, the least used are unloaded.
inline constexpr std::size_t most_loaded_kernels = 4096;

/// What tells a family from all others in this process.
dsl::Hash shape_of(const dsl::Tape& tape, const LaunchOptions& options);

/// One thread's way into the cache. It keeps the families that it found last loaded, and finds them without a lock.
class FamilyFinder {
public:
    /// The family is made if it is new, and lasts until the next call.
    Family& find(const dsl::Hash& shape, const dsl::Tape& tape, const LaunchOptions& options, const void* body);

private:
    struct Found {
        dsl::Hash shape{};
        std::shared_ptr<Family> family;
    };

    std::array<Found, 32> recent_;
};

/// Counts a variant that has been loaded, and unloads others if there are too many. It waits for no device.
void make_room_for_kernel();

} // namespace lambent::detail
