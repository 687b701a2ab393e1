#pragma once

#include "cache/src/key.hpp"
#include "dsl/src/build.hpp"
#include "runtime/src/launch/tuner.hpp"

#include <lambent/error.hpp>

namespace lambent::detail {

/// Which host numbers of one shape of trace are parameters. The rest are compiled in, with the values kept here.
///
/// The disk cache keeps the first values and which of them changed first. That decides every stage, so a later process
/// passes through the very same stages, and finds each of their kernels stored.
struct Promotion {
    /// Each stage keeps the parameters of the one before, so one shape is compiled at most four times.
    enum class Stage : std::uint8_t { constants, changed, named, all };

    Stage stage = Stage::constants;
    std::vector<bool> is_parameter;
    std::vector<std::uint64_t> values;
    std::vector<std::int64_t> changed; ///< The positions that Stage::changed promotes, once they are known.
    std::optional<cache::Key> key;     ///< Under which the disk cache keeps it, if it does.

    /// With no parameters but those that are never compiled in.
    static Promotion least(const dsl::Tape& tape);

    /// For the first launch in this process. It need not fit that launch.
    static Promotion first(const dsl::Tape& tape, const dsl::BuildOptions& options);

    /// Whether the numbers that are compiled in still have these values.
    bool fits(std::span<const dsl::HostNumber> numbers) const;

    /// The next promotion that fits these numbers.
    Promotion widened(std::span<const dsl::HostNumber> numbers) const;
};

/// All that a kernel is built from.
struct Ingredients {
    DeviceState& device;
    const dsl::Tape& tape;
    const dsl::Lines& lines;
    const Promotion& promotion;
    const dsl::LaunchFacts& facts;
    const dsl::BuildOptions& options;
    const void* body;               ///< Particular to the user's lambda.
    std::uint64_t schedule;         ///< As `schedule_number`.
    const std::string& description; ///< Of the launch, for messages.
    const std::string& title;       ///< As in CodeOwner.
};

/// A hash of all but the host numbers' values that is the same in every process. It has the numbering of the trace's
/// lines and not the lines, so that code which moves in its file keeps it.
dsl::Hash lasting_shape_of(const dsl::Tape& tape, const dsl::Lines& lines, std::string_view name, Math math);

/// Which of its legal schedules a kernel gets from now on, counted round their list. The fuzzer sets it.
inline std::atomic<std::uint64_t> schedule_number = 0;

/// Whether kernels have every host number as a parameter from now on. The benchmark sets it.
inline std::atomic<bool> promotes_every_number = false;

/// Is shown each kernel that this thread's launches load. The benchmark and the tests set it.
using LoadHook = void (*)(const jit::Executable&);
inline constinit thread_local LoadHook on_load = nullptr;

/// A kernel on its device.
struct LoadedKernel {
    std::unique_ptr<backends::Program> program;
    jit::Executable executable;     ///< Without its code.
    std::shared_ptr<Tuner> tuner{}; ///< If other schedules may replace that first guess.
};

/// The kernel from memory, from the disk cache, or newly compiled. That happens once, however many threads ask, for as
/// long as any of them keeps it.
std::shared_ptr<const LoadedKernel> kernel_for(const Ingredients& ingredients);

/// The library that has no compiler lacks a kernel.
class AbsentKernel : public DeviceError {
public:
    using DeviceError::DeviceError;
};

// The folder `compiler` defines the rest, or without it `compiler_absent`.

/// `trace_key` stands for all the ingredients but the device, and is the same in every process.
LoadedKernel load_or_compile(const Ingredients& ingredients, const dsl::Hash& trace_key);

/// Gives a promotion what earlier processes learnt of this trace's numbers, and keeps what this one learns.
void recall(Promotion& promotion, const dsl::Tape& tape, const dsl::BuildOptions& options);
void remember(const Promotion& promotion);

} // namespace lambent::detail
