#pragma once

#include "dsl/src/build.hpp"
#include "runtime/src/launch/promotion.hpp"
#include "runtime/src/queue/submit.hpp"

namespace lambent::detail {

/// All that a kernel is built from.
struct Ingredients {
    DeviceState& device;
    const dsl::Tape& tape;
    const dsl::Lines& lines;
    const Promotion& promotion;
    const dsl::LaunchFacts& facts;
    const dsl::BuildOptions& options;
    const void* body;               ///< Particular to the user's lambda.
    const std::string& description; ///< Of the launch, for messages.
};

/// A kernel on its device.
struct LoadedKernel {
    std::unique_ptr<backends::Program> program;
    jit::Executable executable; ///< Without its code.
};

/// The kernel from memory, from the disk cache, or newly compiled. That happens once, however many threads ask, for as
/// long as any of them keeps it.
std::shared_ptr<const LoadedKernel> kernel_for(const Ingredients& ingredients);

// The folder `compiler` defines the rest, or without it compiler_absent.cpp.

/// `trace_key` stands for all the ingredients but the device, and is the same in every process.
LoadedKernel load_or_compile(const Ingredients& ingredients, const dsl::Hash& trace_key);

/// Gives a promotion what earlier processes learnt of this trace's numbers, and keeps what this one learns.
void recall(Promotion& promotion, const dsl::Tape& tape, const dsl::BuildOptions& options);
void remember(const Promotion& promotion);

} // namespace lambent::detail
